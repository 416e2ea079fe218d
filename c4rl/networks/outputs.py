"""What search wants of a network, whatever runs it: a row of numbers for each state.

A row is a policy logit for each action, unmasked, then the value before its tanh, and then any extra heads.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeAlias

import numpy as np

from c4rl.compiled import Array, kernel
from c4rl.compiled.plugins import address_of, call, plugin

POLICY, VALUE = "policy", "value"  # the names of the two heads that every network has
SURE = 1 - 1e-6  # the largest value, as 1 has no number before its tanh

# From an array of states to float32 rows. One with extra heads has a `record`, from `output_record`.
Evaluator: TypeAlias = Callable[[Array], Array]
Weights: TypeAlias = dict[str, Array]  # by their names in the torch module


def output_size(actions: int) -> int:
    """Without extra heads."""
    return actions + 1


def output_record(actions: int, extra_shapes: Mapping[str, tuple[int, ...]]) -> np.dtype:
    """A row as a record, with a field for each head."""
    shapes = {POLICY: (actions,), VALUE: (), **extra_shapes}
    return np.dtype([(name, np.float32, shape) for name, shape in shapes.items()])


def record_of(evaluator: Evaluator, actions: int) -> np.dtype:
    return getattr(evaluator, "record", output_record(actions, {}))


def row_size(record: np.dtype) -> int:
    return record.itemsize // record[VALUE].itemsize


@cache
def compile_value(search_value: Callable[..., float], record: np.dtype) -> int:
    """The address of a function that replaces the value in a row by a network's own `search_value`."""
    inner, size = plugin(search_value), row_size(record)

    def replace_value(row: Array) -> int:
        outputs = row[:size].view(record)[0]
        value = float(inner(outputs))
        outputs.value = math.atanh(math.copysign(SURE, value) if abs(value) > SURE else value)
        return 0

    return address_of(replace_value, (np.zeros(size, np.float32),), search_value.__qualname__)


@kernel
def replace_values(address: int, rows: Array) -> None:
    for i in range(len(rows)):
        call(address, (rows[i],))


def join_outputs(*heads: Array) -> Array:
    return np.concatenate([each.reshape(len(each), -1) for each in heads], axis=1, dtype=np.float32)


def in_fixed_batches(evaluator: Evaluator, states: Array, size: int | None) -> Array:
    """Rounding depends on the batch size. With one `size` for all calls, it depends on the state alone."""
    size = size or len(states)
    padded = np.resize(states, -(-len(states) // size) * size)
    parts = [evaluator(padded[start : start + size]) for start in range(0, len(padded), size)]
    return np.concatenate(parts)[: len(states)]
