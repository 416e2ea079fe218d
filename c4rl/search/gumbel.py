"""Gumbel AlphaZero (Danihelka et al., "Policy improvement by planning with Gumbel", 2022).

The root samples actions without replacement through Gumbel noise, and finds the best of them by
sequential halving. Below the root, visits follow the improved policy.
"""

import math

import numpy as np

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import bit_length, lowest_index, popcount, wide
from c4rl.search.puct import is_candidate
from c4rl.search.tree import NO_NODE, OPEN, UNPLAYABLE, Options

_VISIT_OFFSET = 50  # the paper's c_visit
_TINY = 1e-30


@kernel
def gumbel_action(options: Options, tree: Record, node: Record, edges: Array) -> int:
    """The selection rule."""
    if node.parent == NO_NODE:
        return halving_action(options, tree, node, edges)
    if node.visits == 0:  # no value has improved on the prior yet
        return _likeliest(edges)
    return _most_behind(options, node, edges, tree.scratch)


@inline
def completed_q(node: Record, edge: Record) -> float:
    """An action's value, or its parent's if it has not been tried."""
    value: float = edge.value if (edge.visits != 0) | (edge.proof != OPEN) else node.value
    return value


@inline
def q_weight(options: Options, edges: Array) -> float:
    """The paper's sigma. Q is not rescaled to its range, which would blow up noise between equal moves."""
    most = 0
    for edge in edges:
        most = max(most, edge.visits)
    return (_VISIT_OFFSET + most) * options.q_scale


@inline
def improve_policy(options: Options, node: Record, edges: Array, policy: Array) -> None:
    """Turn the prior in `policy` into softmax(logits + sigma(completed Q)), over the candidates."""
    weight, highest, total = q_weight(options, edges), -1.0, 0.0
    for edge in edges:
        if is_candidate(options, edge):
            highest = max(highest, completed_q(node, edge))
    for action in range(len(edges)):
        if is_candidate(options, edges[action]):
            gain = math.exp(weight * (completed_q(node, edges[action]) - highest))
            policy[action] = (policy[action] + _TINY) * gain
        else:
            policy[action] = 0
        total += policy[action]
    for action in range(len(edges)):
        policy[action] /= max(total, _TINY * _TINY)


@inline
def _likeliest(edges: Array) -> int:
    best, highest = 0, np.float32(-1)
    for action in range(len(edges)):
        prior = edges[action].prior - np.float32(edges[action].proof == UNPLAYABLE)
        best, highest = action if prior > highest else best, max(prior, highest)
    return best


@inline
def _most_behind(options: Options, node: Record, edges: Array, policy: Array) -> int:
    """Below the root (section 5): the action whose share of visits most lags the improved policy."""
    for action in range(len(edges)):
        policy[action] = edges[action].prior
    improve_policy(options, node, edges, policy)
    best, best_score = 0, -math.inf
    for action in range(len(edges)):
        score = policy[action] - edges[action].visits / (1 + node.visits)
        if is_candidate(options, edges[action]) and score > best_score:
            best, best_score = action, score
    return best


@inline
def leader(options: Options, tree: Record, root: Record, edges: Array, actions: int, noisy: bool) -> int:
    """Of a set of root actions, the one with the highest logit + sigma(completed Q) + Gumbel draw, if any."""
    weight = q_weight(options, edges)
    best, best_score = lowest_index(actions), -math.inf
    while actions:
        action = lowest_index(actions)
        actions &= actions - 1
        score = math.log(edges[action].prior + _TINY) + weight * completed_q(root, edges[action])
        score += tree.noise[action] if noisy else 0.0
        if score > best_score:
            best, best_score = action, score
    return best  # type: ignore[no-any-return]


@inline
def candidates(options: Options, edges: Array) -> int:
    actions = 0
    for action in range(len(edges)):
        actions |= is_candidate(options, edges[action]) << action
    return actions


@inline
def halving_action(options: Options, tree: Record, root: Record, edges: Array) -> int:
    """At the root (algorithm 2): visit the contenders in rounds; after each phase keep the better half."""
    alive = candidates(options, edges)
    tree.contenders &= alive  # an action that is proven to lose drops out at once
    tree.queue &= alive
    if tree.contenders == 0:
        _plan_phases(tree, alive)
    if tree.queue == 0:
        if tree.rounds == 0:
            _begin_phase(tree, _better_half(options, tree, root, edges))
        tree.queue, tree.rounds = tree.contenders, tree.rounds - 1
    action: int = lowest_index(tree.queue)
    round_will_be_cut_short = tree.goal - tree.simulations < popcount(tree.queue)
    if round_will_be_cut_short:
        action = leader(options, tree, root, edges, wide(tree.queue), options.self_play)
    tree.queue ^= 1 << action
    return action


@inline
def _plan_phases(tree: Record, actions: int) -> None:
    """Share the simulations that are left between as many phases as it takes to halve `actions` to one."""
    phases = max(1, bit_length(popcount(actions) - 1))
    tree.budget = (tree.goal - tree.simulations) // phases
    _begin_phase(tree, actions)


@inline
def _begin_phase(tree: Record, contenders: int) -> None:
    tree.contenders, tree.rounds = contenders, max(1, tree.budget // popcount(contenders))


@inline
def _better_half(options: Options, tree: Record, root: Record, edges: Array) -> int:
    """Of the contenders. The last two stay to the end."""
    count, kept = popcount(tree.contenders), 0
    for _ in range(min(count, max(2, (count + 1) // 2))):
        kept |= 1 << leader(options, tree, root, edges, tree.contenders & ~kept, options.self_play)
    return kept
