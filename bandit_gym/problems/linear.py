"""Arms whose means are linear in a context."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.problems.base import UNSET, Problem
from bandit_gym.random.streams import LARGEST_NORMAL
from bandit_gym.rules.views import Arm, Episode, Step

# Leaves room for a long sum below the limit on rewards.
_LARGEST = checks.MAX_MAGNITUDE / 1e10


class LinearArm(Arm):
    weights: Floats


@dataclass(frozen=True)
class LinearBandit(Problem[LinearArm]):
    """Each step shows a context x of N(0, 1) features, and arm k pays weights[k] · x plus Gaussian noise.

    With `shared`, each arm k shows features x[k] of its own, and pays weights · x[k] plus the noise.

    Args:
        n_arms: The number of arms, if `weights` does not give it. The default is 5.
        n_features: The length of the context, if `weights` does not give it. The default is 10.
        noise: The standard deviation of a reward around its mean.
        weights: A row for each arm, with a weight for each feature. Without them, each episode draws every
            weight from N(0, 1 / n_features), so that an arm's mean has a variance of about 1.
        names: A name for each arm.
        shared: All arms share one row of weights, and the context has a row for each arm.
    """

    id = "LinearBandit-v0"
    vectorized = True
    context_range = (-LARGEST_NORMAL, LARGEST_NORMAL)

    n_arms: int = UNSET
    n_features: int = UNSET
    noise: float = 1.0
    weights: ArrayLike | None = None
    names: Sequence[str] = UNSET
    shared: bool = False

    def __post_init__(self) -> None:
        weights, shape, shared = None, (5, 10), checks.check_flag("shared", self.shared)
        if self.weights is not None and shared:
            weights = checks.check_array("weights", self.weights, ("features",), -_LARGEST, _LARGEST)
            shape = shape[0], len(weights)
        elif self.weights is not None:
            weights = checks.check_array("weights", self.weights, ("arms", "features"), -_LARGEST, _LARGEST)
            shape = len(weights), weights.shape[1]
        n_arms = checks.check_integer("n_arms", shape[0] if self.n_arms is None else self.n_arms, 1, checks.MAX_ARMS)
        n_features = shape[1] if self.n_features is None else self.n_features
        n_features = checks.check_integer("n_features", n_features, 1, checks.MAX_FEATURES)
        if weights is not None and weights.shape != ((n_features,) if shared else (n_arms, n_features)):
            rows = "one row" if shared else f"{n_arms} rows"
            raise ValueError(f"weights must have {rows} of {n_features} features, got the shape {weights.shape}")
        checks.check_size(f"{n_arms:,} arms of {n_features:,} features", n_arms * n_features)
        noise = checks.check_number("noise", self.noise, 0, _LARGEST)
        self._set(n_arms=n_arms, n_features=n_features, noise=noise, weights=weights, shared=shared)

    def arms(self, episode: Episode) -> dict[str, ArrayLike]:
        if self.weights is not None:
            return {"weights": np.tile(self.weights, (self.n_arms, 1)) if self.shared else self.weights}
        weights = episode.normal(self.n_features) / math.sqrt(self.n_features)
        return {"weights": weights[..., :1, :].repeat(self.n_arms, axis=-2) if self.shared else weights}

    def context(self, step: Step) -> None:
        for feature in range(0 if self.shared else self.n_features):
            step.context[feature] = step.normal()

    def arm_context(self, arm: LinearArm, step: Step) -> None:
        for feature in range(self.n_features):
            step.context[feature] = step.normal()

    def mean(self, arm: LinearArm, step: Step) -> float:
        return dot(arm.weights, step.context)

    def reward(self, arm: LinearArm, step: Step) -> float:
        return self.mean(arm, step) + self.noise * step.normal()

    @property
    def has_arm_features(self) -> bool:
        return self.shared


def dot(weights: Floats, context: Floats) -> float:
    """Added up in order, unlike `np.dot`, so that the environment and the simulator round alike."""
    total = 0.0
    for feature in range(len(weights)):
        total += weights[feature] * context[feature]
    return total
