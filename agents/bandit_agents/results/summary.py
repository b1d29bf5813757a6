"""One row for each policy: what its runs did, how sure its means are, and whether it is worse than another."""

import math
from typing import TypedDict

import numpy as np

from bandit_agents.results import statistics
from bandit_agents.results.policy_results import ByLabel, PolicyResults

# `runs_to_tell` asks for enough runs to bring these down to such shares of the gap.
_CHANCE_SHARE, _STUCK_SHARE = 0.5, 0.1


class SummaryRow(TypedDict):
    policy: str
    total_reward: float
    total_reward_margin: float
    total_reward_median: float
    regret: float
    regret_margin: float
    regret_median: float
    regret_q95: float
    optimal_share: float
    behind_best: float
    behind_best_margin: float
    verdict: statistics.Verdict
    runs_to_tell: float
    steps: float
    steps_margin: float
    stopped_share: float
    recommended: str | None
    error_rate: float
    simple_regret: float
    total_reward_se: float
    total_reward_min: float
    regret_se: float
    regret_max: float
    steps_se: float
    steps_median: float
    steps_max: float
    restarts: float


def summarise(results: ByLabel) -> list[SummaryRow]:
    """A policy is worse if another is clearly ahead of it, even should that one get stuck in a run to come."""
    played = list(results.values())
    standings = statistics.rank([result.loss for result in played], [result.stuck_allowance[-1] for result in played])
    leader = next(result for result, standing in zip(played, standings, strict=True) if standing.leads)
    rows: list[SummaryRow] = []
    for (label, result), (verdict, leads, gap) in zip(results.items(), standings, strict=True):
        steps = result.steps.astype(np.float64)
        rows.append(
            {
                "policy": label,
                "total_reward": float(result.total_reward.mean()),
                "total_reward_margin": result.total_reward_margin,
                "total_reward_median": float(np.median(result.total_reward)),
                "regret": float(result.regret.mean()),
                "regret_margin": result.regret_margin,
                "regret_median": float(np.median(result.regret)),
                "regret_q95": float(np.quantile(result.regret, 0.95)),
                "optimal_share": float(result.optimal_share.mean()),
                "behind_best": gap.size,
                "behind_best_margin": math.nan if leads else gap.margin,
                "verdict": verdict,
                "runs_to_tell": math.nan if verdict == "worse" else _runs_to_tell(leader, result, len(played)),
                "steps": float(steps.mean()),
                "steps_margin": statistics.margin(steps),
                "stopped_share": float(np.mean(steps < result.experiment.steps)),
                "recommended": _most_recommended(result),
                "error_rate": result.error_rate,
                "simple_regret": float(result.simple_regret.mean()),
                "total_reward_se": statistics.standard_error(result.total_reward),
                "total_reward_min": float(result.total_reward.min()),
                "regret_se": statistics.standard_error(result.regret),
                "regret_max": float(result.regret.max()),
                "steps_se": statistics.standard_error(steps),
                "steps_median": float(np.median(steps)),
                "steps_max": float(steps.max()),
                "restarts": float(result.restarts.mean()),
            }
        )
    return rows


def _most_recommended(result: PolicyResults) -> str | None:
    named = result.recommended[result.recommended >= 0]
    return result.experiment.problem.names[int(np.bincount(named).argmax())] if len(named) else None


def _runs_to_tell(ahead: PolicyResults, behind: PolicyResults, policies: int) -> float:
    """If the gap is as it looks. It is at least twice the runs so far, and rounded up to one digit."""
    gaps = behind.loss - ahead.loss
    size, runs = float(gaps.mean()), len(gaps)
    if not size > 0 or runs == 1:
        return math.nan
    # Limited, so that its square cannot overflow.
    chance = min(statistics.upper_margin(-gaps, statistics.pairs_among(policies)) / size / _CHANCE_SHARE, 1e50)
    needed = runs * max(chance**2, ahead.stuck_allowance[-1] / size / _STUCK_SHARE, 2)
    unit = 10.0 ** math.floor(math.log10(needed))
    return math.ceil(needed / unit) * unit
