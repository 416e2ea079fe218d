"""A network as one ONNX file, from board planes to policy logits and value."""

import json
import logging
import warnings
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor, nn

from c4rl.compiled import Array
from c4rl.errors import UserError, first_line
from c4rl.export.planes_graph import LinesFromPlanes
from c4rl.game import Position, Rules
from c4rl.game.planes import to_planes
from c4rl.game.state import pack
from c4rl.networks.base import Network, by_name
from c4rl.networks.lines.network import LineNetwork
from c4rl.networks.outputs import POLICY, VALUE
from c4rl.networks.player import Player

TOLERANCE = 1e-4
_CHECKED_POSITIONS = 1000


class _Graph(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.body = LinesFromPlanes(network) if isinstance(network, LineNetwork) else network

    def forward(self, board: Tensor) -> tuple[Tensor, Tensor]:
        outputs = by_name(self.body(board))
        return outputs[POLICY], outputs[VALUE].tanh()


def to_onnx(player: Player) -> bytes:
    """The model, once onnxruntime has been seen to agree with torch."""
    if missing := [name for name in ("onnx", "onnxscript", "onnxruntime") if not find_spec(name)]:
        raise UserError(f"format=onnx needs the onnx extra: pip install {' '.join(missing)}")
    import onnxruntime

    network = player.module().eval()
    kind, title = type(network), player.network.name
    own = [name for name in ("features", "search_value") if getattr(kind, name, None)]
    if own or kind.encode not in (Network.encode, LineNetwork.encode):
        name = own[0] if own else "encode"
        raise UserError(f"{title} has its own {name}, which ONNX cannot hold; use format=player")
    states = _random_states(player.rules)
    planes = to_planes(player.rules, states)
    model = _trace(_Graph(network).eval(), torch.from_numpy(planes[:2]), player)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    found = session.run(None, {"board": planes})
    with torch.no_grad():
        outputs = by_name(network(torch.from_numpy(network.encode(states))))
    logits, value = outputs[POLICY], outputs[VALUE]
    gap = max(np.abs(found[0] - logits.numpy()).max(), np.abs(found[1] - value.tanh().numpy()).max())
    if not gap <= TOLERANCE and isinstance(network, LineNetwork) and kind.forward is not LineNetwork.forward:
        fix = "override from_sums in its place, or use format=player"
        raise UserError(f"{title} has its own forward, which reads features that ONNX does not have; {fix}")
    if not gap <= TOLERANCE:
        problem = f"the ONNX model differs from torch by {gap:.1e}, more than {TOLERANCE}"
        raise UserError(f"{problem}; nothing was written")
    return model


def _trace(graph: _Graph, example: Tensor, player: Player) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of packages that are not needed here
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph,
                (example,),
                input_names=["board"],
                output_names=["policy", "value"],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = first_line(error.__cause__ or error)
        raise UserError(f"torch cannot export {player.network.name} ({cause})") from None
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # these notes hold paths of the machine that exported it
        del node.metadata_props[:]
    model.metadata_props.add(key="c4rl_rules", value=json.dumps(player.rules.to_dict()))
    model.metadata_props.add(key="c4rl_solver_taught", value=json.dumps(player.solver_taught))
    content: bytes = model.SerializeToString()
    return content


def _random_states(rules: Rules) -> Array:
    rng, position, states = np.random.default_rng(0), Position(rules), []
    for _ in range(_CHECKED_POSITIONS):
        states.append(position.state)
        position = position.play(rng.choice(position.legal_actions()))
        position = Position(rules) if position.is_over else position
    return pack(states)
