"""Allis's rules: each by itself, how they combine, and whole covers against the solver and every defence."""

import json
import random
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import c4rl
from c4rl import Position, Rules, UserError, explain
from c4rl.cli.covers import lettered_board, rule_lines
from c4rl.evaluation.matches import MatchGame, play_games
from c4rl.zugzwang.befores import befores
from c4rl.zugzwang.catalogue import NINE_RULES, THREATS, catalogue_of, footprint
from c4rl.zugzwang.cover import Cover, covering_moves
from c4rl.zugzwang.grid import Cell, grid_of
from c4rl.zugzwang.pairs import baseinverses, claimevens
from c4rl.zugzwang.plan import Plan
from c4rl.zugzwang.rule import HAS_THREAT, NO_GOAL
from c4rl.zugzwang.selection import FOOTPRINT, compatible

GRID = grid_of(Rules())
ENDLESS = 10**9
NINE = "Claimeven Baseinverse Vertical Aftereven Lowinverse Highinverse Baseclaim Before Specialbefore"


def cells(text):
    return tuple(Cell(ord(name[0]) - ord("a") + 1, int(name[1:])) for name in text.split())


def rule(name, lowest, playable="", rules=None):
    """The use of a rule with these lowest cells in its columns, and these that must be playable."""
    wanted = set(cells(lowest)), cells(playable)
    (found,) = (each for each in uses_of(name, rules) if (lowest_cells(each), each.playable) == wanted)
    return found


def lowest_cells(rule):
    return {cell for cell in rule.cells if cell.below not in rule.cells}


def names(rules):
    return Counter(each.name for each in rules)


def uses_of(name, rules=None):
    return [each for each in catalogue_of(rules or Rules()).rules if each.name == name]


def own_cells(rule):
    return [cell for line in rule.own_lines for cell in line if cell not in rule.reserved]


def cover_from(kinds, position):
    return catalogue_of(position.rules, kinds).find(position, NO_GOAL, ENDLESS)


def careful_positions(rules, games):
    """Random play that gives no win at once, so that games last."""
    rng = random.Random(0)
    for _ in range(games):
        position = Position(rules)
        while not position.is_over and (moves := position.safe_actions()):
            yield position
            position = position.play(rng.choice(moves))


def survives_every_defence(plan, seen):
    """Whatever the opponent plays, and whichever spare moves the controller chooses."""
    if (key := (plan.position, frozenset(plan.pending))) in seen:
        return True
    seen.add(key)
    if plan.position.is_over:
        return plan.position.winner is not None or plan.result == "draw"
    for action in plan.position.legal_actions():
        after = plan.position.play(action)
        if after.is_over:
            if after.winner is not None or plan.result == "win":
                return False
        elif not after.winning_actions():
            plans = plan.choices(action).values()
            if not plans or not all(survives_every_defence(each, seen) for each in plans):
                return False
    return True


# The positions of Allis's thesis.


@pytest.mark.parametrize(
    ("moves", "bases", "score"), [("12", 1, -2), ("23", 1, -1), ("34", 0, 0)], ids=["12", "23", "34"]
)
def test_yellow_covers_three_openings_with_eight_befores(moves, bases, score, solver):
    position = Position.from_moves(moves)
    used = names(cover_from((claimevens, baseinverses, befores), position))
    assert (used["Before"], used["Baseinverse"]) == (8, bases)
    assert (explain(position).player, explain(position).result, solver.solve(position)) == (1, "draw", score)


def test_claimevens_alone_cover_diagram_6_1():
    assert set(names(explain(Position.from_moves("34444445")).rules)) == {"Claimeven"}


def test_diagram_6_10_needs_a_specialbefore():
    position = Position.from_moves("44353333")
    assert "Specialbefore" in names(explain(position).rules)
    assert cover_from(NINE_RULES[:-1], position) is None


@pytest.mark.parametrize(
    ("moves", "name", "key_cells"),
    [("444433351225255", "Odd threat", "a3"), ("4444455455557", "Threat combination", "f3 g3 g4")],
)
def test_red_wins_the_diagrams_of_chapter_8(moves, name, key_cells):
    position = Position.from_moves(moves)
    cover = explain(position)
    gaps = {cell for line in cover.threat.own_lines for cell in line} & set(cover.threat.cells)
    assert (cover.player, cover.result, cover.threat.name, gaps) == (0, "win", name, set(cells(key_cells)))


@pytest.mark.parametrize("moves", ["", "444435353355212221", "44444565655452222"])
def test_some_positions_have_no_cover_however_long_the_search(moves):
    position = Position.from_moves(moves)
    assert catalogue_of(Rules()).find(position, HAS_THREAT if position.to_move else NO_GOAL, ENDLESS) is None


def test_a_threat_combination_alone_is_no_cover():
    position = Position.from_moves("44444565655452222")
    red, occupied = position.discs[0], sum(position.discs)
    landings = {GRID.landing(action + 1, occupied) for action in position.legal_actions()}
    threats = uses_of("Threat combination")
    assert any(not GRID.bits(own_cells(each)) & ~red and set(each.playable) <= landings for each in threats)
    assert explain(position) is None


@pytest.mark.parametrize(
    ("moves", "score"),
    [
        ("34444445", 0),
        ("44353333", -4),
        ("444435353355212221", 2),
        ("444433351225255", -2),
        ("4444455455557", -2),
        ("44444565655452222", 0),
    ],
)
def test_the_diagrams_have_their_published_scores(moves, score, solver):
    assert solver.solve(Position.from_moves(moves)) == score


def test_yellow_covers_the_empty_6x6_board():
    used = cover_from((claimevens, baseinverses, befores), Position(Rules(6, 6)))
    assert names(used) == {"Before": 6, "Claimeven": 4, "Baseinverse": 1}
    assert rule("Baseinverse", "c1 d1", "c1 d1", Rules(6, 6)) in used


@pytest.mark.parametrize("size", [(4, 4), (4, 6), (5, 4), (5, 6), (6, 4), (6, 6)], ids=str)
def test_on_small_boards_every_opening_has_a_covered_reply(size):
    assert all(covering_moves(Position(Rules(*size)).play(action)) for action in range(size[0]))


# Each rule by itself.


@dataclass(frozen=True)
class Sandbox:
    """A board on which nobody wins, so that a rule's promise can be tried in isolation."""

    rules: Rules
    discs: tuple  # the opponent's and the controller's
    to_move: int = 0

    def legal_actions(self):
        tops = (Cell(column + 1, self.rules.height) for column in range(self.rules.width))
        return [top.column - 1 for top in tops if not grid_of(self.rules).bits([top]) & sum(self.discs)]

    def play(self, action):
        grid, discs = grid_of(self.rules), list(self.discs)
        discs[self.to_move] |= grid.bits([grid.landing(action + 1, sum(discs))])
        return Sandbox(self.rules, tuple(discs), 1 - self.to_move)


def keeps_its_promise(tried, rules, spare_moves=0):
    """Give the opponent every other column but a few neutral moves, and play out all that can follow."""
    grid = grid_of(rules)
    landings = [cell.below if cell in tried.unplayable else cell for cell in lowest_cells(tried)]
    empty = [cell for landing in landings for cell in grid.upward(landing)]
    spare_moves += (len(empty) + spare_moves + (tried.goal == HAS_THREAT)) % 2
    aside = min(set(range(1, rules.width + 1)) - {cell.column for cell in (*empty, *own_cells(tried))})
    neutral = grid.bits(grid.upward(Cell(aside, rules.height + 1 - spare_moves)))
    own = grid.bits(own_cells(tried))
    given = grid.bits(grid.cells) & ~grid.bits(empty) & ~own
    stopped = [grid.bits(line) & ~given for line in grid.lines_in(tried.stops)]
    winning = [grid.bits(line) & ~own for line in tried.own_lines]
    must_win, seen = tried.name in ("Odd threat", "Threat combination", "Aftereven"), set()

    def holds(plan):
        theirs, ours = plan.position.discs  # only what each side still lacks can matter from here
        lacking = frozenset(line & ~theirs for line in stopped if not line & ours)
        wanted = frozenset(line & ~ours for line in winning if not line & theirs)
        key = (theirs | ours, lacking, wanted, frozenset(plan.pending))
        if key in seen:
            return True
        seen.add(key)
        if not plan.position.legal_actions():
            return not must_win
        return all(answered(plan, action) for action in plan.position.legal_actions())

    def answered(plan, action):
        after = plan.position.play(action)
        if any(not line & ~after.discs[0] for line in stopped):
            return False
        if any(not line & ~after.play(each).discs[1] for each in after.legal_actions() for line in winning):
            return True
        if not after.legal_actions():
            return not must_win
        plans = plan.choices(action).values()
        return bool(plans) and all(map(holds, plans))

    return holds(Plan(Sandbox(rules, (given & ~neutral, own)), "", tried.parts, tried.first_choices))


@pytest.mark.parametrize("kind", [*NINE.split(), "Odd threat", "Threat combination"])
def test_a_rule_stops_what_it_claims_against_every_defence(kind):
    rng = random.Random(0)
    small = [each for each in uses_of(kind) if len({cell.column for cell in each.cells}) <= 3]
    for tried in rng.sample(small, 5):
        assert keeps_its_promise(tried, Rules(), rng.choice([0, 2])), tried


def test_a_highinverse_pairs_a_lowest_cell_only_if_that_is_playable():
    from_a, from_b = GRID.through(*cells("a2 c4")), GRID.through(*cells("c2 a4"))
    for playable, stopped in (("", 0), ("a2", from_a), ("c2", from_b), ("a2 c2", from_a | from_b)):
        tried = rule("Highinverse", "a2 c2", playable)
        assert tried.stops & (from_a | from_b) == stopped and keeps_its_promise(tried, Rules(), 2)
    careful = rule("Highinverse", "a2 c2", "a2")
    assert not keeps_its_promise(replace(careful, stops=careful.stops | from_b), Rules(), 2)


def test_the_order_of_a_baseclaims_cells_matters():
    tried = rule("Baseclaim", "b1 c1 e1", "b1 c1 e1")
    assert tried.stops == GRID.through(*cells("b1 c2")) | GRID.through(*cells("c1 e1"))
    assert keeps_its_promise(tried, Rules())
    swapped = GRID.through(*cells("e1 c2")) | GRID.through(*cells("c1 b1"))
    assert not keeps_its_promise(replace(tried, stops=swapped), Rules())


def test_a_specialbefore_leaves_its_successor_free_and_takes_its_extra_cell_from_elsewhere():
    for each in uses_of("Specialbefore"):
        (gap, extra), (line,) = each.playable, each.own_lines
        assert gap in line and gap.above not in each.cells and extra not in line
        assert len(set(each.cells)) == len(each.cells)


# Combining.


def go_together(one, other, grid=GRID):
    records = np.array([footprint(grid, each) for each in (one, other)], FOOTPRINT)
    return compatible(records[0], records[1])


@pytest.mark.parametrize(
    ("one", "other", "allowed"),
    [
        (("Lowinverse", "a2 b2"), ("Claimeven", "a5"), True),
        (("Lowinverse", "a4 b4"), ("Claimeven", "a1"), False),
        (("Lowinverse", "a2 b2"), ("Claimeven", "a3"), False),  # overlapping, though not below
        (("Highinverse", "a2 b2"), ("Claimeven", "a3"), False),
        (("Lowinverse", "c4 d4"), ("Baseclaim", "b1 c1 e1", "b1 c1 e1"), False),  # its Claimeven counts
        (("Lowinverse", "b4 e4"), ("Baseclaim", "b1 c1 e1", "b1 c1 e1"), True),
        (("Lowinverse", "a2 b2"), ("Lowinverse", "a4 b4"), True),
        (("Lowinverse", "a2 b2"), ("Lowinverse", "a4 c4"), False),  # only one column in common
        (("Lowinverse", "a2 b2"), ("Highinverse", "a4 b4"), True),
    ],
)
def test_the_errata_of_combining(one, other, allowed):
    one, other = rule(*one), rule(*other)
    assert go_together(one, other) == go_together(other, one) == allowed


def allis_allows(one, other):
    """His table and its four conditions, restated with sets."""
    inverses = [each for each in (one, other) if each.name in ("Lowinverse", "Highinverse")]
    shared = set(one.cells) & set(other.cells)
    if len(inverses) == 2:
        return not shared and len({cell.column for each in inverses for cell in each.cells}) != 3
    for inverse in inverses:
        rest = other if inverse is one else one
        claims = [part.cells[0] for part in rest.parts if part.name == "Claimeven"]
        for lower in [rest.playable[1]] if rest.name == "Baseclaim" else claims:
            if any(cell.column == lower.column and cell.row >= lower.row for cell in inverse.cells):
                return False
    if not {one.name, other.name} <= {"Aftereven", "Before", "Specialbefore", "Lowinverse"}:
        return not shared
    for column in {cell.column for cell in shared}:
        mine, theirs = ({cell for cell in each.cells if cell.column == column} for each in (one, other))
        if mine != theirs or len(mine) == 1:
            return False
    return True


def test_rules_combine_as_in_allis_s_table():
    rng = random.Random(0)
    sample = [each for kind in NINE.split() for each in rng.sample(uses_of(kind), 12)]
    verdicts = [(go_together(*pair), allis_allows(*pair)) for pair in combinations(sample, 2)]
    assert set(verdicts) == {(True, True), (False, False)}


def test_no_inverse_may_lie_above_a_highinverse():
    """Allis's table allows this cover, and red wins."""
    position = Position.from_moves("33131333421113133113112244", Rules(4, 10))
    grid = grid_of(position.rules)
    pair = [rule("Highinverse", "b4 d4", "b4 d4", position.rules)]
    pair.append(rule("Lowinverse", "b8 d8", "", position.rules))
    assert allis_allows(*pair)
    assert not grid.clear_of(position.state.theirs) & ~pair[0].stops & ~pair[1].stops
    assert c4rl.Solver(position.rules, table_mb=1).solve(position) > 0
    assert not go_together(*pair, grid) and explain(position) is None


# Whole covers.


@pytest.mark.parametrize(
    ("rules", "games"), [(Rules(), 250), (Rules(5, 6), 100), (Rules(7, 4), 100)], ids=str
)
def test_covers_agree_with_the_solver_and_survive_every_defence(rules, games):
    solver, played = c4rl.Solver(rules, book=False, weak=True, table_mb=4), Counter()
    for position in careful_positions(rules, games):
        empty = rules.cells - position.ply
        if empty <= 24 and (cover := explain(position)):
            assert solver.solve(position) <= (-1 if cover.result == "win" else 0), position.moves
            kinds = set(names(cover.threat_and_rules))
            if empty <= 12 and any(played[name] < 5 for name in kinds):
                assert survives_every_defence(Plan.of(cover), set()), position.moves
                played.update(kinds)
    assert len(played) >= 9


@pytest.mark.parametrize(
    ("moves", "name"),
    [
        ("34215762411443163156717522772246", "Highinverse"),
        ("551257312676717772366344462564", "Highinverse"),
        ("1467733754423376427651714463115", "Threat combination"),
        ("2317134724363155677144725633754", "Threat combination"),
    ],
)
def test_covers_with_a_rare_rule_survive_every_defence(moves, name):
    cover = explain(Position.from_moves(moves))
    assert name in names(cover.threat_and_rules) and survives_every_defence(Plan.of(cover), set())


def test_a_cover_with_a_rule_missing_does_not_survive():
    cover = next(
        cover
        for position in careful_positions(Rules(), 50)
        if position.ply == 32 and (cover := explain(position)) and cover.result == "draw" and cover.rules
    )
    assert not survives_every_defence(Plan.of(Cover(cover.position, ())), set())


def test_a_board_with_more_lines_than_a_word_has_them_all_stopped():
    rules = Rules(9, 6)
    grid, covers = grid_of(rules), list(filter(None, map(explain, careful_positions(rules, 20))))
    for cover in covers:
        stopped = {line for each in cover.threat_and_rules for line in cover.lines_stopped_by(each)}
        assert stopped == {line for line in grid.lines if not grid.bits(line) & cover.position.state.theirs}
    assert len(covers) > 10


# The agent.


def games_between(first, second, start, count):
    games = [MatchGame((0, 1), start, start) for _ in range(count)]
    play_games([c4rl.load_agent(spec, start.rules) for spec in (first, second)], games, lambda done: None)
    return games


@pytest.mark.parametrize("opponent", ["perfect", "random"])
def test_victor_wins_moving_first(opponent):
    assert {game.winner for game in games_between("victor", opponent, Position(), 2)} == {0}


@pytest.mark.parametrize(("opponent", "rules"), [("perfect", Rules(5, 4)), ("minimax@4", Rules(6, 6))])
def test_victor_never_loses_moving_second_on_a_small_board(opponent, rules):
    assert 0 not in {game.winner for game in games_between(opponent, "victor-no-table", Position(rules), 6)}


def test_victor_keeps_to_its_cover_with_no_solver_table_or_search(monkeypatch):
    for needless in (
        "c4rl.Solver.__init__",
        "c4rl.agents.baselines.victor.StrategyAgent",
        "c4rl.agents.baselines.victor.ProofSearch",
    ):
        monkeypatch.setattr(needless, None)
    games = games_between("victor", "minimax@4", Position.from_moves("444445545555"), 6)
    assert {game.winner for game in games} == {0}


def test_victor_searches_for_a_way_to_a_cover():
    position = Position.from_moves("444433351225")
    assert not covering_moves(position)
    games = games_between("victor-no-table", "perfect", position, 1)
    assert games[0].winner == 0


def test_victor_refuses_other_games():
    with pytest.raises(UserError, match=r"victor cannot play .* even number of rows"):
        c4rl.load_agent("victor", Rules(6, 5))


# What users see.


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (Rules(variant="popout"), "classic game"),
        (Rules(connect=5), "four in a row"),
        (Rules(6, 5), "even number of rows"),
    ],
)
def test_other_games_are_refused_plainly(rules, words):
    for ask in (explain, covering_moves):
        with pytest.raises(UserError, match=words):
            ask(Position(rules))


def test_bad_input_and_finished_games():
    with pytest.raises(UserError, match="expected a Position"):
        explain("4453")
    with pytest.raises(UserError, match="work must be"):
        explain(Position(), work=0)
    finished = Position.from_moves("1212121")
    assert explain(finished) is None and covering_moves(finished) == {}


def test_the_work_is_limited():
    position = Position.from_moves("12")
    assert explain(position, work=100) is None and explain(position)


def test_analyze_shows_covers(cli):
    found = json.loads(cli("analyze", "moves=44353333", "format=json").out)
    special = next(each for each in found["cover"]["rules"] if each["name"] == "Specialbefore")
    assert (
        found["cover"] == explain(Position.from_moves("44353333")).as_dict() and not found["covering_moves"]
    )
    assert {"if": [5, 2], "play": [4, 3], "then": [], "avoid": []} in special["replies"]
    assert [[4, 3], [5, 3], [6, 3], [7, 3]] in special["lines"]
    text = cli("analyze", "moves=444445545555").out
    assert "no cover for yellow" in text and "7 (a win)" in text and "T  Threat combination" in text
    assert "even number of rows" in cli("analyze", "game.width=4", "game.height=5").out


def figure(moves, name):
    """A position's board, with its cover's first rule of that name; or with the whole cover."""
    position = Position.from_moves(moves)
    cover = explain(position).as_dict()
    entries = [each for each in (cover["threat"], *cover["rules"]) if each]
    shown = [next(each for each in entries if each["name"] == name)] if name else entries
    board = lettered_board(position, {"threat": None, "rules": shown})
    return "\n".join([board.plain, "", *(line for each in shown for line in rule_lines(each))])


def test_the_boards_in_the_docs_are_those_that_the_code_draws():
    page = (Path(__file__).parent.parent / "docs" / "strategy.md").read_text()
    figures = re.findall(r"<!-- figure: (\d+) ?([\w ]*?) -->\n```text\n(.*?)\n```", page, re.DOTALL)
    for moves, name, text in figures:
        assert text == figure(moves, name)
    assert len({name for _, name, _ in figures if name}) == len(NINE_RULES + THREATS)
