"""The answer that `advise` gives."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from bandit_agents.analysis.advice import wording
from bandit_agents.analysis.advice.forecast import Forecast, forecasts
from bandit_agents.analysis.advice.outliers import deciding_row
from bandit_agents.analysis.advice.posteriors import Posteriors, intervals
from bandit_agents.analysis.advice.question import Question
from bandit_agents.analysis.advice.split import next_shares
from bandit_agents.analysis.advice.verdict import Verdict
from bandit_agents.analysis.advice.visits import Visits
from bandit_agents.analysis.advice.waiting import Waiting
from bandit_agents.reporting.layout import sentence_text, table_text
from bandit_gym.arrays import Floats, Mask
from bandit_gym.tables import Counts, Log, Means
from bandit_gym.text import printable


class AdviceRecord(TypedDict):
    description: str
    notes: list[str]
    goal: str
    control: str | None
    verdict: str
    winner: str | None
    equal: list[str]
    beaten: list[str]
    more_visitors: int | None
    more_days: int | None
    forecast_lift: float | None
    still_to_come: float
    within_periods: bool
    sentence: str
    arms: list[dict[str, str | float | None]]


class Advice:
    """What `advise` found. Printed, it shows what was read and assumed, its table and its sentence.

    Attributes:
        table: A DataFrame by arm name: visitors, mean, low, high, chance_best, expected_loss, share and beaten.
            With a control it also has lift, lift_low and lift_high, where 0.1 is 10% above the control's mean.
        verdict: "stop", "equal" or "go on".
        winner: The name of the best arm if the verdict is "stop", and otherwise None.
        equal: The names of the arms that are as good as equal, best mean first, if the verdict is "equal".
        beaten: The names of the arms that another arm has beaten, and that can be dropped.
        more_visitors: How many more have an 80% chance to show a lift of `forecast_lift`. 0 after a verdict, and NaN
            where there is no forecast.
        more_days: The days that those would take, or NaN without dates.
        forecast_lift: The lift that the forecast is for.
        sentence: The verdict in plain words.
        still_to_come: The conversions that are expected yet from the visitors so far.
        within_periods: Whether the means compare the arms on like visitors, because the split moved.
        description: What was read, and from which columns.
        notes: What was assumed, and who was not counted.
    """

    def __init__(
        self,
        data: Counts | Means | Log,
        question: Question,
        visits: Visits,
        waiting: Waiting,
        notes: Sequence[str],
        why_no_verdict: str,
    ) -> None:
        self._why_no_verdict, self._reading_notes = why_no_verdict, notes
        self._data, self._question, self._visits, self._waiting = data, question, visits, waiting
        self.names, self.goal, self.floor = question.names, question.goal, question.floor
        self.control = None if question.control is None else self.names[question.control]
        self.description, self.still_to_come = data.description, waiting.still_to_come
        # Until some visitor's time is up, the table shows the rewards so far, and nothing is decided from them.
        self._too_early = not len(waiting.counted.arms)
        self._verdict = Verdict(visits if self._too_early else waiting.counted, question, bool(why_no_verdict))
        self.are_rates = all(sample.price == 1 for sample in self._verdict.comparison.plain if sample.moments.count)
        self.tolerance, self.within_periods = self._verdict.tolerance, self._verdict.comparison.split_moved

        finalists = tuple(self.names[arm] for arm in self._verdict.finalists)
        self.verdict = "go on" if not finalists else "stop" if len(finalists) == 1 else "equal"
        self.winner = finalists[0] if self.verdict == "stop" else None
        self.equal = finalists if self.verdict == "equal" else ()
        self.beaten = tuple(name for name, beaten in zip(self.names, self._verdict.beaten, strict=True) if beaten)

    @property
    def notes(self) -> list[str]:
        moved = "The split moved, so the means compare the arms on like visitors." if self.within_periods else ""
        control = self._question.control
        no_base = control is not None and self.has_data[control] and self.columns["mean"][control] <= 0
        no_lift = "A lift is a share of the control's mean, which is not above 0." if no_base else ""
        return [note for note in (*self._reading_notes, self._waiting.note, moved, no_lift) if note]

    @cached_property
    def has_data(self) -> Mask:
        return np.array([sample.moments.count > 0 for sample in self._verdict.comparison.samples])

    @cached_property
    def posteriors(self) -> Posteriors:
        """Of the arms that have data."""
        return Posteriors.learned([sample for sample in self._verdict.comparison.samples if sample.moments.count])

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """The table's columns, as arrays."""
        samples, known = self._verdict.comparison.samples, self.has_data
        means = np.array([sample.moments.mean if sample.moments.count else math.nan for sample in samples])
        low, high, losses = np.full((3, len(self.names)), math.nan)
        # An arm with no data is as likely as any other to be best.
        chances, shares = np.full((2, len(self.names)), 1 / len(self.names))
        beaten = np.array(self._verdict.beaten)
        if known.any():
            low[known], high[known] = intervals([sample for sample in samples if sample.moments.count])
            posteriors = self.posteriors.mirrored() if self._question.lower_is_better else self.posteriors
            best, losses[known] = posteriors.chances_and_losses()
            chances[known] = best * known.mean()
            if not self._too_early:
                shares[known] = next_shares(self.goal, best, posteriors.variances, beaten[known]) * known.mean()
        return {
            "visitors": self._visits.visitors.round(),
            "mean": means,
            "low": np.minimum(low, means),
            "high": np.maximum(high, means),
            "chance_best": chances,
            "expected_loss": losses,
            "share": self.floor + (1 - self.floor * len(shares)) * shares,
            **self._lifts(means),
            "beaten": beaten.astype(np.float64),
        }

    def _lifts(self, means: Floats) -> dict[str, Floats]:
        if (control := self._question.control) is None:
            return {}
        lifts = means / means[control] - 1 if means[control] > 0 else np.full(len(means), math.nan)
        ends = np.full((len(means), 2), math.nan)
        for arm in np.flatnonzero(np.isfinite(lifts)).tolist():
            if arm != control and not self._too_early:
                ends[arm] = self._verdict.lift_interval(arm, control)
        return {"lift": lifts, "lift_low": np.minimum(ends[:, 0], lifts), "lift_high": np.maximum(ends[:, 1], lifts)}

    @cached_property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.columns, pd.Index(self.names, name="arm"))
        return table.astype({"visitors": np.int64, "beaten": bool})

    @cached_property
    def _forecasts(self) -> list[Forecast]:
        if self.verdict != "go on" or self._too_early or self._verdict.reversals or self._question.finished:
            return []
        return forecasts(self._verdict, self._question)

    @property
    def forecast_lift(self) -> float:
        return self._forecasts[0].lift if self._forecasts else math.nan

    @property
    def more_visitors(self) -> float:
        if not self._forecasts:
            return math.nan if self.verdict == "go on" else 0.0
        if self._forecasts[0].visitors == 0 and self._why_no_verdict:
            # The lift has been shown, and only time must pass.
            return round(self._waiting.counted.days_to_a_week() * self._visits.visitors_a_day(), 0) or math.nan
        return self._forecasts[0].visitors

    @property
    def more_days(self) -> float:
        return self._days(self.more_visitors) if self.verdict == "go on" else 0.0

    def _days(self, visitors: float) -> float:
        days = visitors / self._visits.visitors_a_day()
        return max(math.ceil(days), self._waiting.counted.days_to_a_week()) if math.isfinite(days) else math.nan

    @cached_property
    def sentence(self) -> str:
        direction = "lowest" if self._question.lower_is_better else "highest"
        aim = printable(f"the {direction} {'rate' if self.are_rates else 'mean'} of {self._data.outcome}")
        if self.winner is not None:
            parts = [f"Stop and take {printable(self.winner)}: it has {aim}.", *wording.limits(self._data)]
        elif self.equal:
            within = wording.margin(self.tolerance, self.are_rates)
            parts = [f"{wording.listed(self.equal)} are as good as equal: each is within {within} of {aim}."]
            parts += [wording.drop(self.beaten), *wording.limits(self._data)]
        elif not len(self._visits.arms):
            return "Go on: there are no data yet."
        else:
            start = "The test is over without a winner:" if self._question.finished else "Go on:"
            claim = "it cannot yet be said which arm has" if self._why_no_verdict else "no arm has been shown to have"
            parts = [f"{start} {claim} {aim}.", wording.drop(self.beaten), self._why_no_verdict]
            parts += wording.obstacles(self._verdict, self.has_data, self.names)
            if self._forecasts and self._forecasts[0].visitors:
                days = [self._days(forecast.visitors) for forecast in self._forecasts]
                parts.append(wording.outlook(self._forecasts, days, self.names, self._question.split is None))
        unusual = deciding_row(self._verdict, self._question, bool(self._why_no_verdict))
        return " ".join(part for part in [*parts, unusual] if part)

    def to_dict(self) -> AdviceRecord:
        """All of the advice in plain values, as for JSON. What is unknown or has no limit is None."""
        arms: list[dict[str, str | float | None]] = [
            {"arm": name, **{column: _finite(values[arm]) for column, values in self.columns.items()}}
            | {"visitors": round(self.columns["visitors"][arm]), "beaten": self._verdict.beaten[arm]}
            for arm, name in enumerate(self.names)
        ]
        return {
            "description": self.description,
            "notes": self.notes,
            "goal": self.goal,
            "control": self.control,
            "verdict": self.verdict,
            "winner": self.winner,
            "equal": list(self.equal),
            "beaten": list(self.beaten),
            "more_visitors": round(self.more_visitors) if math.isfinite(self.more_visitors) else None,
            "more_days": round(self.more_days) if math.isfinite(self.more_days) else None,
            "forecast_lift": _finite(self.forecast_lift),
            "still_to_come": self.still_to_come,
            "within_periods": self.within_periods,
            "sentence": self.sentence,
            "arms": arms,
        }

    def rows_for_reading(self) -> list[dict[str, str]]:
        """The table, with its numbers rounded to what the intervals can tell apart."""
        return wording.rows(self.names, self.columns, self.are_rates)

    def __repr__(self) -> str:
        read = "\n".join(sentence_text(line) for line in (self.description, *self.notes) if line)
        return f"{read}\n\n{table_text(self.rows_for_reading())}\n\n{sentence_text(self.sentence)}".lstrip("\n")


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
