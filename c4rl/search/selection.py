"""A user's selection rule: a plain function that chooses the action to simulate at a node.

    def rule(options, tree, node, edges) -> int

`tree.py` has the fields of each argument. A fifth one named `outputs` gets all that the network said there.
"""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from c4rl.compiled.declare import Array, Record, inline
from c4rl.compiled.plugins import address_of, call, plugin, whole
from c4rl.errors import UserError, first_line
from c4rl.networks.outputs import POLICY, row_size
from c4rl.search.tree import EDGE, LOSS, UNPLAYABLE, Forest, Options, proof_of, records_for
from c4rl.settings.method import BUILT_IN_RULES, SearchSettings
from c4rl.system.imports import import_object

_ARGUMENTS = ("options", "tree", "node", "edges")


class IllegalChoice(Exception):
    """The selection rule chose an action that cannot be played."""


class Rule(NamedTuple):
    address: int  # 0 for a built-in rule
    outputs: int  # how many of the network's numbers each node must keep for it


@inline
def is_candidate(options: Options, edge: Record) -> bool:
    """Whether the action is worth a simulation."""
    is_pruned = (edge.proof == LOSS) & (options.proofs | (edge.visits == 0))  # `and` and `or` would branch
    return bool((edge.proof != UNPLAYABLE) & (not is_pruned))


@inline
def users_action(options: Options, forest: Forest, tree: Record, number: int) -> int:
    node, edges = forest.nodes[number], forest.edges
    for each in range(len(edges)):
        edge = edges[each]
        edge.prior, edge.visits, edge.value = node.priors[each], node.counts[each], node.values[each]
        edge.proof = proof_of(node, each)
    action: int = call(options.rule, (options, tree, node, edges, forest.outputs[number]))
    if not (0 <= action < len(edges) and node.playable >> action & 1):
        raise IllegalChoice
    return action


def compile_rule(settings: SearchSettings, record: np.dtype) -> Rule:
    """The rule that the settings name, for a network whose outputs are such a record."""
    if settings.algorithm in BUILT_IN_RULES:
        return Rule(0, 0)
    what = f"the selection rule {settings.algorithm}"
    rule = import_object(settings.algorithm, "the selection rule")
    rule = getattr(rule, "py_func", rule)
    if not inspect.isfunction(rule):
        raise UserError(f"{what} must be a plain function of ({', '.join(_ARGUMENTS)})")
    signature = inspect.signature(rule)
    reads_outputs = list(signature.parameters)[len(_ARGUMENTS) :][:1] == ["outputs"]
    try:
        bound = signature.bind(*_ARGUMENTS, *["outputs"] * reads_outputs, **settings.options)
        bound.apply_defaults()
        own_options = tuple(bound.arguments.values())[len(_ARGUMENTS) + reads_outputs :]
        return _compiled(rule, what, record, reads_outputs, *own_options)
    except TypeError as error:
        raise UserError(
            f"{what} must take ({', '.join(_ARGUMENTS)}), and then the numbers or "
            f"text in search.options ({first_line(error)})"
        ) from None


@lru_cache(maxsize=None, typed=True)
def _compiled(rule: Callable[..., int], what: str, record: np.dtype, reads_outputs: bool, *own: Any) -> Rule:
    """With its own options as constants."""
    inner = plugin(rule)

    def plain(options: Any, tree: Any, node: Any, edges: Array, row: Array) -> Any:
        return whole(inner(options, tree, node, edges, *own))

    def reading(options: Any, tree: Any, node: Any, edges: Array, row: Array) -> Any:
        return whole(inner(options, tree, node, edges, row.view(record)[0], *own))

    tree, node = (np.zeros(1, each)[0] for each in records_for(*record[POLICY].shape))
    examples = Options.of(SearchSettings()), tree, node, np.zeros(1, EDGE), np.zeros(1, np.float32)
    address = address_of(reading if reads_outputs else plain, examples, what)
    return Rule(address, row_size(record) if reads_outputs else 0)
