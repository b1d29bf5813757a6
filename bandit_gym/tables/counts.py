"""Tables in which a row stands for many visitors: counts of conversions, or means with their deviations."""

import re
from dataclasses import dataclass

import numpy as np

from bandit_gym.tables import headings, repeated_arms, summary_rows, time_columns, times
from bandit_gym.tables.choices import Choices, option
from bandit_gym.tables.column import Column, Table, without_rows
from bandit_gym.tables.data import Counts, Floats, Integers, Means
from bandit_gym.tables.description import counted, describe
from bandit_gym.tables.duplicates import without_copies
from bandit_gym.tables.gaps import without_gaps
from bandit_gym.tables.headings import Header
from bandit_gym.tables.names import categories, check_names
from bandit_gym.tables.numbers import MISSING, Numbers, decimal_marks
from bandit_gym.tables.sheet import Sheet

_OUTCOMES = ("conversions", "rate", "mean")


def read(sheet: Sheet, choices: Choices) -> Counts | Means:
    header, roles = sheet.header, _roles(sheet.header)
    table = sheet.load(roles.values(), range(len(header.titles)))
    check_names(table[roles["arm"]])
    if "rate" in roles and _is_count(header, table[roles["rate"]]):
        roles = {"conversions" if role == "rate" else role: position for role, position in roles.items()}
    rows = _Rows(sheet, choices, roles, table)
    return _means(rows) if "mean" in roles else _counts(rows)


def _roles(header: Header) -> dict[str, int]:
    roles = {"visitors": header.require("visitors")}
    told = [role for role in (*_OUTCOMES, "reward") if header.named.get(role)]
    rates = header.candidates("rate", roles.values())
    if told == ["reward"]:
        roles["conversions"] = header.require("reward")
        if header.keys[roles["conversions"]] in headings.MONEY + headings.AMOUNTS:
            raise ValueError(
                f"{header.titles[roles['conversions']]!r} is a total over {header.titles[roles['visitors']]!r}, which "
                f"does not show how much it varies; give a mean and its deviation with {option('mean')} and "
                '--deviation, or use a log with a row for each visitor, or --visitors "" if this is one'
            )
    elif "mean" in told or (not told and header.candidates("deviation")):
        roles |= {role: header.require(role, roles.values()) for role in ("mean", "deviation")}
    elif rates and ("rate" in told or not header.candidates("conversions", [*roles.values(), *rates])):
        roles["rate"] = header.require("rate", roles.values())
    elif not told and not header.candidates("conversions", roles.values()) and header.candidates("mean"):
        raise header.missing("deviation")
    else:
        roles["conversions"] = header.require("conversions", [*roles.values(), *rates])
    if "mean" not in roles and (price := header.find("price", roles.values())) is not None:
        roles["price"] = price
    return {"arm": header.require("arm", roles.values())} | roles


def _is_count(header: Header, column: Column) -> bool:
    """The heading "conversion" stands over a count as often as over a rate."""
    whole = all(
        re.fullmatch(r"\d+|[1-9]\d{0,2}(,\d{3})+", label) for label in column.labels()[1] if label not in MISSING
    )
    return column.key == "conversion" and "rate" not in header.named and whole


class _Rows:
    """The rows that are of arms, with each one's arm, visitors and period."""

    def __init__(self, sheet: Sheet, choices: Choices, roles: dict[str, int], table: Table) -> None:
        self.sheet, self.choices, self.roles, self.table = sheet, choices, roles, table
        self.notes: list[str] = []
        self.outcome = next(role for role in _OUTCOMES if role in roles)
        numbers = [Numbers(table[position]) for role, position in roles.items() if role != "arm"]
        self.marks = decimal_marks(numbers, sheet.marks)
        self._drop_other_rows()
        clock = self._find_time()
        needed = [roles[role] for role in ("visitors", "time") if role in roles]
        # An arm without visitors has no rate or mean: a spreadsheet leaves a gap there, or #DIV/0!.
        idle = self.numbers("visitors").counts(self.marks, optional=True) == 0
        for role in {self.outcome, "deviation"} & set(roles):
            column = self.table[roles[role]]
            unknown = idle if role != "conversions" else idle & column.holds(*MISSING)
            self.table[roles[role]] = Column(column.title, column.cells.astype(object).mask(unknown, "0"))
        if self.outcome != "conversions":
            needed.append(roles[self.outcome])
        self.table = without_gaps(
            self.table, roles["arm"], needed, roles.get("conversions"), choices.blanks, self.notes
        )
        if "time" in roles:
            self.table = without_copies(self.table, self.table[roles["time"]], choices.duplicates, self.notes)
        self.arms, names = categories(self.table[roles["arm"]], self.notes, in_order=True)
        self.names, self.visitors = tuple(names), self.numbers("visitors").counts(self.marks)
        self.periods = self._periods(clock)

    def numbers(self, role: str) -> Numbers:
        return Numbers(self.table[self.roles[role]])

    def by_period(self, *sums: Floats) -> Floats:
        """The visitors and these sums, in the shape (sums, arms, periods)."""
        periods, in_order = self.periods.of_rows, self.periods.in_order
        stacked = np.array([self.visitors, *sums])
        return repeated_arms.by_period(self.arms, stacked, periods, in_order, self.choices.totals, self.notes)

    def description(self, kind: str, visitors: Floats) -> str:
        what = f"{kind} of {counted(visitors.sum(), 'visitor')} on {counted(len(self.names), 'arm')}"
        return describe(what, self.sheet.header, self.roles, self.notes)

    def _drop_other_rows(self) -> None:
        """Notes below the table, adverts that never ran, and totals."""
        blank = self.numbers("visitors").column.holds(*MISSING) & self.numbers(self.outcome).column.holds(*MISSING)
        if blank.any() and not blank.all():
            self.notes.append(f"{counted(blank.sum(), 'row')} without counts left out")
            self.table = without_rows(self.table, blank)
        others = set(range(len(self.table))) - set(self.roles.values())
        visitors = np.nan_to_num(self.numbers("visitors").counts(self.marks, optional=True))
        totals = summary_rows.find(self.table, self.roles["arm"], others, visitors)
        if totals.any():
            self.notes.append(f"{counted(totals.sum(), 'row')} of totals left out")
            self.table = without_rows(self.table, totals)

    def _find_time(self) -> int | None:
        """Gives the column of dates its role, and returns that of the times of day."""
        header, taken = self.sheet.header, list(self.roles.values())
        # Two dates beside an arm's only row are the start and the end of the report.
        one_row_each = len(self.table[self.roles["arm"]].distinct[1]) == len(self.table[0].cells)
        if one_row_each and not header.candidates("time") and len(time_columns.unnamed(header, self.table, taken)) > 1:
            return None
        position, clock = time_columns.find(header, self.table, taken)
        if position is not None and position not in taken:
            self.roles["time"] = position
        return clock

    def _periods(self, clock: int | None) -> "_Periods":
        if "time" not in self.roles:
            return _Periods()
        column = self.table[self.roles["time"]]
        of_day = None if clock is None else self.table[clock]
        (seconds,), dated = times.read([column], self.marks, self.choices.date_order, of_day)
        starts, of_rows = np.unique(seconds, return_inverse=True)
        return _Periods(of_rows, starts, dated, in_order=not times.is_labels(column))


@dataclass(frozen=True)
class _Periods:
    of_rows: Integers | None = None
    times: Floats | None = None
    dated: bool = False
    in_order: bool = False  # which labels such as "week 1" may not be


def _counts(rows: _Rows) -> Counts:
    header, roles = rows.sheet.header, rows.roles
    if rows.outcome == "rate":
        rates = rows.numbers("rate").probabilities(rows.marks, rows.sheet.hides_percent_signs)
        conversions = np.round(rates * rows.visitors)
    else:
        conversions = _conversions(rows)
    if rows.choices.totals is None and len(rows.names) == len(rows.arms):
        summary_rows.check_unlabelled(rows.table[roles["arm"]], rows.visitors, conversions)
    prices = _prices(rows, conversions) if "price" in roles else None
    money = _money(rows, conversions)
    visitors, converted, *earned = rows.by_period(conversions, *money.values())
    title = header.titles[roles[rows.outcome]]
    return Counts(
        names=rows.names,
        visitors=visitors.sum(axis=1),
        conversions=converted.sum(axis=1),
        prices=prices,
        description=rows.description("counts", visitors),
        by_period=None if rows.periods.of_rows is None else (visitors, np.clip(converted, 0, visitors)),
        times=rows.periods.times,
        dated=rows.periods.dated,
        outcome=repr(title) + (f" × {header.titles[roles['price']]!r}" if "price" in roles else ""),
        other_outcomes=_other_outcomes(rows),
        revenues={name: totals.sum(axis=1) for name, totals in zip(money, earned, strict=True)},
        repeatable=headings.key(title) in headings.REPEATABLE,
    )


def _conversions(rows: _Rows) -> Floats:
    header, numbers = rows.sheet.header, rows.numbers("conversions")
    column, seen = numbers.column, header.titles[rows.roles["visitors"]]
    # Advert platforms share a conversion out among the adverts that led to it.
    conversions = np.nan_to_num(numbers.counts(rows.marks, whole=False, optional=True))
    column.refuse(
        conversions > rows.visitors,
        f"is more than the row's {seen!r}; if a visitor can convert often, give a mean and its deviation, or a log",
    )
    if "conversions" not in header.named and conversions.max() <= 1:
        column.refuse(
            conversions % 1 != 0,
            f"is not a whole number; if it is a rate, use {option('rate', column.title)}, "
            f"or if it is a count, --conversions",
        )
        if column.key in headings.EVENTS and len(rows.names) < len(rows.arms):
            raise ValueError(
                f"{column.title!r} is yes or no, but {seen!r} looks like a count of visitors; if each row is one "
                f"visitor, use {option('visitors', '')}, or if it is a number of conversions, name it with "
                f"{option('conversions')}"
            )
    return conversions


def _prices(rows: _Rows, conversions: Floats) -> Floats:
    header, numbers = rows.sheet.header, rows.numbers("price")
    column, by_row, prices = numbers.column, numbers.amounts(rows.marks), np.zeros(len(rows.names))
    prices[rows.arms[::-1]] = by_row[::-1]
    # A column such as "value" holds what all of a row's conversions paid as often as what one pays. But a total is 0
    # without conversions, and does not stay the same while they change.
    told = "price" in header.named or "price" in column.key or header.has("probability", "value")
    steady = np.ptp(by_row) == 0 and np.ptp(conversions) > 0
    if not (told or steady or by_row[conversions == 0].any() or rows.roles["price"] == rows.roles["arm"]):
        raise ValueError(
            f"{column.title!r} could be the price of one conversion, or the total for the row; if it is the price, use "
            f"{option('price', column.title)}; if it is a total at one price, divide it by the conversions and head it "
            f"'price'; to compare conversions alone, use {option('price', '')}"
        )
    column.refuse(by_row != prices[rows.arms], "is not this arm's earlier price; give each price its own arm")
    return prices


def _money(rows: _Rows, conversions: Floats) -> dict[str, Floats]:
    """Totals of revenue. They cannot be compared, since they do not show how much orders vary."""
    if "price" in rows.roles or "price" in rows.sheet.header.named:
        return {}
    money = {}
    for position, column in enumerate(rows.table):
        if position not in rows.roles.values() and column.key in headings.MONEY:
            numbers = Numbers(Column(column.title, column.cells.astype(object).where(conversions > 0, "0")))
            money[column.title] = np.nan_to_num(numbers.amounts(decimal_marks([numbers], rows.marks), optional=True))
    if money:
        rows.notes.append("every conversion counts as 1, since a total does not show how much orders vary")
    return money


def _other_outcomes(rows: _Rows) -> tuple[str, ...]:
    """The titles of the other columns of numbers, which a verdict says nothing about. Those of money come first."""
    header = rows.sheet.header
    skipped = {*rows.roles.values(), *(header.candidates("rate") if "rate" not in rows.roles else ())}
    others = [
        column
        for position, column in enumerate(rows.table)
        if position not in skipped and column.title and not headings.is_identifier(column.title)
        if np.isfinite(Numbers(column).read(rows.marks[0])).any()
    ]
    return tuple(column.title for column in sorted(others, key=lambda column: column.key not in headings.MONEY))


def _means(rows: _Rows) -> Means:
    mean, deviation = rows.numbers("mean"), rows.numbers("deviation")
    means, deviations = mean.amounts(rows.marks), deviation.amounts(rows.marks)
    deviation.column.refuse(deviations < 0, "is negative, but it is a standard deviation")
    # Squares about a common centre can be added up, and keep their digits.
    centre = float(means[rows.visitors.argmax()])
    squares = (rows.visitors - 1).clip(0) * deviations**2 + rows.visitors * (means - centre) ** 2
    visitors, totals, squares = rows.by_period(rows.visitors * means, squares)
    means = totals / visitors.clip(1)
    variances = (squares - visitors * (means - centre) ** 2).clip(0) / (visitors - 1).clip(1)
    return Means(
        names=rows.names,
        visitors=visitors,
        means=means,
        deviations=np.sqrt(variances),
        description=rows.description("means", visitors),
        times=rows.periods.times,
        dated=rows.periods.dated,
        outcome=repr(mean.column.title),
        other_outcomes=_other_outcomes(rows),
    )
