"""The interface of a network, and how settings become one."""

import importlib
from functools import reduce

import torch
from torch import Tensor, nn

from c4rl.compiled import Array
from c4rl.errors import UserError, first_line
from c4rl.game.planes import planes_shape, to_planes
from c4rl.settings import NetworkSettings, Rules

_BUILT_IN = {"lines": "c4rl.networks.lines:LineNetwork", "resnet": "c4rl.networks.resnet:ResNet"}


class Network(nn.Module):
    """Maps positions to a policy and a value, both for the side to move.

    A subclass takes the same two arguments, and defines `forward`.
    """

    def __init__(self, rules: Rules, settings: NetworkSettings) -> None:
        super().__init__()
        self.rules = rules
        self.input_shape = planes_shape(rules)

    def encode(self, states: Array) -> Array:
        """The input of `forward` for an array of game states: board planes, unless overridden."""
        return to_planes(self.rules, states)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Unmasked policy logits (batch, actions), and the value before its tanh (batch,)."""
        raise NotImplementedError


def build_network(
    rules: Rules, settings: NetworkSettings, weights: dict[str, Array] | None = None
) -> Network:
    """A network with fresh or given weights. Imports the class that the settings name."""
    module, _, name = _BUILT_IN.get(settings.name, settings.name).partition(":")
    try:
        kind = reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise UserError(
            f"cannot import the network {settings.name} ({first_line(error)}); is it on PYTHONPATH?"
        ) from None
    if not (isinstance(kind, type) and issubclass(kind, Network)):
        raise UserError(f"the network {settings.name} must be a subclass of c4rl.Network")
    network = kind(rules, settings)
    if weights is not None:
        try:
            network.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
        except RuntimeError:
            raise UserError(f"the saved weights do not fit the network {settings}") from None
    return network


def weights_of(network: Network) -> dict[str, Array]:
    """A copy of the weights that later training does not touch."""
    return {key: value.detach().cpu().numpy().copy() for key, value in network.state_dict().items()}
