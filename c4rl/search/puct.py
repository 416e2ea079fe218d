"""AlphaZero's choice of the action to simulate, and its exploration noise."""

import math

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.search.tree import LOSS, OPEN, UNPLAYABLE, Options


@inline
def is_candidate(options: Options, edge: Record) -> bool:
    """Whether the action is worth a simulation."""
    is_pruned = (edge.proof == LOSS) & (options.proofs | (edge.visits == 0))  # `and` and `or` would branch
    return bool((edge.proof != UNPLAYABLE) & (not is_pruned))


@kernel
def puct_action(options: Options, tree: Record, node: Record, edges: Array) -> int:
    """The selection rule: the action with the highest Q + c * P * sqrt(N(parent)) / (1 + N)."""
    untried_value = 0.0
    if options.first_play_from_parent:
        # The more of the prior has been tried, the less likely an untried move is to be the best.
        tried = 0.0
        for edge in edges:
            tried += edge.prior if edge.visits else 0.0
        untried_value = node.value - options.first_play_reduction * math.sqrt(tried)
    exploration = options.c_puct * math.sqrt(node.visits + 1)
    best, best_score = 0, -math.inf
    for action in range(len(edges)):
        edge = edges[action]
        value = edge.value if edge.visits or edge.proof != OPEN else untried_value
        score = value + exploration * edge.prior / (1 + edge.visits)
        if is_candidate(options, edge) and score > best_score:
            best, best_score = action, score
    return best


@inline
def add_dirichlet_noise(options: Options, edges: Array, gammas: Array) -> None:
    """Once a search, at the root. Gamma draws that are scaled to sum to 1 are a Dirichlet draw."""
    total = 1e-30
    for action in range(len(edges)):
        total += gammas[action] if edges[action].proof == OPEN else 0.0
    for action in range(len(edges)):
        edge = edges[action]
        if edge.proof == OPEN:
            edge.prior += options.noise_share * (gammas[action] / total - edge.prior)
