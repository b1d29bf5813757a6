"""Write docs/reference.md from the docstrings. It fails if a public class or function leaves an argument out."""

import dataclasses
import inspect
import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from types import ModuleType

import gymnasium

import bandit_agents
import bandit_gym
from bandit_agents import Policy, StoppingRule, figures
from bandit_agents.analysis.advice import Advice
from bandit_agents.analysis.off_policy import OffPolicyValue
from bandit_agents.analysis.replay import PolicyReplay, Replay
from bandit_agents.policies import POLICIES, maths
from bandit_agents.rules.rule import Rule
from bandit_agents.service.shared_agent import Decision
from bandit_gym.rules.hooks import ProblemRule
from bandit_gym.tables import read_data, read_rewards

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Reference

Every public class and function. An argument that several share is described once: at the start of the section, or at
the first method that takes it. `python scripts/write_reference.py` writes this page from the docstrings, which
`help(name)` shows in full. Arguments after a `*` must be given by name.
"""
# Their methods are Gymnasium's, or the guides describe them.
_WITHOUT_METHODS = (gymnasium.Env, gymnasium.vector.VectorEnv, bandit_gym.Problem)
# Only the library calls these.
_LEFT_OUT = ("arm_fields", "run_fields", "built_in", "parameters", "label")
_REFERS_BACK = re.compile(r"As for `\w+`\.")
_RETURNED = (Advice, Decision, Replay, PolicyReplay, OffPolicyValue)
# The bases in which a class's settings are declared and described.
_DECLARED_IN: dict[object, type] = {bandit_gym.Problem: ProblemRule, Policy: Rule}

Thing = Callable[..., object]
Argument = tuple[str, str]  # its name and its description


def page() -> str:
    agents = _public(bandit_agents)
    policies = {name: agents.pop(name) for name in list(agents) if agents[name] in POLICIES.values()}
    parts = [
        INTRODUCTION,
        *_section("bandit_gym", _public(bandit_gym)),
        *_section("bandit_gym.tables", {thing.__name__: thing for thing in (read_data, read_rewards)}),
        *_section("bandit_agents", agents),
        *_policies(policies),
        *_maths(),
        *_section("bandit_agents.figures", _public(figures)),
        *_section("What calls return", {thing.__name__: thing for thing in _RETURNED}),
    ]
    return "\n".join(part.rstrip() + "\n" for part in parts if part)


def _public(module: ModuleType) -> dict[str, Thing]:
    things = {name: getattr(module, name) for name in module.__all__}
    ordered = sorted(things, key=str.lower)
    return {name: things[name] for name in ordered if inspect.isfunction(things[name]) or inspect.isclass(things[name])}


def _section(title: str, things: Mapping[str, Thing]) -> Iterator[str]:
    shared = _shared(things.values())
    yield f"## {title}"
    if shared:
        yield f"Shared arguments:\n\n{_listed(shared)}"
    for name, thing in things.items():
        yield f"### {name}"
        yield ("" if thing in _RETURNED or not _parameters(thing) else f"`{_call(name, thing)}`\n\n") + _summary(thing)
        yield _listed([argument for argument in _arguments(thing) if argument not in shared])
        if inspect.isclass(thing) and _shows_members(thing) and (members := "".join(_members(thing))):
            yield f"Members:\n\n{members}"


def _policies(policies: Mapping[str, Thing]) -> Iterator[str]:
    shared = _shared(policies.values())
    yield "## Policies"
    yield "These are in `bandit_agents` too. [Policies](policies.md#formulas) has their formulas. Several share:"
    yield _listed(shared)
    yield "The policies, with their other parameters:"
    yield "".join(
        f"- `{_call(name, policy)}`\n" + _listed([each for each in _arguments(policy) if each not in shared], "  ")
        for name, policy in policies.items()
    )


def _maths() -> Iterator[str]:
    """Most of its draws are also the methods of `Step`, where their arguments are described."""
    yield f"## {maths.__name__}"
    yield " ".join((inspect.getdoc(maths) or "").split())
    functions = _public(maths)
    draws = [name for name in functions if hasattr(bandit_gym.Step, name)]
    yield f"{_names(draws)} are as in [`Step`](#step): write `beta(run, a, b)`, say."
    yield "".join(
        f"- `{name}({', '.join(map(_with_default, _parameters(function)))})`: {_summary(function)}\n"
        for name, function in functions.items()
        if name not in draws
    )


def _shared(things: Collection[Thing]) -> list[Argument]:
    """For each name, the description that the most of them give it, if several do."""
    counts = Counter(argument for thing in things if thing not in _RETURNED for argument in _arguments(thing))
    commonest = {name: text for (name, text), count in reversed(counts.most_common()) if count > 1}
    return sorted(commonest.items())


def _shows_members(kind: type) -> bool:
    return kind in (Policy, StoppingRule) or not issubclass(kind, (*_WITHOUT_METHODS, Rule, Advice))


def _members(kind: type) -> Iterator[str]:
    """A method's summary says what it needs, so only its options are listed."""
    # A stopping rule shares its other methods with a policy.
    owners = (
        [kind] if kind is StoppingRule else [base for base in kind.__mro__ if base.__module__.startswith("bandit_")]
    )
    members = ChainMap(*(dict(vars(owner)) for owner in reversed(owners)))
    public = {name: value for name, value in members.items() if name[0] != "_" and name not in _LEFT_OUT}
    seen: set[Argument] = set()
    for name, value in public.items():
        if isinstance(value, property) and value.__doc__:
            yield f"- `{name}`: {_summary(value)}\n"
        elif inspect.isroutine(value):
            method = getattr(kind, name)
            options = [each.name for each in _parameters(method) if each.default is not each.empty]
            own = [each for each in _arguments(method) if each[0] in options and not _REFERS_BACK.fullmatch(each[1])]
            # The arguments of a rule's methods are the same few, which its guide explains.
            yield f"- `{_call(name, method, described=not issubclass(kind, Rule))}`: {_summary(method)}\n"
            yield _listed([each for each in own if each not in seen], "  ")
            seen.update(own)
    if plain := [name for name, value in public.items() if isinstance(value, property) and not value.__doc__]:
        yield f"- {_names(plain)}\n"


def _listed(arguments: Collection[Argument], indent: str = "") -> str:
    by_text = defaultdict(list)
    for name, text in arguments:
        by_text[text].append(name)
    return "".join(f"{indent}- {_names(names)}: {text}\n" for text, names in by_text.items())


def _names(names: Collection[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _call(name: str, thing: Thing, *, described: bool = True) -> str:
    parameters, documented = _parameters(thing), dict(_arguments(thing))
    missing = [each.name for each in parameters if each.name not in documented and each.kind is not each.VAR_KEYWORD]
    if (described and missing) or not thing.__doc__:
        raise ValueError(f"the docstring of {name} does not describe: {', '.join(missing) or 'anything'}")
    by_position = [_with_default(each) for each in parameters if each.kind is not each.KEYWORD_ONLY]
    by_name = [_with_default(each) for each in parameters if each.kind is each.KEYWORD_ONLY]
    rest = [by_position.pop()] if by_position and by_position[-1].startswith("**") else []
    return f"{name}({', '.join([*by_position, *(['*', *by_name] if by_name else []), *rest])})"


def _parameters(thing: Thing) -> list[inspect.Parameter]:
    if inspect.isclass(thing) and (getattr(thing, "_is_protocol", False) or not inspect.isfunction(thing.__init__)):
        return []
    signature = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing)
    return [each for each in signature.parameters.values() if each.name != "self"]


def _with_default(parameter: inspect.Parameter) -> str:
    default = parameter.default
    if default is parameter.empty or default is dataclasses.MISSING:
        return ("**" if parameter.kind is parameter.VAR_KEYWORD else "") + parameter.name
    if isinstance(default, float):
        return f"{parameter.name}={default:.4g}"
    return f"{parameter.name}={default!r}" if isinstance(default, int | str | tuple | None) else f"{parameter.name}=..."


def _summary(thing: object) -> str:
    return " ".join((inspect.getdoc(thing) or "").partition("\n\n")[0].split())


def _arguments(thing: object) -> list[Argument]:
    owners = (thing, _DECLARED_IN[thing]) if thing in _DECLARED_IN else (thing,)
    text = "\n\n".join(inspect.getdoc(each) or "" for each in owners)
    sections = re.findall(r"^(?:Args|Attributes):\n((?: {4}.*\n?)+)", text, re.MULTILINE)
    entries = re.findall(r"^ {4}\**(\w+): (.*(?:\n {8}.*)*)", "\n".join(sections), re.MULTILINE)
    return [(name, " ".join(text.split())) for name, text in entries]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
