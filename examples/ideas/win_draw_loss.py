"""A head predicts the chances of a win, a draw and a loss, and search's value comes from those.

Czech, Blüml, Kersting and Steingrimsson, "Representation matters for mastering chess", arXiv 2304.14918.

c4rl train network.name=examples/ideas/win_draw_loss.py:Network learner.value_weight=0
"""

import math

import numpy as np
from torch import Tensor
from torch.nn import functional

import c4rl


class WinDrawLoss(c4rl.Head):
    name, weight, dtype = "result", 4.0, np.int8

    def shape(self, rules: c4rl.Rules) -> tuple[int]:
        return (3,)

    def target(self, games: c4rl.Games) -> np.ndarray:
        return games.outcome[:, None] == [1, 0, -1]

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, targets, reduction="none")

    def mirror(self, targets: np.ndarray) -> np.ndarray:
        return targets


class Network(c4rl.LineNetwork):
    extra_heads = (WinDrawLoss(),)

    @staticmethod
    def search_value(outputs):
        win, draw, loss = outputs.result
        top = max(win, draw, loss)
        win, draw, loss = math.exp(win - top), math.exp(draw - top), math.exp(loss - top)
        return (win - loss) / (win + draw + loss)
