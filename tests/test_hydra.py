"""What users of Hydra expect, and commands that can be pasted."""

import os
import shlex
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import c4rl
from c4rl.agents.specs import split_spec
from c4rl.cli import pasteable
from c4rl.cli.commands import train
from c4rl.cli.config import single_run
from c4rl.cli.config.arguments import CommandLine
from c4rl.cli.config.composing import explaining
from c4rl.cli.config.sweep_job import Job
from c4rl.errors import shell_word
from c4rl.runs.signals import stop_on_signals
from c4rl.system.folders import user_path
from c4rl.system.run_folder import RunFolder

FILES = {
    "experiment/named.yaml": "# @package _global_\nrun_dir: runs/seed_${seed}\nminutes: 3",
    "experiment/bare.yaml": "minutes: 3",
    "experiment/grid.yaml": "# @package _global_\nhydra: {mode: MULTIRUN, sweeper: {params: {seed: '4,5'}}}",
    "experiment/moving.yaml": "# @package _global_\nhydra: {job: {chdir: true}}",
    "learner/slow.yaml": "learning_rate: 1e-4",
    "search/deep.yaml": "simulations: 99",
    "train.yaml": "seed: 7",
    "grouped.yaml": "defaults: [{network: resnet}, _self_]\nnetwork: {blocks: 1}",
    "extending.yaml": "defaults: [train, {override /game: popout}, _self_]\nseed: 8",
}


@pytest.fixture(autouse=True)
def conf(cli):
    for name, content in FILES.items():
        Path("conf", name).parent.mkdir(parents=True, exist_ok=True)
        Path("conf", name).write_text(content)


@pytest.fixture
def jobs(monkeypatch):
    """The settings of each job of a sweep. It claims its folder, and trains nothing."""
    seen = []

    def claim(settings, stop_note):
        Path(settings.run_dir).mkdir(parents=True, exist_ok=True)
        RunFolder(Path(settings.run_dir)).save_settings(settings)
        seen.append(settings)
        return SimpleNamespace(error_rate=None)

    monkeypatch.setattr(train, "train_and_report", claim)
    return seen


def settings_of(command, *words):
    with explaining():
        return single_run.settings_of(CommandLine(command, words))


def folders(jobs):
    return [os.path.relpath(each.run_dir) for each in jobs]


def printed(output, command):
    words = shlex.split([line for line in output.splitlines() if f" {command} " in line][-1])
    return words[words.index(command) :]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-cd conf +experiment=named", {"run_dir": "runs/seed_0", "minutes": 3}),
        ("-cd conf experiment=named seed=2 ~minutes", {"run_dir": "runs/seed_2", "minutes": 10}),
        ("run_dir=é/${network.name},${oc.env:NO_SUCH,x} network=resnet", {"run_dir": "é/resnet,x"}),
        (
            r"run_dir=\${seed} learner.batch_size=${selfplay.games}",
            {"run_dir": "${seed}", "learner.batch_size": 512},
        ),
        ("hydra.run.dir=out/${seed} run_dir=${hydra:runtime.output_dir}", {"run_dir": "out/0"}),
        ("hydra.run.dir=out ~learner", {"run_dir": "out"}),
        ("hydra.run.dir=. hydra.output_subdir=null hydra/job_logging=disabled", {"run_dir": None}),
        ("--config-path conf search=deep", {"seed": 7, "search.simulations": 99}),
        ("-cd conf -cn grouped game=pop10", {"network.name": "resnet", "network.blocks": 1}),
        ("-cd conf -cn grouped experiment=pretrained", {"network.name": "resnet", "network.blocks": 6}),
        ("--config-name=conf/extending.yaml", {"seed": 8, "game.variant": "popout"}),
        ("-cd conf +learner=slow game={width:6}", {"learner.learning_rate": 1e-4, "game.width": 6}),
        (
            r"search.algorithm=c:\é.py:f search.options.a=1 callbacks=[m:A,m:B]",
            {"search.algorithm": r"c:\é.py:f", "search.options": {"a": 1}, "callbacks": ("m:A", "m:B")},
        ),
    ],
)
def test_a_habit_works(words, expected):
    values = {key: value for key, value, _ in settings_of("train", *words.split()).walk()}
    assert {key: values[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train -cd conf experiment=bare", "# @package _global_"),
        ("train -cd conf experiment=moving", "hydra.job.chdir applies only"),
        ("train hydra/launcher=basic hydra.sweep.dir=x", "hydra.sweep.dir applies only"),
        ("train hydra.run.dir=a run_dir=b", "only one of them"),
        ("train run_dir=runs/${sead}", "did you mean ${seed}"),
        ("train -cn nothing", "no nothing.yaml"),
        ("train game=null", "~game"),
        ("train --experimental-rerun x", "--experimental-rerun"),
        ("train -m seed=1,2 hydra.run.dir=x", "hydra.run.dir is for a single run"),
        ("train -m seed=1,2 hydra.sweep.dir=x/${seed}", "cannot vary"),
        ("train -m seed=1,2 minutes=1,2 run_dir=r${seed}", "share a run_dir"),
        ("train -m game=glob(chess*)", "nothing to sweep"),
        ("solve hydra.run.dir=x", "writes no folder"),
        ("evaluate hydra.mode=MULTIRUN", "only c4rl train can sweep"),
    ],
)
def test_what_cannot_work_is_refused_by_name(cli, words, cause):
    done = cli(*words.split())
    assert done.code == 2 and len(done.err) == 1 and cause in done.err[0] and os.listdir() == ["conf"]


def test_an_interpolation_sees_a_saved_run_but_not_its_code():
    Path("r").mkdir()
    RunFolder(Path("r")).save_settings(c4rl.TrainSettings(seed=5, callbacks=["m:A"], allow_code=True))
    continued = settings_of("train", "run_dir=r", "snapshots=${seed}", "callbacks=m:A")
    assert (continued.snapshots, continued.seed, continued.allow_code) == (5, 5, False)
    with pytest.raises(c4rl.UserError, match="saved name of code"):
        settings_of("train", "run_dir=r", "learner.options.x=${callbacks}")
    with pytest.raises(c4rl.UserError, match="needs the code of m:A"):
        settings_of("train", "run_dir=r", "allow_code=${oc.select:x,false}")


def test_what_is_given_is_checked_together_with_what_is_saved(cli):
    Path("r").mkdir()
    saved = {"game": {"variant": "popout"}, "learner": {"name": "m:L", "options": {"a": 1, "b": 2}}}
    RunFolder(Path("r")).save_settings(c4rl.TrainSettings(minutes=3, **saved))
    words = ["run_dir=r", "learner.options.b=3", "game.max_plies=20", "iterations=5"]
    shown = yaml.safe_load(cli("train", *words, "--cfg", "job").out)
    assert (shown["learner"]["options"], shown["game"]["max_plies"]) == ({"a": 1, "b": 3}, 20)
    assert (shown["minutes"], shown["iterations"], shown["allow_code"]) == (None, 5, False)


@pytest.mark.parametrize("command", ["compare", "verify"])
def test_a_command_with_no_game_takes_a_config_folder(cli, command):
    shown = cli(command, "--config-dir", "conf", "--cfg", "job")
    assert shown.code == 0 and "game" not in yaml.safe_load(shown.out)


def test_the_shown_config_can_be_named(cli):
    shown = cli("train", "experiment=textbook", r"init=\${x}", "--cfg", "job").out
    Path("mine.yaml").write_text(shown)
    assert cli("train", "-cn", "mine", "--cfg", "job").out == shown
    assert yaml.safe_load(cli("train", "game=pop10", "-c", "job", "-p", "game").out)["variant"] == "pop10"
    assert "BasicLauncher" in cli("train", "--cfg", "hydra").out


def test_tab_completion(cli, monkeypatch):
    assert "complete -o nospace" in cli("-sc", "install=bash").out
    for typed, offered in [
        ("tr", "train"),
        ("solve tab", "table_mb="),
        ("train game=pop", "game=pop10 game=popout"),
    ]:
        monkeypatch.setenv("COMP_LINE", f"c4rl {typed}")
        assert cli("-sc", "query=bash").out.strip() == offered


def test_sweep_syntax(cli, jobs):
    done = cli("train", "-m", "-cd", "conf", "search=glob(d*)", "network.name=lines,mine:Net", "run_dir=s")
    assert [(each.search.simulations, each.network.name) for each in jobs] == [
        (99, "lines"),
        (99, "mine:Net"),
    ]
    assert folders(jobs)[1] == "s/1/search=deep+network.name=mine_Net"
    assert printed(done.out, "compare") == ["compare", "runs=s", "allow_code=true"]
    cli("train", "hydra.mode=MULTIRUN", "game=choice(pop10)", "callbacks=[m:A],[]", "hydra.sweep.dir=t")
    assert [(each.game.variant, each.callbacks) for each in jobs[2:]] == [("pop10", ("m:A",)), ("pop10", ())]


def test_jobs_may_name_their_own_runs(cli, jobs):
    done = cli("train", "-cd", "conf", "experiment=grid", "run_dir=seed ${seed}")
    assert folders(jobs) == ["seed 4", "seed 5"]
    assert printed(done.out, "compare") == ["compare", "runs=['seed 4','seed 5']"]
    cli("train", "-m", "seed=1,2", "run_dir=at${now:%f}")
    assert len({Path(each).parts[0] for each in folders(jobs[2:])}) == 1


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("search=choice(puct) seed=choice(0)", "seed=1,0 search=choice(puct) minutes=20"),
        ("search=choice(puct)", "search=puct seed=1,0"),
        (f"init=choice({'x' * 100}) seed=choice(0)", f"init=choice({'x' * 100}) seed=1,0"),
    ],
)
def test_a_sweep_that_grows_continues_its_runs(cli, jobs, first, then):
    def sweep(words):
        jobs.clear()
        assert cli("train", "-m", *words.split(), "run_dir=s").code == 0
        return {(each.search.algorithm, each.init, each.seed): each.run_dir for each in jobs}

    before, after = sweep(first), sweep(then)
    assert before.items() < after.items() and len([*Path("s").rglob("config.yaml")]) == len(after)


def test_an_extended_sweep_continues_the_runs_that_have_its_settings(cli, jobs):
    def sweep(words):
        jobs.clear()
        assert cli("train", "-m", *words.split(), "seed=choice(0)", "run_dir=s").code == 0
        return folders(jobs)

    sweep("iterations=3")
    grown = sweep("iterations=3 learner.reuse=2,5")
    assert sweep("iterations=6 learner.reuse=5") == grown[1:]
    assert sweep("iterations=9 learner.reuse=2,5") == grown
    assert len(set(sweep("iterations=9,12"))) == 2


def test_jobs_that_differ_only_inside_an_option_keep_their_own_runs(cli, jobs):
    words = ["train", "-m", "learner.name=mine:L", "run_dir=s"]
    cli(*words, "learner.options.steps=[1,1,1],[1,1,1,1]")
    cli(*words, "learner.options.steps=[1,1,1,1],[1,1,1]", "snapshots=3")
    first, second, *again = folders(jobs)
    assert first != second and again == [second, first]


def test_an_interpolation_in_a_sweep_sees_each_saved_run(cli, jobs):
    for name, seed in (("a", 5), ("b", 6)):
        Path(name).mkdir()
        RunFolder(Path(name)).save_settings(c4rl.TrainSettings(seed=seed))
    cli("train", "-m", "run_dir=a,b", "snapshots=${seed}")
    assert [each.snapshots for each in jobs] == [5, 6]
    assert "a is a run" in cli("train", "-m", "run_dir=a", "snapshots=1,2").err[0]


def test_a_sweep_whose_values_have_no_effect_is_refused(cli, jobs):
    Path("mine.yaml").write_text(cli("train", "--cfg", "job").out)
    done = cli("train", "-m", "-cn", "mine", "search=puct,gumbel")
    assert "search=gumbel and search=puct give the same settings" in done.err[0] and not jobs


def test_a_sweep_may_have_presets_that_agree_by_themselves(cli, jobs):
    assert cli("train", "-m", "search=glob(*)").code == 0
    assert len(set(folders(jobs))) == 4 and jobs[0].search == jobs[-1].search  # gumbel and zugzwang


def test_removing_one_budget_keeps_the_others():
    Path("r").mkdir()
    RunFolder(Path("r")).save_settings(c4rl.TrainSettings(iterations=2, cpu_minutes=1))
    continued = settings_of("train", "run_dir=r", "cpu_minutes=null")
    assert (continued.iterations, continued.cpu_minutes, continued.minutes) == (2, None, None)


def test_a_sweep_of_an_earlier_release_continues(cli, jobs):
    names = {1: "s/0/seed=1,minutes=1", 2: "s/1/seed=2+minutes=1"}
    for seed, name in names.items():
        Path(name).mkdir(parents=True)
        RunFolder(Path(name)).save_settings(c4rl.TrainSettings(seed=seed, minutes=1, snapshots=3))
    cli("train", "-m", "seed=2,1", "minutes=choice(1)", "run_dir=s")
    assert folders(jobs) == [names[2], names[1]] and {each.snapshots for each in jobs} == {3}


def test_a_jobs_folder_may_be_named_after_any_setting(cli, jobs):
    cli("train", "-m", "seed=choice(1)", "hydra.sweep.subdir=${network.name}", "run_dir=s")
    assert folders(jobs) == ["s/lines/seed=1"] and jobs[0].given().keys() == {"seed", "run_dir"}


@pytest.mark.parametrize("folder", [[], [r"run_dir='a,b \${seed}'"]])
def test_a_stopped_sweep_prints_how_to_continue(cli, jobs, monkeypatch, folder):
    with monkeypatch.context() as patched:
        patched.setattr(Job, "run", lambda *_: signal.raise_signal(signal.SIGINT))
        stopped = cli("train", "-m", "seed=choice(1)", *folder)
    (begun,) = Path().rglob("multirun.yaml")
    assert stopped.code == 130 and cli(*printed(stopped.out, "train")).code == 0
    assert folders(jobs) == [str(begun.with_name("0") / "seed=1")]


def test_under_joblib_a_signal_lets_a_job_end_and_starts_no_other(cli, monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    heard = []

    def interrupted(settings, stop_note):
        signal.raise_signal(signal.SIGTERM)
        heard.append((settings.seed, stop_note.exists()))
        return SimpleNamespace(error_rate=None)

    monkeypatch.setattr(train, "train_and_report", interrupted)
    stopped = cli("train", "-m", "seed=1,2", "hydra/launcher=joblib", "hydra.launcher.n_jobs=1")
    assert stopped.code == 130 and heard == [(1, True)]


def test_submitit_keeps_sigterm_and_requeues_after_the_save():
    heard = []

    def handler(number, frame):
        heard.append(number)

    handler.__module__ = "submitit.core.job_environment"
    previous = {each: signal.signal(each, handler) for each in (signal.SIGTERM, signal.SIGUSR2)}
    try:
        with stop_on_signals() as stop:
            signal.raise_signal(signal.SIGTERM)
            assert not stop.is_set()
            signal.raise_signal(signal.SIGUSR2)
            assert stop.is_set() and heard == [signal.SIGTERM]
        assert heard == [signal.SIGTERM, signal.SIGUSR2]
    finally:
        for each, old in previous.items():
            signal.signal(each, old)


def test_a_printed_path_means_that_path():
    names = ["runs/lr", "runs/lr@3", "random", "null", "~", "-m", "[a]", "'a'", "a,b", ' it\'s, "b" ', "007"]
    paths = [Path(name) for name in (*names, "${seed},x", r"a\${b", "a\\", "ugi:x", "???", "a',b")]
    for path in paths:
        path.mkdir(parents=True)

    def meant(*words):
        return settings_of(*printed(pasteable.c4rl_command(*words), words[0]))

    for path in paths:
        one = meant("evaluate", pasteable.path_setting("out", path), pasteable.path_setting("agents", path))
        (spec,) = one.agents
        assert user_path(one.out) == path
        assert split_spec(spec) == (spec, None, None) and spec != "random"
    assert [*map(user_path, meant("evaluate", pasteable.path_setting("agents", *paths)).agents)] == paths


def test_the_command_to_continue_keeps_torchrun(monkeypatch):
    ranks = {"TORCHELASTIC_RUN_ID": "none", "LOCAL_WORLD_SIZE": "4", "GROUP_WORLD_SIZE": "1"}
    machines = {"GROUP_WORLD_SIZE": "2", "GROUP_RANK": "0", "MASTER_ADDR": "first", "MASTER_PORT": "9"}
    for variables, options in [
        (ranks, "--nproc-per-node 4"),
        (machines, "--nproc-per-node 4 --nnodes 2 --node-rank 0 --master-addr first --master-port 9"),
    ]:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        assert pasteable.train_command("run_dir=r").endswith(f"torchrun {options} -m c4rl train run_dir=r")


def test_quotes_for_cmd_exe(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = [r"run_dir=runs\a", "out=it's a&b", "out=5%PATH%", "a b\\", 'say "hi"', ""]
    assert " ".join(map(shell_word, words)) == (
        r'''run_dir=runs\a "out=it's a&b" "out=5"^%"PATH"^% "a b\\" "say ""hi""" ""'''
    )
