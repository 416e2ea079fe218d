"""The line network's forward and backward passes for learning on the CPU, visiting only what is not zero.

A block is `hidden + relu(relu(hidden) @ first) @ second`. About a third of `hidden` is positive, and a sixth
of the inner layer. An inner unit that is off passes no gradient, so the backward pass touches just one row of
each weight matrix, and of each one's gradient, for each unit that is on.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from c4rl.compiled import Array, inline, kernel
from c4rl.compiled.bits import each_of
from c4rl.compiled.rows import add_rows, add_weighted, aligned_zeros, list_positives, padded
from c4rl.compiled.vectors import STRIP, Vector, put, reader, strip, total, where, zeros_like
from c4rl.errors import UserError

_CHUNK = 56  # samples
_OUTPUTS = 16  # of the heads, at a time
_some_outputs = reader(_OUTPUTS)


class Block(NamedTuple):
    """One residual block's weights, or their gradients. Both matrices have a row for each inner unit."""

    first: Array  # (inner, hidden)
    first_bias: Array
    second: Array  # (inner, hidden): torch's weight, transposed
    second_bias: Array


class Chunk(NamedTuple):
    """Working memory for the backward pass through a block."""

    inputs: Array  # (samples, width): the block's input, after its ReLU
    inner: Array  # (width, samples): each inner unit's value,
    slopes: Array  # and the gradient there
    users: Array  # (width,): for each inner unit, the set of samples in which it is on
    units: Array  # (width,)


def forward(features: Tensor, embeddings: Tensor, blocks: list[Tensor], head: Tensor, bias: Tensor) -> Tensor:
    """From a batch's features to the outputs of `head`.

    `blocks` has each block's first weight and bias, and then its second's.
    """
    lacking, outputs = -embeddings.shape[1] % STRIP, len(head)
    if lacking:  # units that are never on fill the last strip
        embeddings = functional.pad(embeddings, (0, lacking))
        blocks = [functional.pad(each, (0, lacking) * each.ndim) for each in blocks]
    head = functional.pad(head.T, (0, -outputs % _OUTPUTS, 0, lacking))
    whole: Tensor = _Passes.apply(features, embeddings, head, *blocks)  # type: ignore[no-untyped-call]
    return whole[:, :outputs] + bias


class _Passes(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, embeddings: Tensor, head: Tensor, *weights: Tensor) -> Tensor:
        table, rows, arrays = _array(embeddings), _array(features), [*map(_array, weights)]
        # The hidden and the inner layer of each block, the last hidden layer, and room for its gradient.
        layers = torch.empty(len(weights) // 2 + 2, len(rows), table.shape[1]).numpy()
        counts, units = np.empty(len(rows), np.int64), np.empty(table.shape[1], np.uint16)
        context.saved, context.blocks = (rows, counts, table.shape, layers, units, _array(head)), []
        _sum_embeddings(table, rows, counts, layers[0])
        for at in range(0, len(arrays), 4):
            first, first_bias, second, second_bias = arrays[at : at + 4]
            context.blocks.append(Block(first, first_bias, padded(second.T), second_bias))
            hidden, inner, output = layers[at // 2 : at // 2 + 3]
            _forward(context.blocks[-1], padded(first.T), hidden, inner, output, units)
        outputs = torch.empty(len(rows), head.shape[1])
        _read_out(_array(head), layers[-2], outputs.numpy(), units)
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise UserError("the line network has no second derivatives; for those, use network=resnet")
        rows, counts, table_shape, layers, units, head = context.saved
        flowing, found, width = layers[-1], list[Array](), len(units)
        by_unit = np.empty((2, width, _CHUNK), np.float32)
        inputs, users = aligned_zeros((_CHUNK, width)), np.empty(width, np.int64)
        chunk = Chunk(inputs, by_unit[0], by_unit[1], users, units)
        table, head_sums = torch.zeros(table_shape), aligned_zeros(head.shape)
        _read_back(head, head_sums, layers[-2], _array(gradients[0]), flowing, units)
        for index, block in reversed([*enumerate(context.blocks)]):
            sums = Block(*(aligned_zeros(each.shape) for each in block))
            _backward(block, sums, layers[2 * index], layers[2 * index + 1], flowing, chunk)
            found[:0] = sums.first, sums.first_bias, sums.second.T.copy(), sums.second_bias
        _share_out(flowing, rows, counts, table.numpy())
        return None, table, *map(torch.from_numpy, (head_sums, *found))


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


@kernel
def _sum_embeddings(table: Array, features: Array, counts: Array, sums: Array) -> None:
    """A position's features end at the first 0."""
    for i in range(len(features)):
        rows, count = features[i], 0
        while count < len(rows) and rows[count]:
            if not 0 < rows[count] < len(table):
                raise IndexError("a feature is not a row of the embeddings")
            count += 1
        counts[i] = count
        for start in range(0, table.shape[1], STRIP):
            put(sums[i], start, add_rows(zeros_like(strip(sums[i], 0)), table, start, rows, count))


@kernel
def _share_out(gradients: Array, features: Array, counts: Array, table: Array) -> None:
    for i in range(len(features)):
        for start in range(0, table.shape[1], STRIP):
            gradient = strip(gradients[i], start)
            for k in range(counts[i]):
                _add(table[np.uint32(features[i, k])], start, gradient)


@inline
def _add(row: Array, start: int, values: Vector) -> None:
    put(row, start, strip(row, start) + values)


@kernel
def _read_out(head: Array, hidden: Array, outputs: Array, units: Array) -> None:
    for i in range(len(hidden)):
        count = list_positives(hidden[i], units)
        for start in range(0, head.shape[1], _OUTPUTS):
            sums = zeros_like(_some_outputs(outputs[i], start))
            for k in range(count):
                sums += _some_outputs(head[units[k]], start) * hidden[i, units[k]]
            put(outputs[i], start, sums)


@kernel
def _read_back(
    head: Array, sums: Array, hidden: Array, gradients: Array, flowing: Array, units: Array
) -> None:
    for i in range(len(hidden)):
        count = list_positives(hidden[i], units)
        for start in range(0, hidden.shape[1], STRIP):
            put(flowing[i], start, zeros_like(strip(hidden[i], start)))
        for start in range(0, head.shape[1], _OUTPUTS):
            gradient = _some_outputs(gradients[i], start)
            for k in range(count):
                unit = units[k]
                flowing[i, unit] += total(gradient * _some_outputs(head[unit], start))
                put(sums[unit], start, _some_outputs(sums[unit], start) + gradient * hidden[i, unit])


@kernel
def _forward(
    block: Block, first_by_input: Array, hidden: Array, inner: Array, output: Array, units: Array
) -> None:
    for i in range(len(hidden)):
        before, middle, strips = hidden[i], inner[i], range(0, hidden.shape[1], STRIP)
        count = list_positives(before, units)
        for start in strips:
            bias = strip(block.first_bias, start)
            put(middle, start, add_weighted(bias, first_by_input, start, units, count, before))
        count = list_positives(middle, units)
        for start in strips:
            residual = strip(before, start) + strip(block.second_bias, start)
            put(output[i], start, add_weighted(residual, block.second, start, units, count, middle))


@kernel
def _backward(block: Block, sums: Block, hidden: Array, inner: Array, flowing: Array, chunk: Chunk) -> None:
    """`flowing` is the gradient at the block's output, and becomes that at its input.

    A chunk of samples stays in the first cache, so the weights' gradients are summed a unit at a time.
    """
    width = hidden.shape[1]
    for first in range(0, len(hidden), _CHUNK):
        middle, gradients = inner[first : first + _CHUNK], flowing[first : first + _CHUNK]
        _load(chunk, middle)
        for start in range(0, width, STRIP):
            for unit in range(width):
                _through_second(block.second[unit], sums.second[unit], start, unit, gradients, chunk)
        for i in range(len(middle)):
            _through_first(block, sums, hidden[first + i], middle[i], gradients[i], i, chunk)
        for start in range(0, width, STRIP):
            for unit in range(width):
                _sum_first(sums.first[unit], start, unit, chunk)


@inline
def _load(chunk: Chunk, inner: Array) -> None:
    chunk.users[:] = 0
    for i in range(len(inner)):
        for k in range(list_positives(inner[i], chunk.units)):
            unit = chunk.units[k]
            chunk.users[unit] |= 1 << i
            chunk.inner[unit, i], chunk.slopes[unit, i] = inner[i, unit], 0


@inline
def _through_second(
    weights: Array, sums: Array, start: int, unit: int, gradients: Array, chunk: Chunk
) -> None:
    """For one inner unit: the gradient of its outgoing weights, and its slope in each sample."""
    found, outgoing = strip(sums, start), strip(weights, start)
    for i in each_of(chunk.users[unit]):
        gradient = strip(gradients[i], start)
        found += gradient * chunk.inner[unit, i]
        chunk.slopes[unit, i] += total(gradient * outgoing)
    put(sums, start, found)


@inline
def _through_first(
    block: Block, sums: Block, hidden: Array, inner: Array, gradient: Array, i: int, chunk: Chunk
) -> None:
    """For one sample: the gradients of the biases, and the gradient at the block's input."""
    count, units, slopes = list_positives(inner, chunk.units), chunk.units, chunk.slopes[:, i]
    for k in range(count):
        sums.first_bias[units[k]] += slopes[units[k]]
    for start in range(0, len(hidden), STRIP):
        before = strip(hidden, start)
        put(chunk.inputs[i], start, where(before > 0, before, 0))
        _add(sums.second_bias, start, strip(gradient, start))
        through = add_weighted(zeros_like(before), block.first, start, units, count, slopes)
        _add(gradient, start, where(before > 0, through, 0))


@inline
def _sum_first(sums: Array, start: int, unit: int, chunk: Chunk) -> None:
    """The gradient of one inner unit's incoming weights."""
    found = strip(sums, start)
    for i in each_of(chunk.users[unit]):
        found += strip(chunk.inputs[i], start) * chunk.slopes[unit, i]
    put(sums, start, found)
