"""`c4rl data`."""

from dataclasses import replace

import numpy as np

from c4rl import __version__
from c4rl.agents import load_agent
from c4rl.errors import Progress, UserError
from c4rl.formats.data import DATA_FILE, Data, write_data
from c4rl.game import Rules
from c4rl.game.games import Games
from c4rl.game.position import positions_of
from c4rl.reports.progress import ProgressBar
from c4rl.runs.recording import record_games
from c4rl.settings.commands import DataSettings
from c4rl.solver.judge import RepeatableJudge
from c4rl.solver.scores import UNPROVEN
from c4rl.system.machine import usable_cores
from c4rl.system.output import output_file

_LABELLED_AT_ONCE = 256


def run(settings: DataSettings) -> None:
    agent = load_agent(settings.agent, settings.game, settings.seed, allow_code=settings.allow_code)
    with agent, output_file(settings.out, DATA_FILE) as out, ProgressBar() as show:
        if out.path.suffix != ".npz":
            raise UserError(f"out={out.path} must be a file whose name ends in .npz")
        rules = agent.rules or settings.game or Rules()
        games = record_games(agent, rules, settings, lambda done: show("playing", done, settings.games))
        if settings.labels == "solver":
            games = _labelled(games, settings, show)
        source = {key: getattr(settings, key) for key in ("agent", "seed", "opening_plies", "labels")}
        with out.open() as file:
            write_data(file, Data(games, {"c4rl": __version__, **source, "solver_taught": agent.uses_solver}))
    size = out.path.stat().st_size / 1e6
    print(f"Wrote {out.path} ({size:.1f} MB): {len(games):,} games, {len(games.states):,} moves.")
    if games.scores is not None and (unknown := (games.scores == UNPROVEN).any(axis=1).sum()):
        print(f"{unknown:,} of them have a score that is unknown, which is written as {UNPROVEN}.")


def _labelled(games: Games, settings: DataSettings, show: Progress) -> Games:
    """Each distinct position is solved once, from the end of the game back, to fill the solver's table."""
    judge = RepeatableJudge(games.rules, settings.solve_nodes, threads=settings.threads or usable_cores())
    states, inverse = np.unique(games.states, return_inverse=True)
    scores, order = np.empty((len(states), games.rules.num_actions), np.int16), np.argsort(-states["ply"])
    for first in range(0, len(states), _LABELLED_AT_ONCE):
        rows = order[first : first + _LABELLED_AT_ONCE]
        scores[rows] = judge.scores(positions_of(games.rules, states[rows]))
        show("solving", first + len(rows), len(states))
    return replace(games, scores=scores[inverse])
