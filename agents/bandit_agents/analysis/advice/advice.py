"""The answer that `advise` gives."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from bandit_agents.analysis.advice.posteriors import Posteriors, intervals
from bandit_agents.analysis.advice.samples import Sample
from bandit_agents.analysis.advice.split import to_learn, with_floor
from bandit_agents.analysis.advice.strata import Strata
from bandit_agents.analysis.advice.verdict import Judge
from bandit_gym.problems import Floats
from bandit_gym.text import printable, table_lines

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_NAMED = 5


class AdviceRecord(TypedDict):
    description: str
    goal: str
    verdict: str
    winner: str | None
    equal: list[str]
    more_visitors: int | None
    still_to_come: float
    within_periods: bool
    sentence: str
    arms: list[dict[str, str | float | None]]


class Advice:
    """What `advise` found. Printed, it shows its table and its sentence.

    Attributes:
        table: A DataFrame by arm name: visitors, mean, low, high, chance_best, expected_loss and share.
        verdict: "stop", "equal" or "go on".
        winner: The name of the best arm if the verdict is "stop", and otherwise None.
        equal: The names of the arms that are as good as equal, best mean first, if the verdict is "equal".
        more_visitors: About how many more the test needs: it is as likely to need fewer as more. 0 once it is over.
        sentence: The verdict in plain words.
        still_to_come: The conversions that are expected yet from the visitors so far.
        within_periods: Whether the means compare the arms on like visitors, because the split moved and plain
            means would mislead.
        description: What was read, and from which columns.
    """

    def __init__(
        self,
        samples: Mapping[str, Sample],
        goal: str,
        floor: float,
        judge: Judge,
        description: str,
        strata: Strata | None = None,
    ) -> None:
        self.names, self.goal, self.floor, self.description = tuple(samples), goal, floor, description
        self._samples, self._judge = list(samples.values()), judge
        found = plain = judge.finalists(self._samples)
        self.within_periods = False
        if strata is not None:
            found, fair = judge.upheld(plain, self._samples, strata), strata.samples()
            if (plain and not found) or strata.mislead(fair):
                self._samples, self.within_periods = fair, True
                found = judge.upheld(judge.finalists(fair), fair, strata)
        self._overruled = bool(plain) and not found
        self.has_data = np.array([sample.moments.count > 0 for sample in self._samples])
        self.still_to_come = sum(sample.still_to_come for sample in self._samples)
        self.are_rates = all(sample.price == 1 for sample in self._samples if sample.visitors)

        finalists = tuple(self.names[arm] for arm in found)
        self.verdict = "go on" if not finalists else "stop" if len(finalists) == 1 else "equal"
        self.winner = finalists[0] if self.verdict == "stop" else None
        self.equal = finalists if self.verdict == "equal" else ()

    @cached_property
    def posteriors(self) -> Posteriors:
        """Of the arms that have data."""
        return Posteriors.of([sample for sample in self._samples if sample.moments.count > 0])

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """The table's columns, as arrays."""
        # An arm with no data is as likely as any other to be best.
        even = 1 / len(self.names)
        means = np.array([sample.moments.mean if sample.moments.count else math.nan for sample in self._samples])
        low, high, losses = np.full((3, len(self.names)), math.nan)
        chances, shares = np.full((2, len(self.names)), even)
        if (known := self.has_data).any():
            low[known], high[known] = intervals([sample for sample in self._samples if sample.moments.count > 0])
            best, losses[known] = self.posteriors.chances_and_losses()
            chances[known] = best * known.mean()
            shares[known] = (best if self.goal == "earn" else to_learn(best, self.posteriors.variances)) * known.mean()
        return {
            "visitors": np.array([sample.visitors for sample in self._samples], np.float64),
            "mean": means,
            "low": np.minimum(low, means),
            "high": np.maximum(high, means),
            "chance_best": chances,
            "expected_loss": losses,
            "share": with_floor(shares, self.floor),
        }

    @cached_property
    def table(self) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns, pd.Index(self.names, name="arm")).astype({"visitors": np.int64})

    @cached_property
    def more_visitors(self) -> float:
        if self.verdict != "go on":
            return 0.0
        if not self.has_data.any():
            return math.nan
        return self._judge.more_visitors(self._samples, self.columns["share"], self.floor, earning=self.goal == "earn")

    @property
    def sentence(self) -> str:
        if self.winner is not None:
            return f"Stop and take {printable(self.winner)}: it has the best mean reward."
        if self.equal:
            *others, last = map(printable, self.equal)
            if len(self.equal) > _MOST_NAMED:
                others, last = others[: _MOST_NAMED - 1], f"{len(self.equal) - _MOST_NAMED + 1} others"
            margin = self._judge.margin(self._samples)
            within = (
                f"{float(f'{100 * margin:.2g}'):g} percentage points" if self.are_rates else _rounded(margin, margin, 2)
            )
            return f"{', '.join(others)} and {last} are as good as equal: each is within {within} of the best."
        if math.isnan(self.more_visitors):
            return "Go on: there are no data yet."
        if math.isinf(self.more_visitors):
            return "Go on, but no end is in sight; a larger tolerance would bring one." + self._reason
        return f"Go on, for about {self.more_visitors:,.0f} more visitors." + self._reason

    @property
    def _reason(self) -> str:
        for name, sample in zip(self.names, self._samples, strict=True):
            if self.within_periods and sample.visitors and not sample.moments.count:
                return (
                    f" The split moved, and the data do not show when {printable(name)} ran beside the others: "
                    "run them together and give the times, or leave it out."
                )
        if self._overruled:
            return " The totals look decisive, but the split moved, and a comparison of like visitors is not."
        return ""

    def to_dict(self) -> AdviceRecord:
        """All of the advice in plain values, as for JSON. What is unknown is None."""
        arms: list[dict[str, str | float | None]] = [
            {"arm": name, **{column: _finite(values[arm]) for column, values in self.columns.items()}}
            | {"visitors": round(self.columns["visitors"][arm])}
            for arm, name in enumerate(self.names)
        ]
        return {
            "description": self.description,
            "goal": self.goal,
            "verdict": self.verdict,
            "winner": self.winner,
            "equal": list(self.equal),
            "more_visitors": round(self.more_visitors) if math.isfinite(self.more_visitors) else None,
            "still_to_come": self.still_to_come,
            "within_periods": self.within_periods,
            "sentence": self.sentence,
            "arms": arms,
        }

    def rows_for_reading(self) -> list[dict[str, str]]:
        """The table, with its numbers rounded to what the intervals can tell apart."""
        widths = self.columns["high"] - self.columns["low"]
        sizes = np.fmin(np.abs(self.columns["mean"]) / 10, widths)
        scale = float(min(sizes[sizes > 1e-9 * np.fmax.reduce(widths)], default=np.fmax.reduce(widths, initial=0) or 1))

        def amount(value: float) -> str:
            if math.isnan(value):
                return ""
            return _rounded(100 * value, 100 * scale, 2) + "%" if self.are_rates else _rounded(value, scale, 2)

        return [
            {
                "Arm": name,
                "Visitors": f"{visitors:,.0f}",
                "Mean": amount(mean),
                "95% interval": "" if math.isnan(mean) else f"{amount(low)} to {amount(high)}",
                "Chance best": ">99.9%" if chance > 0.999 else "<0.1%" if chance < 0.001 else f"{chance:.1%}",
                "Expected loss": amount(loss),
                "Share": f"{share:.1%}" if share >= 0.001 else f"{share:.2%}",
            }
            for name, visitors, mean, low, high, chance, loss, share in zip(
                self.names, *self.columns.values(), strict=True
            )
        ]

    def __repr__(self) -> str:
        rows = self.rows_for_reading()
        return "\n".join([*table_lines([list(rows[0]), *(list(row.values()) for row in rows)]), self.sentence])


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rounded(value: float, scale: float, digits: int) -> str:
    """With as many decimals as give the scale this many digits."""
    if not 1e-9 < scale < 1e15:
        return f"{value:z.4g}"
    return f"{value:z,.{max(digits - 1 - math.floor(math.log10(scale)), 0)}f}"
