"""Short hashes that change whenever some code or state does, so that nothing stale is ever reused."""

import dis
import hashlib
import inspect
import io
import pickle
import sys
import sysconfig
import uuid
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple


class Reading(NamedTuple):
    """What a function's bytecode shows."""

    fingerprint: str
    names: frozenset[str]  # the globals and attributes that it mentions
    assigned: frozenset[str]  # the attributes that it sets
    tests_none: bool


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def read_code(code: CodeType) -> Reading:
    inner = [read_code(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    # A set of strings has another order in each process.
    constants = [
        sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
        for constant in code.co_consts
        if not isinstance(constant, CodeType)
    ]
    steps = list(dis.get_instructions(code))
    return Reading(
        digest(code.co_code, code.co_names, code.co_varnames, constants, [each.fingerprint for each in inner]),
        frozenset(code.co_names).union(*(each.names for each in inner)),
        frozenset(step.argval for step in steps if step.opname == "STORE_ATTR"),
        any(step.opname == "IS_OP" or step.opname.endswith("_NONE") for step in steps),
    )


def fingerprint_of(player: object) -> str:
    """A hash of an object's state, and of the user's own code and globals that it reaches."""
    pickled = io.BytesIO()
    try:
        _ByContent(pickled).dump(player)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
        # What cannot be read must never pass for something seen before.
        return uuid.uuid4().hex
    return digest(hashlib.sha256(pickled.getvalue()).digest())


class _ByContent(pickle.Pickler):
    """Writes a user's classes and functions by what they hold, where pickle would write their names."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._seen: set[object] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return value.__name__
        if not isinstance(value, type | FunctionType) or _is_installed(value.__module__):
            return None
        if value in self._seen:
            return value.__qualname__
        self._seen.add(value)
        if isinstance(value, type):
            members = [(name, getattr(member, "fget", member)) for name, member in inspect.getmembers(value)]
            own = [(name, member) for name, member in members if name[:2] != "__" or inspect.isfunction(member)]
            return [value.__qualname__, [(name, member) for name, member in own if _is_content(name, member)]]
        reading, scope = read_code(value.__code__), value.__globals__
        used = [scope[name] for name in sorted(reading.names) if name in scope]
        return [reading.fingerprint, value.__defaults__, used, [cell.cell_contents for cell in value.__closure__ or ()]]


def _is_content(name: str, member: object) -> bool:
    """Not the machinery that Python and its decorators add to a class."""
    if inspect.isfunction(member):
        return name[:2] != "__" or member.__code__.co_filename != "<string>"
    return not (name.startswith("_abc") or inspect.ismemberdescriptor(member))


def _is_installed(module: str) -> bool:
    package = module.partition(".")[0]
    home = getattr(sys.modules.get(module), "__file__", None) or ""
    ours = package in ("bandit_agents", "bandit_gym")
    return ours or package in sys.stdlib_module_names or home.startswith(sysconfig.get_path("purelib"))
