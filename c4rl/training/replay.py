"""The replay window: the newest training positions, in a ring of fixed size."""

from typing import Any, NamedTuple

import numpy as np

from c4rl.compiled import Array, kernel
from c4rl.game.bitboard import Game, game_of
from c4rl.game.state import STATE, load, mirror_action, mirror_state, store
from c4rl.settings import LearnerSettings, Rules


class Samples(NamedTuple):
    """Positions with their training targets."""

    states: Array  # STATE (samples,)
    policies: Array  # (samples, actions)
    values: Array  # (samples,), for the side to move

    @classmethod
    def join(cls, parts: list["Samples"]) -> "Samples":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def take(self, indices: Array) -> "Samples":
        return Samples(*(array.take(indices, axis=0) for array in self))


class Replay:
    def __init__(self, rules: Rules, settings: LearnerSettings) -> None:
        self.game, self.settings, size = game_of(rules), settings, settings.replay_capacity
        policies = np.zeros((size, rules.num_actions), np.float16)
        self._ring = Samples(np.zeros(size, STATE), policies, np.zeros(size, np.float32))
        self.added = 0  # ever
        self._held = 0

    def __len__(self) -> int:
        """The window grows with the run, so that the poor early games soon leave it."""
        return min(
            self._held, max(int(self.added * self.settings.replay_share), 4 * self.settings.batch_size)
        )

    def add(self, samples: Samples) -> None:
        count, capacity = len(samples.states), self.settings.replay_capacity
        slots = np.arange(self.added, self.added + count)[-capacity:] % capacity
        for ring, new in zip(self._ring, samples, strict=True):
            ring[slots] = new[-capacity:]
        self.added += count
        self._held = min(self._held + count, capacity)
        self._held = len(self)

    def sample(self, count: int, rng: np.random.Generator) -> Samples:
        batch = self._by_age(rng.integers(len(self), size=count))
        batch = batch._replace(policies=batch.policies.astype(np.float32))
        if self.settings.mirror:
            mirror_samples(self.game, batch.states[: count // 2], batch.policies[: count // 2])
        return batch

    def state(self) -> dict[str, Any]:
        return {"added": self.added, **self._by_age(np.arange(len(self))[::-1])._asdict()}

    def restore(self, states: list[dict[str, Any]], part: int, parts: int) -> None:
        """Take every `parts`-th sample of the saved windows, oldest first."""
        pooled = Samples.join([Samples(*(state[name] for name in Samples._fields)) for state in states])
        order = np.concatenate([np.linspace(0, 1, len(state["values"])) for state in states])
        samples = pooled.take(np.argsort(order, kind="stable")[part::parts])
        self.added = max(0, sum(state["added"] for state in states) // parts - len(samples.states))
        self._held = 0
        self.add(samples)

    def _by_age(self, ages: Array) -> Samples:
        return self._ring.take((self.added - 1 - ages) % self.settings.replay_capacity)


@kernel
def mirror_samples(game: Game, states: Array, policies: Array) -> None:
    """Flip boards left to right in place, and their policies with them."""
    for i in range(len(states)):
        store(states[i], mirror_state(game, load(states[i])))
        for action in range(game.actions):
            other = mirror_action(game, action)
            if action < other:
                policies[i, action], policies[i, other] = policies[i, other], policies[i, action]
