"""What a pull pays and costs. The environments call these rules as they are; the simulator compiles them."""

from typing import Any

import numpy as np

from bandit_gym.random.streams import draw, to_normal

# The rows of a table of arms, which has the shape (3, arms, episodes).
PROBABILITY, VALUE, DEVIATION = range(3)

# Numbers that differ by less than this share differ by rounding alone, as 0.1 · 3 and 0.3 · 1 do.
ROUNDING = 2.0**-46


def payout(probability: Any, value: Any, deviation: Any, uniform: Any, normal: Any) -> Any:
    """A value-weighted arm has no deviation, and a Gaussian arm has probability 1."""
    return (uniform < probability) * value + deviation * normal


def regret(best_mean: Any, mean: Any) -> Any:
    gap = best_mean - mean
    return gap * (gap > ROUNDING * abs(best_mean))


def range_width(low: float, high: float) -> float:
    """The scale of rewards in this range: its width, or 1 if that is infinite or 0."""
    return high - low if 0 < high - low < np.inf else 1.0


def drift_step(key: Any, step: Any, arm: Any) -> Any:
    """The standard normal move of an arm's mean after the given step."""
    return to_normal(draw(draw(key, step), arm))


def means_of(table: Any) -> Any:
    """The expected rewards of a table of arms, or of a stack of tables."""
    return np.take(table, PROBABILITY, axis=-3) * np.take(table, VALUE, axis=-3)
