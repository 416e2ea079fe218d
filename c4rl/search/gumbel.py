"""Gumbel AlphaZero (Danihelka et al., "Policy improvement by planning with Gumbel", 2022).

The root samples actions without replacement through Gumbel noise, and finds the best of them by
sequential halving. Below the root, visits follow the improved policy.
"""

import math

from c4rl.compiled import Array, Record, inline
from c4rl.compiled.bits import bit_length, lowest_index, popcount
from c4rl.search.puct import is_candidate
from c4rl.search.tree import OPEN, Forest, Options

_VISIT_OFFSET = 50  # the paper's c_visit
_TINY = 1e-30


@inline
def completed_q(node: Record, edge: Record) -> float:
    """An action's value, or its parent's if it has not been tried."""
    value: float = edge.value if edge.visits or edge.proof != OPEN else node.value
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
def gumbel_action(options: Options, node: Record, edges: Array, policy: Array) -> int:
    """Below the root: the action whose share of the visits is furthest behind the improved policy."""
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
def leader(options: Options, forest: Forest, index: int, actions: int) -> int:
    """Of a set of root actions, the one with the highest Gumbel draw + logit + sigma(completed Q)."""
    root = forest.trees[index].root
    weight = q_weight(options, forest.edges[root])
    best, best_score = lowest_index(actions), -math.inf
    while actions:
        action = lowest_index(actions)
        actions &= actions - 1
        edge = forest.edges[root, action]
        score = math.log(edge.prior + _TINY) + weight * completed_q(forest.nodes[root], edge)
        score += forest.noise[index, action] if options.self_play else 0.0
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
def halving_action(options: Options, forest: Forest, index: int) -> int:
    """At the root: visit the contenders in rounds, and after each phase keep the better half."""
    tree = forest.trees[index]
    alive = candidates(options, forest.edges[tree.root])
    tree.contenders &= alive  # an action that is proven to lose drops out at once
    tree.queue &= alive
    if tree.contenders == 0:
        phases = max(1, bit_length(popcount(alive) - 1))
        tree.contenders, tree.budget = alive, (tree.goal - tree.simulations) // phases
        tree.rounds = max(1, tree.budget // popcount(alive))
    if tree.queue == 0:
        if tree.rounds == 0:
            count = popcount(tree.contenders)
            losers = tree.contenders + 0
            for _ in range(min(count, max(2, (count + 1) // 2))):
                losers ^= 1 << leader(options, forest, index, losers)
            tree.contenders ^= losers
            tree.rounds = max(1, tree.budget // popcount(tree.contenders))
        tree.queue = tree.contenders
        tree.rounds -= 1
    whole_round = tree.goal - tree.simulations >= popcount(tree.queue)  # if so, its order does not matter
    action: int = lowest_index(tree.queue) if whole_round else leader(options, forest, index, tree.queue + 0)
    tree.queue ^= 1 << action
    return action
