"""Train sb3-contrib's MaskablePPO on the Gymnasium environment, and offer it to c4rl as an agent.

pip install sb3-contrib
python examples/maskable_ppo.py
python evaluate.py 'agents=[py:examples/maskable_ppo.py:PpoAgent,random]' 'tasks=[accuracy,matches]'
"""

import time

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import c4rl
from c4rl.envs import observe

MODEL, SECONDS = "runs/maskable_ppo.zip", 120


class PpoAgent(c4rl.Agent):
    def __init__(self) -> None:
        self.model = MaskablePPO.load(MODEL)

    def act(self, position: c4rl.Position) -> int:
        legal = np.isin(range(position.rules.num_actions), position.legal_actions())
        return int(self.model.predict(observe(position), action_masks=legal, deterministic=True)[0])


if __name__ == "__main__":
    envs = make_vec_env(lambda: gymnasium.make("c4rl.envs:ConnectFour-v0", seat="random"), n_envs=32, seed=0)
    model = MaskablePPO("MlpPolicy", envs, n_steps=64, batch_size=512, n_epochs=4, learning_rate=1e-3, seed=0)
    deadline = time.monotonic() + SECONDS
    model.learn(10**9, callback=lambda *_: time.monotonic() < deadline)
    model.save(MODEL)
    print(f"Saved {MODEL} after {model.num_timesteps:,} steps.")
