"""Gymnasium environments, registered on import. PettingZoo's is in `c4rl.envs.aec`.

gymnasium.make("c4rl.envs:ConnectFour-v0", opponent="minimax@2", seat="random")
"""

import gymnasium

from .single import ConnectFourEnv, observe
from .vector import ConnectFourVectorEnv

__all__ = ["ConnectFourEnv", "ConnectFourVectorEnv", "observe"]

for _name, _rules in {
    "ConnectFour-v0": {},
    "ConnectFive-v0": {"connect": 5},
    "PopOut-v0": {"variant": "popout"},
    "PopTen-v0": {"variant": "pop10"},
}.items():
    gymnasium.register(
        _name,
        entry_point="c4rl.envs:ConnectFourEnv",
        vector_entry_point="c4rl.envs:ConnectFourVectorEnv",
        kwargs=dict(_rules),  # type: ignore[call-overload]
    )
