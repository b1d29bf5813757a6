"""The line that tells the user what was read."""

from collections.abc import Collection, Mapping

from bandit_gym.tables.headings import Header
from bandit_gym.text import printable


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def describe(
    what: str, header: Header, roles: Mapping[str, int], notes: list[str], others: Collection[int] = ()
) -> str:
    columns = ", ".join(
        f"{role.replace('_', ' ')} from {header.titles[position]!r}" for role, position in roles.items()
    )
    unused = header.shown({*roles.values(), *others}, most=6)
    return printable("; ".join([f"Read {what}: {columns}", *notes, *([f"not used: {unused}"] if unused else [])]) + ".")
