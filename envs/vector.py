"""Many games as one Gymnasium vector environment, stepped in one compiled call."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game import Position, Rules
from c4rl.game.state import ONGOING

from .boards import RENDER_MODES, Boards, check_choice, make_rules, render_position


class ConnectFourVectorEnv(VectorEnv[Array, Array, Array]):
    """Takes the arguments of `ConnectFourEnv`. A finished game ignores its next action and starts anew."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: Any = "random",
        seat: str = "first",
        illegal: str = "lose",
        render_mode: str | None = None,
        rules: Rules | None = None,
        **changes: Any,
    ) -> None:
        check_choice("render_mode", render_mode, [None, *RENDER_MODES])
        if num_envs < 1:
            raise UserError(f"num_envs must be at least 1, not {num_envs}")
        self.num_envs, self.rules, self.render_mode = num_envs, make_rules(rules, changes), render_mode
        self._boards, self._needs_reset = Boards(num_envs, self.rules, opponent, seat, illegal), True
        self.single_observation_space, self.single_action_space = self._boards.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def positions(self) -> list[Position]:
        return self._boards.positions()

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
        return planes, self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._needs_reset:
            raise gymnasium.error.ResetNeeded("call reset() first")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise UserError(
                f"give {self.num_envs} whole numbers, not {actions.dtype} of shape {actions.shape}"
            )
        planes, boards = self._boards.step(np.ascontiguousarray(actions, np.int64)), self._boards.boards
        rewards, truncated = boards["reward"].astype(np.float64), np.zeros(self.num_envs, bool)
        return planes, rewards, boards["state"]["winner"] != ONGOING, truncated, self._info()

    def action_masks(self) -> Array:
        return self._boards.masks.astype(bool)

    def render(self) -> tuple[Any, ...] | None:
        frames = tuple(render_position(position, self.render_mode) for position in self.positions)
        return frames if self.render_mode in ("ansi", "rgb_array") else None

    def close_extras(self, **options: Any) -> None:
        self._boards.close()

    def _info(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        boards = self._boards.boards
        info = {
            "action_mask": self._boards.masks.copy(),
            "to_move": boards["state"]["mover"].astype(np.int64),
        }
        info["illegal_action"] = boards["illegal"].copy()
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}
