"""Checks of a problem's class and settings, so that a slip in a user's own is refused rather than played."""

import inspect
from collections.abc import Collection
from itertools import pairwise
from numbers import Real

from bandit_gym import checks, labels
from bandit_gym.rules.hooks import ProblemRule

_HOOKS = ("arms", "mean", "reward", "change", "context", "arm_context", "divergence")
_DERIVED = ("built_in", "parameters", "redrawn", "fixed", "moves", "has_best_arm", "expected_rewards", "arm_fields")
_FLAGS = ("hindsight", "varies", "reacts", "vectorized", "change_only_adds")


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("bandit_gym.")


def in_one_order(
    kind: type, by_arm: Collection[str], arguments: tuple[object, ...], keywords: dict[str, object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    """Arguments that are labelled by arm, as pandas gives them, in the order of `names` or else of the first."""
    every = dict(zip(getattr(kind, "__match_args__", ()), arguments, strict=False)) | keywords
    labelled = {name: found for name, value in every.items() if name in by_arm and (found := labels.of(value))}
    if not labelled or len(every) != len(arguments) + len(keywords):
        return arguments, keywords
    order, names = next(iter(labelled.values())), every.get("names")
    if checks.is_list(names):
        # Names that are a column of the same table have its labels.
        texts = list(map(str, names))
        order = texts if set(texts) & set(order) else labels.of(names) or order
    return (), every | {name: labels.in_order(name, every[name], order) for name in labelled}


def check_class(kind: type, base: type) -> None:
    """Refuses the slips that would silently drop a parameter, a setting or a method."""
    own = [each for each in kind.__mro__ if each not in base.__mro__ and not is_built_in(each)]
    for each in own:
        if issubclass(each, base):
            checks.check_dataclass(each)
        for name, member in (dict.fromkeys(inspect.get_annotations(each)) | vars(each)).items():
            if name in _DERIVED or (name == "changes" and not isinstance(member, property)):
                hint = "did you mean change?" if name == "changes" else "give yours another name"
                raise ValueError(f"{each.__name__}.{name} is worked out by Problem; {hint}")
            if name in _HOOKS:
                checks.check_method(each, name, member, getattr(ProblemRule, name))
    for method in "mean", "reward":
        if getattr(kind, method) is getattr(ProblemRule, method):
            raise ValueError(f"{kind.__name__} needs the method {method}(self, arm, step)")
    if own and vars(kind)["id"] in _built_in_ids(base):
        raise ValueError(f"{kind.__name__} cannot take the id of a built-in problem")


def checked_settings(problem: ProblemRule) -> dict[str, object]:
    kind = type(problem)
    if not hasattr(problem, "n_arms"):
        raise ValueError(f"{kind.__name__} needs n_arms, the number of its arms")
    n_arms = checks.check_integer("n_arms", problem.n_arms, 1, checks.MAX_ARMS)
    names = range(n_arms) if problem.names is None else checks.check_list("names", problem.names, n_arms)
    max_steps = checks.check_integer("max_steps", problem.max_steps, 1, checks.MAX_STEPS)
    default_steps = checks.check_integer("default_steps", problem.default_steps, 1, checks.MAX_STEPS)
    n_features = checks.check_integer("n_features", problem.n_features, 0, checks.MAX_FEATURES)
    if problem.has_arm_features:
        checks.check_arm_features(kind.__name__, n_arms, n_features)
    if not is_built_in(kind):
        if problem.reacts and not problem.changes:
            raise ValueError(f"{kind.__name__} reacts, so it needs the method change(self, arm, step)")
        if problem.reacts and problem.hindsight:
            raise ValueError(f"{kind.__name__} reacts, so it has no regret, in hindsight or otherwise")
        writer = next(owner for owner in kind.__mro__ if "context" in vars(owner))
        if n_features and writer is ProblemRule and not problem.has_arm_features:
            raise ValueError(f"{kind.__name__} has n_features, so it needs the method context(self, step)")
        if not n_features and not is_built_in(writer):
            raise ValueError(f"{kind.__name__} has a context, so it needs n_features, the context's length")
        checks.check_list("known_values", problem.known_values, n_arms)
        if problem.variances is not None:
            checks.check_numbers("variances", problem.variances, n_arms, 0, float("inf"))
    return {
        "n_arms": n_arms,
        "names": tuple(map(str, names)),
        "reward_range": _check_range("reward_range", problem.reward_range),
        "n_features": n_features,
        "context_range": _check_range("context_range", problem.context_range),
        "default_steps": min(default_steps, max_steps),
        "max_steps": max_steps,
        "phase_starts": check_step_numbers("phase_starts", problem.phase_starts),
        **{name: checks.check_flag(name, getattr(problem, name)) for name in _FLAGS},
    }


def check_step_numbers(name: str, given: object) -> tuple[int, ...]:
    listed = given if checks.is_list(given) else [given]
    steps = tuple(checks.check_integer(name, step, 1, checks.MAX_STEPS) for step in listed)
    if any(earlier >= later for earlier, later in pairwise(steps)):
        raise ValueError(f"{name} must increase, got {checks.shown(steps)}")
    return steps


def _built_in_ids(base: type) -> set[str]:
    kinds: list[type] = list(filter(is_built_in, type.__subclasses__(base)))
    return {vars(kind)["id"] for kind in kinds}.union(*map(_built_in_ids, kinds))


def _check_range(name: str, given: object) -> tuple[float, float]:
    if checks.is_list(given) and len(given) == 2 and all(isinstance(end, Real) for end in given):
        low, high = given
        lowest, highest = checks.finite_range(low, high)
        if lowest <= highest:
            return float(low), float(high)
    raise ValueError(f"{name} must be (lowest, highest), got {checks.shown(given)}")
