"""Agent files of format version 1, brought up to version 2."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bandit_agents.policies import GaussianThompson, GradientBandit
from bandit_agents.policies.base import Policy

Content = dict[str, Any]


def from_version_1(content: Content, policy: Policy) -> Content:
    state = content["state"] | {"next_fade": 0.0, "run": {}, "memory": []}
    arms = state["arms"] = {name: np.array(field, np.float64) for name, field in state["arms"].items()}
    arms.setdefault("pending", arms["chosen"] - arms["pulls"])
    arms["earlier_probability"] = np.where(arms["probability"] > 0, arms["probability"], 1.0)
    for kind, migrate in _BY_POLICY.items():
        if isinstance(policy, kind):
            migrate(state, content["reward_range"])
    # Version 1 does not say whether there was a seed, so the agent goes on exactly, as it always did.
    unknown = dict.fromkeys(["values", "horizon", "stop", "stop_state", "winner"])
    return content | unknown | {"n_features": 0, "horizon_is_given": False, "spaces": (0, None), "state": state}


def _gradient_bandit(state: Content, reward_range: tuple[float, float]) -> None:
    """Every arm kept a copy of the baseline."""
    state["run"]["baseline"] = state["arms"].pop("baseline")[0]


def _gaussian_thompson(state: Content, reward_range: tuple[float, float]) -> None:
    """The rewards' spread was not kept, so it starts from the variance that the policy assumed."""
    arms, (low, high) = state["arms"], reward_range
    deviation = 1.0 if math.isinf(high - low) else (high - low) / 2
    arms["squares"] = np.maximum(arms["pulls"] - 1, 0) * deviation**2
    means = arms["mean"][arms["pulls"] > 0]
    state["run"] |= {
        "lowest": means.min(initial=math.inf) - deviation,
        "highest": means.max(initial=-math.inf) + deviation,
    }


_BY_POLICY: dict[type, Callable[[Content, tuple[float, float]], None]] = {
    GradientBandit: _gradient_bandit,
    GaussianThompson: _gaussian_thompson,
}
