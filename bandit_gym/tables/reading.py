"""Tells which kind of table a sheet is, and reads it as that."""

import re
from collections.abc import Sequence

import numpy as np

from bandit_gym.tables import arms, counts, headings, logs, shared_log
from bandit_gym.tables.choices import Choices, Source
from bandit_gym.tables.data import Arms, Data, Floats
from bandit_gym.tables.features import contexts
from bandit_gym.tables.headings import Header
from bandit_gym.tables.numbers import TRUTHS, Numbers, decimal_marks, is_number
from bandit_gym.tables.sheet import Sheet
from bandit_gym.tables.sources import open_sheet

_ONLY_IN_LOGS = ("probability", "reward_time", "id", "features", "event")
_ONLY_IN_COUNTS = ("visitors", "conversions", "mean", "deviation", "totals")


def data(source: Source, choices: Choices) -> Data:
    """The options say which kind of table it is, or else the headings do."""
    sheet = shared_log.without_contexts(_open(source, choices), choices)
    header, told = sheet.header, {**vars(choices), **choices.named}
    of_logs = [name for name in _ONLY_IN_LOGS if told.get(name)]
    of_counts = [name for name in (*_ONLY_IN_COUNTS, "rate") if told.get(name)]
    if of_logs and of_counts:
        raise ValueError(f"{of_logs[0]} is a column of a log, and {of_counts[0]} is one of counts; drop one of them")
    if of_logs:
        return logs.read(sheet, choices)
    if set(of_counts) - {"rate"} or (header.candidates("visitors") and (of_counts or not _has_ids(header))):
        return counts.read(sheet, choices)
    return arms.read(sheet) if of_counts or _gives_true_rates(header) else logs.read(sheet, choices)


def known_arms(source: Source) -> Arms:
    return arms.read(_open(source, Choices()))


def _open(source: Source, choices: Choices) -> Sheet:
    named = [*choices.named.values(), *choices.features]
    return open_sheet(source, choices, lambda cells: headings.likeness(cells, named))


def _has_ids(header: Header) -> bool:
    """Beside ids, a column such as "sessions" describes the visitor. A bare "id" may be an arm's."""
    return any(word in headings.IDENTIFIERS and word != "id" for word in header.keys)


def _gives_true_rates(header: Header) -> bool:
    """A log has a "probability" or a "conversion" too, but then it has a reward, or that is its reward."""
    rates = {header.keys[position] for position in header.candidates("rate")}
    if not rates or header.named.get("reward") or header.has("arm", "reward") or _has_ids(header):
        return False
    if not rates <= {"probability", "conversion"}:
        return True
    if header.candidates("reward_time"):
        return False
    return all(header.keys[position] in ("value", "payout") for position in header.candidates("reward"))


def rewards(source: Source, features: Sequence[str]) -> tuple[tuple[str, ...], Floats, Floats | None]:
    sheet = open_sheet(source, Choices(), _words_in)
    header = sheet.header
    described = [header.place_of(name) for name in features]
    skipped = {*described, *header.candidates("time")}
    places = [
        position
        for position, title in enumerate(header.titles)
        if title and position not in skipped and header.keys[position] not in headings.IDENTIFIERS + headings.NOTES
    ]
    names = tuple(header.titles[position] for position in places)
    if not names or len(set(names)) < len(names) or any(is_number(name) and not name.isdigit() for name in names):
        raise ValueError(f"{header.where}the header must give each arm a name of its own, got {header.shown()}")
    columns = sheet.load(places + described)
    numbers = [Numbers(columns[position]) for position in places]
    marks = decimal_marks(numbers, sheet.marks)
    table = np.column_stack([column.amounts(marks, truths=True) for column in numbers])
    return names, table, contexts([columns[position] for position in described], marks)[0]


def _words_in(cells: list[str]) -> int:
    """Arms can have any names, so their header is the row with the most words. Under a wrong separator it has few."""
    separators = r"[;\t|]" if len(cells) > 1 else r"[,;\t|]"
    filled = (cell for cell in cells if cell and not re.search(separators, cell))
    return sum(not is_number(cell) and cell.casefold() not in TRUTHS for cell in filled)
