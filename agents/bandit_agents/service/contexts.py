"""From a dict of numbers and categories to the row of features that a policy reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from numbers import Number
from typing import Self, TypeAlias

import numpy as np

from bandit_agents.service import inputs
from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.tables.choices import LOG_COLUMNS

Context: TypeAlias = Mapping[str, float | str]
# For a policy that `uses_arm_features`: a context for each arm, by the arm's name.
ByArm: TypeAlias = Mapping[str, Context]

MAX_NAMES = 1000


def checked(context: object) -> dict[str, float | str]:
    """In the order of its names, with every number as a float."""
    if not hasattr(context, "items") or not 0 < len(entries := list(context.items())) <= MAX_NAMES:
        raise ValueError(
            f'context must be a dict such as {{"age": 31, "country": "FR"}}, with from 1 to {MAX_NAMES:,} names, '
            f"got {checks.shown(context)}"
        )
    clean: dict[str, float | str] = {}
    for key, value in entries:
        name = inputs.text("a name in the context", key)
        if name in LOG_COLUMNS or "=" in name:
            raise ValueError(f"a name in the context cannot hold '=' or be one of {', '.join(LOG_COLUMNS)}: {name!r}")
        if isinstance(value, Number | np.bool_):
            clean[name] = checks.check_number(f"context[{name!r}]", value)
        elif isinstance(value, str) and value.strip():
            clean[name] = inputs.text(f"context[{name!r}]", value)
        else:
            raise ValueError(
                f'context[{name!r}] must be a number, or a category such as "unknown", got {checks.shown(value)}'
            )
    return dict(sorted(clean.items()))


def checked_by_arm(context: object) -> dict[str, Context]:
    """From a dict of dicts, or a DataFrame with a row for each arm."""
    rows = context.iterrows() if hasattr(context, "iterrows") else context.items() if hasattr(context, "items") else ()
    entries = list(rows)
    if not entries or not all(hasattr(row, "items") for _, row in entries):
        raise ValueError(
            'this policy needs a context for each arm, such as context={"Basic": {"price": 9}, "Pro": {"price": 19}}, '
            f"got {checks.shown(context)}"
        )
    return {inputs.text("an arm in the context", arm): checked(row) for arm, row in entries}


@dataclass(frozen=True)
class Features:
    """The first context fixes the names. Each number has a feature, and each category takes one when it first comes.

    An agent's row has a fixed `length`, so that nothing is compiled in mid-service. Once that is used up, further
    categories are all alike to the policy.
    """

    length: int
    kinds: dict[str, str] = field(default_factory=dict)  # by name: "number" or "category"
    places: dict[str, int] = field(default_factory=dict)  # by label, such as "age" or "country=FR"

    def including(self, context: Context) -> Self:
        """These features, with any that the context adds."""
        kinds = {name: "category" if isinstance(value, str) else "number" for name, value in context.items()}
        if self.kinds and kinds != self.kinds:
            raise ValueError(self._difference(kinds))
        numbers = [name for name, kind in kinds.items() if kind == "number"]
        if 0 < self.length < len(numbers):
            raise ValueError(
                f"the context has {len(numbers)} numbers, and this agent has room for {self.length}; "
                "start one with a larger n_features"
            )
        labels = dict.fromkeys([*numbers, *_by_label(context)])
        new = [label for label in labels if label not in self.places][: self.length - len(self.places)]
        if self.kinds and not new:
            return self
        return type(self)(self.length, kinds, {label: place for place, label in enumerate([*self.places, *new])})

    def shown_to_policy(self, context: Context | None) -> Floats | None:
        """For a new choice. A policy that reads no context may be given one, which is then only logged."""
        if context is None:
            if self.length:
                raise ValueError('this policy needs a context, such as context={"age": 31, "country": "FR"}')
            return None
        features = self.including(context)
        return features.row(context) if self.length else None

    def rows_shown_to_policy(self, by_arm: ByArm) -> dict[str, Floats]:
        """Only the chosen arm's new categories keep their places. Until then, nothing has been learned about any."""
        features = reduce(type(self).including, by_arm.values(), self)
        return {arm: features.row(context) for arm, context in by_arm.items()}

    def without_room(self, context: Context) -> list[str]:
        """Its categories that get no feature."""
        return [label for label in _by_label(context) if label not in self.places][self.length - len(self.places) :]

    def row(self, context: Context) -> Floats:
        row = np.zeros(self.length)
        for label, value in _by_label(context).items():
            if label in self.places:
                row[self.places[label]] = value
        return row

    def _difference(self, kinds: dict[str, str]) -> str:
        faults = [
            *(f"lacks {name!r}" for name in self.kinds if name not in kinds),
            *(f"has the unknown {name!r}" for name in kinds if name not in self.kinds),
            *(f"has a {kind} for {name!r}" for name, kind in kinds.items() if self.kinds.get(name, kind) != kind),
        ]
        return f"the context {' and '.join(faults[:3])}; this agent's contexts have {checks.shown(self.kinds)}"


def _by_label(context: Context) -> dict[str, float]:
    return dict(
        (f"{name}={value}", 1.0) if isinstance(value, str) else (name, value) for name, value in context.items()
    )
