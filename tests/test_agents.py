import re
import shlex
import sys
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import C4RL, SMALL, VARIANTS
from reference import random_game, random_positions

import c4rl
from c4rl import Position, Rules, UserError, load_agent
from c4rl.agents import Budget, Question
from c4rl.agents.baselines.minimax import MinimaxAgent, evaluate
from c4rl.agents.neural import NeuralAgent
from c4rl.agents.programs.base import TimeControl
from c4rl.agents.specs import expand_snapshots, load_player, path_spec, split_spec
from c4rl.cli.config.text import read_list
from c4rl.evaluation.matches import MatchGame, play_games
from c4rl.game.bitboard import game_of
from c4rl.game.threats import (
    EVEN_THREAT,
    LONE_ODD_THREAT,
    MORE_ODD_THREATS,
    NO_RULE,
    lasting_zugzwang_of,
    zugzwang_rule,
)
from c4rl.settings.method import MOST_SIMULATIONS
from c4rl.solver.prover import DepthProver


def match(one, other, games, rules):
    played = [MatchGame((i % 2, 1 - i % 2), Position(rules), Position(rules)) for i in range(games)]
    play_games([one, other], played, lambda done: None)
    return played


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        ("runs/a", ("runs/a", None, None)),
        ("runs/a@0", ("runs/a", Budget(count=0), None)),
        ("runs/me@home@.5s", ("runs/me@home", Budget(seconds=0.5), None)),
        ("runs/a@600+gumbel", ("runs/a", Budget(count=600), "gumbel")),
        ("runs/c++@work", ("runs/c++@work", None, None)),
    ],
)
def test_specs_split_at_a_last_valid_budget(spec, parts):
    assert split_spec(spec) == parts


@pytest.mark.parametrize(
    ("spec", "rules", "cause"),
    [
        ("rollot", None, "no agent or path 'rollot'"),
        ("rollout@fast", None, "a count or a time"),
        ("rollout@0", None, "at least 1"),
        ("rollout@99999999", None, "at most"),
        ("random@5", None, "no budget"),
        ("rollout@5+gumbel", None, "trained players only"),
        ("pretrained@5+gumble", None, "did you mean gumbel"),
        ("pretrained", SMALL, "7x6.*5x4"),
        ("perfect", VARIANTS[2], "does not apply to popout"),
        ("zugzwang", VARIANTS[2], "does not apply to popout"),
        ("minimax", VARIANTS[3], "does not apply to pop10"),
        ("py:no_such_module:x", None, "cannot import the py: agent no_such_module:x"),
        ("kaggle:no_such_file.py", None, "no file"),
        ("ugi:no-such-program", None, "cannot find"),
    ],
)
def test_bad_specs_name_their_cause(spec, rules, cause):
    with pytest.raises(UserError, match=cause):
        load_agent(spec, rules)


@pytest.mark.parametrize("spec", ["random", "rollout@20", "minimax@1", "zugzwang@1", "perfect"])
def test_baselines_are_legal_and_seeded(spec):
    positions = random_positions(SMALL, 60)
    first, again, other = (load_agent(spec, SMALL, seed).act_many(positions) for seed in (1, 1, 2))
    assert first == again != other
    assert all(action in position.legal_actions() for position, action in zip(positions, first, strict=True))
    with pytest.raises(UserError, match="game is over"):
        load_agent(spec, SMALL).act(random_game(SMALL, 0)[-1])


def test_random_is_uniform():
    counts = Counter(load_agent("random").act_many([Position.from_moves("444444")] * 6000))
    assert sorted(counts) == [0, 1, 2, 4, 5, 6] and min(counts.values()) > 900


@pytest.mark.parametrize(
    ("spec", "rules"),
    [
        ("rollout@200", VARIANTS[0]),
        ("rollout@200", VARIANTS[2]),
        ("rollout@30", VARIANTS[3]),
        ("minimax@3", VARIANTS[2]),
        ("zugzwang@0.002s", VARIANTS[0]),
    ],
    ids=str,
)
def test_searching_baselines_beat_random_from_both_seats(spec, rules):
    assert (
        sum(game.points(0) for game in match(load_agent(spec, rules), load_agent("random"), 10, rules)) >= 9
    )


@pytest.mark.parametrize("spec", ["perfect", "minimax@20", "zugzwang@20"])
def test_full_depth_gives_the_fastest_win_or_the_longest_loss(spec):
    solver, positions = c4rl.Solver(SMALL), [p for p in random_positions(SMALL, 150) if p.ply > 7]
    for position, action in zip(positions, load_agent(spec, SMALL).act_many(positions), strict=True):
        assert solver.analyze(position)[action] == solver.solve(position)


def cells(text):
    """ "c3 e2" as a 7x6 bitboard."""
    return sum(1 << 7 * "abcdefg".index(name[0]) + int(name[1]) - 1 for name in text.split())


@pytest.mark.parametrize(
    ("first", "second", "rule"),
    [
        ("c3", "", LONE_ODD_THREAT),
        ("c3", "c4 e2", LONE_ODD_THREAT),  # even threats above it, or elsewhere, do not matter
        ("c3", "c5", LONE_ODD_THREAT),
        ("c3", "c2", EVEN_THREAT),
        ("c3", "e3", NO_RULE),
        ("c3", "e3 f4", EVEN_THREAT),
        ("a3 c5", "e3", MORE_ODD_THREATS),
        ("a3 c5", "e3 f4", EVEN_THREAT),
        ("a3 c5", "e3 f5", NO_RULE),
        ("c4", "", NO_RULE),
        ("", "g6", EVEN_THREAT),
    ],
)
def test_the_three_zugzwang_rules(first, second, rule):
    assert zugzwang_rule(game_of(Rules()), cells(first), cells(second)) == rule


@pytest.mark.parametrize(
    ("moves", "rule", "favoured"),
    [("22234337474", LONE_ODD_THREAT, 0), ("113222371", NO_RULE, None), ("22437374", EVEN_THREAT, 1)],
)
def test_the_zugzwang_rules_outweigh_the_rest_of_the_evaluation(moves, rule, favoured):
    position = Position.from_moves(moves)
    score = evaluate(game_of(Rules()), position.state, True) * (1 if position.to_move == 0 else -1)
    assert lasting_zugzwang_of(position) == rule
    assert (0 if score > 1000 else 1 if score < -1000 else None) == favoured


def test_minimax_counts_live_lines():
    assert evaluate(game_of(Rules()), Position.from_moves("4").state, False) == -7


def raises(position):
    raise RuntimeError("oops")


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (raises, "exception: RuntimeError: oops"),
        (lambda p: 9, "illegal move: 9"),
        (lambda p: "3", "illegal move: '3'"),
        (sys.exit, "SystemExit"),
    ],
)
def test_a_python_agent_forfeits_and_the_match_goes_on(agent, reason):
    games = match(load_agent(agent), load_agent("random"), 4, SMALL)
    assert all(reason in game.forfeit and game.points(1) == 1 for game in games)


def test_an_agent_with_state_plays_one_game_at_a_time_and_may_fail_to_begin_one():
    class Counting:
        games = 0

        def new_game(self):
            self.games, self.moves = self.games + 1, 0
            assert self.games != 2

        def act(self, position):
            assert self.moves == position.ply // 2
            self.moves += 1
            return position.legal_actions()[0]

    games = match(load_agent(Counting()), load_agent("random"), 3, SMALL)
    assert [game.forfeit is not None for game in games] == [False, True, False]


def test_one_bad_position_in_a_batch_forfeits_one_game():
    class Batched(c4rl.Agent):
        def act_many(self, positions):
            return [1 // (position.ply - 1) * 0 for position in positions]

    reply = Batched().respond(Question.about(map(Position.from_moves, ["", "4", "44"])))
    assert reply.actions.tolist() == [0, -1, 0] and "ZeroDivisionError" in str(reply.forfeits[1])


START = """
import os, subprocess, sys, time
with open("pids", "a") as pids:
    print(subprocess.Popen(["sleep", "99"], stdout=subprocess.DEVNULL).pid, file=pids)
"""
KAGGLE = """
def helper(): pass
def agent(observation, configuration):
    print("chatter")
    if observation.mark == 2:
        {misdeed}
    return next(c for c in range(configuration.columns) if observation["board"][c] == 0)
"""
UGI = """
for line in sys.stdin:
    word = line.split()[0]
    if word == "position":
        moves = line.split()[3:]
    if word == "go" and len(moves) % 2:
        {misdeed}
    answer = "bestmove " + next(c for c in "12345" if moves.count(c) < 4) if word == "go" else ""
    print({{"ugi": "ugiok", "isready": "readyok"}}.get(word, answer), flush=True)
"""


@pytest.mark.parametrize(
    ("kind", "misdeed", "reason"),
    [
        ("kaggle", "return 9", "illegal move"),
        ("kaggle", "1 / 0", "exception: ZeroDivisionError"),
        ("kaggle", "os._exit(3)", "crash: exit code 3"),
        ("kaggle", "time.sleep(99)", "timeout"),
        ("ugi", "print('bestmove 9', flush=True)", "illegal move"),
        ("ugi", "os._exit(3)", "crash: exit code 3"),
        ("ugi", "while True: print('info flood')", "timeout"),
        ("ugi", "time.sleep(99)", "timeout"),
    ],
    ids=range(8),
)
def test_a_program_forfeits_one_game_and_leaves_no_process(tmp_path, monkeypatch, kind, misdeed, reason):
    monkeypatch.chdir(tmp_path)
    Path("a b.py").write_text(START + {"kaggle": KAGGLE, "ugi": UGI}[kind].format(misdeed=misdeed))
    spec = "kaggle:a b.py" if kind == "kaggle" else f"ugi:{shlex.quote(sys.executable)} 'a b.py'"
    before, other = psutil.Process().children(), load_agent("random")
    with load_agent(f"{spec}@0.01s", SMALL, time_control=TimeControl(grace=60)) as agent:
        (first,) = match(agent, other, 1, SMALL)
        with monkeypatch.context() as patch:  # only a move that never comes is given little time
            patch.setattr(agent, "full_reserve", 0.01 if reason == "timeout" else 60)
            (second,) = match(other, agent, 1, SMALL)
        (third,) = match(agent, other, 1, SMALL)
    assert (first.forfeit, third.forfeit) == (None, None) and reason in second.forfeit
    assert psutil.Process().children() == before
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(Path("pids").read_text().split()[0])).status() == psutil.STATUS_ZOMBIE


def test_our_engine_plays_as_the_agent_does_through_our_client():
    positions = random_positions(Rules(), 20)
    with load_agent(
        f"ugi:{shlex.join([*C4RL, 'engine', 'agent=pretrained'])}@40",
        time_control=TimeControl(grace=60),
    ) as engine:
        assert engine.act_many(positions) == load_agent("pretrained@40").act_many(positions)


def test_the_shipped_player_is_strong_and_small():
    from c4rl.agents.specs import PRETRAINED
    from c4rl.evaluation.accuracy import grade
    from c4rl.evaluation.suites import default_suite

    agent = load_agent("pretrained")
    assert np.mean([grade(agent, each.take(80)).mistaken for each in default_suite(Rules(), 0)]) < 0.02
    assert PRETRAINED.stat().st_size < 6e6 and {"seconds", "settings"} <= agent.player.training.keys()


class Diary(c4rl.Agent):
    budget = 100  # its own use of the name

    def __init__(self):
        self.calls = []

    def act(self, position):
        self.calls.append("act")
        return position.legal_actions()[0]

    def new_game(self):
        self.calls.append("new_game")

    def warm_up(self):
        self.calls.append("warm_up")

    def close(self):
        self.calls.append("close")


def test_a_subclass_keeps_its_methods_and_hears_of_everything(tmp_path, monkeypatch):
    mine = Diary()
    assert load_agent(mine) is mine and mine.name == "Diary"
    (tmp_path / "set.txt").write_text("4\n44\n")
    report = c4rl.evaluate(mine, suite=tmp_path / "set.txt", out=tmp_path)
    assert mine.calls == ["warm_up", "new_game", "act", "new_game", "act"]  # and it is still ours to close
    assert report["agents"]["Diary"] == {"count": None, "seconds": None}
    monkeypatch.setattr(Diary, "shared", Diary(), raising=False)
    c4rl.evaluate(f"py:{__name__}:Diary.shared", suite=tmp_path / "set.txt", out=tmp_path)
    assert Diary.shared.calls == [*mine.calls, "close"]
    with load_agent(Diary) as wrapped:
        wrapped.warm_up()
    assert wrapped.target.calls == ["warm_up", "close"]


@pytest.mark.parametrize("parent", [NeuralAgent, MinimaxAgent])
@pytest.mark.parametrize("method", ["act", "act_many"])
def test_a_subclass_of_one_of_ours_is_asked_through_its_own_method(parent, method):
    own = {"act": lambda self, position: 6, "act_many": lambda self, positions: [6] * len(positions)}
    agent = type("Mine", (parent,), {method: own[method]})(
        load_player("pretrained") if parent is NeuralAgent else None
    )
    assert load_agent(agent).respond(Question.about([Position()] * 2)).actions.tolist() == [6, 6]


def test_an_error_in_one_of_our_agents_is_raised_and_a_subclass_s_is_a_forfeit(monkeypatch):
    monkeypatch.setattr(MinimaxAgent, "move", lambda *arguments, **more: 1 // 0)
    monkeypatch.setattr(Diary, "new_game", lambda self: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        match(load_agent("minimax"), load_agent("random"), 1, SMALL)
    assert "ZeroDivisionError" in match(Diary(), load_agent("random"), 1, SMALL)[0].forfeit


@pytest.mark.parametrize("name", ["pretrained", "minimax", "rollout"])
def test_with_budget_gives_another_agent(name):
    positions, agent = random_positions(Rules(), 20), load_agent(f"{name}@5")
    with agent.with_budget(Budget(count=2)) as other:
        assert other.act_many(positions) == load_agent(f"{name}@2").act_many(positions)
    assert agent.budget == Budget(count=5) and len(agent.act_many(each for each in positions)) == 20


@pytest.mark.parametrize("budget", [Budget(count=0), Budget(count=5), Budget(seconds=1)])
def test_random_takes_no_budget_so_it_returns_itself(budget):
    agent = load_agent("random")
    assert agent.with_budget(budget) is agent and agent.budget == Budget()


def test_the_bare_policy_is_played_though_the_question_is_already_stopped():
    positions, agent, stop = random_positions(Rules(), 20), load_agent("pretrained@0"), threading.Event()
    stop.set()
    best = [int(np.argmax(agent.think(position).prior)) for position in positions]
    assert agent.respond(Question.about(positions, stop=stop)).actions.tolist() == best


def test_a_subclass_of_one_of_ours_can_think_as_it_acts():
    class Contrary(NeuralAgent):
        def act(self, position):
            return 6 - self.think(position).action

    agent, position = Contrary(load_player("pretrained"), Budget(count=8)), Position.from_moves("121212")
    assert agent.respond(Question.about([position])).actions.tolist() == [6]


def test_who_uses_the_solver():
    def oracle(position):
        return 0

    player, oracle.uses_solver = load_player("pretrained"), True
    taught = NeuralAgent(replace(player, training={"solver_taught": True}))
    specs = ["perfect", taught, taught.with_budget(Budget(0)), oracle, "pretrained", "zugzwang", raises]
    assert [load_agent(spec).uses_solver for spec in specs] == [True] * 4 + [False] * 3


@pytest.mark.parametrize(
    "folder", ["runs/lr@3", "random", "pretrained", "py:a", "~", "null", "[a]", "a@1s+b", "runs/a"]
)
def test_any_folder_has_a_spec(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    for path, note in (("runs/lr", "another"), ("a", "another"), (folder, "this one")):
        (tmp_path / path).mkdir(parents=True)
        player = replace(load_player("pretrained"), training={"note": note})
        player.save(tmp_path / path / "player.safetensors")
    for budget, count in (("", player.search.simulations), ("@7", 7)):
        (spec,) = read_list(f"{path_spec(folder)}{budget}")
        agent = load_agent(spec)
        assert (agent.player.training["note"], agent.budget.count) == ("this one", count)
    assert path_spec("runs/a") == str(Path("runs/a"))


def test_paths_are_found_under_home_and_with_an_at_sign(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "lr@3").mkdir()
    (tmp_path / "lr@3" / "1.safetensors").touch()
    assert expand_snapshots("~/lr@3") == [f"{tmp_path}/lr@3/1.safetensors"]
    assert expand_snapshots("~/lr@3@8") == [f"{tmp_path}/lr@3/1.safetensors@8"]
    (tmp_path / "lr").mkdir()
    assert split_spec("~/lr@3") == ("~/lr", Budget(count=3), None)


@pytest.mark.parametrize(
    "make", [c4rl.Solver, DepthProver, MinimaxAgent, lambda rules: load_agent("pretrained", rules)]
)
def test_a_name_is_not_taken_for_rules(make):
    with pytest.raises(UserError, match=r"must be a Rules.*'classic'"):
        make("classic")


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="needs huge pages")
def test_a_tree_on_the_clock_has_no_huge_pages_and_is_not_shared_with_a_fork():
    with load_agent("pretrained@0.01s") as agent:
        forest = agent._searcher(1, MOST_SIMULATIONS).forest
    maps = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text(), re.M | re.S)
    for array in (forest.nodes, forest.states):
        address = array[len(array) // 2 :].ctypes.data
        (flags,) = [flags for low, high, flags in maps if int(low, 16) <= address < int(high, 16)]
        assert {"nh", "hg", "sh"} & set(flags.split()) == {"nh"}


class Lazy:
    """It cannot move until it is warm."""

    def warm_up(self):
        self.pick = min

    def act(self, position):
        return self.pick(position.legal_actions())


@pytest.mark.parametrize("command", ["analyze", "data games=2", "prove own_moves=true claim=draw"])
def test_every_command_warms_its_agent_up(cli, command):
    done = cli(*command.split(), f"agent=py:{__file__}:Lazy", "game.width=4", "game.height=4")
    assert done.out and not done.err


def test_curves_warm_up_and_close_an_agent_that_they_make_and_tell_of_forfeits(tmp_path, caplog):
    heard = []

    class Closing(Lazy):
        def close(self):
            heard.append("close")

    with c4rl.Curves(tmp_path, SMALL, positions=120) as curves:
        leftmost = curves.record(lambda position: position.legal_actions()[0], 1)
        assert curves.record(Closing, 2) == curves.record(Closing(), 3) == leftmost < 1
        assert heard == ["close"] and "forfeit" not in caplog.text
        assert curves.record(lambda position: 1 / 0, 4) == 1
    assert "forfeits count as mistakes. The first: exception: ZeroDivisionError" in caplog.text


def test_a_class_gets_the_seed_and_an_object_keeps_its_own():
    heard = []

    class Seeded(Lazy):
        def reseed(self, seed):
            heard.append(seed)

    load_agent(Seeded, seed=7), load_agent(Seeded(), seed=8)
    assert heard == [7]


@pytest.mark.parametrize("spec", ["pretrained@16", "pretrained@0.06s", "rollout@16"])
def test_a_thought_says_which_position_it_is_about(spec):
    positions, heard = [Position.from_moves(moves) for moves in ("4", "44", "443")], []
    with load_agent(spec) as agent:
        reply = agent.respond(Question.about(positions, on_progress=heard.append))
    last = {thought.position: thought.action for thought in heard}
    assert last == dict(zip(positions, reply.actions.tolist(), strict=True))


@pytest.mark.parametrize("sizes", [(-1,), (2.5,), ("8",), (None, -0.1), (None, float("nan"))])
def test_a_budget_that_makes_no_sense_is_refused(sizes):
    with pytest.raises(UserError, match="a budget is"):
        Budget(*sizes)


@pytest.mark.parametrize("spec", ["random", "minimax@1", "rollout@8"])
def test_a_question_has_one_seed_for_each_position(spec):
    positions = [Position(), Position.from_moves("4")]
    for seeds in ([1], [1, 2, 3], [0.5, 1.5]):
        with pytest.raises(UserError, match="for each of the 2 positions"):
            Question.about(positions, seeds=seeds)
    first, again = (
        load_agent(spec, seed=i).respond(Question.about(positions, seeds=[-5, 3])) for i in (0, 1)
    )
    assert len(first.actions) == 2 and first.actions.tolist() == again.actions.tolist()


def test_a_report_records_the_agents_that_it_was_given(tmp_path):
    report = c4rl.evaluate([Lazy, "random"], game=SMALL, tasks=["matches"], games=2, out=tmp_path)
    assert report["settings"]["agents"] == ["Lazy", "random"]


def test_a_player_is_loaded_from_where_it_was_saved_under_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    load_player("pretrained").save("~/mine.safetensors")
    assert c4rl.Player.load("~/mine.safetensors").rules == Rules()
