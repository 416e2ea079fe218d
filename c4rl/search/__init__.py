"""Batched Monte Carlo tree search. Start with `mcts.py`."""

from c4rl.search.searcher import Searcher
from c4rl.search.tree import Results

__all__ = ["Results", "Searcher"]
