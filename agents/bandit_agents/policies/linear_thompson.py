import math
from collections.abc import Sequence
from dataclasses import dataclass

from bandit_agents.policies.maths import normal
from bandit_agents.rules.linear_algebra import WIDTH, column_dots, times_lower
from bandit_agents.rules.linear_model import NEGLECTED, LinearArm, LinearPolicy, LinearRun
from bandit_agents.rules.linear_shared import (
    Shareable,
    SharedModel,
    set_leverages,
    set_points,
    set_predictions,
    start_survey,
)
from bandit_agents.rules.policy import FLOOR_OF_SAMPLING
from bandit_gym.checks import check_number


class _Draws(LinearPolicy):
    def draw_error(self, arm: LinearArm, run: LinearRun, variance: float) -> float:
        """A draw from N(0, variance)."""
        return math.sqrt(variance) * normal(run)


class _SharedDraws(SharedModel, _Draws):
    """One draw of the weights serves all arms. With z from N(0, I), Lᵀ √D z has the covariance Lᵀ D L = A⁻¹."""

    def survey(self, arms: Sequence[LinearArm], run: LinearRun) -> None:
        start_survey(run)
        for i in range(run.n_features + 1):
            run.right[i] = math.sqrt(run.diagonal[i]) * normal(run)
        times_lower(run.gain, run.right, run.lower)
        for first in range(0, len(arms), WIDTH):
            set_points(arms, first, run)
            set_predictions(arms, first, run)
            set_leverages(arms, first, run)
            column_dots(run.found, run.gain, run.points)
            for column in range(min(WIDTH, len(arms) - first)):
                arms[first + column].draw = run.found[column]

    def draw_error(self, arm: LinearArm, run: LinearRun, variance: float) -> float:
        return arm.draw * math.sqrt(variance / arm.leverage) if arm.leverage > 0 else 0.0


@dataclass(frozen=True)
class LinearThompson(Shareable, _Draws):
    """Pulls the arm with the highest draw from the normal posterior of its mean reward in this context.

    With `textbook`, the draw is from N(x · w, scale² x · A⁻¹x), with A and w as in LinUCB. That is the same as drawing
    the weights: each arm's own or, with `shared`, one set for all. By default the model has an intercept and finds its
    scales in the data, and the draws are half as wide unless the arm is neglected: see docs/contexts.md.
    Source: Agrawal and Goyal, "Thompson sampling for contextual bandits with linear payoffs", 2013.

    Args:
        scale: Multiplies the standard deviation of the draws. It is the paper's v.
        ridge: Multiplies the penalty that holds the weights near 0. With `textbook` it is the penalty, λ.
        textbook: Take features and rewards as they are, with no intercept and a noise variance of 1.
        shared: One model for all arms. The context then has a row of features for each arm.

    >>> agent = Agent(LinearThompson(textbook=True), n_arms=2, n_features=1, seed=0)
    >>> agent.update(0, 2.0, context=[1.0])  # N(1, 0.5) beats N(0, 1) with probability Φ(1 / √1.5)
    >>> agent.split(10, context=[1.0]).round(1).tolist()
    [0.8, 0.2]
    """

    logging_floor = FLOOR_OF_SAMPLING
    shared_model = _SharedDraws

    scale: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("scale", self.scale, 0)

    def score(self, arm: LinearArm, run: LinearRun) -> float:
        mean, variance, neglect = self.predict(arm, run)
        share = 1.0 if self.textbook else min(neglect / NEGLECTED, 1.0)
        return mean + self.scale * self.draw_error(arm, run, share * variance)
