"""A line network that cannot tell left from right, so that each position also teaches its mirror image.

Mirroring a position swaps its features in pairs. Let it swap the hidden units too, the first with the last
and so on, and give every weight the value of its counterpart under both swaps. Then the mirror image of a
position gets the mirrored policy and the same value, exactly. A pair of weights stays equal if both get the
mean of their two gradients. The network keeps its shape, so search and the exports need not know.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from c4rl.compiled import Array, kernel
from c4rl.game.bitboard import winning_lines
from c4rl.game.moves import DISCS_TO_WIN
from c4rl.game.state import mirrored_actions
from c4rl.networks.base import Network
from c4rl.networks.lines.features import layout_of
from c4rl.networks.lines.inference import why_not_compiled
from c4rl.networks.lines.network import LineNetwork
from c4rl.settings import Rules

_ROUNDING = 1e-3  # an optimiser may round the two weights of a pair differently


# Weight matrices or biases, each with the counterpart of each of its rows. Columns pair off in reverse.
Pairings: TypeAlias = list[tuple[Tensor, Array]]


def pairings_of(network: Network) -> Pairings:
    """Only a compiled line network has any."""
    if not isinstance(network, LineNetwork) or why_not_compiled(network.network_settings, type(network)):
        return []
    units, actions = np.arange(network.embeddings.shape[1])[::-1].copy(), mirrored_actions(network.rules)
    outputs = np.append(actions, len(actions))  # the value is last
    return [
        (network.embeddings, mirrored_features(network.rules, network.layout.own)),
        *((each, units) for each in network.layers.parameters()),
        *((each, outputs) for each in network.head.parameters()),
    ]


@torch.no_grad()
def make_symmetric(pairings: Pairings) -> None:
    """For the first, random weights."""
    for weights, rows in pairings:
        _average_pairs(weights, rows)
        weights *= 2**0.5  # as widely spread as before


def is_symmetric(pairings: Pairings) -> bool:
    gaps = ((weights.detach() - _mirrored(weights, rows)).abs_().max() for weights, rows in pairings)
    return all(gap < _ROUNDING for gap in gaps)


def tie_gradients(pairings: Pairings) -> None:
    for weights, rows in pairings:
        if weights.grad is not None:
            _average_pairs(weights.grad, rows)


@contextmanager
def halved_gradients(weights: Iterable[Tensor], pairings: Pairings) -> Iterator[list[Tensor]]:
    """Of tied gradients, the left half of each matrix, which is all that another process needs to be sent.

    Those with no counterpart, or on a GPU, come whole. Afterwards the right halves follow the left.
    """
    gradients: dict[Tensor, Tensor] = {each: each.grad for each in weights if each.grad is not None}
    paired = [(each, rows) for each, rows in pairings if each in gradients and each.is_cpu and each.ndim > 1]
    matrices = [(gradients.pop(each), rows) for each, rows in paired]
    yield [*(each[:, : (each.shape[1] + 1) // 2] for each, _ in matrices), *gradients.values()]
    for matrix, rows in matrices:
        _copy_left_to_right(matrix.numpy(), rows)
    tie_gradients(pairings)  # the sum over three processes or more may round the two of a pair differently


def _mirrored(values: Tensor, rows: Array) -> Tensor:
    return values.detach().view(len(rows), -1)[rows].flip(1).view(values.shape)


def _average_pairs(values: Tensor, rows: Array) -> None:
    if values.is_cpu:
        matrix = values.detach().numpy().reshape(len(rows), -1)
        _average_in_place(matrix, rows, np.empty_like(matrix[0]))
    else:
        values.add_(_mirrored(values, rows)).div_(2)


@kernel
def _average_in_place(matrix: Array, rows: Array, mean: Array) -> None:
    """Through the spare row `mean`, as loops that read and write the same row are not vectorised."""
    last = np.uint64(matrix.shape[1] - 1)
    for row in range(len(rows)):
        if row <= rows[row]:
            one, other = matrix[row], matrix[rows[row]]
            for column in range(np.uint64(len(one))):
                mean[column] = (one[column] + other[last - column]) * np.float32(0.5)
            for column in range(np.uint64(len(one))):
                one[column] = mean[column]
            for column in range(np.uint64(len(one))):
                other[column] = mean[last - column]


@kernel
def _copy_left_to_right(matrix: Array, rows: Array) -> None:
    last = np.uint64(matrix.shape[1] - 1)
    for row in range(len(rows)):
        one, other = matrix[row], matrix[rows[row]]
        for column in range(np.uint64(len(one) // 2)):
            other[last - column] = one[column]


@cache
def mirrored_features(rules: Rules, own: int = 0) -> Array:
    """For each row of the embedding table, the row of that feature's mirror image."""
    layout, connect, lines = layout_of(rules), rules.connect, winning_lines(rules)
    rows = np.arange(1 + layout.per_mover)
    numbers = {frozenset(line): number for number, line in enumerate(lines)}
    for number, line in enumerate(lines):
        image = [(rules.width - 1 - column, row) for column, row in line]
        other = numbers[frozenset(image)]
        places = np.array([lines[other].index(cell) for cell in image])  # where each of its cells goes
        patterns = (np.arange(2**connect)[:, None] >> np.arange(connect) & 1) @ (1 << places)
        pushes = (places[:, None] * connect + places).ravel()
        for first, images in ((layout.line, patterns), (layout.push, pushes)):
            by_line = rows[first:][: 2 * len(lines) * len(images)].reshape(len(lines), 2, -1)
            by_line[number] = first + (2 * other + np.arange(2)[:, None]) * len(images) + images
    by_cell = rows[layout.threat : layout.clock].reshape(-1, rules.width, rules.height + 1)
    by_cell[:] = by_cell[:, ::-1].copy()
    by_hand = rows[layout.counters + 2 * (DISCS_TO_WIN + 1) + 2 :]
    by_hand[:] = by_hand[::-1].copy()
    return np.concatenate([rows, rows[1:] + layout.per_mover, layout.rows + np.roll(np.arange(2 * own), own)])
