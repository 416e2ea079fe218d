"""A head is one named output of a network, with its target and its loss.

That name is the key of the output in `forward`'s result, of the target in the replay and in checkpoints,
and of the loss in TensorBoard. Every network has `Policy` and `Value`.
"""

import numpy as np
from numpy.typing import DTypeLike
from torch import Tensor
from torch.nn import functional

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.games import Games
from c4rl.networks.outputs import POLICY, VALUE
from c4rl.settings import LearnerSettings, Rules


class Head:
    """A subclass sets `name`, and defines `target` and `loss`. A network lists it in `extra_heads`.

    If a position's target is more than one number, it sets `per_action`, or defines `shape` and `mirror`.
    """

    name: str = ""
    weight: float = 1.0  # of its loss, against the policy's; `learner.loss_weights` overrides it
    dtype: DTypeLike = np.float32  # how the replay keeps its targets
    has_gaps = False  # whether a target may be NaN, for unknown. `loss` then gives a number for each target
    per_action = False  # whether it has a number for each action, which is mirrored as the actions are

    def shape(self, rules: Rules) -> tuple[int, ...]:
        """Of one position's output, and of its target."""
        return (rules.num_actions,) if self.per_action else ()

    def target(self, games: Games) -> Array:
        """What to learn for each move of some finished games: (moves, *shape)."""
        raise self._lacks("target(games)")

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Both are float32 (batch, *shape). The mean of the result is minimised."""
        raise self._lacks("loss(outputs, targets)")

    def mirror(self, targets: Array) -> Array:
        """The targets of the same positions, flipped left to right."""
        if targets.ndim > 1:
            raise self._lacks("mirror(targets), or train with learner.mirror=false")
        return targets

    def loss_where_known(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """`loss`, which counts as 0 at a gap. If it gives one number a position, any gap there does that."""
        if not self.has_gaps:
            return self.loss(outputs, targets)
        loss, known = self.loss(outputs, targets.nan_to_num()), ~targets.isnan()
        if loss.shape not in (known.shape, known.shape[:1]):
            raise UserError(f"{type(self).__name__} has gaps, so its loss must not be reduced over the batch")
        return loss * (known if loss.shape == known.shape else known.flatten(1).all(dim=1))

    def _lacks(self, method: str) -> UserError:
        return UserError(f"the head {type(self).__name__} must define {method}")


class Policy(Head):
    """Learns the policy that search found."""

    name, dtype, per_action = POLICY, np.float16, True

    def target(self, games: Games) -> Array:
        return games.policy

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy, transposed because torch's softmax is slow along a short last axis."""
        return -(targets.T * outputs.T.log_softmax(dim=0)).sum(dim=0)


class Value(Head):
    """Learns how the game will end, from -1 to 1. The output is the value before its tanh."""

    name = VALUE

    def __init__(self, settings: LearnerSettings) -> None:
        self.weight, self._is_squared = settings.value_weight, settings.value_loss == "squared"

    def target(self, games: Games) -> Array:
        return games.value

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self._is_squared:
            return functional.mse_loss(outputs.tanh(), targets, reduction="none")
        return _cross_entropy(outputs, targets)


class MoveValues(Head):
    """Learns search's value of each move that it tried. Search never reads this output.

    It is there for its loss: a position then teaches the hidden layers about its children too.
    """

    name, dtype, has_gaps, per_action = "move_values", np.float16, True, True

    def __init__(self, settings: LearnerSettings) -> None:
        self.weight = settings.move_value_weight

    def target(self, games: Games) -> Array:
        """The move that was played is worth its position's target, if that draws on the rest of the game."""
        if games.move_values is None or games.carry is None:
            return np.full(games.policy.shape, np.nan)
        values, played = games.move_values.copy(), (np.arange(len(games.action)), games.action)
        is_informed = (games.carry > 0) & ~np.isnan(values[played])
        values[played] = np.where(is_informed, games.value, values[played])
        return values

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return _cross_entropy(outputs, targets) * outputs.shape[1]  # the mean is then a sum over the moves


def _cross_entropy(outputs: Tensor, targets: Tensor) -> Tensor:
    """(1 + tanh(x)) / 2 is sigmoid(2x). Unlike the squared error, this still learns where tanh is flat."""
    return functional.binary_cross_entropy_with_logits(2 * outputs, (1 + targets) / 2, reduction="none")
