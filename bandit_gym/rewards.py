"""Regret and the scale of rewards. The environments call these as they are; the simulator compiles them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Numbers that differ by less than this share differ by rounding alone, as 0.1 · 3 and 0.3 · 1 do.
ROUNDING = 2.0**-46


def regret(best_mean: Any, mean: Any) -> Any:
    gap = best_mean - mean
    return gap * (gap > ROUNDING * abs(best_mean))


def optimal_arms(means: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.flatnonzero(regret(means.max(), means) == 0)


def range_width(low: float, high: float) -> float:
    """The scale of rewards in this range: its width, or 1 if that is infinite or too small to divide by."""
    return high - low if 1e-300 < high - low < np.inf else 1.0
