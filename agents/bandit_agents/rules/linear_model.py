"""What LinUCB and LinearThompson share: a ridge regression of each arm's rewards on the context."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bandit_agents.rules import linear_features as features
from bandit_agents.rules.fields import Arm, Floats, Run
from bandit_agents.rules.linear_algebra import (
    add_scaled,
    dot,
    identity,
    lower_times,
    padded,
    subtract_lower_outer,
    times_lower,
    weighted_dot,
)
from bandit_agents.rules.moments import ExtremesRun, joined, learn_extremes
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.rule import Fields
from bandit_gym.checks import check_flag, check_number
from bandit_gym.random.elementary import log

MAX_FEATURES = 1000
MAX_ARMS_TIMES_FEATURES_SQUARED = 10**8
# A prior variance so large that the intercept has no penalty.
FLAT = 1e120
# These were chosen on the problems of benchmarks/contextual_quality.py.
# An arm is neglected at this fraction of an even share, or with a leverage this many times the usual.
NEGLECTED, HIGH_LEVERAGE = 4, 3
# Levels must differ by this multiple of what chance gives, before they count as different.
_BEYOND_CHANCE = 1.5
# Slow estimates are renewed when the pulls have grown by these factors.
_NEXT_COMPARISON, _NEXT_LEVEL = 1.02, 1.1


class Regression:
    # With A = Σ x xᵀ + the penalties, A⁻¹ is kept as Lᵀ D L. In that form rounding cannot make a variance negative.
    lower: Floats
    diagonal: Floats
    weights: Floats


class LinearArm(Arm, Regression):
    noise: float = 0.0  # the variance of its rewards about its predictions
    # Its level is its prediction for the average context.
    level: float = 0.0
    level_variance: float = math.inf  # in units of the noise's variance
    level_covariance: Floats  # with the weights: A⁻¹ · the average context
    next_level: float = 0.0  # the pulls at which to work these out again
    # Set for each choice.
    prediction: float = 0.0
    leverage: float = 0.0  # x · A⁻¹x
    covariance: float = 0.0  # of the prediction with the level
    draw: float  # for a shared model: how far a draw of the weights moves the prediction


class LinearRun(features.FeatureRun, ExtremesRun, Regression):
    """It is a regression only if the model is shared."""

    mean: float = 0.0  # of all rewards
    deviations: float = 0.0  # their squared distances from it
    squares: float = 0.0  # the squared errors of all predictions, each scaled to estimate the noise's variance
    errors: float = 0.0  # how many predictions those are of
    # Set for each choice.
    noise: float = 1.0  # the variance of a reward about its prediction
    level: float = 0.0  # the mean and the variance of the arms' true levels
    level_variance: float = 0.0
    fewest_pulls: float = 0.0
    next_comparison: float = 0.0
    # Room for working.
    parts: Floats
    left: Floats
    right: Floats
    gain: Floats
    # A shared model takes a group of arms at a time. Each is a column of the first two, and an item of the third.
    group: Floats
    points: Floats
    found: Floats
    inverse_unit: Floats  # multiplying is quicker than dividing


@dataclass(frozen=True)
class LinearPolicy(Policy[LinearArm, LinearRun]):
    """The base of policies that take each arm's mean reward to be a weighted sum of the context's features.

    Args:
        ridge: Multiplies the penalty that holds the weights near 0. With `textbook` it is the penalty, λ.
        textbook: Take features and rewards as they are, with no intercept and a noise variance of 1.
    """

    ridge: float = field(default=1.0, kw_only=True)
    textbook: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        check_number("ridge", self.ridge, 1e-12, 1e12)
        check_flag("textbook", self.textbook)

    def check(self, run: Run) -> None:
        super().check(run)
        models = 1 if self.uses_arm_features else run.n_arms
        if run.n_features > MAX_FEATURES or models * run.n_features**2 > MAX_ARMS_TIMES_FEATURES_SQUARED:
            raise ValueError(
                f"{type(self).__name__} takes at most {MAX_FEATURES:,} features, and arms × features² up to "
                f"{MAX_ARMS_TIMES_FEATURES_SQUARED:,}; got {run.n_arms:,.0f} arms and {run.n_features:,} features"
            )

    def start_arrays(self, run: Run) -> Fields:
        return new_regression(run.n_features, self.ridge) | {"level_covariance": np.zeros(padded(run.n_features + 1))}

    def start_run(self, run: Run) -> Fields:
        room = {name: np.zeros(padded(run.n_features + 1)) for name in ("parts", "left", "right", "gain")}
        return room | features.feature_fields(run.n_features, self.ridge, raw=self.textbook)

    def survey(self, arms: Sequence[LinearArm], run: LinearRun) -> None:
        features.set_point(run, run.context)
        for arm in arms:
            lower_times(run.parts, arm.lower, run.point)
            leverage = weighted_dot(run.parts, arm.diagonal, run.parts)
            covariance = dot(arm.level_covariance, run.point)
            arm.prediction, arm.leverage, arm.covariance = dot(arm.weights, run.point), leverage, covariance
        run.noise = noise_of(run)
        # No estimate of the noise can know of a large payout that has not yet been seen.
        run.fewest_pulls = math.sqrt((run.pulls + run.pending) / run.n_arms) / 2
        # Levels move slowly, so most choices can do with the last comparison.
        if run.pulls >= run.next_comparison:
            run.next_comparison = run.pulls * _NEXT_COMPARISON
            _compare_levels(arms, run)

    def predict(self, arm: LinearArm, run: LinearRun) -> tuple[float, float, float]:
        """The arm's mean reward in this context, the variance of that estimate, and how neglected the arm is here.

        Neglect is 1 for an arm with an even share of the pulls or more, and 10 with a tenth of that.
        """
        if self.textbook:
            return arm.prediction, arm.leverage, 1.0
        if arm.pulls + arm.pending <= run.fewest_pulls:
            return math.inf, 0.0, 1.0
        if arm.pulls == 0:
            return run.mean, run.noise, 1.0
        # The other arms' levels are evidence about this one's, the stronger the more alike they are.
        shift = (run.level - arm.level) / (arm.level_variance + run.level_variance)
        # Leverage is about (features + 1) / pulls. Far more marks a context where the arm is seldom pulled.
        rarity = arm.leverage * (1 / (HIGH_LEVERAGE * (run.varying + 1)))
        neglect = run.pulls / run.n_arms * max(1 / arm.pulls, rarity)
        noise = max(run.noise, arm.noise)
        if neglect > NEGLECTED:
            # A few rewards can miss a large one, and so understate the noise of the very arm that seems poor.
            noise = max(noise, _span(run) ** 2 * log(neglect / NEGLECTED) * 2 / arm.pulls)
        return arm.prediction + shift * arm.covariance, arm.leverage * noise, max(neglect, 1.0)

    def merit(self, arm: LinearArm, run: LinearRun) -> float:
        features.set_point(run, run.context)
        return dot(arm.weights, run.point) if arm.pulls > 0 else -math.inf

    def learn(self, arm: LinearArm, run: LinearRun, reward: float) -> None:
        if self.textbook:
            features.set_point(run, run.context)
            regress(arm, run, len(run.context), reward, 1.0)
            return
        features.set_units(run, run.context)
        features.set_point(run, run.context)
        features.record_point(run)
        if arm.pulls == 1:
            for i in range(len(run.context)):
                arm.diagonal[i] = 1 / run.penalty[i]
            arm.diagonal[len(run.context)] = FLAT
        square = regress(arm, run, len(run.context), reward, 1.0)
        arm.level = dot(arm.weights, run.centre)
        if arm.pulls >= arm.next_level:
            _set_level(arm, run)
        if arm.pulls > 1:
            arm.noise += (square - arm.noise) / arm.pulls
            run.squares, run.errors = run.squares + square, run.errors + 1
        learn_extremes(run, reward)
        learn_spread(run, reward)
        features.move_a_penalty(run, len(run.context), self.ridge)

    def learn_every_arm(self, arm: LinearArm, run: LinearRun, reward: float, pulled: bool) -> None:
        if run.column >= 0 and arm.pulls > 0 and add_penalty(arm, run, len(run.context)):
            _set_level(arm, run)


def new_regression(n_features: int, ridge: float) -> dict[str, Floats]:
    size = padded(n_features + 1)
    return {"lower": identity(n_features + 1), "diagonal": np.full(size, 1 / ridge), "weights": np.zeros(size)}


def noise_of(run: LinearRun) -> float:
    """The rewards' own variance counts as one error. Until two rewards differ, any scale gives the same pulls."""
    return (run.squares + run.deviations / run.pulls) / (run.errors + 1) if run.deviations > 0 else 1.0


def learn_spread(run: LinearRun, reward: float) -> None:
    step = (reward - run.mean) / run.pulls
    run.mean, run.deviations = run.mean + step, joined(run.deviations, 0.0, run.pulls - 1, 1.0, step)[0]


def add_penalty(model: Regression, run: LinearRun, n_features: int) -> bool:
    """That of `move_a_penalty`. It is the same as a reward of 0 at a point that has only that feature."""
    for i in range(len(run.point)):
        run.point[i] = i == run.column
    lower_times(run.parts, model.lower, run.point)
    # Only lost digits can fail this, as when a feature's values lie 10²⁰ times apart.
    safe = 1 + run.added_penalty * weighted_dot(run.parts, model.diagonal, run.parts) > features.LEAST_KEPT / 2
    if safe:
        regress(model, run, n_features, 0.0, run.added_penalty)
    return safe


def regress(model: Regression, run: LinearRun, n_features: int, reward: float, weight: float) -> float:
    """Adds a reward at `run.point` to the regression. Returns its squared error, over that error's variance.

    Source: Bierman, "Factorization methods for discrete sequential estimation", 1977.
    """
    error = reward - dot(model.weights, run.point)
    lower_times(run.parts, model.lower, run.point)
    variance, precision = 1 / weight, weight
    for i in range(n_features + 1):
        part, scaled = run.parts[i], run.parts[i] * model.diagonal[i]
        run.left[i], run.right[i] = part * precision, scaled
        before, variance = variance, variance + part * scaled
        precision = 1 / variance
        model.diagonal[i] *= before * precision
    subtract_lower_outer(model.lower, run.left, run.right, run.gain)
    add_scaled(model.weights, error * precision, run.gain)
    return error * precision * error


def _span(run: LinearRun) -> float:
    """The range of the rewards so far, or up to twice that if the agent was told of a wider one."""
    seen, told = run.highest - run.lowest, run.high - run.low
    return min(told, 2 * seen) if seen < told < math.inf else seen


def _set_level(arm: LinearArm, run: LinearRun) -> None:
    """A⁻¹c is Lᵀ D L c."""
    lower_times(run.parts, arm.lower, run.centre)
    for i in range(len(run.parts)):
        run.right[i] = run.parts[i] * arm.diagonal[i]
    times_lower(arm.level_covariance, run.right, arm.lower)
    arm.level, arm.level_variance = dot(arm.weights, run.centre), dot(run.parts, run.right)
    arm.next_level = arm.pulls * _NEXT_LEVEL


def _compare_levels(arms: Sequence[LinearArm], run: LinearRun) -> None:
    """How much the arms' levels differ by more than chance, by the method of moments."""
    known = total = pairs = first = second = 0.0
    for arm in arms:
        weight, level = 1 / arm.level_variance, arm.level - run.mean
        known, total, pairs = known + (weight > 0), total + weight, pairs + weight * total
        first, second = first + weight * level, second + weight * level * level
    run.level, run.level_variance = run.mean, FLAT
    if pairs > 0:
        run.level += first / total
        # Chance alone gives known - 1 on average.
        excess = (second - first * first / total) / run.noise - _BEYOND_CHANCE * (known - 1)
        # The average context is itself an estimate, so even equal levels seem to differ a little.
        run.level_variance = max(excess, 0.0) * (total / (2 * pairs)) + 1 / run.pulls
