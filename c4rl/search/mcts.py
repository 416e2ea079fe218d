"""Monte Carlo tree search. One simulation is `select`, `expand` and `back_up`.

What goes beyond AlphaZero stands beside this file, and each part has a setting that turns it off:
`tactics` (what the rules say of a new position), `proofs` (exact results climb the tree), `transpositions`
(one node for one position) and `cache` (the network is not asked twice).

`tree.py` has the fields of a tree and a node. `@kernel` and `@inline` code is compiled by numba.
`vector` reads a number for each action, and `put` writes them. `where(actions, a, b)` takes `a` for a set of
actions and `b` for the rest. `wide` and `precise` only change a number's type.
"""

import math

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import popcount, wide
from c4rl.compiled.vectors import exp, largest, precise, put, total, vector, where
from c4rl.errors import Diverged
from c4rl.game.bitboard import CLASSIC, KernelRules
from c4rl.game.moves import legal_actions, play
from c4rl.game.state import load, mirror_action
from c4rl.networks.lines.inference import Lines
from c4rl.search import cache, proofs, tactics, transpositions
from c4rl.search.gumbel import gumbel_action
from c4rl.search.puct import add_dirichlet_noise, puct_action
from c4rl.search.selection import users_action
from c4rl.search.tree import IDLE, NO_NODE, OPEN, SELECTED, Forest, Options, add_node, candidates, proven

_TOGETHER = 4  # trees that take turns: while one waits for memory, the others descend


@kernel
def plant(game: KernelRules, options: Options, forest: Forest, states: Array) -> None:
    """Start a fresh tree at each state. Its root is its first leaf."""
    for index in range(len(states)):
        tree, state = forest.trees[index], load(states[index])
        tree.size = tree.simulations = tree.evaluations = tree.goal = tree.contenders = tree.queue = 0
        tree.leaf = add_node(forest, tree, state, legal_actions(game, state))
        tree.node, tree.stage = NO_NODE, SELECTED
        cache.pose(game, forest, index, state)
        if options.tactics:
            tactics.mark_root(game, state, forest.nodes[tree.root])
            if game.variant == CLASSIC and not options.self_play:
                tactics.mark_fastest_wins(game, state, options.forcing, forest.stack, forest.nodes[tree.root])


@kernel
def simulate(
    game: KernelRules, options: Options, forest: Forest, network: Lines, first: int, last: int
) -> None:
    """Run some trees until each is done, or waits for a network that is not compiled."""
    for start in range(first, last, _TOGETHER):
        trees, is_busy = range(start, min(start + _TOGETHER, last)), True
        while is_busy:
            for index in trees:
                if forest.trees[index].stage == IDLE and not _is_done(options, forest, index):
                    select(game, options, forest, index)
            is_busy = False
            for index in trees:
                if cache.answer(game, options, forest, network, index):
                    expand(game, options, forest, index)
                    back_up(options, forest, index)
                    is_busy = True


@inline
def select(game: KernelRules, options: Options, forest: Forest, index: int) -> None:
    """Descend by the selection rule from the root, to an edge that is proven or leads to a new leaf."""
    tree = forest.trees[index]
    number = wide(tree.root)
    while True:
        node = forest.nodes[number]
        action = _choose(options, forest, tree, number)
        if not proven(node) >> action & 1 and node.children[action] == NO_NODE:
            _try_edge(game, options, forest, index, number, action)
        child = wide(node.children[action])
        if proven(node) >> action & 1 or tree.leaf != NO_NODE or forest.nodes[child].proof != OPEN:
            tree.node, tree.action, tree.stage = number, action, SELECTED
            tree.simulations += 1
            return
        forest.nodes[child].parent, forest.nodes[child].action = number, action  # the way back
        number = child


@inline
def expand(game: KernelRules, options: Options, forest: Forest, index: int) -> None:
    """Give the new leaf, if there is one, the network's value, and a softmax over its actions as priors."""
    tree = forest.trees[index]
    if tree.leaf == NO_NODE:
        return
    node = forest.nodes[tree.leaf]
    for action in range(game.actions):
        node.priors[action] = tree.output[mirror_action(game, action) if tree.mirrored else action]
    logits = where(node.playable, vector(node.priors), -math.inf)
    node.estimate = node.value = 1 - 2 / (1 + math.exp(2.0 * tree.output[game.actions]))  # a faster tanh
    nans = node.playable & ~(logits >= logits)  # only NaN fails that test
    if nans or not math.isfinite(largest(logits) + node.value):
        raise Diverged("the network's output is not a number")
    put(node.priors, 0, exp((precise(logits) - largest(logits)) / options.prior_temperature))
    _normalise(node, wide(node.playable))
    if tree.leaf == tree.root:
        _prepare_root(options, tree, node)
    tree.leaf = NO_NODE


@inline
def back_up(options: Options, forest: Forest, index: int) -> None:
    """Count the simulation on every edge of its path, from the last to the root, and refresh the values.

    No total is kept. An edge copies its child's mean, and a node's mean is worked out again from its edges.
    """
    tree = forest.trees[index]
    tree.stage = IDLE
    number, action = wide(tree.node), wide(tree.action)
    while number != NO_NODE:
        node = forest.nodes[number]
        counts = vector(node.counts)
        put(node.counts, 0, where(1 << action, counts + 1, counts))
        node.visits += 1
        if options.transpositions:  # a shared node may have changed under another parent
            for each in range(len(node.children)):
                _refresh(forest, node, each)
        else:
            _refresh(forest, node, action)
        _update(options, node)
        number, action = wide(node.parent), wide(node.action)


@inline
def _choose(options: Options, forest: Forest, tree: Record, number: int) -> int:
    if options.rule:
        return users_action(options, forest, tree, number)
    node = forest.nodes[number]
    return gumbel_action(options, tree, node) if options.gumbel else puct_action(options, node)


@inline
def _is_done(options: Options, forest: Forest, index: int) -> bool:
    tree = forest.trees[index]
    if tree.simulations >= tree.goal or forest.nodes[tree.root].proof != OPEN:
        return True
    if tree.simulations == 0:
        choices = popcount(candidates(options, forest.nodes[tree.root]))
        return bool(choices == 0 or (choices == 1 and options.self_play and options.tactics))
    return False


@inline
def _try_edge(
    game: KernelRules, options: Options, forest: Forest, index: int, parent: int, action: int
) -> None:
    """Give a new edge its result if the rules settle it, and else a node: a known one, or a new leaf."""
    tree, node, before = forest.trees[index], forest.nodes[parent], load(forest.states[parent])
    state, actions, result, end = tactics.arrive(game, options, play(game, before, action), forest.stack)
    if actions == 0:
        proofs.settle(node, action, result if state.mover == before.mover else -result, end)
        return
    child = transpositions.find_node(forest, index, state) if options.transpositions else NO_NODE
    if child == NO_NODE:
        tree.leaf = child = add_node(forest, tree, state, actions)
        cache.pose(game, forest, index, state)
        if options.transpositions:
            transpositions.file_node(forest, index, child)
    node.children[action] = child
    node.again |= (state.mover == before.mover) << action


@inline
def _normalise(node: Record, actions: int) -> None:
    priors = precise(where(actions, vector(node.priors), 0))
    put(node.priors, 0, priors / (total(priors) + 1e-30))


@inline
def _prepare_root(options: Options, tree: Record, root: Record) -> None:
    """Only a root has legal actions that are settled from the start. The others share their prior."""
    put(tree.prior, 0, vector(root.priors))
    _normalise(root, root.playable & ~proven(root))
    if options.self_play and not options.gumbel:
        add_dirichlet_noise(options, tree, root)
    _update(options, root)


@inline
def _refresh(forest: Forest, node: Record, action: int) -> None:
    """Copy a child's value and proof to the edge that leads to it. The sign turns only if the mover does."""
    if node.children[action] != NO_NODE:
        child = forest.nodes[node.children[action]]
        sign = 1 if node.again >> action & 1 else -1
        node.values[action] = sign * child.value
        if child.proof != OPEN:
            proofs.settle(node, action, sign * child.proof, child.end)


@inline
def _update(options: Options, node: Record) -> None:
    """A node's value is the mean of all evaluations below it, less those of moves proven to lose.

    That mean is dragged down by the poor moves that search had to try. `focus` weighs those less.
    """
    counts = precise(where(node.lost if options.proofs else 0, 0, vector(node.counts)))
    slope = options.focus / max(1, largest(where(node.lost, 0, vector(node.counts))))
    shares = counts * (1 - options.focus + slope * counts)  # N at focus 0; N * N / (largest N) at 1
    node.value = (node.estimate + total(shares * precise(vector(node.values)))) / (1 + total(shares))
    if options.proofs:
        proofs.prove(node)
