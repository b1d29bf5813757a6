"""Checks of users' arguments. Each returns the clean value, or raises a ValueError that names it."""

import difflib
import inspect
import math
import numbers
import operator
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import fields
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

MAX_ARMS = 1_000_000
MAX_STEPS = 10**12
MAX_DELAY = 10**6
MAX_FEATURES = 10_000
MAX_ARMS_TIMES_FEATURES = 10**7
MAX_TABLE_SIZE = 10**8
# Squares and long sums of such numbers still fit in a float.
MAX_MAGNITUDE = 1e100


def shown(value: object) -> str:
    """A value as an error message quotes it: short, and without NumPy's type name."""
    return reprlib.repr(value.tolist() if isinstance(value, np.generic | np.ndarray) else value)


def check_number(name: str, value: Any, low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE) -> float:
    try:
        number = math.nan if isinstance(value, str | bytes | np.complexfloating) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        raise ValueError(f"{name} must be a finite number from {low:g} to {high:g}, got {shown(value)}")
    return number


def finite_range(low: float, high: float) -> tuple[float, float]:
    """The part of a range that numbers may take."""
    return max(low, -MAX_MAGNITUDE), min(high, MAX_MAGNITUDE)


def check_positive(name: str, value: Any, high: float = MAX_MAGNITUDE) -> float:
    if isinstance(value, numbers.Real) and value <= 0:
        raise ValueError(f"{name} must be greater than 0, got {shown(value)}")
    return check_number(name, value, 0, high)


def check_integer(name: str, value: Any, low: int, high: int) -> int:
    """Accepts a whole float too, since people write a million as 1e6."""
    whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, got {shown(value)}")
    return int(value)


def check_seed(seed: Any) -> int:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise ValueError(f"seed must be an integer of 0 or more, got {shown(seed)}")
    return int(seed)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {shown(value)}")
    return bool(value)


def is_list(value: object) -> TypeGuard[Collection[Any]]:
    """Whether the value holds items in an order, as a list, an array or a pandas column does."""
    ordered = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping | Set)
    return ordered and getattr(value, "ndim", 1) > 0


def check_list(name: str, values: Any, n_arms: int | None = None) -> list[Any]:
    """A list with one entry for each arm."""
    if not is_list(values):
        raise ValueError(f"{name} must be a list with one entry per arm, got {shown(values)}")
    if not 1 <= len(values) <= MAX_ARMS:
        raise ValueError(f"{name} must list from 1 to {MAX_ARMS:,} arms, got {len(values):,}")
    if n_arms is not None and len(values) != n_arms:
        raise ValueError(f"{name} must have one entry for each of the {n_arms} arms, got {shown(values)}")
    return list(values)


def check_numbers(
    name: str,
    values: Any,
    n_arms: int | None = None,
    low: float = -MAX_MAGNITUDE,
    high: float = MAX_MAGNITUDE,
) -> tuple[float, ...]:
    entries = check_list(name, values, n_arms)
    if (array := _numbers_within(entries, low, high)) is not None and array.ndim == 1:
        return tuple(array.tolist())
    return tuple(check_number(f"{name}[{arm}]", entry, low, high) for arm, entry in enumerate(entries))


def check_array(
    name: str, values: Any, axes: tuple[str, ...], low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE
) -> NDArray[np.float64]:
    """A read-only copy of a list or a table of numbers. `axes` names its dimensions."""
    try:
        given = np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows of {name} must be equally long, got {shown(values)}") from None
    if given.ndim != len(axes) or not given.size:
        raise ValueError(f"{name} must be numbers in the shape ({', '.join(axes)}), got the shape {given.shape}")
    check_size(name, given.size)
    if (array := _numbers_within(given, low, high)) is None:
        if given.dtype.kind in "biuf":
            suspects = np.flatnonzero(~((np.float64(low) <= given) & (given <= np.float64(high))))
        else:
            # NumPy turns the numbers beside a text into text too, which would hide the entry at fault.
            given, suspects = np.asarray(values, object), np.arange(given.size)
        for position in zip(*np.unravel_index(suspects, given.shape), strict=True):
            check_number(name + "".join(f"[{index}]" for index in position), given[position], low, high)
        array = given.astype(np.float64, order="C")
    array.flags.writeable = False
    return array


def check_arm_features(owner: str, n_arms: int, n_features: int) -> None:
    if not n_features:
        raise ValueError(f"{owner} needs n_features, the length of each arm's row of features")
    if n_arms * n_features > MAX_ARMS_TIMES_FEATURES:
        raise ValueError(
            f"{owner} takes arms × features up to {MAX_ARMS_TIMES_FEATURES:,}, got {n_arms:,} × {n_features:,}"
        )


def check_size(name: str, size: int) -> None:
    if size > MAX_TABLE_SIZE:
        raise ValueError(f"{name} would take {size:,} numbers; the limit is {MAX_TABLE_SIZE:,}")


def _numbers_within(values: Any, low: float, high: float) -> NDArray[np.float64] | None:
    """A copy as floats, if NumPy can tell at once that all are good."""
    with suppress(ValueError, TypeError):
        array = np.asarray(values)
        if array.dtype.kind in "biuf" and low <= float(array.min()) and float(array.max()) <= high:
            return array.astype(np.float64, order="C")
    return None


def check_choice(kind: str, name: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    if name not in choices:
        close = difflib.get_close_matches(str(name), choices, n=1, cutoff=0.75)
        listed = f"the choices are: {', '.join(choices) or 'none'}"
        hint = f"did you mean {close[0]!r}?" if close else listed
        raise ValueError(f"unknown {kind} {name!r}; {hint}")
    return name


def check_dataclass(kind: type) -> None:
    """Refuses a user's class whose parameters would silently not be parameters."""
    own, parameters = vars(kind), getattr(kind, "__dataclass_fields__", {})
    declared = [name for name, hint in inspect.get_annotations(kind).items() if "ClassVar" not in str(hint)]
    decorated = "__dataclass_fields__" in own
    unfrozen = decorated and not own["__dataclass_params__"].frozen
    never_called = "__post_init__" in own and not hasattr(kind, "__dataclass_fields__")
    if unfrozen or never_called or (not decorated and (declared or "__init__" in own)):
        raise ValueError(f"{kind.__name__} needs @dataclass(frozen=True), with its parameters as fields")
    for name in own.keys() & {field.name for field in fields(kind)} - set(declared) if parameters else ():
        raise ValueError(f"{kind.__name__} needs @dataclass(frozen=True) and a type, as in `{name}: float = ...`")


def check_method(kind: type, name: str, member: object, like: Callable[..., object]) -> None:
    """Refuses a method that cannot be called as the one that it replaces is, or has its arguments in another order."""
    arguments = list(inspect.signature(like).parameters)
    refusal = ValueError(f"{kind.__name__}.{name} must be a method {name}({', '.join(arguments)})")
    try:
        bound = inspect.signature(member).bind(*arguments).arguments  # type: ignore[arg-type]
    except TypeError:
        raise refusal from None
    if any(own in arguments and own != given for own, given in bound.items()):
        raise refusal


def check_arm(name: str, value: Any, n_arms: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = -1
    if not 0 <= number < n_arms:
        raise not_an_arm(name, value, n_arms)
    return number


def not_an_arm(name: str, value: object, n_arms: int) -> ValueError:
    return ValueError(f"{name} must be an integer from 0 to {n_arms - 1}, got {shown(value)}")
