"""Means with intervals, and paired comparisons."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from bandit_gym.problems import Floats

if TYPE_CHECKING:
    from bandit_agents.results.results import PolicyResults

CONFIDENCE = 0.95
BAD_CASE = 0.95


def margin(deviation: Any, runs: int, comparisons: int = 1) -> Any:
    """Half the width of Student's interval for a mean, or NaN for one run.

    With Bonferroni's correction, the intervals of all `comparisons` hold together.
    """
    return stdtrit(runs - 1, 1 - (1 - CONFIDENCE) / 2 / comparisons) * deviation / math.sqrt(runs)


def mean_and_margin(values: Floats, comparisons: int = 1) -> tuple[float, float]:
    deviation = values.std(ddof=1) if len(values) > 1 else math.nan
    return float(values.mean()), float(margin(deviation, len(values), comparisons))


def summarise(results: Mapping[str, "PolicyResults"]) -> list[dict[str, Any]]:
    """One row for each policy. The best has the least mean regret, and so the highest expected reward."""
    best = min(results.values(), key=lambda result: result.regret.mean())
    # Every pair counts, because the runs themselves have picked the best.
    pairs = max(math.comb(len(results), 2), 1)
    rows = []
    for label, result in results.items():
        reward, regret = mean_and_margin(result.total_reward), mean_and_margin(result.regret)
        behind, behind_margin = mean_and_margin(result.regret - best.regret, pairs)
        if result is best:
            verdict, behind_margin = "best", math.nan
        else:
            verdict = "worse" if behind > behind_margin else "cannot tell"
        rows.append(
            {
                "policy": label,
                "total_reward": reward[0],
                "total_reward_margin": reward[1],
                "total_reward_median": float(np.median(result.total_reward)),
                "regret": regret[0],
                "regret_margin": regret[1],
                "regret_median": float(np.median(result.regret)),
                "regret_q95": float(np.quantile(result.regret, BAD_CASE)),
                "optimal_share": float(result.optimal_share.mean()),
                "behind_best": behind,
                "behind_best_margin": behind_margin,
                "verdict": verdict,
            }
        )
    return rows
