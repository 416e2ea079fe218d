import io
import json
import os
from contextlib import redirect_stdout
from itertools import zip_longest
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from conftest import TINY_ARGUMENTS

import c4rl
from c4rl.cli import COMMANDS, main


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trian", "did you mean train"),
        ("train minuts=3", "did you mean minutes"),
        ("train simulations=3", "search.simulations"),
        ("train minutes=-1", "minutes must be more than 0"),
        ("train minutes=nan", "must be a number"),
        ("train minutes=soon", "must be a number"),
        ("train seed=1,2", "--multirun"),
        ("train seed=[1", "cannot read"),
        ("train game=connect6", "did you mean connect5"),
        ("train game.width=19", "at most 128"),
        ("train search.algorithm=uct", "puct"),
        ("train device=cuda:99", "device=cpu"),
        ("train init=nothing", "no agent or path"),
        ("train network.name=nowhere:Net", "cannot import"),
        ("train 10", "key=value"),
        ("evaluate agents=runs/none", "no agent or path 'runs/none'"),
        ("evaluate agents=random suite=none.txt", "none.txt: No such file"),
        ("evaluate agents=random tasks=[matches]", "two agents"),
        ("evaluate tasks=[match]", "did you mean matches"),
        ("evaluate games=3", "even"),
        ("evaluate tasks=[refute] moves=48", "move 2"),
        ("analyze moves=4444444", "column 4 is full"),
        ("analyze moves=4 position=4", "give one of them"),
        ("analyze position=7/7/7/7/3y3/3rr2", "not a FEN"),
        (
            "analyze position=......./......./......./......./......./...x... review=true",
            "order of its moves",
        ),
        ("play agent=random position=1212121", "over"),
        ("solve file=none.txt", "no file"),
        ("solve file=.", "folder"),
        ("solve fields=[-,mvoes]", "did you mean moves"),
        ("solve first_column=2", "at most 1"),
        ("solve table_mb=99999999999", "table_mb"),
        ("export agent=random", "not a trained player"),
        ("export format=pickle", "onnx"),
        ("play agent=random strength=easy", "trained player"),
    ],
)
def test_a_mistake_gets_one_line_and_makes_nothing(cli, arguments, cause):
    done = cli(*arguments.split())
    assert done.code == 2 and len(done.err) == 1 and cause in done.err[0]
    assert os.listdir() == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_explains_every_setting(cli, command):
    assert command in cli("--help").out
    settings = cli(command, "--help").out.partition("Settings")[2].splitlines()[2:]
    assert settings and all(line.endswith(":") or line.partition("# ")[2] for line in settings)


def test_the_shown_config_is_the_one_that_would_run(cli):
    assert yaml.safe_load(cli("train", "--cfg", "job").out) == c4rl.TrainSettings().to_dict()
    shown = yaml.safe_load(
        cli("train", "experiment=textbook", "network=lines", "search.proofs=true", "--cfg", "job").out
    )
    assert (shown["network"]["name"], shown["search"]["proofs"], shown["search"]["tactics"]) == (
        "lines",
        True,
        False,
    )


def test_the_pretrained_preset_is_the_recipe_of_the_shipped_player(cli):
    shown = yaml.safe_load(cli("train", "experiment=pretrained", "--cfg", "job").out)
    recorded = c4rl.load_agent("pretrained").player.training["settings"]
    assert all(shown[key] == recorded[key] for key in ("cpu_minutes", "seed", "game"))
    del recorded["selfplay"]["proven_share"]  # the one difference, which docs/results.md names
    for part in ("network", "search", "selfplay", "learner"):
        assert recorded[part].items() <= shown[part].items()


def test_every_preset_is_valid(cli):
    presets = [
        line.strip().split("=") for line in cli("train", "--help").out.split("\n\n")[2].splitlines()[1:]
    ]
    assert len(presets) == 4
    choices = [[f"{group}={name}" for name in names.split("|")] for group, names in presets]
    for words in zip_longest(*choices):  # one of each group at a time
        assert cli("train", *filter(None, words), "--cfg", "job").code == 0


def test_awkward_paths_stay_text_and_the_printed_commands_work(cli):
    import shlex

    folder = "my runs/\u00e9t\u00e9, a=1 [red]${x} it's"
    trained = cli("train", *TINY_ARGUMENTS, "iterations=2", f"run_dir={folder}")
    _, *evaluate = shlex.split(next(line for line in trained.out.splitlines() if " evaluate " in line))
    graded = cli(*evaluate, "suite_seconds=1", "positions=5", "out=my runs/out")
    assert f"Accuracy of {folder}" in graded.out and os.listdir() == ["my runs"]


def test_solve_reports_bad_lines_and_solves_the_rest(cli):
    done = cli("solve", "threads=2", stdin="4\n48\n\n4-4\n")
    assert (done.code, done.out) == (1, "4 -1\n44 1\n") and done.err[0].startswith("line 2: ")
    assert cli("solve", "columns=true", "weak=true", stdin="-\n").out == "- 1 -1 -1 0 1 0 -1 -1\n"
    assert cli("solve", "verify=true", stdin="4 -1\n44 3\n").err == [
        "line 2: the file says 3, and the solver 1"
    ]
    assert "no scores to check" in cli("solve", "verify=true", stdin="4\n").err[0]
    assert cli("solve", "game=popout", "depth=30", "seconds=0.05", stdin="4").out == "4 unknown\n"
    assert cli("solve", "book=false", "seconds=0.01", stdin="4").out == "4 unknown\n"
    assert cli("solve", "game=popout", stdin="121212\n4").out == "121212 194\n4 unknown\n"


def test_solve_takes_the_settings_that_name_a_layout(cli):
    done = cli(
        "solve", "fields=[-,score,moves]", "first_column=0", "verify=true", stdin="Set A\n9 -1 3\n8 1 33\n"
    )
    assert (done.code, done.out) == (0, "4 -1\n44 1\n")
    assert len(done.err) == 2 and "title" in done.err[0] and "count from 0" in done.err[1]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="a pipe has no path here")  # noqa: PTH112
def test_solve_reads_a_pipe_by_its_path(cli):
    reading, writing = os.pipe()
    os.write(writing, b"4\n")
    os.close(writing)
    assert cli("solve", f"file=/dev/fd/{reading}").out == "4 -1\n"
    os.close(reading)


def test_a_uci_label_is_verified_by_its_class(cli):
    row = "x," + "b," * 41  # the first column loses, with a score of 2 for yellow
    assert cli("solve", "verify=true", stdin=row + "loss").code == 0
    wrong = cli("solve", "verify=true", stdin=row + "draw")
    assert (wrong.code, wrong.out) == (1, "1 2\n") and wrong.err[-1].endswith("and the solver a win")


def test_labels_that_contradict_themselves_are_reported(cli, tmp_path):
    line = "- 0 -2 -1 0 1 0 -1 -2\n"
    solved = cli("solve", stdin=line)
    assert (solved.code, solved.out) == (1, "- 1\n") and "verify=true" in solved.err[0]
    assert cli("solve", "verify=true", stdin=line).err == ["line 1: the file says 0, and the solver 1"]
    assert cli("solve", stdin="- 1 -2 -1 0 ? 0 -1 -2\n").code == 0
    for content, cause in ((line, "line 1: the score is 0"), ("4453 1\n5344 2\n", "line 2: line 1 gives")):
        (tmp_path / "set.txt").write_text(content)
        graded = cli("evaluate", "agents=random", "suite=set.txt")
        assert graded.code == 2 and cause in graded.err[-1] and "verify=true" in graded.err[-1]


def test_solve_answers_a_line_before_the_next_is_written(monkeypatch, tmp_path):
    answers, seen = tmp_path / "answers", []

    class Typist(io.BytesIO):
        def read1(self, size):
            seen.append(answers.read_text())
            return self.readline()

    with answers.open("w") as buffered, redirect_stdout(buffered):
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=Typist(b"4\n44\n")))
        assert main(["solve"]) == 0
    assert seen == ["", "4 -1\n", "4 -1\n44 1\n"]


def test_a_suite_is_written_as_position_files(cli):
    small = ["game.width=5", "game.height=4"]
    assert cli("suite", *small, "size=5", "out=s").code == 0
    checked = cli("solve", *small, "file=s/strong_middle.txt", "verify=true")
    assert (len(list(Path("s").glob("*.txt"))), checked.code, len(checked.out.splitlines())) == (6, 0, 5)


def test_analyze(cli):
    found = json.loads(
        cli("analyze", "moves=4,4,5,5", "agent=pretrained@50", "seconds=null", "format=json").out
    )
    assert [each["result"] for each in found["actions"] if each["score"] == 18] == ["win in 2"] * 2
    assert found["best_line"][0] == "3" and c4rl.Position.from_moves("4455" + found["best_line"]).winner == 0
    assert found["agent"]["move"] in "36" and sum(found["agent"]["prior"]) == pytest.approx(1)
    text = cli("analyze", "moves=44553", "seconds=null").out
    assert "loss in 1" in text and "column 2 row 1 (odd, playable now)" in text
    assert "double threat in columns 2 and 6" in text and "heuristic" in text
    assert "stacked threats in column 4" in cli("analyze", "moves=11223327371").out


def test_analyze_takes_a_position_in_any_form(cli):
    for text in (
        "7/7/7/7/3y3/3r3 r",
        "https://connect4.gamesolver.org/?pos=44",
        str(c4rl.Position.from_moves("44")),
    ):
        found = json.loads(cli("analyze", f"position={text}", "seconds=null", "format=json").out)
        assert (found["moves"], found["score"]) == ("44", 1)


def test_a_threat_that_must_be_blocked_now_decides_no_zugzwang(cli):
    found = json.loads(cli("analyze", "moves=52355136636313", "seconds=null", "format=json").out)
    even = [cell for cell in found["threats"][1]["cells"] if cell["parity"] == "even"]
    assert found["score"] > 0 and [cell["playable"] for cell in even] == [True]
    assert found["zugzwang_heuristic"]["favours"] != 1


@pytest.mark.parametrize("strength", ["easy", "medium"])
def test_the_easy_levels_take_a_win_in_one(cli, strength):
    done = cli("play", f"strength={strength}", "position=414141", "seat=second", "seed=2", stdin="no\n")
    assert "You lose." in done.out and "The moves were 4141414." in done.out


def test_an_unknown_word_is_not_read_as_moves(cli):
    out = cli("play", "agent=random", stdin="back\nundi\n").out
    assert "'back' is not a move or a command" in out and "did you mean undo?" in out
    assert "Not possible" not in out


def test_a_game_from_a_position_is_undone_and_reviewed_from_there(cli):
    done = cli("play", "agent=perfect", "position=44556", "seat=second", stdin="undo\n3\nno\n")
    assert "nothing to undo" in done.out and "The moves were 4455637." in done.out
    assert "No move changed the result." in done.out and "lost from the start" in done.out
    fen = "position=7/7/7/7/1yyy3/yrryr2 r 20"
    done = cli("play", "game=popout", "agent=random", "seed=0", fen, stdin="7\nundo\nundo\nquit\n")
    assert done.code == 0 and "random plays" in done.out


def test_review_marks_each_move_that_changed_the_result(cli):
    review = ["analyze", "moves=1212121", "review=true", "seconds=null"]
    done = cli(*review)
    assert "[X]" in done.out and "Move 1: red (X) played 1, which turned a win into a loss." in done.out
    slips = json.loads(cli(*review, "format=json").out)["review"]["slips"]
    assert slips[-1] == {"ply": 6, "player": 1, "move": "2", "before": "win", "after": "loss"}


def test_a_game_with_a_hint_an_undo_a_review_and_a_rematch(cli, monkeypatch):
    for limit in ("HINT_SECONDS", "_REVIEW_SECONDS"):
        monkeypatch.setattr(f"c4rl.cli.commands.play.{limit}", 1e6)
    done = cli(
        "play",
        "agent=perfect",
        "seed=0",
        stdin="hint\n9\nundo\n4\nundo\n" + "1\n7\n2\n6\n3\n5\n4\n" * 5 + "yes\n",
    )
    assert done.code == 0 and done.out.endswith("Goodbye.\n")
    for expected in (
        "Hint: 4 (win in 21)",
        "columns are 1 to 7",
        "nothing to undo",
        "You lose.",
        "[O]",
        "The game was lost here, at move 1",
        "Better was 4",
        "You are yellow",
    ):
        assert expected in done.out


def test_a_lost_game_with_pops_shows_the_last_chance(cli):
    done = cli("play", "game=popout", "agent=minimax@4", "seed=0", stdin="1\n7\n" * 12)
    assert "You lose." in done.out and "no forced loss in sight" in done.out


@pytest.mark.parametrize("agent", ["minimax", "rollout"])
def test_the_engine_stops_a_baseline(cli, agent):
    assert "bestmove" in cli("engine", f"agent={agent}", stdin="go depth 40 movetime 9999999\nstop\n").out


def test_the_engine_speaks_ugi(cli):
    script = [
        *(
            "ugi",
            "isready",
            "nonsense",
            "position startpos moves 9",
            "go nodes many",
            "setoption name X",
            "query",
        ),
        *(
            "position fen 7/7/7/7/3y3/3rr2 y moves 5",
            "query p1turn",
            "go p1time 100 p2time 100 p1inc 0 p2inc 0",
        ),
        *("uginewgame", "position startpos moves 1 2 1 2 1 2 1", "query gameover", "query result", "go"),
        *("position startpos", "query result", "go infinite", "isready", "stop", "quit"),
    ]
    lines = cli("engine", stdin="\r\n".join(script).encode() + b"\xff").out.splitlines()
    assert sum(line.startswith("info string") for line in lines) == 7
    assert any(line.startswith("info depth") and " pv " in line for line in lines)
    answers = [line for line in lines if not line.startswith(("info", "id", "option"))]
    assert answers[4] in ("bestmove 3", "bestmove 6") and answers[-1].startswith("bestmove")
    assert answers[:4] + answers[5:-1] == [
        *(
            "ugiok",
            "readyok",
            "bestmove 0000",
            "response true",
            "response true",
            "response p1win",
            "bestmove 0000",
            "response none",
            "readyok",
        )
    ]


@pytest.mark.parametrize(("clock", "increment"), [(1.0, 0.0), (1.0, 0.01), (0.1, 5.0), (60.0, 0.0)])
def test_the_engine_never_plans_to_run_out_of_time(clock, increment):
    from c4rl.cli.ugi.limits import move_seconds

    for ply in range(0, 42, 2):
        position = c4rl.Position(state=c4rl.Position().state._replace(ply=ply))
        clock -= move_seconds(position, clock, increment, overhead=0.02) + 0.02
        assert clock > 0
        clock += increment
