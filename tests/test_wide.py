"""The rules and the solver on boards of 65 to 128 bits. `check_wide.py` has all that builds on them."""

import random

import numpy as np
import pytest
from reference import ListGame, all_lines, late_position, negamax, quick_score, random_game

from c4rl import Position, Rules, Solver, UserError
from c4rl.compiled.words import HALVES, Wide
from c4rl.game import history
from c4rl.game.position import positions_of
from c4rl.game.state import pack
from c4rl.solver.table import look_up, new_table, remember

# In 9x7 a column begins at bit 64, and in 13x4 and 11x6 one lies across it. The next three fill all 128 bits.
SIZES = [(9, 7), (13, 4), (11, 6), (16, 7), (8, 15), (4, 31), (25, 4)]


@pytest.mark.parametrize("variant", ["classic", "popout"])
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_bitboards_agree_with_lists(size, variant):
    for connect in (3, 4, 5, 6):
        rules = Rules(*size, connect, variant, None if variant == "classic" else 80)
        model, game = ListGame(rules), random_game(rules, connect)
        for position in game[1:]:
            model = model.play(position.history[-1])
            assert (position.to_array().tolist(), position.legal_actions()) == (model.array(), model.legal())
            assert (position.is_over, position.winner) == (model.over, model.winner)
        assert positions_of(rules, pack(each.state for each in game)) == game
        for text in (game[-2].moves, game[-2].fen, *[str(game[-2])] * (variant == "classic")):
            assert Position.parse(text, rules) == game[-2]


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_four_cells_win_if_they_are_a_line_and_not_if_they_wrap_round(size):
    rules = Rules(*size, variant="popout")  # a pop looks for lines on the whole board
    stride = rules.height + 1
    lines = {sum(1 << column * stride + row for column, row in line) for line in all_lines(rules)}
    cells = [bit for bit in range(stride, rules.bits) if bit % stride < rules.height]
    for first in cells[:: 1 + len(cells) // 64]:
        for step in (1, stride - 1, stride, stride + 1):
            discs = sum(1 << bit for bit in range(first, first + 4 * step, step) if bit in cells)
            popped = Position(rules, Position().state._replace(mine=1, theirs=discs)).play(rules.width)
            assert popped.winner == (1 if discs in lines else None), bin(discs)


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_the_solver_agrees_with_plain_negamax(size):
    rng, scores = random.Random(0), []
    for connect in (4, 4, 5):
        solver = Solver(Rules(*size, connect), table_mb=1)
        for position in (late_position(solver.rules, 9, rng) for _ in range(2)):
            scores.append(negamax(position))
            assert solver.solve(position) == scores[-1], str(position)
    assert len(set(scores)) > 1


def test_a_quick_win_on_the_largest_board_keeps_its_score():
    rules = Rules(4, 31, 3)
    scores = {each: score for each in random_game(rules, 3)[:-1] if (score := quick_score(each, 7))}
    assert min(scores.values()) < -50 and max(scores.values()) > 50
    assert list(Solver(rules, table_mb=1).solve_many(scores)) == list(scores.values())


@pytest.mark.parametrize("left", [10, 100])
def test_the_table_tells_hashes_apart_by_any_one_bit(left):
    table, hashed = new_table(1, HALVES), random.Random(left).getrandbits(128)
    remember(table, Wide(hashed), left, -62, 61, 10**9)
    assert look_up(table, Wide(hashed), left) == (-62, 61)
    assert {look_up(table, Wide(hashed ^ 1 << bit), left) for bit in range(128)} == {(-63, 63)}
    assert np.count_nonzero(table["low"]) == 1


def test_an_impossible_board_is_refused_without_trying_every_order(monkeypatch):
    rules, low = Rules(16, 7), "1yy2y1yyy2y1yy/ryyrryryyrrryrrr/yrryyryrryyyryyy r"
    with pytest.raises(UserError, match="no game of alternating moves"):
        Position.parse(f"16/16/16/1rr2r1rrr2r1rr/{low}", rules)
    monkeypatch.setattr(history, "_MOST_DEAD_ENDS", 0)
    with pytest.raises(UserError, match="give the moves"):
        Position.parse("16/16/16/16/r15/r15/yy14 r", rules)
