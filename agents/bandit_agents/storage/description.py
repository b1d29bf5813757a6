"""An experiment as plain data, and the experiment that such data describes."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields

import numpy as np

from bandit_agents.files import release
from bandit_agents.results.described import DescribedProblem, DescribedStop, Description
from bandit_agents.results.divergences import divergences_from_best
from bandit_agents.results.experiment import Experiment
from bandit_agents.rules.rule import Rule
from bandit_agents.stopping import STOPPING_RULES, StoppingRule
from bandit_agents.storage.identity import fingerprint_of
from bandit_agents.storage.named_rules import named
from bandit_gym import checks
from bandit_gym.problems import Problem, make_problem

SETTINGS = tuple(field.name for field in fields(Experiment) if field.name not in ("problem", "stop", "compiled"))
# Larger arrays are stored beside the JSON.
_MOST_NUMBERS_AS_TEXT = 1000


def describe(experiment: Experiment, policies: Mapping[str, Description]) -> Description:
    return {
        "problem": _describe_problem(experiment),
        **{name: getattr(experiment, name) for name in SETTINGS},
        "stop": experiment.stop and _describe_stop(experiment.stop),
        "policies": [_plain({"label": label, **policy}) for label, policy in policies.items()],
    }


def this_build() -> Description:
    """What a fingerprint depends on, apart from the code."""
    return {"release": release(), "python": f"{sys.version_info.major}.{sys.version_info.minor}"}


def same_build(first: Description, second: Description) -> bool:
    return all(first.get(key) == second.get(key) for key in ("release", "python"))


def describe_rule(rule: Rule) -> Description:
    return describe_player(rule, **named(rule))


def describe_player(player: object, name: str, built_in: bool, parameters: Mapping[str, object]) -> Description:
    code = fingerprint_of(player)
    return {"name": name, "built_in": built_in, "parameters": parameters, "code": code, **this_build()}


def _describe_stop(stop: StoppingRule) -> Description:
    return stop.description if isinstance(stop, DescribedStop) else _plain(describe_rule(stop) | {"label": stop.label})


def _describe_problem(experiment: Experiment) -> Description:
    problem = experiment.problem
    if isinstance(problem, DescribedProblem):
        return problem.description
    described = {"id": problem.id, "built_in": problem.built_in, "parameters": problem.parameters}
    described |= {"code": fingerprint_of((problem, *_first_arms(problem))), **this_build()}
    return _plain(described if problem.built_in else described | {"facts": facts_of(experiment)})


def _first_arms(problem: Problem) -> list[object]:
    """A user's `arms` may read them from a file, which no fingerprint of code would see."""
    phases = range(0 if problem.built_in else len(problem.phase_starts) + 1)
    return [problem.arm_fields(np.zeros(1, np.uint64), phase) for phase in phases]


def facts_of(experiment: Experiment) -> Description:
    """What a DescribedProblem knows of the problem."""
    problem = experiment.problem
    names = "names", "reward_range", "n_features", "max_steps", "hindsight", "known_values", "variances"
    facts = {name: getattr(problem, name) for name in (*names, "fixed", "changes", "varies", "reacts", "phase_starts")}
    with suppress(ValueError):
        facts["expected_rewards"] = problem.expected_rewards
    if problem.redrawn or (problem.has_best_arm and "expected_rewards" not in facts):
        facts["first_means"] = experiment.first_means(range(experiment.runs))
    # A fault in `divergence` is for the figure to report. It must not cost the results.
    with suppress(Exception):
        if divergences := divergences_from_best(problem):
            facts["divergences"] = divergences
    return _plain(facts)


def experiment_from(description: Description) -> Experiment:
    problem, stop = description["problem"], description["stop"]
    if stop and stop["built_in"]:
        stop = STOPPING_RULES[checks.check_choice("stopping rule", stop["name"], STOPPING_RULES)](**stop["parameters"])
    elif stop:
        stop = DescribedStop(stop)
    return Experiment(
        make_problem(problem["id"], **problem["parameters"]) if problem["built_in"] else DescribedProblem.of(problem),
        stop=stop,
        **{name: description[name] for name in SETTINGS},
    )


def differences(stored: Description, wanted: Description) -> list[str]:
    """The settings in which two experiments differ, apart from their policies."""
    names = [f"{name}, which was {stored[name]}" for name in SETTINGS if stored[name] != wanted[name]]
    for name, words in ("problem", "the problem, or its code"), ("stop", "the stopping rule, or its code"):
        first, second = stored[name], wanted[name]
        if first and second and not same_build(first, second):
            same = may_be_same(first, second)
        else:
            same = (first and first["code"]) == (second and second["code"])
        names += [] if same else [words]
    return names


def may_be_same(first: Description, second: Description) -> bool:
    """Whether two builds describe one thing, as far as its name, and the parameters and means that both know, tell."""
    shared = sorted(first["parameters"].keys() & second["parameters"].keys())
    same_name = all(first.get(key) == second.get(key) for key in ("id", "name", "built_in"))
    ours, theirs = (json.loads(as_json([each["parameters"][name] for name in shared])) for each in (first, second))
    facts = [each.get("facts", {}) for each in (first, second)]
    means = {"expected_rewards", "first_means"} & facts[0].keys() & facts[1].keys()
    return same_name and ours == theirs and all(np.array_equal(facts[0][name], facts[1][name]) for name in means)


def as_json(content: object, keep: Callable[[str, np.ndarray], object] = lambda key, array: None) -> str:
    """An array is written as {"$array": key}, and handed to `keep`."""

    def refer(array: np.ndarray) -> dict[str, str]:
        key = f"array_{fingerprint_of(array)}"
        keep(key, array)
        return {"$array": key}

    return json.dumps(content, default=refer, indent=1)


def _plain(description: Mapping[str, object]) -> Description:
    return {name: _plain_value(value) for name, value in description.items()}


def _plain_value(value: object) -> object:
    """As it would come back from a file."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size > _MOST_NUMBERS_AS_TEXT:
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return _plain({str(name): item for name, item in value.items()})
    if isinstance(value, list | tuple | range):
        return list(value) if {*map(type, value)} <= {int, float, str} else list(map(_plain_value, value))
    if isinstance(value, int | float | str | None):
        return value
    # The fingerprint tells such things apart. Their repr may hold an address.
    return f"<{getattr(value, '__name__', type(value).__name__)}>"
