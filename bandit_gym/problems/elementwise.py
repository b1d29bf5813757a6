"""Runs a user's rule on many numbers at once, but only where that gives what one call for each would.

On bare arrays, a rule written for floats can go wrong in silence: `np.sum` would add up different episodes, and
True + True would be True. `Each` raises at such an operation, as it does at an `if`, and the caller turns to floats.
"""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, NoReturn, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

_LOGIC = {np.bitwise_and, np.bitwise_or, np.multiply}
# Not powers: NumPy's and Python's differ in the last bit.
_ARITHMETIC = {
    *(np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder, np.negative, np.absolute),
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, np.minimum, np.maximum),
    *(np.sqrt, np.floor, np.ceil, np.exp, np.log, np.log1p, np.sin, np.cos, np.tanh),
}


class Each(NDArrayOperatorsMixin):
    """Stands for one number, and holds its value in each of many calls."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    @classmethod
    def unwrap(cls, value: object) -> Any:
        if isinstance(value, Each):
            return value.values
        if isinstance(value, Real | np.bool_):
            return value
        raise TypeError("not one number")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, out: object = None) -> Self:
        # `out` comes from `+=`, which makes a new number, as it does for a float.
        values = [self.unwrap(each) for each in inputs]
        logical = all(np.result_type(value) == np.bool_ for value in values)
        if method != "__call__" or ufunc not in (_LOGIC if logical else _ARITHMETIC):
            self._refuse()
        return type(self)(ufunc(*values))

    def __array_function__(
        self, function: Callable[..., Any], types: object, inputs: tuple[object, ...], keywords: dict[str, object]
    ) -> Self:
        if keywords or len(inputs) != 3 or function not in (np.where, np.clip):
            self._refuse()
        return type(self)(function(*map(self.unwrap, inputs)))

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("this needs one call for each number")

    __bool__ = __array__ = _refuse


class EachRow:
    """Stands for a row of numbers, such as a context. Its first axis runs along the row."""

    def __init__(self, values: NDArray[np.float64], writeable: bool) -> None:
        self.values = values.copy() if writeable else values
        self._writeable = writeable

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Each]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Each:
        value = self.values[index.__index__()]
        return Each(value.copy() if self._writeable else value)

    def __setitem__(self, index: int, value: object) -> None:
        if not self._writeable:
            raise TypeError("the row is read-only")
        self.values[index.__index__()] = Each.unwrap(value)
