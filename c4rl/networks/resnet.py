"""AlphaZero's network: a tower of residual convolutions with a policy head and a value head."""

from torch import Tensor, nn

from c4rl.networks.base import Network, Outputs, Readouts
from c4rl.settings import NetworkSettings, Rules

_HEAD_CHANNELS = 8


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def _head(width: int, rules: Rules, outputs: int) -> nn.Sequential:
    narrowed = _convolution(width, _HEAD_CHANNELS, 1)
    return nn.Sequential(narrowed, nn.ReLU(), nn.Flatten(), nn.Linear(_HEAD_CHANNELS * rules.cells, outputs))


class ResNet(Network):
    """A subclass that lists `extra_heads` gets a linear layer on the tower for each."""

    def __init__(self, rules: Rules, settings: NetworkSettings) -> None:
        super().__init__(rules, settings)
        width = settings.width
        self.stem = _convolution(self.input_shape[0], width, 3)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(width, width, 3), nn.ReLU(inplace=True), _convolution(width, width, 3))
            for _ in range(settings.blocks)
        )
        self.policy = _head(width, rules, rules.num_actions)
        self.value = _head(width, rules, 2 * width).extend([nn.ReLU(), nn.Linear(2 * width, 1)])
        self.extra_readouts = Readouts(self, width * rules.cells)

    def forward(self, inputs: Tensor) -> Outputs:
        # With channels last in memory, convolutions on the CPU need not reorder their data.
        hidden = self.stem(inputs.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)).relu()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu()
        extra = (layer(hidden.flatten(1)) for layer in self.extra_readouts.layers)
        return self.extra_readouts.beside(self.policy(hidden), self.value(hidden).squeeze(1), extra)
