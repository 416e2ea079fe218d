"""How a leaf gets the network's answer: from the cache, from the compiled network, or from outside.

Of a state and its mirror image, the network is always shown the same one, whether or not the answer
is cached. So the two share an entry, and a hit never changes what search does. Only a selection rule
that reads the outputs gets every state as it is, since search cannot mirror a user's head.
"""

from c4rl.compiled import inline
from c4rl.compiled.bits import prefetch, scramble, wide
from c4rl.compiled.rows import copy_row
from c4rl.compiled.vectors import put, vector
from c4rl.game.bitboard import KernelRules, disc_key, mirror
from c4rl.game.state import NO_COLUMN, State, counters, load, mirror_state, store
from c4rl.networks.lines.inference import Lines, forward
from c4rl.search.tree import IDLE, NO_NODE, SELECTED, WAITING, Forest, Options


@inline
def pose(game: KernelRules, forest: Forest, index: int, state: State) -> None:
    """Put a new leaf in `forest.leaves`, and start to load its entry, which takes as long as a descent."""
    tree, key = forest.trees[index], _discs(game, state)
    mirrored = mirror(game, key)
    holds_right = state.hand != NO_COLUMN and 2 * state.hand >= game.width
    tree.mirrored = forest.outputs.size == 0 and (mirrored < key or (mirrored == key and holds_right))
    state = mirror_state(game, state) if tree.mirrored else state
    store(forest.leaves[index], state)
    tree.slot = scramble(min(key, mirrored) ^ scramble(counters(state))) & (len(forest.cache) - 1)
    prefetch(forest.cache, wide(tree.slot))


@inline
def answer(game: KernelRules, options: Options, forest: Forest, network: Lines, index: int) -> bool:
    """Fill the tree's `output` for its new leaf. False if it has no path, or must wait for its caller."""
    tree, state = forest.trees[index], load(forest.leaves[index])
    if tree.stage == IDLE or tree.stage == WAITING:
        return False
    if tree.leaf == NO_NODE:
        return True
    entry, discs, rest = forest.cache[tree.slot], _discs(game, state), options.network << 32 | counters(state)
    row, cached_row = forest.outputs[tree.leaf], forest.outputs[len(forest.nodes) + tree.slot]
    if tree.stage == SELECTED:
        if wide(entry.discs) == discs and entry.rest == rest:
            put(tree.output, 0, vector(entry.output))
            copy_row(row, cached_row)
            return True
        if network.head.size == 0:
            tree.stage = WAITING
            return False
        forward(game, network, state)
        copy_row(tree.output, network.output)
        copy_row(row, network.output)
    tree.evaluations += 1
    entry.discs, entry.rest = discs, rest
    put(entry.output, 0, vector(tree.output))
    copy_row(cached_row, row)
    return True


@inline
def _discs(game: KernelRules, state: State) -> int:
    return disc_key(game, state.mine, state.mine | state.theirs)
