"""The contexts that an agent accepts, and the flat arrays of floats that its kernels take for them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandit_agents.agent.inputs import ArmNames
from bandit_agents.agent.spaces import Spaces
from bandit_gym import checks, labels
from bandit_gym.arrays import Floats, Integers

# In the order of the features, or labelled in a dict or a pandas Series.
Row = ArrayLike | Mapping[str, float]
# A row for each arm is in the order of the arms, or labelled in a dict or a DataFrame.
Context = Row | Sequence[Row] | Mapping[Any, Row]

_FLOAT = np.dtype(np.float64)


class Contexts:
    """One row of features for each pull. For a policy that reads none, and so ignores them, each comes to None.

    The `quick` methods may let NaN through, which a kernel finds sooner than NumPy can.
    """

    _ADVICE_ON_A_TABLE = "; a row for each arm needs a policy such as LinUCB(shared=True)"

    def __init__(self, n_features: int, names: tuple[str, ...] | None, are_read: bool) -> None:
        self.length, self.names, self._are_read = n_features if are_read else 0, names, are_read
        self._row = (self.length,)

    def quick(self, given: Any, arms: Any, /) -> Floats | None:
        """For a choice among these arms or, as `quick_of_pull`, for a pull of this one."""
        if type(given) is np.ndarray and given.dtype is _FLOAT and given.shape == self._row and given.strides == (8,):
            return given if self.length else None
        return self._checked(given)

    quick_of_pull = quick

    def of_choice(self, given: Any, offered: Integers | None) -> Floats | None:
        """For a choice among these arms, or among all."""
        return self._checked(given)

    def of_pull(self, given: Any, arm: int) -> Floats | None:
        return self._checked(given)

    def of_pulls(self, given: Any, arms: Integers) -> Floats | None:
        return self._checked(_listed(given), len(arms))

    def of_observations(
        self, given: Any, spaces: Spaces, offered: Integers | None
    ) -> tuple[tuple[int, ...], Sequence[Any] | Floats]:
        """The shape of a batch, which is () for one observation, and the context of each as `act` takes it."""
        shape = spaces.batch_shape(given)
        count = shape[0] if shape else 1
        if not self.length:
            return shape, [None] * count
        rows = (given if shape else [given]) if hasattr(given, "keys") else np.asarray(given).reshape(count, -1)
        checked = self._checked(rows, count)
        assert checked is not None
        return shape, checked

    def _checked(self, given: Any, rows: int | None = None) -> Floats | None:
        """One row, or so many."""
        if not self.length:
            if given is not None and self._are_read:
                raise ValueError("context was given to an agent that has no features; make it with n_features=")
            return None
        if given is None:
            raise ValueError(f"context is needed, with {self.length} numbers for each pull")
        if rows is None and hasattr(given, "keys") and _depth(given) == 2:
            raise ValueError(f"context must be one row of {self.length} numbers{self._ADVICE_ON_A_TABLE}")
        names, ordered = self._in_order(given, rows is not None)
        try:
            numbers = np.array(ordered, np.float64, order="C")
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                f"context must hold only numbers, in rows of one length; got {checks.shown(given)}"
            ) from None
        if rows is not None and hasattr(given, "keys"):
            # It was a column for each feature.
            numbers = numbers.T.copy()
        if numbers.shape != (shape := (self.length,) if rows is None else (rows, self.length)):
            advice = self._ADVICE_ON_A_TABLE if numbers.ndim > len(shape) else ""
            raise ValueError(f"context must have the shape {shape}, got {numbers.shape}{advice}")
        if not abs(numbers).max(initial=0) <= checks.MAX_MAGNITUDE:
            raise ValueError(
                f"context must be finite numbers of at most {checks.MAX_MAGNITUDE:g}, got {checks.shown(given)}"
            )
        self.names = names
        return numbers

    def _in_order(self, given: Any, many: bool) -> tuple[tuple[str, ...] | None, Any]:
        """The features' names, which the first labelled context settles, and the numbers in their order."""
        records = many and isinstance(given, list | tuple) and bool(given) and hasattr(given[0], "keys")
        first = given[0] if records else given
        if records and not all(hasattr(row, "keys") for row in given):
            raise ValueError(f"context must name the features in all of its rows or in none, got {checks.shown(given)}")
        if not hasattr(first, "keys"):
            return self.names, given
        found, positions = tuple(map(str, first.keys())), tuple(map(str, range(self.length)))
        names = self.names if sorted(found) == sorted(positions) else self.names or found
        order = positions if sorted(found) == sorted(positions) and set(names or ()) != set(found) else names or found
        if records:
            return names, [labels.in_order("context", row, order, of_what="features") for row in given]
        return names, labels.in_order("context", dict(given.items()) if many else given, order, of_what="features")


class ArmContexts(Contexts):
    """A row for each arm. A pull needs only its own arm's row, and takes that or the whole context."""

    _ADVICE_ON_A_TABLE = ""

    def __init__(self, n_features: int, names: tuple[str, ...] | None, arms: ArmNames) -> None:
        super().__init__(n_features, names, True)
        self._arms, self._shape = arms, (arms.n_arms, n_features)

    def quick(self, given: Any, arms: Integers | None) -> Floats | None:
        if type(given) is np.ndarray and given.dtype is _FLOAT and given.shape == self._shape:
            return given.ravel()
        return self.of_choice(given, arms)

    def quick_of_pull(self, given: Any, arm: int, /) -> Floats | None:
        if type(given) is np.ndarray and given.dtype is _FLOAT and given.shape == self._shape:
            row: Floats = given[arm]
            return row.ravel()
        return super().quick(self._row_of(given, arm), arm)

    def of_choice(self, given: Any, offered: Integers | None) -> Floats:
        if _depth(given) != 2 or not (hasattr(given, "keys") or len(given) == self._arms.n_arms):
            raise ValueError(
                f"context must have a row of {self.length} features for each of the {self._arms.n_arms} arms, or be a "
                f"dict of rows by arm; got {checks.shown(given)}"
            )
        table = np.zeros(self._shape)
        if hasattr(given, "keys"):
            arms, rows = self._labelled(given)
            self._require(np.arange(len(table)) if offered is None else offered, arms)
            table[arms] = self._checked(rows, len(arms))
        else:
            table[:] = self._checked(given, len(table))
        return table.ravel()

    def of_pull(self, given: Any, arm: int) -> Floats | None:
        return self._checked(self._row_of(given, arm))

    def of_pulls(self, given: Any, arms: Integers) -> Floats | None:
        given = _listed(given)
        if _depth(given) == 3 and not hasattr(given, "keys") and len(given) == len(arms):
            given = [self._row_of(each, arm) for each, arm in zip(given, arms.tolist(), strict=True)]
        elif _depth(given) == 2 and self._names_arms(given):
            listed, rows = self._labelled(given)
            self._require(arms, listed)
            given = _taken(rows, np.searchsorted(listed, arms))
        return self._checked(given, len(arms))

    def of_observations(
        self, given: Any, spaces: Spaces, offered: Integers | None
    ) -> tuple[tuple[int, ...], Sequence[Any] | Floats]:
        many = _depth(given) == 3 and not hasattr(given, "keys")
        tables = [self.of_choice(each, offered).reshape(self._shape) for each in (given if many else [given])]
        return (len(tables),) if many else (), tables

    def _row_of(self, given: Any, arm: int) -> Any:
        """A context from before an arm was added has fewer rows."""
        if _depth(given) != 2:
            return given
        if not hasattr(given, "keys"):
            if not arm < len(given) <= self._arms.n_arms:
                raise ValueError(
                    f"context must be the pulled arm's row, or a row for each of the {self._arms.n_arms} arms; "
                    f"got {len(given)} rows"
                )
            return given[arm]
        arms, rows = self._labelled(given)
        self._require(np.array([arm]), arms)
        return getattr(rows, "iloc", rows)[int(np.searchsorted(arms, arm))]

    def _labelled(self, given: Any) -> tuple[Integers, Any]:
        """The arms in a dict or a DataFrame, in rising order, and their rows."""
        frame = hasattr(given, "columns")
        places = (
            given.assign(place=range(len(given)))["place"]
            if frame
            else {key: at for at, key in enumerate(given.keys())}
        )
        found = np.array(self._arms.one_for_each("context", places, -1))
        arms = np.flatnonzero(found >= 0)
        return arms, _taken(given if frame else [row for _, row in given.items()], found[arms])

    def _names_arms(self, given: Any) -> bool:
        """Whether its rows are labelled as arms, and not as pulls or features."""
        if not hasattr(given, "keys"):
            return False
        keys = list(given.index if hasattr(given, "columns") else given.keys())
        numbers = range(self._arms.n_arms) if isinstance(given, Mapping) else ()
        return len(set(keys)) == len(keys) and set(keys) <= {*(self._arms.names or ()), *numbers}

    def _require(self, needed: Integers, listed: Integers) -> None:
        if len(missing := np.setdiff1d(needed, listed)):
            arm = missing.item(0)
            raise ValueError(f"context has no row for the arm {self._arms.names[arm] if self._arms.names else arm!r}")


def _listed(given: Any) -> Any:
    """A pandas column that holds a context for each pull is a list of them."""
    return list(given) if hasattr(given, "iloc") and given.ndim == 1 else given


def _taken(rows: Any, places: Integers) -> Any:
    return rows.iloc[places] if hasattr(rows, "iloc") else [rows[place] for place in places.tolist()]


def _depth(given: Any) -> int:
    """1 for a row, 2 for a table, and 3 for a list of tables."""
    if hasattr(given, "ndim"):
        return int(given.ndim)
    entries = given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else None
    return 0 if entries is None else 1 + _depth(next(iter(entries), 0))
