"""The search's memory: many trees in a few preallocated arrays. All values are for the side to move.

A node holds its edges side by side, an action to a lane, so that one vector operation serves them all.
A set of actions is an integer with a bit for each.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from c4rl.compiled import Array, Record, inline
from c4rl.compiled.bits import wide
from c4rl.compiled.rows import aligned_zeros, zeros_in_small_pages
from c4rl.compiled.vectors import SHORT_STRIP, put, vector, zeros_like
from c4rl.game.bitboard import word_dtype
from c4rl.game.state import State, state_dtype, store
from c4rl.networks.outputs import output_size
from c4rl.search.forcing import forcing_stack
from c4rl.settings import Rules
from c4rl.settings.method import MOST_SIMULATIONS, SearchSettings

LOSS, DRAW, WIN, OPEN, UNPLAYABLE = -1, 0, 1, 2, 3  # what is proven; the first three are also values
NO_NODE = -1
IDLE, SELECTED, WAITING, ANSWERED = range(4)  # the stages of a simulation; the last two are for the network

# An edge as a user's selection rule sees it.
EDGE = np.dtype([("prior", "f4"), ("visits", "i4"), ("value", "f4"), ("proof", "i4")])


@cache
def records_for(actions: int) -> tuple[np.dtype, np.dtype]:
    """A tree and a node. Games whose outputs fit the same number of lanes share their compiled code."""
    lanes = (max(SHORT_STRIP, 1 << (output_size(actions) - 1).bit_length()),)
    members = "i4" if actions < 32 else "i8"  # for a set of actions
    tree = [
        ("root", "i4"),  # its nodes are numbered from here
        ("size", "i4"),
        ("stage", "i4"),
        ("node", "i4"),  # the last edge of the selected path
        ("action", "i4"),
        ("leaf", "i4"),  # the new node at its end, if there is one
        ("mirrored", "i4"),  # whether the network is shown the leaf's mirror image
        ("slot", "i4"),  # the leaf's place in the cache
        ("simulations", "i4"),  # done so far
        ("goal", "i4"),
        ("evaluations", "i4"),  # simulations that needed the network
        ("budget", "i4"),  # Gumbel: simulations for each phase of sequential halving
        ("contenders", members),  # Gumbel: the set of root actions still in the running,
        ("queue", members),  # those of them yet to be visited in this round,
        ("rounds", "i4"),  # and the rounds left in this phase
        ("output", "f4", lanes),  # the network's answer for the leaf
        ("prior", "f4", lanes),  # the root's policy over all legal actions, without noise
        ("noise", "f4", lanes),  # self-play: a Gamma or Gumbel draw for each root action
        ("scratch", "f4", lanes),  # a number an action, for a user's selection rule
    ]
    node = [
        ("priors", "f4", lanes),  # AlphaZero's P,
        ("counts", "f4", lanes),  # N
        ("values", "f4", lanes),  # and Q
        ("children", "i4", lanes),  # NO_NODE until the action is tried
        ("ends", "i2", lanes),  # for a proven action, the ply by which the game ends
        ("playable", members),  # sets: the actions that search may try,
        ("won", members),  # those whose result is proven,
        ("drawn", members),
        ("lost", members),
        ("again", members),  # and those whose child has the same side to move
        ("parent", "i4"),  # by which it was last reached; NO_NODE at the root
        ("visits", "i4"),  # of all its edges
        ("estimate", "f4"),  # the network's value
        ("value", "f4"),  # the mean over its subtree
        ("end", "i2"),
        ("action", "i1"),  # that led here from the parent
        ("proof", "i1"),
        ("bucket", "i4"),  # these three are for `transpositions.py`
        ("first", "i4"),
        ("next", "i4"),
    ]
    return np.dtype(tree), np.dtype(node)


@cache
def _cache_entry(output: np.dtype, word: np.dtype) -> np.dtype:
    """For a game with few actions it fills one line of the processor's cache."""
    padding = ("padding", "u1", 24 - word.itemsize)
    return np.dtype([("discs", word), ("rest", "i8"), ("output", output), padding])


class Forest(NamedTuple):
    trees: Array  # (trees,)
    nodes: Array  # (nodes,)
    states: Array  # STATE (nodes,)
    leaves: Array  # STATE (trees,): what each tree wants evaluated
    cache: Array  # (entries,)
    edges: Array  # EDGE (actions,): a node's, for a user's selection rule
    outputs: Array  # (nodes + entries, outputs): the network's whole rows, if that rule reads them
    stack: Array  # for the forcing search


class Options(NamedTuple):
    """`SearchSettings` as the kernels take them."""

    gumbel: bool
    tactics: bool
    proofs: bool
    self_play: bool  # add noise at the root, and do not search a root that has one sensible move
    first_play_from_parent: bool
    first_play_reduction: float
    c_puct: float
    noise_share: float
    q_scale: float
    prior_temperature: float
    zugzwang: bool
    forcing: int
    transpositions: bool
    focus: float
    value_bonus: float
    rule: int  # the address of a user's compiled selection rule, or 0
    network: int  # counts the networks that were used, so that the cache forgets the earlier ones

    @classmethod
    def of(cls, settings: SearchSettings, rule: int = 0) -> "Options":
        named_alike = {name: value for name, value in vars(settings).items() if name in cls._fields}
        named_alike["first_play_reduction"] = settings.first_play_reduction or 0.0
        return cls(
            **named_alike,
            first_play_from_parent=settings.first_play_reduction is not None,
            gumbel=settings.algorithm == "gumbel",
            self_play=False,
            rule=rule,
            network=0,
        )


@inline
def add_node(forest: Forest, tree: Record, state: State, actions: int) -> int:
    """A node with an edge for each of a set of actions. Returns its number."""
    number: int = tree.root + tree.size
    tree.size += 1
    store(forest.states[number], state)
    node = forest.nodes[number]
    node.parent, node.visits, node.proof, node.playable = NO_NODE, 0, OPEN, actions
    node.won = node.drawn = node.lost = node.again = 0
    zeros = zeros_like(vector(node.counts))
    put(node.counts, 0, zeros)
    put(node.values, 0, zeros)
    for action in range(len(node.children)):
        node.children[action] = NO_NODE
    return number


@inline
def proven(node: Record) -> int:
    return wide(node.won | node.drawn | node.lost)


@inline
def proof_of(node: Record, action: int) -> int:
    if not proven(node) >> action & 1:
        return OPEN if node.playable >> action & 1 else UNPLAYABLE
    return int((node.won >> action & 1) - (node.lost >> action & 1))


@inline
def candidates(options: Options, node: Record) -> int:
    """The actions that are worth a simulation. Without proofs, only a loss at once is left out."""
    pruned = wide(node.lost) if options.proofs else node.lost & ~(vector(node.counts) > 0)
    return wide(node.playable & ~pruned)


@inline
def known(node: Record) -> int:
    """The actions that have a value of their own."""
    return wide((vector(node.counts) > 0) | proven(node))


def new_forest(rules: Rules, *, trees: int, simulations: int, cache_bits: int, outputs: int) -> Forest:
    """A simulation adds at most one node, so each tree has room for one more than `simulations`."""
    nodes, (tree, node) = trees * (simulations + 1), records_for(rules.num_actions)
    zeros = zeros_in_small_pages if simulations == MOST_SIMULATIONS else np.zeros  # against a clock, or not
    forest = Forest(
        trees=np.zeros(trees, tree),
        nodes=zeros(nodes, node),
        states=zeros(nodes, state_dtype(rules)),
        leaves=np.zeros(trees, state_dtype(rules)),
        cache=aligned_zeros((1 << cache_bits,), _cache_entry(tree["output"], word_dtype(rules))),
        edges=np.zeros(rules.num_actions, EDGE),
        outputs=np.zeros((nodes + (1 << cache_bits), outputs), np.float32),
        stack=forcing_stack(rules),
    )
    forest.trees["root"] = np.arange(trees) * (simulations + 1)
    return forest


def forest_bytes(rules: Rules, trees: int, settings: SearchSettings) -> int:
    tree, node = records_for(rules.num_actions)
    nodes = (settings.simulations + 1) * (node.itemsize + state_dtype(rules).itemsize)
    cached = _cache_entry(tree["output"], word_dtype(rules)).itemsize << settings.cache_bits
    return trees * (tree.itemsize + nodes) + cached
