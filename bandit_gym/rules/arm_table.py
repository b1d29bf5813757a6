"""The fields of all arms in one array, and the arms through which a rule reads them."""

from collections.abc import Mapping
from itertools import repeat
from typing import Self, TypeVar

import numpy as np

from bandit_gym.arrays import Floats, Integers
from bandit_gym.rules import views
from bandit_gym.rules.views import Arm

AnyArm = TypeVar("AnyArm", bound=Arm)
_set = object.__setattr__


class FixedArm(Arm):
    """An arm as every method but `change` sees it."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(views.SETS_ARM.format(name))


class ArmTable:
    """`values` has the shape (steps or 1, rows, arms, episodes or 1). `layout` gives each field's row or rows."""

    def __init__(self, layout: dict[str, int | slice], values: Floats) -> None:
        self.layout, self.values = layout, values
        values.flags.writeable = False
        self._moving, self._shared = len(values) > 1, values.shape[3] == 1
        self._flat = values.reshape(*values.shape[:2], values.shape[2] * values.shape[3])

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.layout, self.values)

    @classmethod
    def of(cls, fields: Mapping[str, Floats], n_arms: int) -> Self:
        """From what `Problem.arm_fields` gives."""
        layout: dict[str, int | slice] = {}
        rows = 0
        for name, field in sorted(fields.items()):
            layout[name] = rows if field.ndim == 2 else slice(rows, rows + field.shape[2])
            rows += 1 if field.ndim == 2 else field.shape[2]
        values = np.empty((1, rows, n_arms, max(map(len, fields.values()), default=1)))
        for name, field in fields.items():
            values[0, layout[name]] = field.T
        return cls(layout, values)

    def fill(self, arm: AnyArm, rows: Floats, number: Integers) -> AnyArm:
        """Gives it the fields in an array whose first axis is that of the rows."""
        fields = vars(arm)
        fields["number"] = number
        for name, where in self.layout.items():
            fields[name] = rows[where]
        return arm

    def of_episode(self, index: int) -> Self:
        return self if self._shared else type(self)(self.layout, self.values[..., index : index + 1])

    def one_arm(self, number: int) -> FixedArm:
        """Of the first episode, with Python's own floats."""
        arm, values = FixedArm(), self.values
        # Fields that are set through __dict__ are slower to read.
        _set(arm, "number", number)
        for name, where in self.layout.items():
            _set(arm, name, values.item(0, where, number, 0) if type(where) is int else values[0, where, number, 0])
        return arm

    def fill_list(self, arms: list[FixedArm]) -> None:
        """Makes each of these what `one_arm` would give, in a fraction of the time."""
        for name, where in self.layout.items():
            field = self.values[0, where, :, 0]
            list(map(_set, arms, repeat(name), field.tolist() if type(where) is int else field.T))

    def every_arm(self) -> FixedArm:
        return self.fill(FixedArm(), self.values.swapaxes(0, 1), np.arange(self.values.shape[2])[:, None])

    def pulled_arms(self, step: int, arms: Integers, episodes: Integers) -> FixedArm:
        cells = arms if self._shared else arms * len(episodes) + episodes
        return self.fill(FixedArm(), self._flat[step if self._moving else 0].take(cells, 1), arms)


class LazyArms(dict[int, FixedArm]):
    """A table's arms, by number. Each is made when it is first asked for."""

    def __init__(self, table: ArmTable) -> None:
        self._table = table

    def __missing__(self, number: int) -> FixedArm:
        self[number] = arm = self._table.one_arm(number)
        return arm
