"""Tells which kind of table a sheet is, and reads it as that."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from bandit_gym import checks
from bandit_gym.tables import Source, headings, logs, totals
from bandit_gym.tables.data import Arms, Counts, Floats, Log
from bandit_gym.tables.features import contexts
from bandit_gym.tables.numbers import TRUTHS, Numbers, decimal_marks, is_number
from bandit_gym.tables.sheet import Sheet, open_sheet

_ONLY_IN_LOGS = ("probability", "time", "reward_time")
_NEVER_IN_LOGS = ("visitors", "conversions", "rate")


def data(
    source: Source,
    named: Mapping[str, str],
    features: Sequence[str] | None,
    kind_of_totals: str | None,
    duplicates: str | None,
) -> Counts | Log | Arms:
    features = _names(features)
    sheet = open_sheet(source, named, lambda cells: headings.likeness(cells, [*named.values(), *features]))
    of_logs = [role for role in _ONLY_IN_LOGS if named.get(role)] + ["features"] * bool(features)
    of_totals = [role for role in _NEVER_IN_LOGS if named.get(role)] + ["totals"] * bool(kind_of_totals)
    # Counts can have dates too.
    if of_logs == ["time"] and (of_totals or (sheet.header.candidates("visitors") and not _is_log(sheet))):
        of_logs = []
    if of_logs and of_totals:
        raise ValueError(f"{of_logs[0]} is a column of a log, and {of_totals[0]} is one of counts; drop one of them")
    if of_logs or (not of_totals and _is_log(sheet)):
        return logs.read(sheet, features, duplicates)
    if sheet.header.candidates("visitors") or named.get("conversions") or kind_of_totals:
        return totals.counts(sheet, kind_of_totals, duplicates)
    return totals.arms(sheet)


def arms(source: Source) -> Arms:
    return totals.arms(open_sheet(source, {}, lambda cells: headings.likeness(cells, ())))


def rewards(source: Source, features: Sequence[str] | None) -> tuple[tuple[str, ...], Floats, Floats | None]:
    sheet = open_sheet(source, {}, _words_in)
    header = sheet.header
    described = [header.place_of(name) for name in _names(features)]
    skipped = {*described, *header.candidates("time")}
    places = [
        position
        for position, title in enumerate(header.titles)
        if title and position not in skipped and header.keys[position] not in headings.IDENTIFIERS + headings.NOTES
    ]
    names = tuple(header.titles[position] for position in places)
    if not names or len(set(names)) < len(names) or any(is_number(name) and not name.isdigit() for name in names):
        raise ValueError(f"{header.where}the header must give each arm a name of its own, got {header.shown()}")
    columns = sheet.load(places + described, places)
    numbers = [Numbers(columns[position]) for position in places]
    marks = decimal_marks(numbers, sheet.marks)
    table = np.column_stack([column.amounts(marks, truths=True) for column in numbers])
    return names, table, contexts([columns[position] for position in described], marks)[0]


def _words_in(cells: list[str]) -> int:
    """Arms can have any names, so their header is the row with the most words. Under a wrong separator it has few."""
    separators = r"[;\t|]" if len(cells) > 1 else r"[,;\t|]"
    filled = (cell for cell in cells if cell and not re.search(separators, cell))
    return sum(not is_number(cell) and cell.casefold() not in TRUTHS for cell in filled)


def _names(features: Sequence[str] | None) -> list[str]:
    if features is None or isinstance(features, str):
        return [features] if features else []
    if not checks.is_list(features):
        raise ValueError(f"features must be a list of column names, got {checks.shown(features)}")
    return list(dict.fromkeys(map(str, features)))


def _is_log(sheet: Sheet) -> bool:
    header = sheet.header
    rewards = header.candidates("reward")
    if header.candidates("visitors"):
        return bool(rewards) and _has_a_row_per_visitor(sheet, rewards)
    rates = header.candidates("rate")
    if not rates or header.named.get("reward") or header.has("arm", "reward"):
        return True
    # "probability" and "conversion" head both arms and logs, but only a log names an arm twice.
    repeats = _names_an_arm_twice(sheet) if header.candidates("arm") else not header.candidates("price")
    events = [position for position in rewards if header.keys[position] not in ("value", "payout")]
    return repeats and any(position not in rates or logs.is_binary(sheet.sample(position)) for position in events)


def _has_a_row_per_visitor(sheet: Sheet, rewards: list[int]) -> bool:
    """Tells counts from a log that also has a column such as each visitor's sessions."""
    header = sheet.header
    if logs.has_ids(sheet):
        return True
    flags = [position for position in rewards if header.keys[position] not in headings.TALLIES]
    if not (flags and logs.is_binary(sheet.sample(flags[0])) and _names_an_arm_twice(sheet)):
        return False
    if header.named.get("reward") or header.has("arm", "reward"):
        return True
    raise ValueError(
        f"{header.titles[flags[0]]!r} is yes or no, but {header.titles[header.candidates('visitors')[0]]!r} looks like "
        f"a count of visitors; if each row is one visitor, name the reward with {headings.option('reward')}, "
        f"or if it is a number of conversions, name it with {headings.option('conversions')}"
    )


def _names_an_arm_twice(sheet: Sheet) -> bool:
    return any(sheet.sample(position).cells.duplicated().any() for position in sheet.header.candidates("arm")[:1])
