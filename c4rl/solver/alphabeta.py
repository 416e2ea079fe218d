"""Null-window alpha-beta for classic rules. docs/solver.md defines the scores and lists the cut-offs."""

from functools import cache
from typing import Any

import numpy as np

from c4rl.compiled import Array, Record, inline, kernel
from c4rl.compiled.bits import fold, lowest_index, popcount, prefetch, wide
from c4rl.compiled.lanes import count_bits
from c4rl.compiled.words import like, storable
from c4rl.game import bitboard
from c4rl.game.bitboard import CLASSIC, KernelRules
from c4rl.game.tactics import safe_drops
from c4rl.settings import Rules
from c4rl.solver.book import BOOK_PLY, book_score
from c4rl.solver.table import NO_SCORE, bucket, hash_key, look_up, remember
from c4rl.zugzwang.pairing import pairing_bound

STOPPED = 100  # returned, with either sign, once the node limit is passed
BUSY_SLOTS = 1 << 14
_MIRROR_PLIES = 12  # later than this, a position and its mirror image seldom both come up
_SHARE_ABOVE = 18  # threads divide the work only where more cells than this are empty

# What a move's rank gains for each...
_THREAT = 10  # threat that the mover then has,
_REACHABLE = 30  # more if no threat of the opponent's lies below it,
_GOOD_ROW = 35  # and more again if it waits on a row that Zugzwang gives to the mover;
_LIVE_LINE = 4  # line through the cell that the mover can still make;
_LINE, _ROW = 3, 3  # line through the cell at all, and row below it.
# A move is sorted as one integer: its rank, then the index of its hash, then its cell.
_RANK_SHIFT, _INDEX_SHIFT, _INDEX_MASK, _CELL_MASK = 12, 7, 31, 127
_SETS_OF_CELLS = ("bottom", "board", "odd_rows")


@cache
def _worker_record(word: np.dtype) -> np.dtype:
    """One thread's search. Another thread stops it by lowering `node_limit`."""
    bits = 8 * word.itemsize
    columns, cells = bits // 5, bits - 4  # the most of any board in such a word, so that they share code
    fields: list[Any] = [
        *[(name, word if name in _SETS_OF_CELLS else "i8") for name in KernelRules._fields],
        ("nodes", "i8"),
        ("node_limit", "i8"),
        ("shared", "i8"),  # whether other threads are on the same position
        ("cell_ranks", "i8", bits),
        ("moves", "i8", (cells, 2 * columns)),  # for each ply: best first, then those put off
        ("hashes", word, (cells, columns)),  # of the positions that they lead to
    ]
    return np.dtype(fields)


def new_worker(rules: Rules) -> Array:
    worker = np.zeros(1, _worker_record(bitboard.word_dtype(rules)))
    for name, value in bitboard.game_of(rules)._asdict().items():
        worker[name] = storable(value)
    worker["cell_ranks"][0, : rules.bits] = _ROW * (np.arange(rules.bits) % (rules.height + 1))
    for line in bitboard.winning_lines(rules):
        for column, row in line:
            worker["cell_ranks"][0, column * (rules.height + 1) + row] += _LINE
    return worker


@kernel
def search(
    worker: Record, table: Array, busy: Array, book: Array, mine: int, occupied: int, beta: int
) -> int:
    """A lower bound on the score if that is at least `beta`, and an upper bound if not.

    The mover must not be able to win at once. Only moves that keep that true for the opponent are tried.
    """
    worker.nodes += 1
    if worker.nodes > worker.node_limit:
        return STOPPED
    game = _game(worker)
    theirs, empty = occupied ^ mine, game.board & ~occupied
    ply, left = popcount(occupied), popcount(empty)
    their_threats = bitboard.threats(game, theirs, empty)
    drops = safe_drops(bitboard.landing_cells(game, occupied), their_threats)
    if drops == 0:
        return -(left // 2)
    if left <= 2:
        return 0
    lower, upper = -((left - 2) // 2), (left - 1) // 2
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper
    if ply == BOOK_PLY and len(book) > 0:
        score = book_score(book, int(mine), int(occupied))
        if score != NO_SCORE:
            return score
    if drops & (drops - 1) == 0:  # a forced move is not worth a place in the table
        return -search(worker, table, busy, book, theirs, occupied | drops, 1 - beta)
    hashed = _position_hash(game, mine, occupied, ply)
    lower, upper = look_up(table, hashed, left)
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper

    best = _list_moves(game, worker, table, mine, occupied, drops, their_threats, beta)
    if best >= beta:
        return best
    moves, hashes = worker.moves[ply], worker.hashes[ply]
    best, count = _sort_moves(table, moves, hashes, popcount(drops), left - 1, beta)
    if best >= beta:
        return best

    # Threads share the work as in ABDADA: a move that another thread is busy with is put off until last.
    sharing, first_node, tried, total = worker.shared and left > _SHARE_ABOVE, worker.nodes, 0, count
    while tried < total:
        move = moves[tried]
        tried += 1
        child = fold(wide(hashes[move >> _INDEX_SHIFT & _INDEX_MASK]))
        mark = child >> 40 & (BUSY_SLOTS - 1)
        if sharing and tried > 1:
            if tried <= count and busy[mark] == child:
                moves[total] = move
                total += 1
                continue
            lower, upper = look_up(table, hashed, left)
            if lower >= beta or upper < beta:
                return lower if lower >= beta else upper
        if sharing:
            busy[mark] = child
        drop = like(occupied, 1) << (move & _CELL_MASK)
        score = -search(worker, table, busy, book, theirs, occupied | drop, 1 - beta)
        if sharing:
            busy[mark] = 0
        if abs(score) == STOPPED:
            return STOPPED
        if score >= beta:
            remember(table, hashed, left, score, upper, worker.nodes - first_node)
            return score
        best = max(best, score)
    remember(table, hashed, left, lower, best, worker.nodes - first_node)
    return best


@inline
def _game(w: Record) -> KernelRules:
    bottom, board, odd_rows = wide(w.bottom), wide(w.board), wide(w.odd_rows)
    return KernelRules(w.width, w.height, w.connect, CLASSIC, w.max_plies, w.actions, bottom, board, odd_rows)


@inline
def _position_hash(game: KernelRules, mine: int, occupied: int, ply: int) -> int:
    key = bitboard.disc_key(game, mine, occupied)
    return hash_key(min(key, bitboard.mirror(game, key)) if ply < _MIRROR_PLIES else key)


@inline
def _list_moves(
    game: KernelRules,
    worker: Record,
    table: Array,
    mine: int,
    occupied: int,
    drops: int,
    their_threats: int,
    beta: int,
) -> int:
    """Rank and hash each drop. Returns at once, with a lower bound, if one is seen to reach `beta`."""
    theirs, empty = occupied ^ mine, game.board & ~occupied
    ply, left, index = popcount(occupied), popcount(empty), 0
    reachable, good_rows = bitboard.up_to(game, their_threats), ~game.odd_rows if ply & 1 else game.odd_rows
    live_lines = count_bits(bitboard.line_starts(game, mine | empty))
    while drops:
        drop = drops & -drops
        drops ^= drop
        made = bitboard.threats(game, mine | drop, empty ^ drop)
        landing = bitboard.landing_cells(game, occupied | drop)
        if safe_drops(landing, made) == 0:
            return (left - 1) // 2
        if made != 0 or left & 1 == 1:
            bound = -pairing_bound(game, theirs, mine | drop, made)
            if bound >= beta:
                return bound
        hashed = worker.hashes[ply, index] = _position_hash(game, theirs, occupied | drop, ply + 1)
        prefetch(table, bucket(table, hashed, left - 1))
        rank = worker.cell_ranks[lowest_index(drop)] + _THREAT * popcount(made)
        rank += _REACHABLE * popcount(made & reachable)
        rank += _GOOD_ROW * popcount(made & reachable & good_rows & ~landing)
        rank += _LIVE_LINE * (live_lines - count_bits(bitboard.line_starts(game, (mine | empty) ^ drop)))
        worker.moves[ply, index] = rank << _RANK_SHIFT | index << _INDEX_SHIFT | lowest_index(drop)
        index += 1
    return -NO_SCORE


@inline
def _sort_moves(
    table: Array, moves: Array, hashes: Array, count: int, left: int, beta: int
) -> tuple[int, int]:
    """Keep the moves that the table cannot settle, best first. Returns the others' best, and how many."""
    best, kept = -NO_SCORE, 0
    for index in range(count):
        lower, upper = look_up(table, wide(hashes[index]), left)
        if -upper >= beta:
            return -upper, 0
        if -lower < beta:
            best = max(best, -lower)
            continue
        move, slot = moves[index], kept
        while slot and moves[slot - 1] < move:
            moves[slot] = moves[slot - 1]
            slot -= 1
        moves[slot] = move
        kept += 1
    return best, kept
