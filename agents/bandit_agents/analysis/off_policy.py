"""What fixed policies would have earned on a log that another policy wrote."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bandit_agents.agent.agent import Agent
from bandit_agents.analysis import logged
from bandit_agents.analysis.comparison import Comparison, places
from bandit_agents.analysis.targets import ByArm, Reader, Target, columns_for, ever_chosen
from bandit_agents.results.statistics import Verdict, t_quantile
from bandit_gym import checks
from bandit_gym.tables import Log, Source
from bandit_gym.tables.data import Floats, Integers

# Every pair of targets takes a pass through the log.
_MOST_TARGETS = 100


@dataclass(frozen=True)
class OffPolicyValue:
    """Estimates of a policy's mean reward for each visitor. A row's weight is target / logged probability.

    Args:
        ips: Inverse propensity scoring: the mean of weight × reward. It has no bias.
        snips: Self-normalised IPS: the mean reward, weighted by the weights. It usually varies less.
        doubly_robust: The model's prediction, plus the IPS estimate of the model's error.
        low: The lower end of a 95% interval for the true value, or -inf if the log cannot give one.
        high: The upper end, or inf.
        effective_rows: How many equally weighted rows the log is worth: (Σ weight)² / Σ weight².
        notes: What was read, what was assumed, and why there is no interval if there is none.
    """

    ips: float
    snips: float
    doubly_robust: float
    low: float
    high: float
    effective_rows: float
    notes: tuple[str, ...]

    def __str__(self) -> str:
        figures = (
            f"95% interval {self.low:.4g} to {self.high:.4g} (IPS {self.ips:.4g}, SNIPS {self.snips:.4g}, "
            f"doubly robust {self.doubly_robust:.4g}), from {self.effective_rows:,.0f} effective rows."
        )
        return "\n".join([*self.notes, figures] if math.isfinite(self.high) else self.notes)


@dataclass(frozen=True)
class ComparedValue(OffPolicyValue):
    """One of several targets. It has the fields of `OffPolicyValue`, and these.

    Args:
        mean_reward: The estimate that is compared: SNIPS, or with a model its prediction plus SNIPS of its error.
        behind_best: How far that is below the leader's, on the same rows.
        behind_best_margin: How much smaller that difference may truly be, or NaN for the leader.
        verdict: "worse" if another is clearly ahead, "best" if all the others are worse, or "cannot tell".
    """

    mean_reward: float
    behind_best: float
    behind_best_margin: float
    verdict: Verdict


@overload
def off_policy_value(
    log: "Source | Log",
    target: Target,
    model: "ByArm | None" = None,
    *,
    features: Sequence[str] | None = None,
    **columns: str,
) -> OffPolicyValue: ...
@overload
def off_policy_value(
    log: "Source | Log",
    target: Mapping[str, Target],
    model: "ByArm | None" = None,
    *,
    features: Sequence[str] | None = None,
    **columns: str,
) -> Comparison[ComparedValue]: ...
def off_policy_value(
    log: "Source | Log",
    target: "Target | Mapping[str, Target]",
    model: "ByArm | None" = None,
    *,
    features: Sequence[str] | None = None,
    **columns: str,
) -> OffPolicyValue | Comparison[ComparedValue]:
    """The mean reward that a fixed policy would have earned from the visitors in a log, or which of several is better.

    Args:
        log: A file or a DataFrame with a row for each visitor, or the database of a `SharedAgent`.
        target: The policy's probability of each arm: a dict or Series by name, an array of shape (arms,) or
            (rows, arms), a DataFrame with a column for each arm and the log's index, or an Agent as it is now. In an
            array, numbered arms are at their numbers, and named arms are in alphabetical order. A dict from labels
            to targets gives a `Comparison` of them.
        model: The predicted reward of each arm, in the same forms. By default, each arm's weighted mean in the log.
        features: The columns that an Agent with a context sees, unless its features have names.
        columns: The columns that cannot be guessed, as for `read_data`: `arm=`, `reward=`, `probability=` and so on.

    >>> log = pd.DataFrame({"arm": ["a", "b", "b"], "reward": [1, 0, 1], "probability": [0.5, 0.5, 0.25]})
    >>> value = off_policy_value(log, {"b": 1})
    >>> round(value.ips, 3), round(value.snips, 3), value.high
    (1.333, 0.667, inf)
    """
    several = _several(target)
    targets = list(several.values()) if several else [cast("Target", target)]
    for agent in (each for each in targets if isinstance(each, Agent)):
        logged.refuse_arm_features(agent.policy)
    if features is None and not isinstance(log, Log):
        features = columns_for(targets)
    data = logged.read_log(log, features, columns)
    reader = Reader(data, is_frame=isinstance(log, pd.DataFrame))
    tables = [reader.target(each) for each in targets]
    arms = sorted({arm for table in tables for arm in ever_chosen(table)})
    predictions = None if model is None else reader.model(model, arms)
    estimates, notes = [_Estimate(data, table, predictions) for table in tables], logged.notes(data)
    if any(each.mismatch for each in estimates) and (overlap := logged.overlap(data, arms)) is not None:
        within = [_Estimate(data, table, predictions, overlap) for table in tables]
        if not any(each.obstacle for each in within):
            estimates, notes = within, [*notes, logged.overlap_note(overlap)]
    if several:
        return _compared(dict(zip(several, estimates, strict=True)), notes)
    if not estimates[0].weights.any():
        raise ValueError(f"the log cannot answer: {estimates[0].obstacle}")
    return estimates[0].value(notes)


def _several(target: object) -> dict[str, Target]:
    """A dict of numbers is one target. A dict of targets is several."""
    if not isinstance(target, Mapping):
        return {}
    if not any(isinstance(each, Mapping | Agent) or checks.is_list(each) for each in target.values()):
        return {}
    checks.check_integer("the number of targets", len(target), 1, _MOST_TARGETS)
    return {str(label): each for label, each in target.items()}


def _compared(by_label: dict[str, "_Estimate"], notes: list[str]) -> Comparison[ComparedValue]:
    estimates = list(by_label.values())
    standings = places(
        [each.mean for each in estimates],
        lambda ahead, behind, pairs: estimates[ahead].margin_over(estimates[behind], pairs),
        [bool(each.obstacle) for each in estimates],
    )
    values = {
        label: ComparedValue(**vars(each.value(notes)), mean_reward=each.mean, **place)
        for (label, each), place in zip(by_label.items(), standings, strict=True)
    }
    doubts = [
        f"The log cannot answer for {label}: {each.obstacle}." for label, each in by_label.items() if each.obstacle
    ]
    return Comparison(values, (*notes, *doubts))


class _Estimate:
    """One target's value: the mean prediction, plus the weighted mean error. Without a model, it predicts 0.

    Margins come from the delta method. A log often lacks the rare heavy row that would move the estimate most, so
    each is found as if there were one more row, with the most extreme weight and error on that side.
    """

    def __init__(
        self, log: Log, chances: Floats, model: Floats | None, rows: NDArray[np.bool_] | slice = slice(None)
    ) -> None:
        self._log, self._chances, self._model, self._rows = log, chances, model, rows
        self.weights = (_of_logged_arm(chances, log.arms) / _probabilities(log))[rows]
        self._predicted, self._errors = self._split_by(np.zeros(len(log.names)) if model is None else model)
        self._shares = self.weights / (self.weights.sum() or math.nan)
        self._mean_error, self._worth = float(self._shares @ self._errors), _effective_rows(self.weights)
        self.mean = float(self._predicted.mean()) + self._mean_error

    @cached_property
    def mismatch(self) -> bool:
        """Weights average 1 if the probabilities are right, and every visitor could be shown the target's arms."""
        error = math.sqrt(self._variance(self.weights - self.weights.mean())) / len(self.weights)
        return bool(abs(self.weights.mean() - 1) > logged.STANDARD_ERRORS * error + logged.ROUNDING_ERROR)

    @cached_property
    def obstacle(self) -> str:
        if not self.weights.any():
            return "in none of its rows could the target have chosen the logged arm"
        if absence := logged.absence(self._log, ever_chosen(self._chances)):
            return absence
        if (worth := self._worth) < logged.FEWEST_ROWS:
            return f"its {len(self.weights):,} rows count as {worth:.1f} here, and {logged.FEWEST_ROWS} are needed"
        if self.mismatch:
            return (
                f"the weights average {self.weights.mean():.3g}, not 1, so its probabilities are wrong, "
                "or the target picks arms that some visitors could not be shown"
            )
        return logged.ALL_ALIKE if np.ptp(self._log.rewards[self._rows]) == 0 else ""

    def value(self, notes: list[str]) -> OffPolicyValue:
        rewards = self._log.rewards[self._rows]
        predicted, errors = self._split_by(_arm_means(self._log) if self._model is None else self._model)
        low, high = (-math.inf, math.inf) if self.obstacle else self._interval()
        return OffPolicyValue(
            ips=float(np.mean(self.weights * rewards)),
            snips=float(self._shares @ rewards),
            doubly_robust=float(np.mean(predicted + self.weights * errors)),
            low=max(low, 0.0) if rewards.min() >= 0 and not self.obstacle else low,
            high=high,
            effective_rows=self._worth,
            notes=(*notes, *([f"The log cannot answer: {self.obstacle}."] if self.obstacle else [])),
        )

    def margin_over(self, other: "_Estimate", comparisons: int) -> float:
        """For the paired difference. Rows in which the two targets agree drop out of it."""
        more = self.weights - other.weights
        # What each does instead of the other must have been seen often enough.
        worth = min(_effective_rows(np.maximum(side * more, 0)) for side in (-1, 1))
        if worth < logged.FEWEST_ROWS:
            return math.inf
        unseen = max(
            float(np.max(other._shares * (error - other._mean_error) - self._shares * (error - self._mean_error)))
            for error in (self._errors.min(), self._errors.max())
        )
        variance = self._variance(self._influence - other._influence) + unseen**2
        return unseen + t_quantile(round(worth), comparisons) * math.sqrt(variance)

    @cached_property
    def _influence(self) -> Floats:
        """What each row adds to the estimate's error."""
        spread: Floats = (self._predicted - self._predicted.mean()) / len(self._predicted)
        return spread + self._shares * (self._errors - self._mean_error)

    def _interval(self) -> tuple[float, float]:
        share = float(self._shares.max() / (1 + self._shares.max()))  # of the row that is added
        variance, quantile = self._variance(self._influence), t_quantile(round(self._worth))
        below, above = (
            unseen + quantile * (1 - share) * math.sqrt(variance + unseen**2)
            for unseen in share * np.abs(np.array([self._errors.min(), self._errors.max()]) - self._mean_error)
        )
        return self.mean - float(below), self.mean + float(above)

    def _variance(self, parts: Floats) -> float:
        return logged.variance(self._log, self._rows, parts)

    def _split_by(self, model: Floats) -> tuple[Floats, Floats]:
        """For each row: what the model predicts for the target, and its error on the logged arm."""
        predicted = np.broadcast_to(np.einsum("...a,...a->...", self._chances, model), len(self._log.arms))
        return predicted[self._rows], (self._log.rewards - _of_logged_arm(model, self._log.arms))[self._rows]


def _effective_rows(weights: Floats) -> float:
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


def _probabilities(log: Log) -> Floats:
    """The chance that each row's arm had of being shown."""
    return (np.bincount(log.arms) / len(log.arms))[log.arms] if log.chances is None else log.chances


def _arm_means(log: Log) -> Floats:
    weights = 1 / _probabilities(log)
    return np.bincount(log.arms, weights * log.rewards) / np.bincount(log.arms, weights)


def _of_logged_arm(table: Floats, arms: Integers) -> Floats:
    return table[arms] if table.ndim == 1 else table[np.arange(len(arms)), arms]
