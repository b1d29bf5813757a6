"""From counts or a log to a decision: how to split the next visitors, and whether to stop."""

from collections.abc import Iterable

import numpy as np

from bandit_agents.analysis.advice.advice import Advice
from bandit_agents.analysis.advice.samples import Sample, from_counts, from_log
from bandit_agents.analysis.advice.strata import Strata
from bandit_agents.analysis.advice.verdict import Judge
from bandit_agents.stopping.confident import Confident
from bandit_gym import checks
from bandit_gym.tables import Arms, Counts, Log, Source, read_data

__all__ = ["Advice", "advise"]

MAX_ARMS = 1000
# Unless a floor is given, this share of the visitors is spread evenly.
_SPREAD_EVENLY = 0.1


def advise(
    data: "Source | Counts | Log",
    goal: str = "earn",
    *,
    floor: float | None = None,
    delta: float = 0.05,
    tolerance: float | str | None = None,
    new: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    **columns: str | None,
) -> Advice:
    """Say what the data show about each arm, how to split the next visitors, and whether to stop.

    It may be asked as often as you like, and the same data give the same answer.

    Args:
        data: Counts or a log of up to 1,000 arms, as the path of a CSV file or as a DataFrame.
        goal: "earn" splits the visitors to earn the most, and "learn" to end the test soonest.
        floor: The least share of any arm. By default it is 0.1 divided by the number of arms.
        delta: The most that the chance of a wrong verdict may be, over all the times that you ask.
        tolerance: Arms whose mean rewards are this close are as good as equal. By default, 5% of the best mean,
            or of the standard deviation of its rewards if that is smaller. For rates, "0.5%" is 0.005.
        new: The names of arms to try that are not in the data yet.
        exclude: The names of arms to leave out.
        columns: Columns that cannot be guessed from their headings: arm, reward, visitors, conversions, rate,
            price, probability, time and reward_time. Also totals and duplicates, as for `read_data`.

    >>> import pandas as pd
    >>> sheet = pd.DataFrame({"variant": ["A", "B"], "visitors": [1, 1], "conversions": [0, 1]})
    >>> advice = advise(sheet)  # Beta(2, 1) beats Beta(1, 2) five times in six
    >>> advice.table["chance_best"].round(3).to_dict(), advice.winner
    ({'A': 0.167, 'B': 0.833}, None)
    """
    checks.check_choice("goal", goal, ("earn", "learn"))
    margin = _amount(tolerance)
    Confident(delta, 0.0 if margin is None else margin)
    if columns and isinstance(data, Counts | Log):
        raise ValueError(f"columns cannot be named for data that have been read already, got {', '.join(columns)}")
    table = data if isinstance(data, Counts | Log | Arms) else read_data(data, features=None, **columns)
    if isinstance(table, Arms):
        raise ValueError("advice needs to know how many visitors each rate comes from; add a column 'visitors'")

    added, left_out = _names("new", new), _names("exclude", exclude)
    added = [name for name in added if name not in table.names]
    tested = len(table.names) + len(added)
    if tested > MAX_ARMS:
        raise ValueError(f"advice is for up to {MAX_ARMS:,} arms, got {tested:,}; is the arm's column the right one?")
    for name in left_out:
        checks.check_choice("arm", name, [*table.names, *added])
    all_samples = from_counts(table) if isinstance(table, Counts) else from_log(table)
    samples = dict(zip(table.names, all_samples, strict=True))
    samples = {name: samples.get(name, Sample()) for name in [*samples, *added] if name not in left_out}
    if len(samples) < 2:
        raise ValueError(f"advice needs two arms or more to compare, got {checks.shown(list(samples))}")

    floor = _SPREAD_EVENLY / len(samples) if floor is None else checks.check_number("floor", floor, 0, 1 / len(samples))
    if margin is not None:
        _check_tolerance(margin, "%" in str(tolerance), [sample for sample in samples.values() if sample.visitors])
    judge = Judge(float(delta), None if margin is None else float(margin), tested)
    return Advice(samples, goal, floor, judge, table.description, Strata.of(table, all_samples, list(samples)))


def _amount(tolerance: float | str | None) -> float | None:
    if not isinstance(tolerance, str):
        return tolerance
    try:
        return float(tolerance.strip().removesuffix("%")) / (100 if "%" in tolerance else 1)
    except ValueError:
        raise ValueError(f"tolerance must be a number such as 0.005 or 0.5%, got {checks.shown(tolerance)}") from None


def _check_tolerance(tolerance: float, in_percent: bool, samples: list[Sample]) -> None:
    rates = all(sample.price == 1 for sample in samples)
    if in_percent and not rates:
        raise ValueError("a tolerance in % is for rates; these rewards are amounts, so give it in their units")
    width = max((sample.top for sample in samples), default=0) - min((sample.bottom for sample in samples), default=0)
    if 0 < width <= tolerance:
        raise ValueError(
            f"tolerance must be less than {width:g}, the range of the rewards, or any arms would be as good as equal; "
            f"got {tolerance:g}" + (". One percentage point is 0.01, or 1%" if rates else "")
        )


def _names(argument: str, names: str | Iterable[str]) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str | int | np.integer) and str(name).strip() for name in listed):
        raise ValueError(f"{argument} must list the names of arms, got {checks.shown(names)}")
    return list(dict.fromkeys(str(name).strip() for name in listed))
