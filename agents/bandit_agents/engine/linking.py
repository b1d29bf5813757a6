"""Compiles a plain function, with all that it calls, and never serves stale code.

Numba's own cache watches one file, and freezes globals at the first call. Here compiled code is filed
under a fingerprint of the live functions and constants that went into it, so any edit makes a new entry.
"""

import contextlib
import pickle
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np

from bandit_agents.storage.identity import Reading, digest, read_code


@dataclass(frozen=True)
class Slot:
    """A global of a kernel that gets its value when the kernel is compiled."""

    name: str


class Linked(NamedTuple):
    """A value in the form that compiled code can use."""

    value: Any
    fingerprint: str
    # As in a Reading, but of all that it calls too.
    names: frozenset[str] = frozenset()
    assigned: frozenset[str] = frozenset()
    tests_none: bool = False


_dispatchers: dict[str, Any] = {}


def link(function: Callable[..., Any], slots: Mapping[Any, Any], **options: Any) -> Linked:
    """The function as a Numba dispatcher. Nothing is compiled until it is called.

    `slots` maps the name of each Slot to its value, and may map a function to its replacement.
    """
    assert isinstance(function, FunctionType)
    reading = read_code(function.__code__)
    names = sorted(reading.names)
    scope = function.__globals__
    used = {name: _link_value(scope[name], names, slots) for name in names if name in scope}
    cells = [_link_value(cell.cell_contents, names, slots) for cell in function.__closure__ or ()]
    parts = [*used.values(), *cells]
    inputs = [part.fingerprint for part in parts]
    fingerprint = digest(reading.fingerprint, inputs, function.__defaults__, options, numba.config.BOUNDSCHECK)
    if fingerprint not in _dispatchers:
        copy = FunctionType(
            function.__code__,
            {"__name__": function.__module__} | {name: part.value for name, part in used.items()},
            argdefs=function.__defaults__,
            closure=tuple(CellType(cell.value) for cell in cells),
        )
        # Numba names its cache files after the function.
        copy.__qualname__ = f"{function.__name__}_{fingerprint}"
        options = options or {"forceinline": True, "no_cpython_wrapper": True}
        # Division checks and reference counts would block vector code. Without the latter, nothing allocates.
        _dispatchers[fingerprint] = numba.njit(copy, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)
    return _joined(_dispatchers[fingerprint], fingerprint, [reading, *parts])


def compile_kernel(
    function: Callable[..., Any], signature: Any, slots: Mapping[Any, Any], *, on_disk: bool, nogil: bool
) -> Callable[..., Any]:
    """The machine code's own entry point. It skips Numba's dispatch, and with it any check of types."""
    dispatcher = link(function, slots, nogil=nogil).value
    if on_disk:
        # Numba raises this when it has nowhere to write. Compiling in each process still works.
        with contextlib.suppress(RuntimeError):
            dispatcher.enable_caching()
    kernel: Callable[..., Any] = dispatcher.compile(signature)
    return kernel


def _link_value(value: Any, names: list[str], slots: Mapping[Any, Any]) -> Linked:
    if isinstance(value, Slot):
        value = slots[value.name]
    elif isinstance(value, FunctionType):
        value = slots.get(value, value)
    value = getattr(value, "py_func", value)
    if isinstance(value, Linked):
        return value
    if f"{_home(value)}.".startswith(("random.", "numpy.random.")) or (value is np and "random" in names):
        raise ValueError("a rule must draw from bandit_agents.policies.maths, or its runs would ignore the seed")
    if isinstance(value, FunctionType) and not _is_library(value):
        return link(value, slots)
    if isinstance(value, ModuleType) and not _is_library(value):
        return _link_module(value, names, slots)
    if isinstance(value, np.ndarray | tuple):
        return Linked(value, digest(pickle.dumps(value)))
    if hasattr(value, "_defn"):  # one of Numba's intrinsics
        return Linked(value, read_code(value._defn.__code__).fingerprint)
    if not callable(value) or not hasattr(value, "__name__"):
        return Linked(value, repr(value))
    ours = _home(value).startswith("bandit_agents.")
    # A name can be given to something new, so anything else counts by its identity.
    return Linked(
        value, value.__name__ if ours or isinstance(value, np.ufunc) or _is_library(value) else str(id(value))
    )


def _joined(value: Any, fingerprint: str, parts: Sequence[Linked | Reading]) -> Linked:
    names = frozenset().union(*(part.names for part in parts))
    assigned = frozenset().union(*(part.assigned for part in parts))
    return Linked(value, fingerprint, names, assigned, any(part.tests_none for part in parts))


def _link_module(module: ModuleType, names: list[str], slots: Mapping[Any, Any]) -> Linked:
    inner_names = [name for name in names if name != module.__name__.rpartition(".")[2]]
    used = {name: _link_value(vars(module)[name], inner_names, slots) for name in names if name in vars(module)}
    copy = ModuleType(module.__name__)
    vars(copy).update({name: part.value for name, part in used.items()})
    fingerprint = digest([(name, part.fingerprint) for name, part in used.items()])
    return _joined(copy, fingerprint, list(used.values()))


def _home(value: Any) -> str:
    owner = getattr(value, "__self__", None)
    if isinstance(owner, random.Random | np.random.RandomState):
        return "random"
    return value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""


def _is_library(value: Any) -> bool:
    """Whether Numba supports it by itself, or not at all."""
    package = _home(value).partition(".")[0]
    return package in ("numpy", "numba") or package in sys.stdlib_module_names
