"""What the figures of results share."""

from collections.abc import Iterable

from bandit_agents.results.policy_results import ByLabel, regret_known, why_no_regret

# Regrets that differ by more than this factor go on a log axis, or the good policies would all lie at zero.
_WIDE_SPREAD = 15


def mean_losses(results: ByLabel) -> list[float]:
    return [float(result.loss.mean()) for result in results.values()]


def require_regret(results: ByLabel) -> None:
    if not regret_known(results):
        raise ValueError(f"{why_no_regret(results)}: draw the reward instead")


def spread_widely(values: Iterable[float]) -> bool:
    """Whether the values call for a log axis. Regret in hindsight can be negative, which such an axis would hide."""
    values = [value for value in values if value != 0]
    return bool(values and min(values) > 0 and max(values) > _WIDE_SPREAD * min(values))
