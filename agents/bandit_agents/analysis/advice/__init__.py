"""From counts or a log to a decision: how to split the next visitors, and whether to stop."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

import numpy as np

from bandit_agents import service
from bandit_agents.analysis.advice import assignment, question, units, waiting
from bandit_agents.analysis.advice.advice import Advice
from bandit_agents.analysis.advice.question import Question, Split, Window
from bandit_agents.analysis.advice.visits import Visits
from bandit_gym import checks
from bandit_gym.tables import Arms, Counts, Data, Log, Means, Source, read_data
from bandit_gym.tables.choices import option
from bandit_gym.tables.visitors import COMBINED

__all__ = ["Advice", "advise"]

# Unless a floor is given, this share of the visitors is spread evenly.
_SPREAD_EVENLY = 0.1


def advise(
    data: "Source | Counts | Means | Log",
    goal: str = "earn",
    *,
    control: str | None = None,
    lower_is_better: bool = False,
    window: Window | None = None,
    finished: bool = False,
    cap: float | None = None,
    reward_range: Sequence[float] | str | None = None,
    split: Split | None = None,
    lift: float | str | None = None,
    floor: float | None = None,
    delta: float = 0.05,
    tolerance: float | str | None = None,
    new: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    unit: str | None = None,
    per_visitor: str | None = None,
    **columns: str | None,
) -> Advice:
    """Say what the data show about each arm, how to split the next visitors, and whether to stop.

    It may be asked as often as you like, and the same data give the same answer. Data that cannot bear a verdict
    raise a ValueError, which names the option that resolves the doubt.

    Args:
        data: Counts, means or a log of up to 1,000 arms, in any form that `read_data` takes, or the database of a
            `SharedAgent`.
        goal: "earn" splits the visitors to earn the most, and "learn" to end the test soonest.
        control: The arm against which the others' lifts are measured.
        lower_is_better: Whether the best arm is the one with the lowest mean, as for bounces or latency.
        window: How long a conversion may take, such as "7d". Later ones do not count, and nor do visitors who have
            not had that long. By default it is a `SharedAgent`'s own, or else the delays in the log say.
        finished: Whether the test is over. Dated data then need not cover a week.
        cap: In a log, a reward larger than this counts as this, and one below -cap as -cap.
        reward_range: The lowest and the highest reward that a visitor can give, seen yet or not.
        split: The intended shares: "even", or by arm name, or in the table's order. A mismatch is refused.
        lift: The lift that the forecast is for, such as 0.05 or "5%". By default 10%, or less if rewards vary little.
        floor: The least share of any arm. By default it is 0.1 divided by the number of arms.
        delta: The most that the chance of a wrong verdict may be, over all the times that you ask.
        tolerance: Arms whose mean rewards are this close are as good as equal. For rates, "0.5%" is 0.005. By default
            it is 5% of the least of the best mean, its rewards' deviation, and its distance to the highest reward.
        new: The names of arms to try that are not in the data yet.
        exclude: The names of arms to leave out.
        unit: What was split at random where visitors have several rows: "visitor" or "row". By default, the log shows.
        per_visitor: Whether a visitor's reward is the "sum", "mean" or "max" of their rows'. By default it is the
            sum of amounts, and whether they ever converted.
        columns: The options of `read_data`, for what the headings do not say.

    >>> import pandas as pd
    >>> sheet = pd.DataFrame({"variant": ["A", "B"], "visitors": 20_000, "conversions": [800, 1000]})
    >>> advice = advise(sheet, control="A")
    >>> advice.winner, advice.table["lift"].round(2).to_dict()
    ('B', {'A': 0.0, 'B': 0.25})
    """
    table = _read(service.as_table(data), columns)
    if window is None and isinstance(table, Log) and table.window is not None and table.dated:
        window = timedelta(seconds=table.window)
    added, left_out = question.arm_names("new", new), question.arm_names("exclude", exclude)
    names, tested = question.compared_arms(table.names, added, left_out)
    asked = Question(
        names=tuple(names),
        tested=tested,
        goal=checks.check_choice("goal", goal, ("earn", "learn")),
        floor=_SPREAD_EVENLY / len(names) if floor is None else checks.check_number("floor", floor, 0, 1 / len(names)),
        delta=checks.check_number("delta", delta, 1e-100, 0.5),
        tolerance=None if tolerance is None else question.amount("tolerance", tolerance),
        tolerance_in_percent="%" in str(tolerance),
        control=None if control is None else names.index(checks.check_choice("control", str(control).strip(), names)),
        lower_is_better=checks.check_flag("lower_is_better", lower_is_better),
        finished=checks.check_flag("finished", finished),
        reward_range=None if reward_range is None else question.checked_range(reward_range),
        lift=None if lift is None else question.checked_lift(lift),
        split=None if split is None else question.intended_shares(split, names, left_out),
    )
    if window is not None and table.times is None:
        raise ValueError(f"a window needs to know when each visitor came; name that column with {option('time')}")
    longest = None if window is None else question.checked_window(window, table.dated)
    for name, given, choices in ("unit", unit, units.UNITS), ("per_visitor", per_visitor, COMBINED):
        if given is not None:
            checks.check_choice(name, given, choices)

    notes: list[str] = []
    signed = asked.reward_range is not None and asked.reward_range[0] < 0
    now = waiting.present(table)
    odd_id = units.odd_id_warning(table, unit) if isinstance(table, Log) else ""
    if isinstance(table, Log):
        table = units.independent(table, unit, per_visitor, longest, notes)
    visits = Visits.of(table, signed).of_arms(table.names, names)
    if cap is not None:
        visits = _capped(table, visits, checks.check_positive("cap", cap), notes)
    question.check_rewards(table, visits, asked)
    lost_rows = assignment.lost_rows_warning(names, visits, asked.split, added)
    settled = waiting.settled(visits, names, longest, asked.finished, now)
    advice = Advice(table, asked, visits, settled, notes, odd_id or lost_rows or settled.why_no_verdict)
    if isinstance(table, Counts):
        _check_revenues(table, advice)
    return advice


def _read(data: "Source | Data", columns: dict[str, str | None]) -> Counts | Means | Log:
    if columns and isinstance(data, Data):
        raise ValueError(f"columns cannot be named for data that have been read already, got {', '.join(columns)}")
    table = data if isinstance(data, Data) else read_data(data, features=None, **columns)
    if isinstance(table, Arms):
        raise ValueError(
            f"advice needs to know how many visitors each rate comes from; name their column with "
            f"{option('visitors')}, or if each row is one visitor, name the reward with {option('reward')}, "
            "and for a cost add --lower-is-better"
        )
    return table


def _capped(table: Counts | Means | Log, visits: Visits, cap: float, notes: list[str]) -> Visits:
    if not isinstance(table, Log):
        raise ValueError("a cap is on each visitor's reward, so it needs a log")
    notes.append(f"The cap of {cap:,.10g} cuts {np.count_nonzero(np.abs(visits.rewards) > cap):,} of the rewards.")
    return visits.capped(cap)


def _check_revenues(counts: Counts, advice: Advice) -> None:
    """Conversions must not end a test while a column of totals shows that another arm earns more."""
    chosen = advice.equal or ([] if advice.winner is None else [advice.winner])
    for title, totals in counts.revenues.items() if chosen else ():
        earnings = dict(zip(counts.names, totals / counts.visitors.clip(1), strict=True))
        richest = max(advice.names, key=lambda name: earnings.get(name, 0.0))
        # Arms that are as good as equal may differ in revenue by as large a share as they may in conversions.
        slack = advice.tolerance / advice.table["mean"].max() if advice.equal else 0.0
        if min(earnings[name] for name in chosen) < (1 - slack) * earnings[richest]:
            raise ValueError(
                f"compared on {counts.outcome}, {' and '.join(map(repr, chosen[:2]))} "
                f"{'are as good as equal' if advice.equal else 'wins'}, but {richest!r} has the most {title!r} "
                "for each visitor, which was not compared, since a total does not show how much orders vary; "
                "use a log, a mean and its deviation, or a column 'price'; "
                f"to compare conversions alone, use {option('price', '')}"
            )
