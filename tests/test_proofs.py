"""Proving, against plain negamax; and the strategy as a player."""

import errno
import os
import pickle
import random
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from conftest import SMALL, untrained_player
from reference import negamax, random_positions

import c4rl
from c4rl import Position, ProveSettings, Rules, UserError
from c4rl.agents import Budget
from c4rl.agents.neural import NeuralAgent
from c4rl.game.position import positions_of
from c4rl.proof.checker import check
from c4rl.proof.strategy import SEATS
from c4rl.system.imports import import_object

TINY = Rules(4, 4)


def prove(tmp_path, agent, start=None, on_progress=lambda prover: None, **settings):
    start = start or Position(SMALL)
    settings = ProveSettings(game=start.rules, moves=start.moves, out=tmp_path / "a.strategy", **settings)
    return c4rl.prove(settings, agent, on_progress)


def leftmost(position):
    return position.legal_actions()[0]


def worst_result(agent, start, hero):
    """The hero's result against the best of all defences, with every game played to its end."""

    @cache
    def result(position):
        if position.is_over:
            return 0 if position.winner is None else 1 if position.winner == hero else -1
        actions = [agent(position)] if position.to_move == hero else position.legal_actions()
        return min(result(position.play(action)) for action in actions)

    return result(start)


@cache
def best_result(position):
    """For the side to move, under any rules in which the sides take turns."""
    if position.is_over:
        return 0 if position.winner is None else 1 if position.winner == position.to_move else -1
    return max(-best_result(position.play(action)) for action in position.legal_actions())


@pytest.mark.parametrize("rules", [TINY, Rules(4, 5, 3), Rules(4, 4, 3, "popout", max_plies=8)], ids=str)
@pytest.mark.parametrize("guide", ["leftmost", "network"])
def test_a_poor_guide_proves_what_is_true_and_refutes_what_is_false(tmp_path, rules, guide):
    agent = leftmost if guide == "leftmost" else NeuralAgent(untrained_player(rules), Budget(count=0))
    starts = [each for each in random_positions(rules, 30) if each.ply >= (7 if rules.height == 5 else 3)]
    outcomes = set()
    for start in starts[:5]:
        for hero in (0, 1):
            for goal, claim in enumerate(("draw", "win")):
                attempt = prove(tmp_path, agent, start, seat=SEATS[hero], claim=claim)
                is_true = best_result(start) * (1 if hero == start.to_move else -1) >= goal
                assert attempt.outcome == ("proved" if is_true else "refuted"), (start.moves, hero, claim)
                outcomes.add(attempt.outcome)
                if is_true:
                    assert f"the {SEATS[hero]} player" in check(attempt.file)
                    assert worst_result(c4rl.load_agent(attempt.file).act, start, hero) >= goal
    assert outcomes == {"proved", "refuted"}


def test_the_command_proves_a_draw_and_verify_accepts_it(cli, small_run):
    proved = cli("prove", f"agent={small_run.run_dir}", "claim=draw", "seat=second", "out=draw.strategy")
    assert proved.code == 0
    assert "Proved: the second player gets at least a draw" in proved.out
    verified = cli("verify", "file=draw.strategy")
    assert verified.code == 0
    assert "the second player gets at least a draw in classic 5x4" in verified.out
    false = cli("prove", f"agent={small_run.run_dir}", "seat=first", "out=win.strategy")
    assert false.code == 1
    assert "it is false that the first player wins" in false.out


def test_with_no_seat_the_proof_is_for_the_side_that_the_network_favours(tmp_path):
    lost = next(p for p in random_positions(SMALL, 200) if p.ply > 10 and p.safe_actions() and negamax(p) < 0)
    attempt = prove(tmp_path, untrained_player(SMALL), lost)
    assert (attempt.outcome, attempt.claim.seat) == ("proved", SEATS[1 - lost.to_move])


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ("agent=minimax@16 claim=draw own_moves=true moves=2323", 0, "Certified, if minimax@16 always"),
        ("agent=random own_moves=true", 1, "Not certified: random, moving first,"),
        ("agent=random claim=draw minutes=1e-9", 1, "The work is kept in proof.strategy.work"),
    ],
)
def test_the_command_says_how_an_attempt_ended(cli, settings, code, words):
    done = cli("prove", "game.width=4", "game.height=4", *settings.split())
    assert done.code == code and words in done.out


def test_own_moves_certify_a_flawless_agent(tmp_path):
    def flawless(position):
        return min(position.legal_actions(), key=lambda action: negamax(position.play(action)))

    start = Position.from_moves("2323", TINY)
    attempt = prove(tmp_path, flawless, start, own_moves=True, claim="draw")
    assert attempt.outcome == "proved"
    assert attempt.strategy.found_by["own_moves"]
    check(attempt.file)


def test_a_trial_goes_on_only_with_an_agent_that_makes_the_saved_moves(tmp_path):
    class Namesake(c4rl.Agent):
        def __init__(self, pick):
            self.pick = pick

        def act(self, position):
            return self.pick(position.legal_actions(), key=lambda action: negamax(position.play(action)))

    def late(prover):
        if prover.questions > 2:
            raise KeyboardInterrupt

    trial = {"start": Position.from_moves("2323", TINY), "own_moves": True, "claim": "draw"}
    work = prove(tmp_path, Namesake(min), on_progress=late, **trial).file
    saved = work.read_bytes()
    with pytest.raises(UserError, match="other moves than Namesake now makes"):
        prove(tmp_path, Namesake(max), **trial)
    assert work.read_bytes() == saved
    assert prove(tmp_path, Namesake(min), **trial).outcome == "proved"


def test_a_baseline_on_trial_is_not_asked_for_its_saved_moves_again(tmp_path, monkeypatch):
    trial = {"own_moves": True, "claim": "draw", "minutes": 1e-12}
    first = prove(tmp_path, "minimax@4", **trial)
    monkeypatch.setattr("c4rl.proof.prover.Prover.has_own_moves_of", lambda *_: False)  # as on a clock
    assert prove(tmp_path, "minimax@4", **trial).questions >= first.questions > 0


def test_own_moves_give_a_game_that_a_poor_agent_loses(tmp_path):
    attempt = prove(tmp_path, leftmost, own_moves=True, claim="draw")
    assert (attempt.outcome, attempt.line.winner) == ("refuted", 1)
    position = Position(SMALL)
    for action in attempt.line.history:
        assert position.to_move == 1 or action == leftmost(position)
        position = position.play(action)
    assert not list(tmp_path.iterdir())


def test_work_that_was_stopped_goes_on(tmp_path):
    def interrupt(prover):
        if prover.questions > 100:
            raise KeyboardInterrupt

    first = prove(tmp_path, leftmost, claim="draw", on_progress=interrupt)
    assert (first.outcome, first.strategy) == ("interrupted", None)
    second = prove(tmp_path, leftmost, claim="draw", minutes=1e-12)
    assert second.outcome == "time"
    assert second.questions >= first.questions
    with pytest.raises(UserError, match="another claim"):
        prove(tmp_path, leftmost, claim="win")
    last = prove(tmp_path, leftmost, claim="draw")
    assert "at least a draw" in check(last.file)
    assert [each.name for each in tmp_path.iterdir()] == ["a.strategy"]


def test_a_guide_can_train_on_the_positions_that_a_proof_met(tmp_path):
    work = prove(tmp_path, leftmost, Position(), memory_mb=1).file
    met = {(node["mine"], node["theirs"]) for node in np.load(work)["nodes"]}
    kind = import_object(
        f"{Path(__file__).parent.parent}/examples/hard_positions.py:FromProof", "the example"
    )
    options = {"work": str(work), "share": 1}
    settings = c4rl.TrainSettings(selfplay={"games": 4, "name": "example:FromProof", "options": options})
    starts = positions_of(Rules(), kind(settings, untrained_player(Rules()).evaluator(), (0,)).openings(50))
    assert len(set(starts)) > 25
    assert all((each.state.mine, each.state.theirs) in met for each in starts)
    assert all(
        each.to_move == each.ply % 2 == (each.state.mine | each.state.theirs).bit_count() % 2
        for each in starts
    )


def test_the_memory_limit_stops_it_and_damaged_work_is_named(tmp_path):
    attempt = prove(tmp_path, leftmost, Position(), memory_mb=1)
    assert attempt.outcome == "memory"
    attempt.file.write_bytes(attempt.file.read_bytes()[:1000])
    with pytest.raises(UserError, match="damaged"):
        prove(tmp_path, leftmost, Position())


def test_agents_that_rest_on_the_solver_are_refused(tmp_path):
    taught = untrained_player(SMALL)
    taught.training["solver_taught"] = True
    for agent in ("perfect", taught):
        with pytest.raises(UserError, match="uses the solver or learned from it"):
            prove(tmp_path, agent)


@pytest.mark.parametrize("step", ["c4rl.proof.prover.choices_of", "lzma.compress", "os.fsync"])
def test_a_finished_proof_survives_ctrl_c(tmp_path, monkeypatch, step):
    def press(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(step, press)
    first = prove(tmp_path, leftmost, Position(TINY), claim="draw")
    assert (first.outcome, os.listdir(tmp_path)) == ("interrupted", ["a.strategy.work"])
    second = prove(tmp_path, leftmost, Position(TINY), claim="draw")
    assert second.questions == first.questions and "at least a draw" in check(second.file)


def test_a_finished_proof_survives_a_full_disk(tmp_path, tmp_path_factory, monkeypatch):
    def replace(new, old, real=Path.replace):
        if old.parent == tmp_path:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(new, old)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("other disk")))
    with pytest.raises(UserError, match=r"a\.strategy cannot be written: No space") as refusal:
        prove(tmp_path, leftmost, Position(TINY), claim="draw")
    assert "at least a draw" in check(Path(str(refusal.value).partition("the proof is in ")[2]))


@pytest.mark.parametrize("content", [b"notes", pickle.dumps([1]), None], ids=["text", "pickle", "objects"])
def test_foreign_work_is_kept_and_gets_no_advice_to_unpickle_it(tmp_path, content):
    with (work := tmp_path / "a.strategy.work").open("wb") as file:
        file.write(content) if content else np.savez(file, header=np.array([{}]))
    before = work.read_bytes()
    with pytest.raises(UserError, match=r"a\.strategy\.work") as refusal:
        prove(tmp_path, leftmost)
    assert "pickle" not in str(refusal.value) and work.read_bytes() == before


def test_the_shipped_strategy_plays_its_leaves_out_to_a_win():
    strategy, rng = c4rl.load_agent("strategy"), random.Random(0)
    defender, lengths = c4rl.load_agent("pretrained@50"), []
    for game in range(120):
        position = Position()
        while not position.is_over:
            if position.to_move == 0:
                action = strategy.act(position)
            else:
                is_random = rng.random() < (0.1, 0.3, 1)[game % 3]
                action = rng.choice(position.legal_actions()) if is_random else defender.act(position)
            position = position.play(action)
        assert position.winner == 0, position.moves
        lengths.append(position.ply)
    assert max(lengths) > 35


def test_the_shipped_strategy_never_guesses():
    with pytest.raises(UserError, match="does not cover this position"):
        c4rl.load_agent("strategy").act(Position.from_moves("11"))
