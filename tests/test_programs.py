"""Kaggle files and UGI engines. What is expected of a Kaggle file was seen in kaggle-environments 1.33.3."""

import json
import shlex
import sys

import pytest
from conftest import SMALL, VARIANTS
from reference import random_positions
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import c4rl
from c4rl import Position, load_agent
from c4rl.agents import Forfeit, Question
from c4rl.agents.programs.base import TimeControl
from c4rl.agents.programs.process import split_command
from c4rl.evaluation.matches import MatchGame, play_games


@pytest.fixture
def kaggle(tmp_path):
    def write(source, name="agent.py"):
        (tmp_path / name).write_text(source)
        return f"kaggle:{tmp_path / name}"

    return write


def test_a_kaggle_file_is_told_what_kaggle_tells_it(kaggle, tmp_path):
    spec = kaggle(
        "import json, pathlib\ndef agent(seen, rules):\n    seen.note = 1\n"
        "    pathlib.Path(rules['__raw_path__'] + '.json').write_text(json.dumps([seen, rules]))"
    )
    with load_agent(spec) as agent:
        agent.act(Position.from_moves("1", SMALL))
    seen = {"remainingOverageTime": 60, "step": 1, "board": [0] * 15 + [1, 0, 0, 0, 0], "mark": 2, "note": 1}
    rules = {"episodeSteps": 1000, "actTimeout": 2, "runTimeout": 1200, "columns": 5, "rows": 4, "inarow": 4}
    rules |= {"agentTimeout": 60, "timeout": 2, "__raw_path__": str((tmp_path / "agent.py").resolve())}
    assert (tmp_path / "agent.py.json").read_text() == json.dumps([seen, rules])


def test_a_kaggle_file_is_run_anew_for_each_game(kaggle):
    spec = kaggle("turns = []\ndef agent(seen):\n    turns.append(1)\n    return len(turns) - 1")
    games = [MatchGame((0, 1), Position(), Position()) for _ in range(2)]
    with load_agent(spec) as agent:
        play_games([agent, load_agent(lambda position: 5 + position.ply % 4 // 2)], games, lambda done: None)
        unrelated = Question.about([Position.from_moves("4" * n) for n in range(3)], new_game=True)
        assert agent.respond(unrelated).actions.tolist() == [0, 0, 0]
    assert [game.position.moves for game in games] == ["1627364"] * 2


def test_kaggle_takes_plain_ints_only_and_none_for_the_first_column(kaggle):
    spec = kaggle("import numpy\nagent = lambda seen: [None, 2, numpy.int64(2), True, '2', 2.0][seen.step]")
    with load_agent(spec) as agent:
        reply = agent.respond(Question.about(Position.from_moves("4" * n) for n in range(6)))
    assert reply.actions.tolist() == [0, 2, -1, -1, -1, -1]
    assert all("plain int" in str(each) for each in reply.forfeits.values())


def test_a_kaggle_file_imports_its_neighbours_and_nothing_of_ours_or_the_current_folders(
    kaggle, tmp_path, monkeypatch
):
    kaggle("COLUMN = 5", "ugi.py")  # as is a neighbour of the host
    (here := tmp_path / "received").mkdir()
    for name in ("json", "ugi", "planted", "sitecustomize"):
        (here / f"{name}.py").write_text("raise SystemExit")
    monkeypatch.chdir(here)
    source = (
        "import ugi, importlib.util\nagent = lambda: 0 if importlib.util.find_spec('planted') else ugi.COLUMN"
    )
    with load_agent(kaggle(source)) as agent:
        assert agent.act(Position()) == 5


def test_a_kaggle_file_can_have_another_python(kaggle, tmp_path):
    spec = kaggle("import only_there\nagent = lambda seen: only_there.COLUMN")
    with load_agent(spec) as agent, pytest.raises(Forfeit, match=r"only_there.*kaggle:PYTHON FILE"):
        agent.act(Position())
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "only_there.py").write_text("COLUMN = 6")
    python = tmp_path / "other python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(tmp_path / "site"))} exec "{sys.executable}" "$@"'
    )
    python.chmod(0o755)
    with load_agent(f"kaggle:{shlex.join([str(python), str(tmp_path / 'agent.py')])}@1s") as agent:
        assert agent.act(Position()) == 6


ENGINE = """
import sys
names = sys.argv[1]
for line in sys.stdin:
    word, *rest = line.split()
    if word == "position":
        played = [names.index(move) for move in rest[2:]]
    if word == "go":
        print("bestmove", names[min(range(5), key=played.count)], flush=True)
    else:
        print({"ugi": "ugiok", "isready": "readyok"}.get(word, ""), flush=True)
"""


@pytest.mark.parametrize(("names", "budget"), [("12345", ""), ("abcde", "@5"), ("ABCDE", "@1s")])
def test_an_engine_is_sent_columns_as_it_names_them(tmp_path, names, budget):
    (tmp_path / "e.py").write_text(ENGINE)
    positions = [position for position in random_positions(SMALL, 30) if position.ply]
    with load_agent(f"ugi:{shlex.join([sys.executable, str(tmp_path / 'e.py'), names])}{budget}") as engine:
        assert engine.act_many(positions) == [min(range(5), key=each.history.count) for each in positions]


@pytest.fixture
def listener(tmp_path):
    """Makes the spec of an engine that gives one answer to `go`. `heard` lists what it was sent."""
    (tmp_path / "e.py").write_text(
        "import sys\nfor line in sys.stdin:\n    open(sys.argv[1], 'a').write(line)\n"
        "    answers = {'ugi': 'ugiok', 'isready': 'readyok', 'go': sys.argv[2]}\n"
        "    print(answers.get(line.split()[0], ''), flush=True)"
    )

    def spec(answer):
        return f"ugi:{shlex.join([sys.executable, str(tmp_path / 'e.py'), str(tmp_path / 'heard'), answer])}"

    spec.heard = lambda: (tmp_path / "heard").read_text().splitlines()
    return spec


def test_an_engine_on_a_clock_is_told_its_time_and_gains_the_increment(listener):
    with load_agent(listener("bestmove 1"), time_control=TimeControl(clock=1000, increment=500)) as engine:
        engine.act_many([Position(), Position.from_moves("12")])
    first, second = (line.split() for line in listener.heard() if line.startswith("go"))
    assert " ".join(first) == "go p1time 1000000 p2time 1000000 p1inc 500000 p2inc 500000"
    assert 1_000_000 < int(second[2]) <= 1_500_000


def test_an_engine_gets_a_fen_if_the_moves_are_lost_and_may_pop(listener):
    position = Position.from_fen("7/7/7/7/7/ry5 r 6", VARIANTS[2])
    with load_agent(listener("bestmove p1")) as engine:
        assert engine.act(position) == 7
    assert "position fen 7/7/7/7/7/ry5 r 6" in listener.heard()


def test_after_five_timeouts_in_a_row_an_engine_is_asked_no_more(listener, monkeypatch):
    with load_agent(f"{listener('info')}@0.001s") as engine:
        monkeypatch.setattr(engine, "full_reserve", 0.001)
        reply = engine.respond(Question.about([Position()] * 7))
    assert ["not asked again" in str(each) for each in reply.forfeits.values()] == [False] * 5 + [True] * 2
    assert listener.heard().count("ugi") == 5


def test_windows_commands_keep_their_backslashes(monkeypatch):
    assert split_command(r"my\ engine '#1'") == ["my engine", "#1"]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        words = split_command(r'C:\engines\x.exe "\\host\my books\a.bin"')
    assert words == [r"C:\engines\x.exe", r"\\host\my books\a.bin"]


def test_an_agent_that_never_moves_is_broken_and_changes_no_rating(tmp_path):
    def leftmost(position):
        return position.legal_actions()[0]

    def clumsy(position):
        return leftmost(position) if position.ply < 6 else [9, "x"][position.ply % 2]

    def broken(position):
        import missing_module  # noqa: F401

    def run(*agents):
        return c4rl.evaluate(agents, game=SMALL, tasks=["matches"], games=6, out=tmp_path / str(len(agents)))

    report, sound = run(leftmost, broken, clumsy), run(leftmost, clumsy)
    assert report["matches"]["ratings"] == sound["matches"]["ratings"] and sound["broken"] == {}
    assert report["broken"] == {"broken": "exception: ModuleNotFoundError: No module named 'missing_module'"}
    assert [pair["elo_difference"] is None for pair in report["matches"]["pairs"]] == [True, False, True]
    page = (tmp_path / "3" / "report.html").read_text()
    assert all(text in page for text in ("broken is broken", "illegal move: 9", "illegal move: &#39;x&#39;"))
    events = EventAccumulator(str(tmp_path / "3" / "tensorboard" / "02_broken")).Reload()
    assert "matches/elo" not in events.Tags()["scalars"]
    assert run(leftmost, broken)["matches"]["ratings"] == {}


@pytest.mark.parametrize("task", ["accuracy", "refute"])
def test_every_task_reports_a_broken_agent(tmp_path, task):
    report = c4rl.evaluate(
        [lambda position: 1 // 0, "random"], tasks=[task], positions=1, depth=1, out=tmp_path
    )
    assert list(report["broken"]) == ["<lambda>"] and "ZeroDivisionError" in report["broken"]["<lambda>"]
