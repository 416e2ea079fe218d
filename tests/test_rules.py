import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import ListGame, all_lines, random_game

from c4rl import Position, Rules, UserError
from c4rl.game import format_moves, parse_moves
from c4rl.game.bitboard import game_of, winning_lines
from c4rl.game.moves import legal_masks, play_all
from c4rl.game.state import ONGOING, START, pack
from c4rl.game.threats import threats_of, winning_cells

SIZES = [(w, h) for w in range(4, 13) for h in range(4, 16) if w * (h + 1) <= 64]
any_rules = st.one_of(
    st.builds(
        lambda size, connect, variant: Rules(*size, connect, variant, None if variant == "classic" else 70),
        st.sampled_from([(8, 7), (4, 15), (12, 4), *SIZES]),
        st.integers(3, 6),
        st.sampled_from(["classic", "popout"]),
    ),
    st.sampled_from([Rules(), Rules(8, 7), Rules(variant="pop10", max_plies=200)]),
)


@given(any_rules, st.integers(0, 10**6))
def test_bitboards_agree_with_lists(rules, seed):
    model = ListGame(rules)
    for position in random_game(rules, seed):
        model = model.play(position.history[-1]) if position.ply else model
        assert position.to_array().tolist() == model.array()
        assert position.legal_actions() == model.legal()
        assert (position.ply, position.is_over, position.winner) == (model.ply, model.over, model.winner)
        assert (position.to_move, position.kept) == (model.mover, tuple(model.kept))


@given(any_rules, st.integers(0, 10**6))
def test_tactics_are_what_two_plies_show(rules, seed):
    def wins(position):
        return {a for a in position.legal_actions() if position.play(a).winner == position.to_move}

    def loses(position, action):
        after = position.play(action)
        return after.winner == 1 - position.to_move or (
            after.to_move != position.to_move and bool(wins(after))
        )

    for position in random_game(rules, seed)[-12:-1]:
        assert position.winning_actions() == sorted(wins(position))
        if not wins(position):
            assert position.safe_actions() == [a for a in position.legal_actions() if not loses(position, a)]


@given(any_rules, st.integers(0, 10**6))
def test_threats_are_the_cells_that_complete_a_line(rules, seed):
    position = random_game(rules, seed)[-2]
    board = position.to_array()[::-1].T
    for player in (0, 1):
        expected = {
            (c + 1, r + 1)
            for line in all_lines(rules)
            for c, r in line
            if board[c, r] == 0 and sum(board[cell] == player + 1 for cell in line) == rules.connect - 1
        }
        assert {(threat.column, threat.row) for threat in threats_of(position, player)} == expected


@given(any_rules, st.integers(0, 10**6))
def test_text_arrays_and_fens_round_trip(rules, seed):
    for position in random_game(rules, seed)[-3:]:
        assert Position.from_moves(position.moves, rules) == position
        assert position.is_over or Position.from_fen(position.fen, rules) == position
        assert rules.variant != "classic" or Position.from_array(position.to_array(), rules) == position


def count_positions(rules, plies):
    """(all, finished) for each ply."""
    game, states, counts = game_of(rules), pack([START]), [(1, 0)]
    for _ in range(plies):
        parents, actions = np.nonzero(legal_masks(rules, states))
        states = states.take(parents)
        play_all(game, states, np.ascontiguousarray(actions))
        keys = states["mine"] + (states["mine"] | states["theirs"])
        states = states.take(np.unique(keys, return_index=True)[1])
        counts.append((len(states), int((states["winner"] != ONGOING).sum())))
    return counts


def test_published_counts_of_7x6():
    totals, finished = zip(*count_positions(Rules(), 10), strict=True)
    assert totals == (1, 7, 49, 238, 1120, 4263, 16422, 54859, 184275, 558186, 1662623)
    assert finished[6:] == (0, 728, 1892, 19412, 44225)
    assert len(winning_lines(Rules())) == 69


@pytest.mark.parametrize(
    ("width", "height", "total"), [(4, 4, 161_029), (5, 4, 3_945_711), (4, 5, 1_706_255)]
)
def test_published_counts_of_small_boards(width, height, total):
    assert sum(count for count, _ in count_positions(Rules(width, height), width * height)) == total


def test_transpositions_are_equal_and_positions_immutable():
    a, b = Position.from_moves("4453"), Position.from_moves("5344")
    assert a == b and len({a, b}) == 1
    assert a != Position.from_moves("4435") and Position() != Position(Rules(connect=5))
    with pytest.raises(AttributeError):
        a.state = START


@pytest.mark.parametrize("text", ["4453", "4-4-5-3", "4 4 5 3", "4,4,5,3", "ddec", "DDEC", " 44 53\n"])
def test_spellings_of_moves(text):
    assert parse_moves(text, Rules()) == [3, 3, 4, 2]


def test_wide_boards_and_pops_in_text():
    assert format_moves([9, 0, 11], Rules(12, 4)) == "10-1-12"
    assert parse_moves("4P4 pd t", Rules(variant="popout")) == [3, 10, 10, 14]


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        ("48", "move 2 .* 1 to 7"),
        ("40", "0-based"),
        ("4444444", "move 7 .* column 4 is full"),
        ("12121211", "already over"),
        ("4p4", "popout"),
        ("4\u00b2", "not a column"),
        ("4" * 10**6, "too long"),
    ],
    ids=range(7),
)
def test_bad_moves_name_their_cause(moves, cause):
    with pytest.raises(UserError, match=cause):
        Position.from_moves(moves)


@pytest.mark.parametrize("action", [-1, 7, 64, 10**30, 1.0, "4", None])
def test_bad_actions_never_reach_the_kernels(action):
    with pytest.raises(ValueError, match="action"):
        Position().play(action)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["1000000", "2000000"], "no game"),  # the first player's disc lies on the second's
        (["1000000", "0200000"], "floats"),
        (["1100000"], "2 discs"),
        (["2222000", "1111000"], "no game"),
        (["3000000"], "0 .empty."),
    ],
)
def test_impossible_boards_are_refused(rows, cause):
    with pytest.raises(UserError, match=cause):
        Position.from_array([[int(cell) for cell in row] for row in ["0" * 7] * (6 - len(rows)) + rows])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"width": 13, "height": 9}, "13x9 .* at most 128"),
        ({"width": 3}, "at least 4"),
        ({"connect": 7}, "at most 6"),
        ({"width": 7.5}, "whole number"),
        ({"variant": "popuot"}, "did you mean popout"),
        ({"variant": "pop10", "width": 6}, "7x6"),
        ({"max_plies": 10}, "popout and pop10"),
    ],
)
def test_unsupported_rules_are_refused(arguments, cause):
    with pytest.raises(UserError, match=cause):
        Rules(**arguments)


def test_five_or_more_in_a_line_win():
    assert winning_cells(Position.from_moves("112244553")) == [(column, 1) for column in range(1, 6)]
    five = Rules(connect=5)
    assert not Position.from_moves("1122334", five).is_over
    assert len(winning_cells(Position.from_moves("11223355664", five))) == 6


def test_8x7_uses_all_64_bits():
    position = Position.from_moves("8888888", Rules(8, 7))
    assert position.legal_actions() == list(range(7))
    assert position.to_array()[:, 7].tolist() == [1, 2, 1, 2, 1, 2, 1]
    assert winning_cells(Position.from_moves("88788182818", Rules(8, 7))) == [(8, row) for row in range(4, 8)]


def test_a_line_made_by_the_last_disc_wins():
    ends = (random_game(Rules(4, 4), seed)[-1] for seed in range(500))
    assert {end.winner for end in ends if end.ply == 16} == {None, 1}
