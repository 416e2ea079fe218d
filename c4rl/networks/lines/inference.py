"""The line network's forward pass for one position at a time, without torch."""

from typing import NamedTuple

import numpy as np

from c4rl.compiled import Array, inline, kernel
from c4rl.compiled.plugins import call
from c4rl.compiled.rows import add_rows, add_weighted, copy_row, list_positives, padded, paired
from c4rl.compiled.vectors import SHORT_STRIP, STRIP, put, short_strip, strip, zeros_like
from c4rl.errors import UserError
from c4rl.game.bitboard import KernelRules, game_of
from c4rl.game.state import State, load
from c4rl.networks.lines.features import Features, layout_of, list_features
from c4rl.networks.outputs import Weights, output_record, output_size, row_size
from c4rl.settings import NetworkSettings, Rules

_LINE_NETWORK = "c4rl.networks.lines.network"  # where that class is; importing it would bring in torch


def why_not_compiled(settings: NetworkSettings, kind: type | None, device: str = "cpu") -> str | None:
    """None if the compiled passes give its outputs. `kind` is its class; None for `LineNetwork`."""
    if kind:
        modules = [each.__module__ for each in kind.__mro__]
        if _LINE_NETWORK not in modules:
            return f"{kind.__name__} is not a line network"
        ours = kind.__mro__[modules.index(_LINE_NETWORK)]
        for name in ("__init__", "encode", "forward", "from_sums"):
            if getattr(kind, name) is not getattr(ours, name):
                return f"{kind.__name__} has its own {name}"
    if not settings.compiled:
        return "network.compiled is false"
    return None if device == "cpu" else "it is on a GPU"


class Tables(NamedTuple):
    embeddings: Array  # (features, width)
    layers: Array  # (layers, inputs + 1, width); the last row of each is its bias


class Lines(NamedTuple):
    """The weights as kernels take them, and one thread's working memory."""

    layout: Features
    exact: Tables  # one of these two is empty
    rounded: Tables
    head: Array  # (inputs + 1, outputs)
    own_value: int  # the address of the network's compiled `search_value`, or 0
    output: Array  # the answer, in whole short strips
    rows: Array  # the features of a state
    units: Array  # the positive inputs of a layer
    work: Array  # (3, width): the hidden layer, a block's inner one, and zeros


_NO_EXACT, _NO_ROUNDED = (Tables(np.zeros((0, 0), each), np.zeros((0, 0, 0), each)) for each in ("f4", "u4"))


def _lines(layout: Features, exact: Tables, rounded: Tables, head: Array, own_value: int = 0) -> Lines:
    work = padded(np.zeros((3, len(head) - 1)))
    rows, units = np.zeros(layout.most, np.int32), np.zeros(work.shape[1], np.uint16)
    output = np.zeros(head.shape[1], np.float32)
    return Lines(layout, exact, rounded, head, own_value, output, rows, units, work)


NO_LINES = _lines(layout_of(Rules()), _NO_EXACT, _NO_ROUNDED, np.zeros((1, 0), np.float32))  # has no outputs


class CompiledLines:
    """An `Evaluator` that search can also call from inside compiled code.

    `rounded` keeps the weights as bfloat16, so that more of them stay in the processor's cache. A subclass of
    the network passes its `layout`, and the `record` and `own_value` of `rows_for_search`.
    """

    def __init__(
        self,
        rules: Rules,
        settings: NetworkSettings,
        weights: Weights,
        rounded: bool = False,
        layout: Features | None = None,
        record: np.dtype | None = None,
        own_value: int = 0,
    ) -> None:
        self.game, self.layout, self._own_value = game_of(rules), layout or layout_of(rules), own_value
        self.record = output_record(rules.num_actions, {}) if record is None else record
        width, layers = settings.width, [f"layers.{i}" for i in range(2 * settings.blocks)]
        heads = {"head": output_size(rules.num_actions)}
        for i, name in enumerate((self.record.names or ())[2:]):
            heads[f"extra_readouts.layers.{i}"] = self.record[name].itemsize // 4
        shapes: dict[str, tuple[int, ...]] = {"embeddings": (self.layout.rows, width)}
        for name, outputs in (dict.fromkeys(layers, width) | heads).items():
            shapes |= {f"{name}.weight": (outputs, width), f"{name}.bias": (outputs,)}
        if shapes != {key: value.shape for key, value in weights.items()}:  # kernels do not check bounds
            raise UserError(f"the saved weights do not fit the network {settings}")

        def with_bias(name: str) -> Array:
            return np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]])

        stacked = np.array([with_bias(name) for name in layers]).reshape(-1, width + 1, width)
        tables = Tables(*map(paired if rounded else padded, (weights["embeddings"], stacked)))
        self._tables = (_NO_EXACT, tables) if rounded else (tables, _NO_ROUNDED)
        self._head = padded(with_bias("head"), SHORT_STRIP)
        self._every_head = padded(np.hstack([with_bias(name) for name in heads]), SHORT_STRIP)

    def for_one_thread(self, every_head: bool) -> Lines:
        """Extra heads take time, so they are left out unless something reads them."""
        head = self._every_head if every_head or self._own_value else self._head
        return _lines(self.layout, *self._tables, head, self._own_value)

    def __call__(self, states: Array) -> Array:
        outputs = np.empty((len(states), row_size(self.record)), np.float32)
        _forward_all(self.game, self.for_one_thread(every_head=True), states, outputs)
        return outputs


@inline
def forward(game: KernelRules, network: Lines, state: State) -> None:
    """Fill `network.output`, as an `Evaluator` fills a row."""
    count = list_features(game, network.layout, state, network.rows)
    if len(network.rounded.embeddings):
        _trunk(network.rounded, network.rows, count, network.units, network.work)
    else:
        _trunk(network.exact, network.rows, count, network.units, network.work)
    hidden, units, head, output = network.work[0], network.units, network.head, network.output
    count = list_positives(hidden, units)
    for start in range(0, head.shape[1], SHORT_STRIP):
        sums = zeros_like(short_strip(output, 0))
        for i in range(count):
            sums += short_strip(head[units[i]], start) * hidden[units[i]]
        put(output, start, sums + short_strip(head[-1], start))
    if network.own_value:
        call(network.own_value, (output,))


@kernel
def _trunk(tables: Tables, rows: Array, count: int, units: Array, work: Array) -> None:
    hidden, inner, zeros = work[0], work[1], work[2]
    for start in range(0, len(hidden), STRIP):
        put(hidden, start, add_rows(strip(zeros, 0), tables.embeddings, start, rows, count))
    for first in range(0, len(tables.layers), 2):
        _layer(tables.layers[first], hidden, zeros, inner, units)
        _layer(tables.layers[first + 1], inner, hidden, hidden, units)


@inline
def _layer(layer: Array, inputs: Array, base: Array, outputs: Array, units: Array) -> None:
    """`outputs = base + relu(inputs) @ weight + bias`, visiting only the inputs that are positive."""
    count = list_positives(inputs, units)
    for start in range(0, len(outputs), STRIP):
        sums = add_weighted(strip(base, start), layer, start, units, count, inputs)
        put(outputs, start, sums + strip(layer[-1], start))


@kernel
def _forward_all(game: KernelRules, network: Lines, states: Array, outputs: Array) -> None:
    for i in range(len(states)):
        forward(game, network, load(states[i]))
        copy_row(outputs[i], network.output)
