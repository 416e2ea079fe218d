"""One simulation: select a path, add a leaf, expand it with the network's answer, and back up.

A tree runs until it needs the network (`next_leaf`), and goes on when it has the answer
(`finish_leaf`). Between the two, the caller can gather the leaves of many trees into one batch.
"""

import math

import numpy as np

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import popcount, wide
from c4rl.compiled.pointers import call
from c4rl.errors import Diverged
from c4rl.game.bitboard import CLASSIC, KernelRules
from c4rl.game.moves import legal_actions, play
from c4rl.game.state import ONGOING, State, load, mirror_action, mirror_state, store
from c4rl.game.tactics import safe_actions, skip_forced, winning_actions
from c4rl.search.cache import cache_output, cache_slot, fetch_slot, prefers_mirror
from c4rl.search.gumbel import candidates
from c4rl.search.puct import add_dirichlet_noise
from c4rl.search.transpositions import file_node, find_node
from c4rl.search.tree import DRAW, LOSS, NO_NODE, OPEN, UNPLAYABLE, WIN, Forest, Options
from c4rl.zugzwang.pairing import score_bound


class IllegalChoice(Exception):
    """The selection rule chose an action that cannot be played."""


@kernel
def plant(game: KernelRules, options: Options, forest: Forest, states: Array) -> None:
    """Start a fresh tree at each state."""
    for index in range(len(states)):
        tree, state = forest.trees[index], load(states[index])
        tree.size = tree.simulations = tree.evaluations = tree.goal = tree.contenders = tree.queue = 0
        legal = legal_actions(game, state)
        tree.leaf = _add_node(forest, index, state, legal, NO_NODE, 0)
        if options.tactics:
            wins = winning_actions(game, state)
            losses = 0 if wins else legal & ~safe_actions(game, state)
            for action in range(game.actions):
                edge = forest.edges[tree.root, action]
                if wins >> action & 1:
                    _settle(edge, WIN, state.ply + 1)
                elif losses >> action & 1:
                    _settle(edge, LOSS, state.ply + 2)


@inline
def next_leaf(game: KernelRules, options: Options, forest: Forest, index: int) -> bool:
    """Simulate until the network is needed for `forest.leaves[index]`. False if the search is done."""
    while pick_leaf(game, options, forest, index):
        if not recall_leaf(game, options, forest, index):
            return True
    return False


@inline
def pick_leaf(game: KernelRules, options: Options, forest: Forest, index: int) -> bool:
    """Simulate until a leaf needs a value, and put it in `forest.leaves`. False if the search is done."""
    tree = forest.trees[index]
    while tree.leaf == NO_NODE:
        if _is_done(options, forest, index):
            return False
        node, action = _select(game, options, forest, index)
        tree.simulations += 1
        if tree.leaf == NO_NODE:  # the result is known without the network
            _back_up(options, forest, node, action)
    state = load(forest.states[tree.leaf])
    tree.mirrored = prefers_mirror(game, state)
    state = mirror_state(game, state) if tree.mirrored else state
    store(forest.leaves[index], state)
    fetch_slot(game, forest, state)
    return True


@inline
def recall_leaf(game: KernelRules, options: Options, forest: Forest, index: int) -> bool:
    """Answer the leaf from the cache. False if it is not there."""
    slot, cached = cache_slot(game, forest, load(forest.leaves[index]))
    if cached:
        _expand(game, options, forest, index, forest.cache_outputs[slot])
    return cached


@inline
def finish_leaf(game: KernelRules, options: Options, forest: Forest, index: int, output: Array) -> None:
    """Take the network's answer for the leaf that `next_leaf` asked about."""
    forest.trees[index].evaluations += 1
    cache_output(game, forest, load(forest.leaves[index]), output)
    _expand(game, options, forest, index, output)


@inline
def _is_done(options: Options, forest: Forest, index: int) -> bool:
    tree = forest.trees[index]
    if tree.simulations >= tree.goal or forest.nodes[tree.root].proof != OPEN:
        return True
    if tree.simulations == 0:
        choices = popcount(candidates(options, forest.edges[tree.root]))
        return bool(choices == 0 or (choices == 1 and options.self_play and options.tactics))
    return False


@inline
def _select(game: KernelRules, options: Options, forest: Forest, index: int) -> tuple[int, int]:
    """Descend by the selection rule from the root to an edge that is proven, or leads to a new leaf."""
    tree = forest.trees[index]
    node = wide(tree.root)
    while True:
        edges = forest.edges[node]
        action = call(options.rule, (options, tree, forest.nodes[node], edges))
        if not 0 <= action < len(edges) or edges[action].proof == UNPLAYABLE:
            raise IllegalChoice
        edge = edges[action]
        if edge.proof == OPEN and edge.child == NO_NODE:
            _try_edge(game, options, forest, index, node, action)
        if edge.proof != OPEN or tree.leaf != NO_NODE or forest.nodes[edge.child].proof != OPEN:
            return node, action
        forest.nodes[edge.child].parent, forest.nodes[edge.child].action = node, action
        node = edge.child


@inline
def _try_edge(
    game: KernelRules, options: Options, forest: Forest, index: int, parent: int, action: int
) -> None:
    """Give a new edge its result if the rules settle it, and else a node: a known one, or a new leaf."""
    before, edge = load(forest.states[parent]), forest.edges[parent, action]
    state, actions, result, end = _arrive(game, options, play(game, before, action))
    if actions == 0:
        _settle(edge, result if state.mover == before.mover else -result, end)
        return
    edge.child = find_node(forest, index, state) if options.transpositions else NO_NODE
    if edge.child == NO_NODE:
        forest.trees[index].leaf = edge.child = _add_node(forest, index, state, actions, parent, action)
        if options.transpositions:
            file_node(forest, index, wide(edge.child))


@inline
def _arrive(game: KernelRules, options: Options, state: State) -> tuple[State, int, int, int]:
    """What the rules say about a state, as `skip_forced` gives it, and as far as the options let them."""
    if options.tactics or state.winner != ONGOING:
        state, actions, result, end = skip_forced(game, state)
    else:
        actions, result, end = legal_actions(game, state), 0, 0
    if actions != 0 and options.zugzwang and game.variant == CLASSIC:
        bound = score_bound(game, state)
        if bound < 0:
            latest = game.max_plies + 2 + 2 * bound  # the other side wins on its last ply up to this one
            actions, result, end = 0, LOSS, latest - ((latest ^ state.ply) & 1)
    return state, actions, result, end


@inline
def _settle(edge: Record, result: int, end: int) -> None:
    edge.proof, edge.value, edge.end = result, result, end


@inline
def _add_node(forest: Forest, index: int, state: State, actions: int, parent: int, action: int) -> int:
    tree = forest.trees[index]
    number: int = tree.root + tree.size
    tree.size += 1
    store(forest.states[number], state)
    node = forest.nodes[number]
    node.parent, node.action, node.visits, node.proof = parent, action, 0, OPEN
    for each in range(forest.edges.shape[1]):
        edge = forest.edges[number, each]
        edge.visits, edge.value, edge.child = 0, 0.0, NO_NODE
        edge.proof = OPEN if actions >> each & 1 else UNPLAYABLE
    return number


@inline
def _expand(game: KernelRules, options: Options, forest: Forest, index: int, output: Array) -> None:
    """Give the waiting leaf its priors and its value, and pass that value up."""
    tree = forest.trees[index]
    leaf, node, edges = tree.leaf, forest.nodes[tree.leaf], forest.edges[tree.leaf]
    tree.leaf = NO_NODE
    highest, total = -math.inf, 0.0
    for action in range(game.actions):  # a softmax over the legal actions only
        edges[action].prior = output[mirror_action(game, action) if tree.mirrored else action]
        if edges[action].proof != UNPLAYABLE:
            highest = max(highest, edges[action].prior)
    for edge in edges:
        legal = edge.proof != UNPLAYABLE
        edge.prior = math.exp((edge.prior - highest) / options.prior_temperature) if legal else 0.0
        total += edge.prior
    for edge in edges:
        edge.prior /= total
    node.estimate = node.value = math.tanh(output[game.actions])
    if not math.isfinite(total + node.value):
        raise Diverged("the network's output is not a number")
    if leaf == tree.root:
        _prepare_root(options, forest, index)
    else:
        _back_up(options, forest, node.parent, node.action)


@inline
def _prepare_root(options: Options, forest: Forest, index: int) -> None:
    """Only a root has legal actions that are pruned from the start. The others share their prior."""
    root = forest.trees[index].root
    edges, total = forest.edges[root], 1e-30
    for action in range(len(edges)):
        forest.priors[index, action] = edges[action].prior
        total += edges[action].prior if edges[action].proof == OPEN else 0.0
    for edge in edges:
        edge.prior = edge.prior / total if edge.proof == OPEN else 0.0
    if options.self_play and not options.gumbel:
        add_dirichlet_noise(options, edges, forest.trees[index].noise)
    _update(options, forest, root)


@inline
def _back_up(options: Options, forest: Forest, node: int, action: int) -> None:
    """Count a simulation on every edge from here to the root, and refresh the values."""
    while node != NO_NODE:
        forest.edges[node, action].visits += 1
        forest.nodes[node].visits += 1
        if options.transpositions:  # a shared node may have changed under another parent
            for edge in forest.edges[node]:
                _refresh(forest, node, edge)
        else:
            _refresh(forest, node, forest.edges[node, action])
        _update(options, forest, node)
        node, action = wide(forest.nodes[node].parent), wide(forest.nodes[node].action)


@inline
def _refresh(forest: Forest, parent: int, edge: Record) -> None:
    """Copy a node's value and proof to an edge that leads to it. The sign turns only if the mover does."""
    if edge.child != NO_NODE:
        child = forest.nodes[edge.child]
        sign = 1 if forest.states[edge.child].mover == forest.states[parent].mover else -1
        edge.value = sign * child.value
        if child.proof != OPEN:
            edge.proof, edge.end = sign * child.proof, child.end


@inline
def _update(options: Options, forest: Forest, number: int) -> None:
    """Work out a node's value, and its proof if it has one, from its edges."""
    node, edges, has_proven_move = forest.nodes[number], forest.edges[number], False
    node.value = _mean_value(options, node, edges)
    for edge in edges:
        has_proven_move |= edge.proof < OPEN
    if options.proofs and has_proven_move:
        _prove(node, edges)


@inline
def _mean_value(options: Options, node: Record, edges: Array) -> float:
    """The mean of all evaluations below a node, as in AlphaZero, less those of moves proven to lose.

    That mean is dragged down by the poor moves that search had to try. `focus` weighs those less.
    """
    total, weight, most = np.float64(node.estimate), 1.0, 1
    if options.focus:
        for edge in edges:
            most = max(most, edge.visits * (edge.proof != LOSS))
    slope = options.focus / most
    for edge in edges:
        visits = edge.visits * ((edge.proof != LOSS) | (not options.proofs))
        share = visits * (1 - options.focus + slope * visits)
        total += share * edge.value
        weight += share
    return float(total / weight)


@inline
def _prove(node: Record, edges: Array) -> None:
    """One winning move proves a node, and so do all moves together. A proven draw is a floor to its value."""
    best, end, has_open_move = LOSS, 0, False
    for edge in edges:
        if edge.proof == OPEN:
            has_open_move = True
        elif edge.proof != UNPLAYABLE and _is_better(edge, best, end):
            best, end = edge.proof, edge.end
    if best == WIN or not has_open_move:
        node.proof, node.value, node.end = best, best, end
    elif best == DRAW:
        node.value = max(node.value, 0.0)


@inline
def _is_better(edge: Record, result: int, end: int) -> bool:
    """Whether a proven edge beats a result that comes at ply `end`. Wins hurry, and the rest delay."""
    if edge.proof != result:
        return bool(edge.proof > result)
    return bool(edge.end < end if result == WIN else edge.end > end)
