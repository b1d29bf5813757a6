"""The advice in words and rounded numbers."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bandit_agents.analysis.advice.forecast import POWER, Forecast
from bandit_agents.analysis.advice.verdict import Verdict
from bandit_gym.arrays import Floats, Mask
from bandit_gym.tables import Counts, Log, Means
from bandit_gym.tables.description import counted
from bandit_gym.text import printable

_MOST_NAMED = 5


def listed(names: Sequence[str], last_word: str = "and") -> str:
    """A few names in a sentence.

    >>> listed("A"), listed("ABC"), listed("ABCDEFG", "or")
    ('A', 'A, B and C', 'A, B, C, D or 3 others')
    """
    *others, last = map(printable, names)
    if len(names) > _MOST_NAMED:
        others, last = others[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1:,} others"
    return f"{', '.join(others)} {last_word} {last}" if others else last


def margin(tolerance: float, are_rates: bool) -> str:
    return f"{float(f'{100 * tolerance:.2g}'):g} percentage points" if are_rates else _rounded(tolerance, tolerance, 2)


def drop(beaten: Sequence[str]) -> str:
    return f"Drop {listed(beaten)}: {'it is' if len(beaten) == 1 else 'they are'} beaten." if beaten else ""


def limits(data: Counts | Means | Log) -> Iterator[str]:
    """What a verdict does not show."""
    if data.other_outcomes:
        yield f"The arms were not compared on {listed(list(map(repr, data.other_outcomes)), 'or')}."
    if isinstance(data, Counts) and data.repeatable:
        yield (
            "This takes one conversion a visitor at most; if a visitor can have several, give a log, or a mean "
            "and its deviation."
        )


def obstacles(verdict: Verdict, compared: Mask, names: Sequence[str]) -> Iterator[str]:
    """What more visitors alone may not mend."""
    if apart := np.flatnonzero((verdict.visits.visitors > 0) & ~compared).tolist():
        yield (
            f"The split moved, and the data do not show when {printable(names[apart[0]])} ran beside the others: "
            "run them together and give the times, or leave it out."
        )
    if verdict.reversals:
        arm, rival = (printable(names[each]) for each in verdict.reversals[0])
        yield (
            f"{arm} has lately done clearly worse against {rival} than it did before; if that lasts, keep only the "
            "rows since the change."
        )


def outlook(forecasts: Sequence[Forecast], days: Sequence[float], names: Sequence[str], even: bool) -> str:
    """The forecast at the stated lift, and then any at the lift seen so far."""
    first = forecasts[0]
    claim = f"{printable(names[first.arm])} is {100 * first.lift:.3g}% better than {printable(names[first.rival])}"
    if not math.isfinite(first.visitors):
        return f"No test could show that {claim}; name another size with --lift."
    times = [f" ({counted(each, 'day')})" if math.isfinite(each) else "" for each in days]
    sentence = (
        f"If {claim}, then {first.visitors:,.0f} more visitors{times[0]}, split {'evenly' if even else 'as intended'}, "
        f"have an {POWER:.0%} chance to show it"
    )
    for other, time in zip(forecasts[1:], times[1:], strict=True):
        if math.isfinite(other.visitors):
            sentence += f"; at the {100 * other.lift:,.10g}% seen so far, {other.visitors:,.0f}{time} would do"
    return sentence + "."


def rows(names: Sequence[str], columns: Mapping[str, Floats], are_rates: bool) -> list[dict[str, str]]:
    """The table, with its numbers rounded to what the intervals can tell apart."""
    widths = columns["high"] - columns["low"]
    sizes = np.fmin(np.abs(columns["mean"]) / 10, widths)
    scale = float(min(sizes[sizes > 1e-9 * np.fmax.reduce(widths)], default=np.fmax.reduce(widths, initial=0) or 1))

    def amount(value: float) -> str:
        if math.isnan(value):
            return ""
        return _rounded(100 * value, 100 * scale, 2) + "%" if are_rates else _rounded(value, scale, 2)

    def row(name: str, own: Mapping[str, float]) -> dict[str, str]:
        chance, share = own["chance_best"], own["share"]
        cells = {
            "Arm": name,
            "Visitors": f"{own['visitors']:,.0f}",
            "Mean": amount(own["mean"]),
            "95% interval": "" if math.isnan(own["mean"]) else f"{amount(own['low'])} to {amount(own['high'])}",
            "Chance best": ">99.9%" if chance > 0.999 else "<0.1%" if chance < 0.001 else f"{chance:.1%}",
            "Expected loss": amount(own["expected_loss"]),
            "Share": f"{share:.1%}" if share >= 0.001 else f"{share:.2%}",
        }
        if "lift" in own:
            interval = f"{_lift(own['lift'])} ({_lift(own['lift_low'])} to {_lift(own['lift_high'])})"
            cells["Lift (interval)"] = "" if math.isnan(own["lift_low"]) else interval
        return cells

    return [row(name, {key: values[arm] for key, values in columns.items()}) for arm, name in enumerate(names)]


def _lift(size: float) -> str:
    return "no limit" if math.isinf(size) else f"{size:+z,.1%}"


def _rounded(value: float, scale: float, digits: int) -> str:
    """With as many decimals as give the scale this many digits."""
    if not 1e-9 < scale < 1e15:
        return f"{value:z.4g}"
    return f"{value:z,.{max(digits - 1 - math.floor(math.log10(scale)), 0)}f}"
