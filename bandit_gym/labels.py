"""Values that come with labels, as in a dict or a pandas Series. They are matched by label, never by position."""

from collections.abc import Sequence
from typing import Any

from bandit_gym import checks


def of(values: Any) -> list[str] | None:
    """The labels as text, or None for anything that has none."""
    labelled = hasattr(values, "keys") and getattr(values, "ndim", 1) == 1
    return list(map(str, values.keys())) if labelled else None


def in_order(name: str, values: Any, order: Sequence[str], missing: object = ..., of_what: str = "arms") -> list[Any]:
    """The labelled values in this order. `missing` stands for a label that is left out, if one may be."""
    if [str(label) for label, _ in values.items()] == list(order):
        return [value for _, value in values.items()]
    by_label = {str(label): value for label, value in values.items()}
    complete = missing is not ... or by_label.keys() >= set(order)
    if len(by_label) != len(values) or not by_label.keys() <= set(order) or not complete:
        raise ValueError(
            f"{name} is labelled {checks.shown(of(values))}, but the {of_what} are {checks.shown(list(order))}; "
            "use those labels or, to take it in its own order, pass it as a list"
        )
    return [by_label.get(label, missing) for label in order]
