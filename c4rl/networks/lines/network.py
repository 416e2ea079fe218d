"""The line network: summed embeddings of sparse features, then residual blocks of two linear layers.

Every layer reads its input through a ReLU. Most of those inputs are zero, and on the CPU they are skipped:
by `inference.py` in search, and by `learning.py` in learning.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.networks.base import Network, Outputs, Readouts
from c4rl.networks.lines import learning
from c4rl.networks.lines.features import Features, layout_of, layout_with, to_features
from c4rl.networks.lines.inference import why_not_compiled
from c4rl.networks.outputs import output_size
from c4rl.settings import NetworkSettings, Rules


class LineNetwork(Network):
    """A subclass that only adds `extra_heads`, `features` or a `search_value` is still compiled."""

    # A plain function of (game, state) that yields the numbers of a position's further features.
    features: Callable[[Any, Any], Iterator[int]] | None = None
    _guests: Sequence[tuple[nn.Linear, list[Tensor]]] = ()

    def __init__(self, rules: Rules, settings: NetworkSettings) -> None:
        super().__init__(rules, settings)
        width = settings.width
        self.embeddings = nn.Parameter(0.05 * torch.randn(self.layout.rows, width))
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(2 * settings.blocks))
        self.head = nn.Linear(width, output_size(rules.num_actions))
        self.extra_readouts = Readouts(self, width)

    def feature_count(self) -> int:
        """The numbers that `features` yields are below this."""
        raise UserError(f"{type(self).__name__} has features, so it must define feature_count()")

    @property
    def layout(self) -> Features:
        own = type(self).features
        return layout_with(self.rules, own, int(self.feature_count())) if own else layout_of(self.rules)

    def encode(self, states: Array) -> Array:
        return to_features(self.rules, self.layout, states)

    def forward(self, inputs: Tensor) -> Outputs:
        is_usual = (inputs.dtype, self.embeddings.dtype) == (torch.int32, torch.float32)
        if is_usual and not why_not_compiled(self.network_settings, type(self), inputs.device.type):
            blocks, readouts = list[Tensor](self.layers.parameters()), self._readouts()
            head = torch.cat([each.weight for each in readouts])
            bias = torch.cat([each.bias for each in readouts])
            outputs = learning.forward(inputs, self.embeddings, blocks, head, bias)
            return self._named(torch.split(outputs, [each.out_features for each in readouts], dim=1))
        present = inputs != 0
        counts = present.sum(dim=1, dtype=inputs.dtype)
        starts = counts.cumsum(dim=0, dtype=inputs.dtype) - counts
        sums = nn.functional.embedding_bag(inputs[present], self.embeddings, starts, mode="sum")
        return self.from_sums(sums)

    def from_sums(self, hidden: Tensor) -> Outputs:
        """The rest of the forward pass, given the summed embeddings."""
        for first in range(0, len(self.layers), 2):
            hidden = hidden + self.layers[first + 1](self.layers[first](hidden.relu()).relu_())
        hidden = hidden.relu()
        return self._named([layer(hidden) for layer in self._readouts()])

    @contextmanager
    def also_reading(self, layer: nn.Linear) -> Iterator[list[Tensor]]:
        """Meanwhile a layer from outside reads the last hidden one too. Gives a list for its output."""
        self._guests = [(layer, outputs := list[Tensor]())]
        try:
            yield outputs
        finally:
            self._guests = []

    def _readouts(self) -> list[Any]:
        return [self.head, *self.extra_readouts.layers, *(layer for layer, _ in self._guests)]

    def _named(self, outputs: Sequence[Tensor]) -> Outputs:
        own, *others = outputs
        for _, heard in self._guests:
            heard.append(others.pop())
        logits, value = torch.split(own, self.rules.num_actions, dim=1)
        return self.extra_readouts.beside(logits, value.squeeze(1), others)
