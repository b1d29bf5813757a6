"""Tables with a row for each arm: counts of visitors and conversions, or true probabilities."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bandit_gym.tables import dates, headings
from bandit_gym.tables.column import Column
from bandit_gym.tables.data import Arms, Counts, Floats
from bandit_gym.tables.description import counted, describe
from bandit_gym.tables.duplicates import without_copies
from bandit_gym.tables.names import SUMMARY, categories, check_arms, is_summary
from bandit_gym.tables.numbers import EMPTY, Numbers, decimal_marks, is_number
from bandit_gym.tables.sheet import Sheet


def arms(sheet: Sheet) -> Arms:
    header = sheet.header
    rate = header.find("rate")
    if rate is None:
        raise ValueError(
            f"{header.where}the header {header.shown()} has no column 'probability' (or 'conversion rate')"
        )
    # Names are only labels here, so the choice between two columns of them changes no result.
    labels = [header.keys.index(word) for word in headings.ARM_LABELS if header.has(word) and "arm" not in header.named]
    found = {
        "arm": next(iter(labels + header.candidates("arm")), None),
        "probability": rate,
        "value": header.find("price"),
    }
    roles = {role: position for role, position in found.items() if position is not None}
    if "value" not in roles and "price" not in header.named and _has_amounts(sheet):
        raise header.missing("price")
    columns, numbers, marks = _parsed(sheet, roles, sheet.load(roles.values()))
    check_arms(len(columns["probability"].cells))
    probabilities = numbers["probability"].probabilities(marks)
    values = numbers["value"].amounts(marks) if "value" in roles else np.ones(len(probabilities))
    names = _arm_names(columns["arm"]) if "arm" in roles else tuple(map(str, range(len(values))))
    notes = [] if "value" in roles else ["every value is 1"]
    return Arms(names, probabilities, values, describe(counted(len(names), "arm"), header, roles, notes))


def counts(sheet: Sheet, totals: str | None, duplicates: str | None) -> Counts:
    roles = _roles_in_counts(sheet)
    notes: list[str] = []
    loaded = sheet.load(roles.values(), extra=dates.positions(sheet.header, roles.values()))
    for position in set(loaded) - set(roles.values()):
        roles["time"], loaded = position, without_copies(sheet, loaded, position, duplicates, notes)
    columns, numbers, marks = _parsed(sheet, roles, loaded)
    codes, labels = categories(columns["arm"], notes, in_order=True)
    visitors = numbers["visitors"].counts(marks)
    if "rate" in roles:
        # An arm without visitors has no rate: a spreadsheet leaves a gap there, or #DIV/0!.
        rate = Column(columns["rate"].title, columns["rate"].cells.astype(object).where(visitors > 0, "0"))
        conversions = np.round(Numbers(rate).probabilities(marks) * visitors)
    else:
        conversions = numbers["conversions"].counts(marks)
        columns["conversions"].refuse(conversions > visitors, f"is more than the row's {columns['visitors'].title!r}")
    is_arm = ~np.array([is_summary(label) for label in labels])[codes]
    if not is_arm.all():
        columns["arm"].refuse(~is_arm & (visitors != visitors[is_arm].sum()) | (not is_arm.any()), SUMMARY)
        notes.append("the row of totals is left out")
    columns["arm"].refuse(columns["arm"].holds(""), EMPTY)
    arm_of_row, names = pd.factorize(np.array(labels, object)[codes[is_arm]])
    check_arms(len(names))
    visitors, conversions = visitors[is_arm], conversions[is_arm]
    prices = None
    if "price" in roles:
        price = Column(columns["price"].title, columns["price"].cells[is_arm])
        by_row, prices = Numbers(price).amounts(marks), np.zeros(len(names))
        prices[arm_of_row[::-1]] = by_row[::-1]
        _check_not_total(sheet, roles, by_row, conversions)
        price.refuse(by_row != prices[arm_of_row], "is not this arm's earlier price; give each price its own arm")
    elif _has_amounts(sheet):
        _check_money_agrees(sheet, columns["arm"].cells.index[is_arm], arm_of_row, visitors, conversions)
        notes.append("every conversion counts as 1, since a total does not show how much orders vary")
    by_period = None
    if len(names) < len(arm_of_row):
        time = Column(columns["time"].title, columns["time"].cells[is_arm]) if "time" in roles else None
        visitors, conversions, by_period = dates.combined(arm_of_row, visitors, conversions, time, totals, notes)
    else:
        roles.pop("time", None)
    what = f"counts of {counted(visitors.sum(), 'visitor')} on {counted(len(names), 'arm')}"
    return Counts(tuple(names), visitors, conversions, prices, describe(what, sheet.header, roles, notes), by_period)


def _check_not_total(sheet: Sheet, roles: dict[str, int], amounts: Floats, conversions: Floats) -> None:
    """A column such as "value" holds what all of a row's conversions paid as often as what one pays."""
    header, position = sheet.header, roles["price"]
    if "price" in header.named or "price" in header.keys[position] or position == roles["arm"]:
        return
    # A total is 0 without conversions, and does not stay the same while they change.
    steady = len(set(amounts.tolist())) == 1 and len(set(conversions.tolist())) > 1
    if steady or amounts[conversions == 0].any() or header.has("probability", "value"):
        return
    title = header.titles[position]
    raise ValueError(
        f"{title!r} could be the price of one conversion, or the total for the row; if it is the price, use "
        f"{headings.option('price', title)}; if it is a total at one price, divide it by the conversions and head it "
        f"'price'; to compare conversions alone, use {headings.option('price', '')}"
    )


def _check_money_agrees(
    sheet: Sheet, rows: "pd.Index[int]", arms: NDArray[np.intp], visitors: Floats, conversions: Floats
) -> None:
    """Conversions must not crown one arm while a column of totals shows that another earns more."""
    header = sheet.header
    position = next((position for position, word in enumerate(header.keys) if word in headings.MONEY), None)
    if position is None or "price" in header.named:
        return
    cells = sheet.load([position])[position].cells.reindex(rows).astype(object)
    column = Column(header.titles[position], cells.where(conversions > 0, "0"))
    money = (numbers := Numbers(column)).amounts(decimal_marks([numbers], sheet.marks))
    rates, earnings = (np.bincount(arms, each) / np.bincount(arms, visitors).clip(1) for each in (conversions, money))
    if earnings[rates == rates.max()].min() < earnings.max():
        raise ValueError(
            f"the arm that converts most is not the one with the most {column.title!r} for each visitor, and a total "
            "does not show how much orders vary; use a log with a row for each visitor, or add a column 'price' if "
            f"each arm has one; to compare conversions alone, use {headings.option('price', '')}"
        )


def arm_place(sheet: Sheet, taken: list[int | None], price: int | None) -> int:
    """The arms' column: by its heading, or else the first if it alone holds text, or else the price."""
    header = sheet.header
    if (position := header.find("arm", taken)) is not None:
        return position
    skipped = {*taken, *header.candidates("time"), *header.candidates("reward_time")}
    texts = [
        position
        for position, word in enumerate(header.keys)
        if position not in skipped
        and word not in headings.IDENTIFIERS + headings.NOTES
        and not all(is_number(label) for label in sheet.sample(position).labels()[1] if label)
    ]
    # Text further right is more likely to be a country or a device than the arm.
    if texts == [0] and (price is None or header.candidates("visitors")):
        return 0
    if price is None or texts:
        raise header.missing("arm")
    return price


def _roles_in_counts(sheet: Sheet) -> dict[str, int]:
    header = sheet.header
    visitors = header.require("visitors")
    rates = header.candidates("rate", [visitors])
    # "Conversion" heads a rate as often as a count.
    fractions = [position for position in rates if not all(map(str.isdigit, sheet.sample(position).labels()[1]))]
    outcome = "conversions"
    if header.named.get("reward") and "conversions" not in header.named:
        position = header.require("reward")
        if header.keys[position] in headings.MONEY + headings.AMOUNTS:
            raise ValueError(
                f"{header.titles[position]!r} is a total over {header.titles[visitors]!r}, which does not show how "
                'much it varies; use a log with a row for each visitor, or --visitors "" if this is one'
            )
    elif rates and (header.named.get("rate") or not header.candidates("conversions", [visitors, *fractions])):
        outcome, position = "rate", header.require("rate", [visitors])
    else:
        position = header.require("conversions", [visitors, *fractions])
    price = header.find("price", [visitors, position])
    roles = {"arm": arm_place(sheet, [visitors, position, price], price), "visitors": visitors, outcome: position}
    return roles if price is None else roles | {"price": price}


def _has_amounts(sheet: Sheet) -> bool:
    return any(word in (*headings.MONEY, "reward", "rewards") for word in sheet.header.keys)


def _parsed(
    sheet: Sheet, roles: dict[str, int], loaded: dict[int, Column]
) -> tuple[dict[str, Column], dict[str, Numbers], str]:
    columns = {role: loaded[position] for role, position in roles.items()}
    numbers = {role: Numbers(column) for role, column in columns.items() if role not in ("arm", "time")}
    return columns, numbers, decimal_marks(numbers.values(), sheet.marks)


def _arm_names(column: Column) -> tuple[str, ...]:
    codes, labels = column.labels()
    if is_summary(labels[codes[-1]]):
        column.fail(len(codes) - 1, SUMMARY)
    return tuple(labels[code] or f"row {row}" for code, row in zip(codes.tolist(), column.cells.index, strict=True))
