"""The shelf's PPO and DQN learn, and leave folders that `compare` reads."""

import runpy
from functools import partial
from pathlib import Path

import pytest
import torch

import c4rl
from c4rl.agents import Budget
from c4rl.evaluation.accuracy import wins_taken

IDEAS = Path(__file__).parent.parent / "examples" / "ideas"
BRIEF = {"BOARDS": 256, "BATCH": 256, "RECORDS": 2, "GRADING": Budget(count=0)}


@pytest.mark.parametrize(("name", "changes"), [("ppo", {}), ("dqn", {"COPY_EVERY": 4, "DISCOUNT": 0.5})])
def test_it_learns_to_take_a_win_at_once(name, changes, tmp_path, monkeypatch, no_figures):
    main, folder = runpy.run_path(str(IDEAS / f"{name}.py"))["main"], tmp_path / name
    main.__globals__.update(BRIEF | changes)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    monkeypatch.setattr(c4rl, "Curves", partial(c4rl.Curves, positions=60))
    main([str(folder), "--seed=3", "--steps=20480", "--width=5", "--height=4"])

    (group,) = c4rl.compare(folder, positions=10, simulations=0, out=tmp_path / "compared")["groups"]
    assert (group["seeds"], group["cost"]["positions"]) == ([3], 20480)
    agent = c4rl.load_agent(f"{max(folder.glob('recorded/*.safetensors'))}@0")
    assert wins_taken(agent, agent.rules, 200)["rate"] > 0.65  # a random move takes 40% of them
    with pytest.raises(SystemExit):
        main([str(folder), "--cpu-minutes=0"])
