"""The evaluation cache.

Of a state and its mirror image, the network is always shown the same one, whether or not the answer
is cached. So the two share an entry, and a hit never changes what search does.
"""

from c4rl.compiled import Array, inline
from c4rl.compiled.bits import prefetch, scramble
from c4rl.game.bitboard import KernelRules, disc_key, mirror
from c4rl.game.state import NO_COLUMN, State, counters
from c4rl.search.tree import Forest


@inline
def _discs(game: KernelRules, state: State) -> int:
    return disc_key(game, state.mine, state.mine | state.theirs)


@inline
def prefers_mirror(game: KernelRules, state: State) -> bool:
    key = _discs(game, state)
    mirrored = mirror(game, key)
    return mirrored < key or (mirrored == key and state.hand != NO_COLUMN and 2 * state.hand >= game.width)


@inline
def _slot(forest: Forest, discs: int, rest: int) -> int:
    return scramble(discs ^ scramble(rest)) & (len(forest.cache_keys) - 1)


@inline
def fetch_slot(game: KernelRules, forest: Forest, state: State) -> None:
    """Start to load the state's entry from memory, which takes as long as a descent of the tree."""
    slot = _slot(forest, _discs(game, state), counters(state))
    prefetch(forest.cache_keys[slot], 0)
    prefetch(forest.cache_outputs[slot], 0)
    prefetch(forest.cache_outputs[slot], game.actions)


@inline
def cache_slot(game: KernelRules, forest: Forest, state: State) -> tuple[int, bool]:
    """The state's place in the cache, and whether it is there."""
    discs, rest = _discs(game, state), counters(state)
    slot = _slot(forest, discs, rest)
    return slot, forest.cache_keys[slot, 0] == discs and forest.cache_keys[slot, 1] == rest


@inline
def cache_output(game: KernelRules, forest: Forest, state: State, output: Array) -> None:
    slot, _ = cache_slot(game, forest, state)
    forest.cache_keys[slot, 0], forest.cache_keys[slot, 1] = _discs(game, state), counters(state)
    for column in range(forest.cache_outputs.shape[1]):
        forest.cache_outputs[slot, column] = output[column]
