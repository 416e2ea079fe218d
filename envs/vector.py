"""Many games as one Gymnasium vector environment, stepped in one compiled call."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game import Position
from c4rl.game.state import NOBODY, ONGOING

from .boards import RENDER_MODES, Boards, render_position


class ConnectFourVectorEnv(VectorEnv[Array, Array, Array]):
    """Takes the arguments of `ConnectFourEnv`, and those that Gymnasium's own vector environments take."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,  # the arrays are new at each step in any case
        disable_env_checker: bool | None = None,  # there is none
        **arguments: Any,
    ) -> None:
        self.max_episode_steps = None if max_episode_steps == -1 else max_episode_steps  # as `make` has it
        for name, count in {"num_envs": num_envs, "max_episode_steps": self.max_episode_steps}.items():
            if count is not None and count < 1:
                raise UserError(f"{name} must be at least 1, not {count}")
        self.autoreset_mode, self._boards = AutoresetMode(autoreset_mode), Boards(num_envs, **arguments)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs, self.rules, self.render_mode = num_envs, self._boards.rules, self._boards.render_mode
        self._needs_reset, self._steps, self._ended = True, np.zeros(num_envs, int), np.zeros(num_envs, bool)
        self.single_observation_space, self.single_action_space = self._boards.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.set_opponents = self._boards.set_opponents

    @property
    def positions(self) -> list[Position]:
        return self._boards.positions()

    @property
    def states(self) -> Array:
        """A copy of the games' states, as `Network.encode` and `Searcher` take them."""
        return self._boards.states.copy()

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """With one seed, board `i` gets `seed + i`."""
        if isinstance(seed, list | tuple):
            seeds = list(seed)
        else:
            super().reset(seed=seed)
            seeds = [None if seed is None else seed + index for index in range(self.num_envs)]
        if self._needs_reset and "reset_mask" in (options or {}):
            raise gymnasium.error.ResetNeeded("reset all the boards once before using reset_mask")
        planes, self._needs_reset = self._boards.reset(seeds, options), False
        fresh = np.asarray((options or {}).get("reset_mask", True), bool)
        self._steps[fresh], self._ended[fresh] = 0, False
        return planes, self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._needs_reset or (self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any()):
            raise gymnasium.error.ResetNeeded("a game is over or not begun; call reset()")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            given = f"{actions.dtype} of shape {actions.shape}"
            raise UserError(f"give {self.num_envs} whole numbers, not {given}")
        states, truncated = self._boards.states, np.zeros(self.num_envs, bool)
        if self.max_episode_steps:
            states["winner"][self._ended] = NOBODY  # so that a truncated game starts anew too
        planes = self._boards.step(np.ascontiguousarray(actions, np.int64))
        if self.max_episode_steps:  # only now, as a step that raises does not count
            self._steps = np.where(self._ended, 0, self._steps + 1)
            truncated = self._steps >= self.max_episode_steps
        rewards, terminated = self._boards.boards["reward"].astype(np.float64), states["winner"] != ONGOING
        info, self._ended = self._info(), terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            planes, info = self._start_anew(planes, info)
        return planes, rewards, terminated, truncated, info

    def action_masks(self) -> Array:
        return self._boards.masks.astype(bool)

    def render(self) -> tuple[Any, ...] | None:
        frames = tuple(render_position(position, self.render_mode) for position in self.positions)
        return frames if self.render_mode in ("ansi", "rgb_array") else None

    def close_extras(self, **options: Any) -> None:
        self._boards.close()

    def _start_anew(self, last_planes: Array, last_info: dict[str, Any]) -> tuple[Array, dict[str, Any]]:
        """Reset the games that have ended. Their last observations and infos go into the new info."""
        ended, observations = self._ended.copy(), np.full(self.num_envs, None)
        observations[ended] = np.fromiter(last_planes[ended], object)
        infos = {key: (each.T * ended).T for key, each in last_info.items()}
        final = {"final_obs": observations, "final_info": infos}
        planes, info = self.reset(options={"reset_mask": ended})
        return planes, info | final | {f"_{key}": ended.copy() for key in final}

    def _info(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": self._boards.masks.copy()}
        info["to_move"] = self._boards.states["mover"].astype(np.int64)
        info["illegal_action"] = self._boards.boards["illegal"].copy()
        if self._boards.pool:
            info["opponent"] = self._boards.drawn()
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}
