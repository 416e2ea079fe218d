"""Value targets for a game that has ended."""

import numpy as np

from c4rl.compiled import Array, kernel

# One move of a game in progress.
STEP = np.dtype(
    [
        ("value", "f4"),  # of the best move according to search; replaced by the target when the game ends
        ("carry", "f4"),  # the weight of what happened next, against that value
    ]
)


@kernel
def fill_value_targets(states: Array, steps: Array, lengths: Array, results: Array) -> None:
    """TD(lambda), from the last move of each game back: target = (1 - carry) * value + carry * next target.

    `results` are for the first player. With every carry at 1, each target is the game's result.
    """
    for game in range(len(lengths)):
        target = results[game] + 0.0
        for move in range(lengths[game] - 1, -1, -1):
            step = steps[game, move]
            sign = 1 - 2 * states[game, move].mover  # by the mover, who in Pop 10 may stay the same
            target = (1 - step.carry) * sign * step.value + step.carry * target
            step.value = sign * target
