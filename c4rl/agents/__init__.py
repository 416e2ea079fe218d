"""Players: the baselines, trained networks, and outside programs."""

from c4rl.agents.base import Agent, Budget, Forfeit, Thought
from c4rl.agents.specs import load_agent

__all__ = ["Agent", "Budget", "Forfeit", "Thought", "load_agent"]
