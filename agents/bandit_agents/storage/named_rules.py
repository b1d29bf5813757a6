"""A rule as its name and its parameters. A file never names code to import: the caller supplies a user's class."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar, cast

from bandit_agents.policies import POLICIES, Restarting
from bandit_agents.rules.rule import Rule
from bandit_gym import checks

Kind = TypeVar("Kind", bound=Rule)


def named(rule: Rule) -> dict[str, Any]:
    inner = {"policy": named(rule.policy)} if isinstance(rule, Restarting) else {}
    return {"name": type(rule).__name__, "built_in": rule.built_in, "parameters": rule.parameters | inner}


def rule_from(
    argument: str, saved: Mapping[str, Any], own: type[Kind] | Kind | None, built_in: Mapping[str, type[Kind]]
) -> Kind:
    """`own` is what the user passed as this argument. For a restarted policy, it is the one inside."""
    name, parameters = saved["name"], {key: _tuples(value) for key, value in saved["parameters"].items()}
    if name == Restarting.__name__ and isinstance(parameters.get("policy"), Mapping):
        given: Any = own.policy if isinstance(own, Restarting) else None if own is Restarting else own
        inner = rule_from(argument, parameters.pop("policy"), given, POLICIES)
        return cast(Kind, Restarting(inner, **parameters))
    kind = type(own) if isinstance(own, Rule) else own
    if kind is None and saved["built_in"]:
        kind = built_in[checks.check_choice(argument, name, built_in)]
    if kind is None or kind.__name__ != name:
        raise ValueError(f"its {argument} is {name}; pass that class, as in Agent.load(path, {argument}={name})")
    derived = {field.name for field in fields(kind) if not field.init}
    return kind(**{key: value for key, value in parameters.items() if key not in derived})


def _tuples(value: object) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
