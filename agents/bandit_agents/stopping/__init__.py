"""Stopping rules, one to a file."""

from bandit_agents.stopping.base import StoppingRule

__all__ = ["StoppingRule"]
