"""Columns of names, such as arms or countries, as numbered categories."""

import re
import unicodedata

import numpy as np

from bandit_gym import checks
from bandit_gym.tables.column import Column
from bandit_gym.tables.data import Integers

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def categories(column: Column, notes: list[str], *, in_order: bool = False) -> tuple[Integers, list[str]]:
    """Each row's place in a list of names, and that list: sorted, or else in the order of the rows.

    "Control" and "control" are one name, with its first spelling, and a note says so.
    """
    codes, labels = column.labels()
    spellings: dict[str, str] = {}
    kept = [spellings.setdefault(folded(label), label) for label in labels]
    if merged := next((pair for pair in zip(labels, kept, strict=True) if pair[0] != pair[1]), None):
        notes.append(" is read as ".join(map(checks.shown, merged)))
    names = list(spellings.values())
    if not in_order:
        names.sort(key=float if all(map(_NUMBER.fullmatch, names)) else str.casefold)
    places = {name: position for position, name in enumerate(names)}
    return np.array([places[name] for name in kept], np.intp)[codes], names


def check_arms(count: int) -> None:
    if count > checks.MAX_ARMS:
        raise ValueError(f"the table has {count:,} arms; the limit is {checks.MAX_ARMS:,}")


def check_names(arms: Column) -> None:
    """Before any work on each name, which for a column of ids would fill the memory."""
    if len(arms.cells) > checks.MAX_ARMS:
        check_arms(int(arms.comparable().max()) + 1)


def folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".") or label
