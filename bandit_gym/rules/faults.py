"""Checks of what a problem's methods give, with messages that name the method, the arm and the step."""

from functools import lru_cache
from numbers import Real

import numpy as np

from bandit_gym import checks
from bandit_gym.arrays import Floats, Integers
from bandit_gym.rules import views
from bandit_gym.rules.hooks import ProblemRule
from bandit_gym.rules.views import Step


def limits_of(problem: ProblemRule, method: str) -> tuple[float, float]:
    """The lowest and the highest number that a method may give."""
    if method == "mean":
        return -checks.MAX_MAGNITUDE, checks.MAX_MAGNITUDE
    return _finite_range(problem.reward_range if method == "reward" else problem.context_range)


@lru_cache
def _finite_range(ends: tuple[float, float]) -> tuple[float, float]:
    return checks.finite_range(*ends)


def fault(problem: ProblemRule, method: str, what: str, arm: int | None, step: int, advice: str = "") -> ValueError:
    where = f"at step {step}" if arm is None else f"for arm {arm} at step {step}"
    return ValueError(f"{type(problem).__name__}.{method} {what} {where}{advice}")


def failure(problem: ProblemRule, method: str, error: Exception, arm: int | None, step: int) -> ValueError:
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, AttributeError) and isinstance(error.obj, Step):
        cause = f"a step has number, context, shuffled(n) and draws such as uniform(), but no {error.name}"
        if error.name in ("pulled", "paid"):
            cause = views.CHANGE_READS_PULL if method == "change" else views.ONLY_CHANGE_READS_PULL
    return fault(problem, method, "failed", arm, step, f": {cause}")


def checked(problem: ProblemRule, method: str, value: object, arm: int | None, step: int) -> float:
    """The number that the method gave, as a float."""
    low, high = limits_of(problem, method)
    number = as_number(value)
    if low <= number <= high:
        return number
    if value is None:
        advice = "; is a `return` missing?"
    elif abs(number) <= checks.MAX_MAGNITUDE:
        name = "reward_range" if method == "reward" else "context_range"
        advice = ", outside its {} ({:g}, {:g})".format(name, *getattr(problem, name))
    else:
        advice = f"; it must give one finite number, of size {checks.MAX_MAGNITUDE:g} at most"
    raise fault(problem, method, f"gave {checks.shown(value)}", arm, step, advice)


def check_all(problem: ProblemRule, method: str, values: Floats, arms: Integers | None, steps: Integers) -> None:
    """As `checked`, for arrays."""
    low, high = limits_of(problem, method)
    if not low <= values.min() <= values.max() <= high:
        every = np.broadcast_arrays(values, steps, -1 if arms is None else arms)
        value, step, arm = (each[~((low <= every[0]) & (every[0] <= high))][0].item() for each in every)
        checked(problem, method, value, None if arms is None else arm, step)


def check_none(problem: ProblemRule, method: str, value: object, arm: int | None, step: int) -> None:
    if value is not None:
        target = "the arm's fields" if method == "change" else "step.context[i]"
        raise fault(problem, method, f"returned {checks.shown(value)}", arm, step, f"; it must set {target} instead")


def as_number(value: object) -> float:
    """NaN for anything but one number."""
    if isinstance(value, (float, bool)):
        return float(value)
    if isinstance(value, np.ndarray | np.generic):
        return float(value) if value.shape == () and value.dtype.kind in "biuf" else np.nan
    too_large = isinstance(value, int) and abs(value) > checks.MAX_MAGNITUDE
    return float(value) if isinstance(value, Real) and not too_large else np.nan
