"""The games as a PettingZoo AEC environment. With classic rules it can replace `connect_four_v3`."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from PIL import Image

from c4rl.compiled import Array
from c4rl.errors import UserError, brief
from c4rl.game import Position, Rules

from .boards import RENDER_MODES, check_choice, make_rules, render_position, start_position
from .single import observe

try:
    from pettingzoo import AECEnv
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper
except ImportError as error:
    raise ImportError("c4rl.envs.aec needs PettingZoo: pip install pettingzoo") from error

_SCREEN = (99, 86)  # the width and height of PettingZoo's picture, in units of `screen_scaling` pixels


def env(**arguments: Any) -> Any:
    """The environment, with PettingZoo's checks on the order of calls."""
    return OrderEnforcingWrapper(ConnectFourAEC(**arguments))


def raw_env(render_mode: str | None = None, screen_scaling: int | None = None, **arguments: Any) -> Any:
    """The environment with no wrappers. As in PettingZoo's, an illegal move raises."""
    arguments.setdefault("illegal", "raise")
    return ConnectFourAEC(render_mode=render_mode, screen_scaling=screen_scaling, **arguments)


class ConnectFourAEC(AECEnv):  # type: ignore[misc]
    """Takes `render_mode`, `screen_scaling`, `illegal` ("lose" or "raise"), and the arguments of `Rules`."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "c4rl_connect_four_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        *,
        illegal: str = "lose",
        render_mode: str | None = None,
        screen_scaling: int | None = None,
        rules: Rules | None = None,
        **changes: Any,
    ) -> None:
        super().__init__()
        check_choice("illegal", illegal, ["lose", "raise"])
        check_choice("render_mode", render_mode, [None, *RENDER_MODES])
        if screen_scaling not in (None, *range(1, 101)) or isinstance(screen_scaling, float):
            raise UserError(f"screen_scaling is a whole number from 1 to 100, not {brief(screen_scaling)}")
        self.screen_scaling = screen_scaling
        self.rules, self.illegal, self.render_mode = make_rules(rules, changes), illegal, render_mode
        self.position, self.possible_agents = Position(self.rules), ["player_0", "player_1"]
        self.agents = self.possible_agents.copy()
        board, actions = self._board(0), self.rules.num_actions
        self.action_spaces = {agent: spaces.Discrete(actions) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, 1, board.shape, board.dtype.type),
                action_mask=spaces.Box(0, 1, (actions,), np.int8),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.position, self.agents = start_position(options, self.rules), self.possible_agents.copy()
        self.agent_selection = self.agents[self.position.to_move]
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        mask = np.zeros(self.rules.num_actions, np.int8)
        if agent == self.agent_selection and self.rules.variant == "classic":
            mask[:] = self.position.to_array()[0] == 0  # as PettingZoo has it, even once the game is over
        elif agent == self.agent_selection:
            mask[self.position.legal_actions()] = 1
        return {"observation": self._board(self.possible_agents.index(agent)), "action_mask": mask}

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[mover] = 0
        if self.illegal == "lose" and action not in self.position.legal_actions():
            self.rewards[mover], self.agent_selection = -1, self.agents[0]
            self.terminations, self.truncations = (dict.fromkeys(self.agents, True) for _ in range(2))
        else:
            self.position = self.position.play(action)
            self.agent_selection = self.agents[self.position.to_move]
            self.terminations = dict.fromkeys(self.agents, self.position.is_over)
            if (winner := self.position.winner) is not None:
                self.rewards = {agent: 1 if i == winner else -1 for i, agent in enumerate(self.agents)}
        self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        frame = render_position(self.position, self.render_mode)
        if self.render_mode != "rgb_array" or self.screen_scaling is None:
            return frame
        width, height = (side * self.screen_scaling for side in _SCREEN)
        return np.array(Image.fromarray(frame).resize((width, height)))

    def close(self) -> None:
        pass

    def _board(self, player: int) -> Array:
        """Planes last. Classic rules need only the discs; the variants keep all their planes."""
        planes = observe(self.position, player).transpose(1, 2, 0)
        is_classic = self.rules.variant == "classic"
        return planes[..., :2].astype(np.int8, order="C") if is_classic else planes.copy()
