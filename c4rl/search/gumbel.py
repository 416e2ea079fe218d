"""Gumbel AlphaZero (Danihelka et al., "Policy improvement by planning with Gumbel", 2022).

Adding Gumbel noise to the logits ranks the root's actions as draws from the policy would. The root shares
some simulations among them, drops the worse half, and repeats: that is sequential halving.

The improved policy is softmax(logits + sigma(completed Q)). Q is completed by giving an untried action its
parent's value, and sigma scales it. Below the root, visits follow that policy, and the network learns it.
"""

from c4rl.compiled import Record, inline
from c4rl.compiled.bits import bit_length, lowest_index, popcount, wide
from c4rl.compiled.vectors import Vector, argmax, exp, largest, total, vector, where
from c4rl.search.tree import NO_NODE, Options, candidates, known

_VISIT_OFFSET = 50  # the paper's c_visit
_LEAST_PRIOR = 1e-10


@inline
def gumbel_action(options: Options, tree: Record, node: Record) -> int:
    """Below the root (section 5), the action whose share of the visits most lags the improved policy."""
    if node.parent == NO_NODE:
        return halving_action(options, tree, node)
    actions, priors = candidates(options, node), vector(node.priors)
    if node.visits == 0:  # no value has improved on the prior yet
        return argmax(priors, actions)
    shares = vector(node.counts) / (1 + node.visits)
    return argmax(improved_policy(options, node, priors, node.value) - shares, actions)


@inline
def completed_q(node: Record, untried_value: float) -> Vector:
    return where(known(node), vector(node.values), untried_value)


@inline
def improved_policy(options: Options, node: Record, priors: Vector, untried_value: float) -> Vector:
    """softmax(logits + sigma(completed Q)), over the candidates."""
    odds = _odds(priors, _sigma(options, node, untried_value), candidates(options, node))
    return odds / total(odds)


@inline
def root_scores(options: Options, tree: Record, root: Record, noisy: bool) -> Vector:
    """What ranks the root's actions beside their logits: sigma(completed Q), and their Gumbel draws."""
    return _sigma(options, root, root.value) + vector(tree.noise) * (1 if noisy else 0)


@inline
def leader(root: Record, scores: Vector, actions: int) -> int:
    """Of a set of actions, the one with the highest logit + score."""
    return argmax(_odds(vector(root.priors), scores, actions), actions)


@inline
def _sigma(options: Options, node: Record, untried_value: float) -> Vector:
    """The paper rescales Q to its range, but that would blow up noise between equal moves."""
    weight = (_VISIT_OFFSET + largest(vector(node.counts))) * options.q_scale
    return weight * completed_q(node, untried_value)


@inline
def _odds(priors: Vector, scores: Vector, actions: int) -> Vector:
    """In proportion to exp(logit + score) for a set of actions, and 0 for the rest."""
    scores = where(actions, scores, -1e30)
    return where(actions, (priors + _LEAST_PRIOR) * exp(scores - largest(scores)), 0)


@inline
def halving_action(options: Options, tree: Record, root: Record) -> int:
    """At the root (algorithm 2): visit the contenders in rounds; after each phase keep the better half."""
    alive = candidates(options, root)
    tree.contenders &= alive  # an action that is proven to lose drops out at once
    tree.queue &= alive
    if tree.contenders == 0:
        _plan_phases(tree, alive)
    if tree.queue == 0:
        if tree.rounds == 0:
            _begin_phase(tree, _better_half(options, tree, root))
        tree.queue, tree.rounds = tree.contenders, tree.rounds - 1
    action = lowest_index(tree.queue)
    round_will_be_cut_short = tree.goal - tree.simulations < popcount(tree.queue)
    if round_will_be_cut_short:
        action = leader(root, root_scores(options, tree, root, options.self_play), wide(tree.queue))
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
def _better_half(options: Options, tree: Record, root: Record) -> int:
    """Of the contenders. The last two stay to the end."""
    count, kept = popcount(tree.contenders), 0
    if count <= 2:
        return wide(tree.contenders)
    scores = root_scores(options, tree, root, options.self_play)
    for _ in range((count + 1) // 2):
        kept |= 1 << leader(root, scores, tree.contenders & ~kept)
    return kept
