"""AlphaZero's choice of the action to simulate, and its exploration noise."""

import math

from c4rl.compiled import Record, inline
from c4rl.compiled.vectors import argmax, precise, put, total, vector, where
from c4rl.search.tree import Options, candidates, known, proven


@inline
def puct_action(options: Options, node: Record) -> int:
    """The action with the highest Q + c * P * sqrt(N(parent)) / (1 + N)."""
    priors, counts = precise(vector(node.priors)), precise(vector(node.counts))
    untried_value = 0.0
    if options.first_play_from_parent:
        # The more of the prior has been tried, the less likely an untried move is to be the best.
        tried = total(where(counts > 0, priors, 0))
        untried_value = node.value - options.first_play_reduction * math.sqrt(tried)
    values = where(known(node), precise(vector(node.values)), untried_value)
    exploration = options.c_puct * math.sqrt(node.visits + 1)  # 1 for the visit that expanded it
    return argmax(values + exploration * priors / (1 + counts), candidates(options, node))


@inline
def add_dirichlet_noise(options: Options, tree: Record, root: Record) -> None:
    """Once a search, at the root. Gamma draws that are scaled to sum to 1 are a Dirichlet draw."""
    priors = vector(root.priors)
    gammas = where(root.playable & ~proven(root), vector(tree.noise), 0)
    put(root.priors, 0, priors + options.noise_share * (gammas / (total(gammas) + 1e-30) - priors))
