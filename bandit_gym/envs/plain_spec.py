"""Keeps a ready problem in an environment's spec as plain data, so that the spec survives JSON."""

import copy
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from bandit_gym import checks
from bandit_gym.problems import PROBLEMS, Problem, make_problem

# Gymnasium copies a spec for each wrapper, so a large table stays as it is, and has no JSON form.
_MOST_NUMBERS = 10**6

ProblemArgument = Problem | str | Mapping[str, Any]


class PlainSpec:
    """The `spec` attribute of an environment. Gymnasium's JSON would keep a problem's fields, but lose its class."""

    def __get__(self, env: object, kind: object = None) -> EnvSpec | None:
        spec: EnvSpec | None = getattr(env, "_spec", None)
        return spec

    def __set__(self, env: object, spec: EnvSpec | None) -> None:
        if spec and isinstance(problem := spec.kwargs.get("problem"), Problem):
            with suppress(TypeError, ValueError, ImportError, AttributeError):
                described = {"class": _class_name(problem), "parameters": _plain(problem.parameters)}
                spec = copy.copy(spec)
                spec.kwargs = spec.kwargs | {"problem": described}
        # Not through vars(env), which would slow every later read of an attribute.
        env._spec = spec  # type: ignore[attr-defined]


def problem_from(problem: ProblemArgument, parameters: Mapping[str, object]) -> Problem:
    """The problem that an environment's arguments describe."""
    if isinstance(problem, Mapping):
        if problem.keys() != {"class", "parameters"}:
            raise ValueError(
                "this spec lost its problem's class; JSON keeps only a class that can be imported, with parameters "
                f"that are text or up to {_MOST_NUMBERS:,} numbers, got {checks.shown(problem)}"
            )
        name = problem["class"]
        kind = PROBLEMS.get(name) or pkgutil.resolve_name(name)
        if not (isinstance(kind, type) and issubclass(kind, Problem)):
            raise ValueError(f"{name} is not a Problem")
        problem = kind(**_restored(problem["parameters"]))
    return make_problem(problem, **parameters)


def _class_name(problem: Problem) -> str:
    kind = type(problem)
    name = f"{kind.__module__}:{kind.__qualname__}"
    if pkgutil.resolve_name(name) is not kind:
        raise TypeError("another class has its name")
    return problem.id if problem.built_in else name


def _plain(value: object) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is dict and all(isinstance(key, str) for key in value) and "ndarray" not in value:
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if type(value) is np.ndarray and value.dtype.kind in "biuf" and value.size <= _MOST_NUMBERS:
        return {"ndarray": value.tolist(), "dtype": value.dtype.name}
    raise TypeError("it has no plain form")


def _restored(value: Any) -> Any:
    if isinstance(value, Mapping):
        if "ndarray" in value:
            return np.array(value["ndarray"], value["dtype"])
        return {key: _restored(entry) for key, entry in value.items()}
    return tuple(map(_restored, value)) if isinstance(value, list) else value
