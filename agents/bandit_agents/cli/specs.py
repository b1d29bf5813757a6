"""From what people type, such as `epsilon-greedy:epsilon=0.05`, to policies, problems and stopping rules."""

from __future__ import annotations

import inspect
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from bandit_agents.cli import parsing
from bandit_agents.policies import POLICIES, EpsilonGreedy, Policy, Restarting
from bandit_agents.simulation.deep import SETTINGS, DeepAgent
from bandit_agents.simulation.factory import Factory
from bandit_agents.stopping import STOPPING_RULES, StoppingRule
from bandit_gym import PROBLEMS, KArmedBandit, Problem, checks

if TYPE_CHECKING:
    # It would load Numba, which listing policies and showing results do not need.
    from bandit_agents.simulation.players import AnyPlayer

T = TypeVar("T")

_OWN_CLASS = re.compile(r"(?P<home>.+?):(?P<name>[A-Za-z_]\w*)(?::(?P<arguments>.*))?")


def _by_file_name(kinds: Iterable[type[T]]) -> dict[str, type[T]]:
    return {kind.__module__.rpartition(".")[2].replace("_", "-"): kind for kind in kinds}


POLICY_NAMES = _by_file_name(POLICIES.values())
# What textbooks and people call them.
OTHER_NAMES = {
    "explore-only": "uniform-random",
    "random": "uniform-random",
    "exploit-only": "greedy",
    "boltzmann": "softmax",
    "ab-test": "explore-then-commit",
}
STOP_NAMES: dict[str, type[StoppingRule]] = _by_file_name(STOPPING_RULES.values())
PROBLEM_NAMES = {
    re.sub(r"\B(?=[A-Z])", "-", kind.__name__.removesuffix("Bandit")).lower(): kind for kind in PROBLEMS.values()
}


def player(text: str) -> AnyPlayer:
    """`name`, or `file.py:Name` or `module:Name` for a class or function; then perhaps `:parameter=value,...`.

    `restarting:` may stand before any of those.
    """
    if "," in (name := text.partition(":")[0]) and not name.endswith(".py"):
        raise ValueError(f"give each policy its own --agent, got {name!r}")
    if _squashed(name) == "restarting" and re.match(r"[^=,]+(:|$)", inner := text.partition(":")[2]):
        # Its own parameter may follow those of the policy inside.
        inner, *probing = re.split(r"[:,](?=probing=[^,]*$)", inner)
        return player_of(Restarting, {"policy": inner, **parsing.arguments("".join(probing))})
    deep = {name.lower(): partial(DeepAgent, name) for name in SETTINGS}
    others = {other: POLICY_NAMES[name] for other, name in OTHER_NAMES.items()}
    kind, arguments = _read("policy", text, {**POLICY_NAMES, **others, **deep})
    return cast("AnyPlayer", make(kind, arguments)) if kind in deep.values() else player_of(kind, arguments)


def player_of(kind: Callable[..., object], arguments: Mapping[str, object]) -> AnyPlayer:
    """A policy is made at once. Anything else is made for each run, when it can be told of the problem."""
    if kind is EpsilonGreedy and isinstance(schedule := arguments.get("epsilon"), parsing.Schedule):
        if arguments.get("decay"):
            raise ValueError("epsilon has a schedule already: leave decay out")
        arguments = {**arguments, "epsilon": schedule.scale, "decay": schedule.power}
    if kind is Restarting and isinstance(inner := arguments.get("policy"), str):
        if not isinstance(policy := player(inner), Policy):
            raise ValueError(f"only a Policy can be restarted, and {inner!r} is not one")
        arguments = {**arguments, "policy": policy}
    factory = Factory(kind, _without_schedules(arguments))
    is_policy = isinstance(kind, type) and issubclass(kind, Policy)
    return cast("AnyPlayer", make(kind, arguments)) if is_policy and not factory.told else factory


def stopping_rule(text: str) -> StoppingRule:
    rule = make(*_read("stopping rule", text, STOP_NAMES))
    if not isinstance(rule, StoppingRule):
        raise ValueError(f"{type(rule).__name__} is not a stopping rule: it must be a subclass of StoppingRule")
    return rule


def problem_recipe(text: str | None, **lists: str | None) -> tuple[type[Problem], dict[str, object]]:
    """The problem's class and its arguments. `lists` are arguments that have options of their own."""
    text = text or KArmedBandit.id
    if text.lower().endswith(".csv"):
        raise ValueError("--problem takes no file: give a table of rewards to --rewards, and any other to --arms")
    kind, arguments = _read("problem", text, PROBLEMS if text.partition(":")[0] in PROBLEMS else PROBLEM_NAMES)
    if not (isinstance(kind, type) and issubclass(kind, Problem)):
        raise ValueError(f"{text!r} is not a problem: it must name a subclass of Problem")
    given = {name: parsing.values(f"--{name}", entries) for name, entries in lists.items() if entries is not None}
    if twice := given.keys() & arguments.keys():
        raise ValueError(f"{min(twice)} is given both in --problem and as --{min(twice)}")
    return kind, arguments | given


def make(kind: Callable[..., T], arguments: Mapping[str, object]) -> T:
    try:
        return kind(**_without_schedules(arguments))
    except TypeError as error:
        name = getattr(kind, "__name__", "DeepAgent")
        for argument in arguments if isinstance(kind, type) else ():
            checks.check_choice(f"{name} parameter", argument, parameters_of(kind))
        raise ValueError(f"cannot make {name}: {error}") from error


def parameters_of(kind: Callable[..., object]) -> list[str]:
    # Not the class's own signature, which would be that of its `__new__` or its metaclass.
    return list(inspect.signature(inspect.getattr_static(kind, "__init__")).parameters)[1:]


def _without_schedules(arguments: Mapping[str, object]) -> Mapping[str, object]:
    for name, value in arguments.items():
        if isinstance(value, parsing.Schedule):
            raise ValueError(f"{name} must be a number: only the epsilon of epsilon-greedy can shrink with t")
    return arguments


def _read(
    what: str, text: str, known: Mapping[str, Callable[..., object]]
) -> tuple[Callable[..., object], dict[str, object]]:
    name, _, arguments = text.partition(":")
    own = _OWN_CLASS.fullmatch(text)
    if own and _squashed(name) not in map(_squashed, known):
        return _own_code(own["home"], own["name"]), parsing.arguments(own["arguments"] or "")
    if name.endswith(".py"):
        raise ValueError(f"name the {what} in the file too, as in {name}:MyClass")
    return known[_find(what, name, known)], parsing.arguments(arguments)


def _squashed(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def _find(what: str, name: str, known: Iterable[str]) -> str:
    """The known name that matches, in any letter case and with or without hyphens."""
    spellings = {_squashed(each): each for each in known}
    return checks.check_choice(what, spellings.get(_squashed(name), name.lower()), spellings.values())


def _own_code(home: str, name: str) -> Callable[..., object]:
    is_file = home.endswith(".py")
    # As when Python runs a script: the file's neighbours can be imported, though never in place of a library.
    sys.path.append(str(Path(home).resolve().parent if is_file else Path.cwd()))
    try:
        # A file is run rather than imported, so that its classes reach Dask's workers by value.
        names = runpy.run_path(home, run_name="own_policy") if is_file else vars(import_module(home))
    except OSError:
        raise
    except Exception as error:
        raise ValueError(f"cannot load {home}: {type(error).__name__}: {error}") from error
    makers = {key: value for key, value in names.items() if callable(value)}
    maker: Callable[..., object] = makers[checks.check_choice(f"class or function in {home}", name, makers)]
    return maker
