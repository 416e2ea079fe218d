"""What a notebook is given to show, and the search tree that `think` keeps."""

import json
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import SMALL, untrained_player

import c4rl
from c4rl import Position, Rules
from c4rl.agents import Budget, Thought

COLOURS = ["#fff", "#dc2d2d", "#facd28"]


def read(svg):
    """The discs by row and column, and the words, of a picture that must be sound XML."""
    root = ElementTree.fromstring(svg)
    circles = [each.attrib for each in root.findall(".//{*}circle")]
    discs = {
        (int(float(each["cy"])), int(float(each["cx"]))): COLOURS.index(each["fill"]) for each in circles
    }
    return discs, [each.text for each in root.findall(".//{*}text")]


@pytest.mark.parametrize(
    ("rules", "moves", "words"),
    [
        (Rules(), "445", ["Yellow to move"]),
        (Rules(), "1212121", ["Red has won"]),
        (Rules(11, 4), "11-11", ["Red to move"]),
        (Rules(variant="pop10"), "12", ["Red to move", "Red keeps 0", "Yellow keeps 0"]),
    ],
)
def test_a_position_is_drawn(rules, moves, words):
    position = Position.from_moves(moves, rules)
    columns = [str(column + 1) for column in range(rules.width)]
    assert read(position._repr_svg_()) == (dict(np.ndenumerate(position.to_array())), columns + words)


@pytest.mark.parametrize("spec", ["pretrained@100", "rollout@300"])
def test_a_thought_has_each_moves_value(spec):
    agent = c4rl.load_agent(spec)
    thought = agent.think(Position.from_moves("111111727372"))  # red wins in column 7, and column 1 is full
    assert (thought.values[0], thought.values[6], thought.value) == (None, 1, 1)
    rows = re.findall(r"<tr><td>(\d)</td>.*?<td>([^<]*)</td></tr>", thought._repr_html_())
    assert [move for move, _ in rows] == list("234567") and rows[-1] == ("7", "+1.00")
    thought = agent.think(Position.from_moves("17171"))  # yellow must block
    assert thought.values[0] == thought.value > -1 and max(thought.values[1:]) < thought.value
    assert Thought(0, 0.0, [1.0], [1], [0], 1)._repr_html_() is None


def below(branch):
    for child in branch.children.values():
        yield branch, child
        yield from below(child)


@pytest.mark.parametrize("rules", [SMALL, Rules(variant="pop10")], ids=str)
def test_the_tree_is_the_searchs_own_and_outlives_the_next_search(rules):
    agent, position = c4rl.load_agent(untrained_player(rules)), Position.from_moves("12", rules)
    thought = agent.think(position)
    agent.think(position.play(2))
    root = pickle.loads(pickle.dumps(thought)).tree
    found = {action: (each.prior, each.visits, each.value) for action, each in root.children.items()}
    moves = enumerate(zip(thought.prior, thought.visits, thought.values, strict=True))
    assert found == {action: figures for action, figures in moves if figures[2] is not None}
    assert (root.position, root.visits, root.value) == (position, 50, thought.value)
    for parent, child in (pairs := list(below(root))):
        assert child.position == Position.from_moves([*parent.position.history, *child.actions], rules)
    assert sum(child.visits > 0 for _, child in pairs) > 20


def test_the_trees_proofs_and_forced_moves_are_true(solver):
    agent = c4rl.load_agent(untrained_player(Rules())).with_budget(Budget(count=100))
    starts = [Position.from_moves(moves) for moves in ("44444433355", "4453", "3443225566")]
    pairs = [pair for start in starts for pair in below(agent.think(start).tree)]
    proven = [(parent, child) for parent, child in pairs if child.is_proven]
    assert len(proven) > 5 and any(len(child.actions) > 1 for _, child in pairs)
    for parent, child in proven:
        assert child.value == np.sign(solver.analyze(parent.position)[child.actions[0]])


def test_the_top_of_the_tree_is_drawn():
    root = c4rl.load_agent(untrained_player(Rules())).think(Position.from_moves("4")).tree
    best, second, *_ = root.children.values()
    assert best.visits >= second.visits
    labels = [f"{each.actions[0] + 1}: {each.value:+.2f}" for each in (best, second)]
    assert read(root.draw(depth=1, breadth=2))[1][::2] == [*labels, f"{root.value:+.2f}"]
    assert root.draw(depth=0).count("<circle") == 42 < root._repr_svg_().count("<circle")


@pytest.mark.usefixtures("no_figures")
def test_reports_and_comparisons_are_dicts_with_tables_in_which_names_stay_text(small_run, tmp_path):
    agent = c4rl.load_agent("random")
    agent.name = name = "<script>$x$"
    report = c4rl.evaluate(agent, positions=100, out=tmp_path / "report")
    comparison = c4rl.compare(small_run.run_dir, labels=[name], positions=10, out=tmp_path / name)
    assert report == json.loads((tmp_path / "report" / "report.json").read_text()) | {
        "settings": report["settings"]
    }
    rates = report["accuracy_details"][name]["mean_error_rate"], comparison["groups"][0]["error_rate"]["mean"]
    for html, rate in zip((report._repr_html_(), comparison._repr_html_()), rates, strict=True):
        assert "&lt;script&gt;$x$" in html and "<script" not in html
        assert f">{rate:.2%}</td>" in html and "<svg" in html
