"""The replay window: the newest training positions, in a ring of fixed size."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from c4rl.alphazero.samples import Samples
from c4rl.compiled import Array, kernel
from c4rl.errors import UserError
from c4rl.game.bitboard import KernelRules, game_of
from c4rl.game.games import Games
from c4rl.game.state import load, mirror_state, mirrored_actions, state_dtype, store
from c4rl.networks.heads import Head
from c4rl.networks.outputs import Evaluator
from c4rl.settings import LearnerSettings, Rules, TrainSettings


class Batch(NamedTuple):
    rows: Array
    samples: Samples
    weights: Array | None  # of each sample's loss


class Replay:
    """Name a subclass in `learner.replay`. It finds its own options in `self.settings.options`.

    Override `draw` for which samples are learned from, and `review` to change stored ones. A row is a
    sample's place in the window, from 0 for the newest. The window moves on only after `review`.
    """

    columns: ClassVar[Mapping[str, float]] = {}  # a subclass's own numbers for each row, as they start
    added = 0  # samples, ever
    held_out: Samples | None = None  # positions to measure the loss on, and never to learn from

    def __init__(self, run: TrainSettings, heads: Sequence[Head]) -> None:
        """`heads` are the learner's, with the policy and the value first."""
        rules, size = run.game, run.learner.replay_capacity
        self.run, self.rules, self.settings, self.extra_heads = run, rules, run.learner, heads[2:]
        targets = {head.name: np.zeros((size, *head.shape(rules)), head.dtype) for head in heads}
        if taken := targets.keys() & self.columns.keys():
            raise UserError(f"{type(self).__name__} has a column {min(taken)!r}, which is the name of a head")
        targets |= {name: np.zeros(size, np.float32) for name in self.columns}
        self._ring = Samples.named(np.zeros(size, state_dtype(rules)), targets)
        self._fresh, self._held = 0, 0  # from the last iteration, and now

    def draw(self, count: int, rng: np.random.Generator) -> Array | tuple[Array, Array]:
        """The rows of a batch. A subclass may add a second array, with a weight for each one's loss."""
        return rng.integers(len(self), size=count)

    def review(self, rows: Array, losses: dict[str, Array], evaluator: Evaluator) -> None:
        """After an iteration's steps: all rows that were drawn, their losses, and self-play's network."""

    def state(self) -> dict[str, Any]:
        """What a subclass keeps beside its columns: numbers, text, arrays and tensors, in dicts and lists."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave."""

    def read(self, rows: Array) -> Samples:
        """A copy of these rows, as they are stored."""
        return self._ring.take(self._slots(rows))

    def column(self, name: str) -> Array:
        """A copy of one target or column, for every row."""
        return self._ring.targets[name].take(self._slots(np.arange(len(self))), axis=0)

    def rewrite(self, rows: Array, **arrays: Array) -> None:
        """Replace targets or columns, by name."""
        for name, array in arrays.items():
            if name not in self._ring.targets:
                known = ", ".join(self._ring.targets)
                raise UserError(f"the replay has no {name!r} to rewrite; it has {known}")
            self._ring.targets[name][self._slots(rows)] = array

    def __len__(self) -> int:
        """The window grows with the run, so that the poor early games soon leave it."""
        newest_share = int(self.added * self.settings.replay_share)
        return min(self._held, max(newest_share, 4 * self.settings.batch_size))

    def steps_due(self) -> int:
        """An iteration's gradient steps: enough to train on each new position `reuse` times."""
        if len(self) < self.settings.batch_size:
            return 0
        steps_a_sample = self.settings.reuse / self.settings.batch_size
        if self.settings.reuse_counts == "moves":
            play = self.run.selfplay
            return max(1, round(play.groups * play.games * play.moves * steps_a_sample))
        return math.ceil(self.added * steps_a_sample) - math.ceil((self.added - self._fresh) * steps_a_sample)

    def add(self, samples: Samples) -> None:
        """A head that has gaps may be left out of the samples, and so may a column."""
        for head in self.extra_heads:
            if head.name not in samples.extra and not head.has_gaps:
                fix = "make them with samples_of"
                raise UserError(f"the samples have no target for the head {head.name!r}; {fix}")
        count, capacity = len(samples.states), self.settings.replay_capacity
        slots = np.arange(self.added, self.added + count)[-capacity:] % capacity
        self._ring.states.put(slots, samples.states[-capacity:])
        for name, ring in self._ring.targets.items():
            given = samples.targets.get(name)
            ring[slots] = self.columns.get(name, np.nan) if given is None else given[-capacity:]
        self.added += count
        self._held = min(self._held + count, capacity)
        self._held = len(self)

    def extend(self, parts: Iterable[Samples]) -> None:
        """Add what one iteration gave."""
        before = self.added
        for samples in parts:
            self.add(samples)
        self._fresh = self.added - before

    def batch(self, count: int, rng: np.random.Generator) -> Batch:
        """Every other sample is mirrored, in whatever order they were drawn."""
        drawn = self.draw(count, rng)
        rows, weights = drawn if isinstance(drawn, tuple) else (drawn, None)
        if np.shape(rows) != (count,) or (weights is not None and np.shape(weights) != (count,)):
            name = type(self).__name__
            raise UserError(f"{name}.draw must return `count` rows, or those and `count` weights")
        batch, half = self.read(rows), slice(None, None, 2)
        batch = replace(batch, policies=batch.policies.astype(np.float32))
        if self.settings.mirror:
            _mirror_states(game_of(self.rules), batch.states[half])
            batch.policies[half] = batch.policies[half][:, mirrored_actions(self.rules)]
            for head in self.extra_heads:
                batch.extra[head.name][half] = _mirrored(head, self.rules, batch.extra[head.name][half])
        return Batch(np.array(rows), batch, None if weights is None else np.array(weights, np.float32))

    def window(self) -> dict[str, Any]:
        """For a checkpoint."""
        return {"added": self.added, "fresh": self._fresh, **vars(self.read(np.arange(len(self))[::-1]))}

    def restore_window(self, states: list[dict[str, Any]], part: int, parts: int) -> None:
        """Take every `parts`-th sample of the saved windows, oldest first."""
        pooled = Samples.join([Samples(s["states"], s["policies"], s["values"], s["extra"]) for s in states])
        order = np.concatenate([np.linspace(0, 1, len(state["values"])) for state in states])
        samples = pooled.take(np.argsort(order, kind="stable")[part::parts])
        self.added = max(0, sum(state["added"] for state in states) // parts - len(samples.states))
        self._fresh, self._held = sum(state["fresh"] for state in states) // parts, 0
        self.add(samples)

    def _slots(self, rows: Array) -> Array:
        rows = np.asarray(rows)
        if rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= len(self))).any():
            raise UserError(f"the rows of {type(self).__name__} are whole numbers from 0 to below len(self)")
        return (self.added - 1 - rows.astype(np.int64, copy=False)) % self.settings.replay_capacity


class FixedReplay(Replay):
    """The games of a data file. Whole games are held out, as the positions of one game are alike."""

    def __init__(self, games: Games, settings: LearnerSettings, heads: Sequence[Head]) -> None:
        if len(games) < 2:
            raise UserError("the data file needs two games or more, so that some can be held out")
        shuffled = np.random.default_rng(0).permutation(len(games))  # the same for every seed
        is_held_out = shuffled < math.ceil(settings.validation_share * len(games))
        self.rules, self.settings, self.extra_heads = games.rules, settings, heads[2:]
        self.held_out = Samples.of(games.where(is_held_out), self.extra_heads)
        self._samples = Samples.of(games.where(~is_held_out), self.extra_heads)

    def __len__(self) -> int:
        return len(self._samples.states)

    def steps_due(self) -> int:
        """An iteration draws as many positions as there are."""
        return math.ceil(len(self) / self.settings.batch_size)

    def window(self) -> dict[str, Any]:
        return {}  # the file is read again

    def restore_window(self, states: list[dict[str, Any]], part: int, parts: int) -> None:
        pass

    def read(self, rows: Array) -> Samples:
        return self._samples.take(rows)


def _mirrored(head: Head, rules: Rules, targets: Array) -> Array:
    if head.per_action:
        return targets[:, mirrored_actions(rules)]
    mirrored = np.asarray(head.mirror(targets))
    if mirrored.shape != targets.shape:
        name = type(head).__name__
        raise UserError(f"{name}.mirror must keep the shape {targets.shape}, not {mirrored.shape}")
    return mirrored


@kernel
def _mirror_states(game: KernelRules, states: Array) -> None:
    for i in range(len(states)):
        store(states[i], mirror_state(game, load(states[i])))
