import math
from dataclasses import dataclass

from bandit_agents.policies.maths import log
from bandit_agents.rules.histogram import HistogramArm, add_reward
from bandit_agents.rules.policy import Arm, Policy, Run

# Means that differ by less than this share of the range differ by rounding alone.
_SAME_MEAN = 1e-13
_MOST_NEWTON_STEPS = 60


@dataclass(frozen=True)
class IMED(Policy[HistogramArm]):
    """Pulls the arm with the least n · D + ln n. Its score is the negative of that.

    D is the least divergence from the arm's rewards to any distribution in the range that has the best mean μ: the
    highest mean of ln(1 - (x - μ)ν) over its rewards x, for 0 ≤ ν ≤ 1 / (top - μ). It is exact for up to 16 distinct
    amounts. Beyond that, near amounts are merged into their mean. On rewards of 0 and 1, D is kl(mean, μ).
    A pending pull counts only in ln n, and so is never evidence against the arm.
    Source: Honda and Takemura, "Non-asymptotic analysis of a new bandit algorithm for semi-bounded rewards", 2015.

    >>> agent = Agent(IMED(), n_arms=2, reward_range=(0, 4))
    >>> agent.update([0, 1, 1], [2.0, 3.0, 3.0])
    >>> agent.scores.round(4).tolist()  # 1 · ln((4 - 2) / (4 - 3)) + ln 1, and 0 + ln 2
    [-0.6931, -0.6931]
    """

    reward_range = "required"
    order_free = True

    def score(self, arm: HistogramArm, run: Run) -> float:
        evidence = _evidence(arm, run) if is_behind(arm, run) else 0.0
        # Pending pulls spread a batch, but say nothing against the arm.
        return -(evidence + log(arm.pulls + arm.pending))

    def learn(self, arm: HistogramArm, run: Run, reward: float) -> None:
        add_reward(arm, run, reward)


def is_behind(arm: Arm, run: Run) -> bool:
    return (arm.pulls > 0) & (run.best_mean - arm.mean > _SAME_MEAN * run.width)


def _evidence(arm: HistogramArm, run: Run) -> float:
    """n · D."""
    if run.best_mean >= run.high:
        return math.inf
    tilt, total = _best_tilt(arm, run), 0.0
    for index in range(int(arm.distinct)):
        total += arm.counts[index] * log(1 + (run.best_mean - arm.amounts[index]) * tilt)
    return total if total > 0 else 0.0


def _best_tilt(arm: HistogramArm, run: Run) -> float:
    """The ν at which the slope of the sum of logarithms is 0, or the highest allowed if it never is."""
    best, below, above = run.best_mean, 0.0, 1 / (run.high - run.best_mean)
    lowest, highest = arm.amounts[0], arm.amounts[int(arm.distinct) - 1]
    if highest <= best:
        return above
    if arm.distinct == 2:
        return min((arm.counts[0] / (highest - best) - arm.counts[1] / (best - lowest)) / arm.pulls, above)
    if highest < run.high and _newton_step(arm, best, above) >= 0:
        return above
    tilt = (best - arm.mean) / (best - lowest) / (highest - best)
    for _ in range(_MOST_NEWTON_STEPS):
        tilt = tilt if below < tilt < above else (below + above) / 2
        step = _newton_step(arm, best, tilt)
        below, above = (tilt, above) if step > 0 else (below, tilt)
        # Beside a pole the steps are small too, so they are measured against the way to it.
        if abs(step) <= 1e-4 * min(tilt, 1 / (highest - best) - tilt):
            return min(tilt + step, above)
        tilt += step
    return below


def _newton_step(arm: HistogramArm, best: float, tilt: float) -> float:
    slope, curvature = 0.0, 0.0
    for index in range(int(arm.distinct)):
        term = (best - arm.amounts[index]) * tilt
        term /= 1 + term
        slope += arm.counts[index] * term
        curvature += arm.counts[index] * term * term
    return tilt * slope / curvature
