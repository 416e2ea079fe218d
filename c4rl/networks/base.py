"""The interface of a network, and how settings become one."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from c4rl.compiled import Array
from c4rl.errors import UserError, brief
from c4rl.game.planes import planes_shape, to_planes
from c4rl.networks.heads import Head
from c4rl.networks.outputs import POLICY, VALUE, Weights, compile_value, output_record
from c4rl.settings import NetworkSettings, Rules
from c4rl.system.imports import import_class

BUILT_IN = {"lines": "c4rl.networks.lines.network:LineNetwork", "resnet": "c4rl.networks.resnet:ResNet"}

Outputs: TypeAlias = tuple[Tensor, Tensor] | Mapping[str, Tensor]


class Network(nn.Module):
    """Maps positions to a policy and a value, both for the side to move.

    A subclass takes the same two arguments, and defines `forward`. To learn more than those two, it lists
    a `Head` for each further output in `extra_heads`.
    """

    extra_heads: Sequence[Head] = ()
    # A plain function from one position's outputs to the value that search uses in place of the usual one.
    search_value: Callable[[Any], float] | None = None
    solver_taught = False  # whether its weights learned from the solver, which its player then records

    def __init__(self, rules: Rules, settings: NetworkSettings) -> None:
        super().__init__()
        self.rules, self.network_settings = rules, settings
        self.input_shape = planes_shape(rules)

    def encode(self, states: Array) -> Array:
        """The input of `forward` for an array of game states: board planes, unless overridden."""
        return to_planes(self.rules, states)

    def forward(self, inputs: Tensor) -> Outputs:
        """Unmasked policy logits (batch, actions), and the value before its tanh (batch,).

        With extra heads, a dict: those two as "policy" and "value", and each head's output by its name.
        """
        raise UserError(f"the network {type(self).__name__} must define forward")


class Readouts(nn.Module):
    """A linear layer for each of a network's extra heads."""

    def __init__(self, network: Network, features: int) -> None:
        super().__init__()
        self.shapes = extra_shapes(network)
        self.layers = nn.ModuleList(nn.Linear(features, math.prod(each)) for each in self.shapes.values())

    def beside(self, logits: Tensor, value: Tensor, flat: Iterable[Tensor]) -> Outputs:
        """What `forward` returns, given the output of each of these layers."""
        named = zip(self.shapes.items(), flat, strict=True)
        extra = {name: each.reshape(-1, *shape) for (name, shape), each in named}
        return {POLICY: logits, VALUE: value, **extra} if extra else (logits, value)


def by_name(outputs: Outputs) -> dict[str, Tensor]:
    return dict(outputs if isinstance(outputs, Mapping) else zip((POLICY, VALUE), outputs, strict=True))


def named_outputs(network: Network, inputs: Tensor) -> dict[str, Tensor]:
    """Run the network, and hold it to its heads."""
    outputs, forward = network(inputs), f"{type(network).__name__}.forward"
    if not isinstance(outputs, Mapping) and not (isinstance(outputs, tuple | list) and len(outputs) == 2):
        raise UserError(
            f"{forward} must return the policy and the value. For more outputs, return a dict of them "
            "all by name, and list a c4rl.Head for each new one in extra_heads"
        )
    outputs = by_name(outputs)  # type: ignore[arg-type]
    shapes = {POLICY: (network.rules.num_actions,), VALUE: (), **extra_shapes(network)}
    if headless := [brief(name) for name in outputs if name not in shapes]:
        raise UserError(f"{forward} returns {headless[0]}, which has no target; list its head in extra_heads")
    for name, shape in shapes.items():
        if not isinstance(outputs.get(name), Tensor):
            raise UserError(f"{forward} must return a tensor for the head {name!r}")
        if outputs[name].shape != (len(inputs), *shape):
            raise UserError(
                f"{forward} must return {name!r} in the shape {(len(inputs), *shape)} for a batch of "
                f"{len(inputs)}, not {tuple(outputs[name].shape)}"
            )
    return outputs


def extra_shapes(network: Network) -> dict[str, tuple[int, ...]]:
    """The shape of each extra head's output for one position, by name."""
    heads: Any = network.extra_heads
    if not isinstance(heads, Sequence) or not all(isinstance(head, Head) for head in heads):
        raise UserError(f"{type(network).__name__}.extra_heads must be a list of objects, as in [MyHead()]")
    shapes: dict[str, tuple[int, ...]] = {}
    for head in heads:
        if not re.fullmatch(r"[a-z]\w*", head.name) or head.name in (POLICY, VALUE, *shapes):
            raise UserError(f"the head {type(head).__name__} needs a name of its own, one lower-case word")
        shapes[head.name] = tuple(head.shape(network.rules))
    return shapes


def rows_for_search(network: Network) -> tuple[np.dtype, int]:
    """An evaluator's `record`, and the address of the compiled `search_value`, or 0."""
    record, own = output_record(network.rules.num_actions, extra_shapes(network)), type(network).search_value
    return record, compile_value(own, record) if own else 0


def network_class(settings: NetworkSettings) -> type[Network]:
    return import_class(BUILT_IN.get(settings.name, settings.name), Network, "the network")


def build_network(rules: Rules, settings: NetworkSettings, weights: Weights | None = None) -> Network:
    """A network with fresh or given weights. Imports the class that the settings name."""
    network = network_class(settings)(rules, settings)
    if weights is not None:
        load_weights(network, weights)
    return network


def load_weights(network: Network, weights: Weights) -> None:
    try:
        network.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    except RuntimeError:
        raise UserError(f"the saved weights do not fit the network {network.network_settings}") from None


def weights_of(network: Network) -> Weights:
    """A copy of the weights that later training does not touch."""
    return {key: value.detach().cpu().numpy().copy() for key, value in network.state_dict().items()}


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Meanwhile, running the network changes nothing in it, such as a batch norm's statistics."""
    modes = [(module, module.training) for module in network.modules()]
    network.eval()
    try:
        yield
    finally:
        for module, mode in modes:
            module.training = mode
