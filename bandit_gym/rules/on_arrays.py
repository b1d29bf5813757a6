"""Calls the methods of a problem that is `vectorized`, each once for many steps, arms and episodes."""

from itertools import pairwise

import numpy as np

from bandit_gym.arrays import Floats, Integers
from bandit_gym.random import streams
from bandit_gym.random.streams import Keys
from bandit_gym.rules import faults, inspection
from bandit_gym.rules.arm_table import ArmTable, FixedArm
from bandit_gym.rules.hooks import ProblemRule
from bandit_gym.rules.steps import ArrayStep, MeanStep
from bandit_gym.rules.views import Arm


def contexts(problem: ProblemRule, table: ArmTable, keys: Keys, numbers: Integers) -> Floats:
    """The shape is (features, steps, arms or 1, episodes)."""
    found = np.zeros((problem.n_features, *numbers.shape))
    if problem.n_features:
        problem.context(step := ArrayStep(keys, streams.CONTEXTS, numbers, found))
        _check(problem, "context", found, None, step)
    if problem.has_arm_features:
        found, arms = found.repeat(problem.n_arms, axis=2), table.every_arm()
        problem.arm_context(arms, step := ArrayStep(keys, streams.ARM_CONTEXTS, numbers, found, problem.n_arms))
        _check(problem, "arm_context", found, arms, step)
    found.flags.writeable = False
    return found


def means(problem: ProblemRule, table: ArmTable, step: ArrayStep) -> Floats:
    """The shape is (steps or 1, arms, episodes or 1)."""
    shape, arms = table.values.shape[:1] + table.values.shape[2:], table.every_arm()
    found = np.empty(np.broadcast_shapes(shape, step.number.shape) if problem.varies else shape)
    found[:] = problem.mean(arms, MeanStep(step, problem.varies))
    _check(problem, "mean", found, arms, step)
    return found


def rewards(problem: ProblemRule, arms: FixedArm, step: ArrayStep, shape: tuple[int, ...]) -> Floats:
    found = np.asarray(problem.reward(arms, step), np.float64)
    found = found if found.shape == shape else np.full(shape, found)
    _check(problem, "reward", found, arms, step)
    return found


def changed(problem: ProblemRule, table: ArmTable, keys: Keys, numbers: Integers, **pull: Floats | Integers) -> Floats:
    """The values of the arms' table before each of these steps, and after the last. `pull` is for `change` to read."""
    values = np.empty((len(numbers) + 1, *table.values.shape[1:3], len(keys)))
    values[0] = table.values[0]
    arms, step = np.arange(values.shape[2])[:, None], ArrayStep(keys, streams.DRIFT, numbers, values, values.shape[2])
    vars(step).update(pull)

    def change(rows: Floats) -> None:
        arm = table.fill(Arm(), rows, arms)
        problem.change(arm, step)
        for name, where in table.layout.items():
            rows[where] = vars(arm)[name]

    if problem.change_only_adds:
        values[1:] = 0.0
        change(values[1:].swapaxes(0, 1))
        _add_up(values)
    else:
        for index in range(len(numbers)):
            values[index + 1] = values[index]
            step.go((index,))
            change(values[index + 1])
    if np.isnan(values[-1] if problem.change_only_adds else values).any():
        raise ValueError(f"{type(problem).__name__}.change set a field to NaN")
    return values


def _add_up(values: Floats) -> None:
    """Running sums along the first axis. NumPy's own go down one column at a time, which is slow if there are many."""
    if len(values) > values[0].size:
        values.cumsum(axis=0, out=values)
    else:
        for before, row in pairwise(values):
            row += before


def _check(problem: ProblemRule, method: str, found: Floats, arms: Arm | None, step: ArrayStep) -> None:
    if not inspection.is_built_in(type(problem)):
        faults.check_all(problem, method, found, None if arms is None else np.asarray(arms.number), step.number)
