"""From what search found to what the network learns: a policy and a value for each move."""

import numpy as np

from c4rl.alphazero.samples import Samples
from c4rl.compiled import Array, kernel
from c4rl.compiled.bits import popcount
from c4rl.game.bitboard import KernelRules
from c4rl.game.state import load
from c4rl.game.tactics import safe_actions, winning_actions
from c4rl.search import Results
from c4rl.settings import SelfPlaySettings

_RESULTS = np.array([1, -1, 0], np.float32)  # for the first player, by `State.winner`


def policy_targets(settings: SelfPlaySettings, results: Results, proven: Array) -> Array:
    """The improved policy, or AlphaZero's shares of the visits wherever a full search gave some."""
    if settings.policy_target == "improved":
        return results.improved
    fully_searched = (results.simulations > 0) & ~proven
    shares = results.visits / np.maximum(results.simulations, 1)[:, None]
    return np.where(fully_searched[:, None], shares, results.improved)


def of_moves(settings: SelfPlaySettings, results: Results, actions: Array, proven: Array) -> dict[str, Array]:
    """The arrays of `Games` that search gives. `value` becomes a target when the game ends."""
    return {
        "action": actions.astype(np.int8),
        "prior": results.prior,
        "policy": policy_targets(settings, results, proven).astype(np.float32, copy=False),
        "value": results.value,
        "move_values": np.where(results.visits > 0, results.values, np.float32("nan")),
        "visits": results.visits,
        "carry": carries(settings, results, actions, proven),
    }


def carries(settings: SelfPlaySettings, results: Results, actions: Array, proven: Array) -> Array:
    """How much of each move's value target comes from the rest of the game, and not from its own search."""
    carry = np.ones(len(actions), np.float32)
    if settings.value_target == "td":
        carry[results.simulations > 0] = settings.td_lambda  # a forced move has no search to learn from
        regret = results.value - results.values[np.arange(len(actions)), actions]
        carry[regret > settings.td_tolerance] = 0  # what follows an exploring move says little
        carry[proven] = 0
    return carry


def final_values(settings: SelfPlaySettings, endings: Array, resigned: Array, outlook: Array) -> Array:
    """Each game's result for the first player. TD takes a resigned game at search's last `outlook`."""
    is_estimate = resigned & (settings.value_target == "td")
    return np.where(is_estimate, outlook, _RESULTS[endings["winner"]]).astype(np.float32)


@kernel
def fill_value_targets(states: Array, values: Array, carry: Array, lengths: Array, results: Array) -> None:
    """TD(lambda), from the last move of each game back: target = (1 - carry) * value + carry * next target.

    The games' moves follow each other. `results` are for the first player.
    With every carry at 1, each target is the game's result.
    """
    end = 0
    for game in range(len(lengths)):
        target, end = np.float64(results[game]), end + lengths[game]
        for move in range(end - 1, end - 1 - lengths[game], -1):
            sign = 1 - 2 * states[move].mover  # by the mover, who in Pop 10 may stay the same
            target = (1 - carry[move]) * sign * values[move] + carry[move] * target
            values[move] = sign * target


def with_fewer_forced(
    game: KernelRules, settings: SelfPlaySettings, samples: Samples, rng: np.random.Generator
) -> Samples:
    """Search never asks the network about a position with one safe move or none, so few of those are kept."""
    if settings.forced_share == 1:
        return samples
    is_forced = np.empty(len(samples.states), bool)
    _find_forced(game, np.ascontiguousarray(samples.states), is_forced)
    return samples.take(np.flatnonzero(~is_forced | (rng.random(len(is_forced)) < settings.forced_share)))


@kernel
def _find_forced(game: KernelRules, states: Array, is_forced: Array) -> None:
    for i in range(len(states)):
        state = load(states[i])
        is_forced[i] = not winning_actions(game, state) and popcount(safe_actions(game, state)) <= 1
