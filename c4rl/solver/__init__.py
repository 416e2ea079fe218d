"""The ground truth. It judges agents, and never teaches them."""

from c4rl.solver.solver import UNKNOWN, Score, Solver

__all__ = ["UNKNOWN", "Score", "Solver"]
