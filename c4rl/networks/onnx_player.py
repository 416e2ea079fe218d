"""A player made from any ONNX model with the input and the outputs in docs/playing.md."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.game.planes import planes_shape, to_planes
from c4rl.game.state import START, pack, with_words
from c4rl.networks.outputs import POLICY, VALUE, Evaluator, in_fixed_batches, join_outputs
from c4rl.networks.player import Player
from c4rl.settings import NetworkSettings, Rules, SearchSettings
from c4rl.settings.method import MATCH_SEARCH
from c4rl.system.stored import reading

_SURE = 1 - 1e-7  # the nearest to 1 whose atanh is finite in float32
_SLACK = 1e-3  # by which rounding may take a value past 1


@dataclass(frozen=True)
class OnnxPlayer(Player):
    path: Path = field(kw_only=True)

    @classmethod
    def open(cls, path: Path, rules: Rules | None = None) -> "OnnxPlayer":
        """The game is the one that the file records, else `rules`, else the one that its shapes fit."""
        session = _session(path)
        notes = session.get_modelmeta().custom_metadata_map
        with reading(path, "ONNX model", "export it again"):
            recorded = Rules.from_dict(json.loads(notes["c4rl_rules"])) if "c4rl_rules" in notes else None
        rules = recorded or rules or _nearest_rules(session)
        search = SearchSettings.from_dict(MATCH_SEARCH)
        training = {"solver_taught": True} if notes.get("c4rl_solver_taught") == "true" else {}
        player = cls(rules, NetworkSettings(), search, {}, training, path=path)
        # A model that does not fit is refused now.
        player._evaluator(session, None)(pack([with_words(player.rules, START)] * 2))
        return player

    def describe_network(self) -> str:
        return "onnx"

    def evaluator(
        self, device: str = "cpu", fixed_batch: int | None = None, *, rounded: bool = False
    ) -> Evaluator:
        return self._evaluator(_session(self.path), fixed_batch)

    def _evaluator(self, session: Any, fixed_batch: int | None) -> Evaluator:
        """Calls are padded to the model's own batch size if it has one, or to `fixed_batch`."""
        (batch, *board), names = session.get_inputs()[0].shape, [each.name for each in session.get_outputs()]
        sizes = zip(board, planes_shape(self.rules), strict=True)
        if any(isinstance(size, int) and size != ours for size, ours in sizes):
            raise self._misfit("it takes {} planes of {} rows and {} columns".format(*board))
        wanted = [POLICY, VALUE] if {POLICY, VALUE} <= set(names) else names
        if len(wanted) != 2:
            fix = "among more than two, name policy and value"
            raise self._misfit(f"its outputs are {', '.join(names)}; {fix}")
        evaluate = partial(self._evaluate, session, session.get_inputs()[0].name, wanted)
        return partial(in_fixed_batches, evaluate, size=batch if isinstance(batch, int) else fixed_batch)

    def module(self) -> NoReturn:
        fix = "use a player file"
        raise UserError(f"{self.path} can be played and graded, but not trained or exported; {fix}")

    def to_bytes(self) -> NoReturn:
        self.module()

    def _evaluate(self, session: Any, input_name: str, wanted: list[str], states: Array) -> Array:
        try:
            outputs = session.run(wanted, {input_name: to_planes(self.rules, states)})
            values, logits = sorted(map(np.asarray, outputs), key=np.size)
        except Exception as error:  # onnxruntime's errors share no other base
            raise self._misfit(" ".join(str(error).split())[:200]) from None
        if logits.shape != (len(states), self.rules.num_actions) or values.size != len(states):
            raise self._misfit(f"it gives {logits.shape} and {values.shape} for a batch of {len(states)}")
        if not (np.abs(values) <= 1 + _SLACK).all():
            raise self._misfit(f"it gives the value {values.flat[np.abs(values).argmax()]:.3g}")
        return join_outputs(logits, np.arctanh(values.astype(float).ravel().clip(-_SURE, _SURE)))

    def _misfit(self, problem: str) -> UserError:
        planes = ", ".join(map(str, planes_shape(self.rules)))
        return UserError(
            f"{self.path} does not fit {self.rules} ({problem}); it must take planes (batch, {planes}), "
            f"and give logits (batch, {self.rules.num_actions}) and values (batch,) from -1 to 1"
        )


def _session(path: Path) -> Any:
    if not find_spec("onnxruntime"):
        raise UserError(f"{path} needs the onnx extra: pip install onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # search has a thread on every core
    with reading(path, "ONNX model", "export it again", Exception):  # its errors share no other base
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    if [len(each.shape) for each in session.get_inputs()] != [4]:
        raise UserError(f"{path} must have one input, of shape (batch, planes, height, width)")
    return session


def _nearest_rules(session: Any) -> Rules:
    """The board is the input's. The variant is told by the number of actions, or failing that of planes."""
    (_, planes, height, width), games = session.get_inputs()[0].shape, []
    actions = [size for each in session.get_outputs() for size in each.shape[1:]]
    for variant in ("classic", "popout", "pop10"):
        with suppress(UserError):
            games.append(Rules.from_dict({"width": width, "height": height, "variant": variant}))
    fits = {game: (game.num_actions in actions, planes_shape(game)[0] == planes) for game in games}
    return max(fits, key=fits.__getitem__, default=Rules())
