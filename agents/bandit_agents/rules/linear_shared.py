"""`shared=True`: one ridge regression for all arms, of the reward on the pulled arm's features."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, ClassVar, Self, cast

import numpy as np

from bandit_agents.rules import linear_features as features
from bandit_agents.rules.fields import Run
from bandit_agents.rules.linear_algebra import (
    WIDTH,
    column_dots,
    dot,
    padded,
    quadratic_forms,
    scale_columns,
    set_column,
)
from bandit_agents.rules.linear_model import (
    FLAT,
    HIGH_LEVERAGE,
    NEGLECTED,
    LinearArm,
    LinearPolicy,
    LinearRun,
    add_penalty,
    learn_spread,
    new_regression,
    noise_of,
    regress,
)
from bandit_agents.rules.rule import Fields, Rule
from bandit_gym.checks import check_flag
from bandit_gym.random.elementary import positive_log

_LARGEST = sys.float_info.max


class SharedModel(LinearPolicy):
    """It takes the place of the model for each arm. The policy's own `score` stays as it is."""

    uses_arm_features = True
    learn_every_arm = Rule.learn_every_arm

    def start_arrays(self, run: Run) -> Fields:
        return {"draw": 0.0}

    def start_run(self, run: Run) -> Fields:
        room = {name: np.zeros((run.n_features + 1) * WIDTH) for name in ("group", "points")}
        room |= {"found": np.zeros(WIDTH), "inverse_unit": np.zeros(padded(run.n_features + 1))}
        return {**super().start_run(run), **new_regression(run.n_features, self.ridge), **room}

    def survey(self, arms: Sequence[LinearArm], run: LinearRun) -> None:
        start_survey(run)
        for first in range(0, len(arms), WIDTH):
            set_points(arms, first, run)
            set_predictions(arms, first, run)
            set_leverages(arms, first, run)

    def predict(self, arm: LinearArm, run: LinearRun) -> tuple[float, float, float]:
        # The pulls so far have an average leverage of (features + 1) / pulls. Chance alone gives a few times that.
        neglect = max(arm.leverage * (run.pulls / (HIGH_LEVERAGE * (run.varying + 1))), 1.0)
        # A few rewards can miss a large one, so doubt about a neglected kind of arm must grow without end.
        variance = arm.leverage * run.noise * max(1 + 2 * positive_log(neglect / NEGLECTED), 1.0)
        # Working before any `if` lets several arms be scored at once.
        return (arm.prediction, arm.leverage, 1.0) if self.textbook else (arm.prediction, variance, neglect)

    def merit(self, arm: LinearArm, run: LinearRun) -> float:
        features.set_point(run, arm.features)
        return dot(run.weights, run.point)

    def learn(self, arm: LinearArm, run: LinearRun, reward: float) -> None:
        n_features = len(arm.features)
        if self.textbook:
            features.set_point(run, arm.features)
            regress(run, run, n_features, reward, 1.0)
            return
        features.set_units(run, arm.features)
        features.set_point(run, arm.features)
        features.record_point(run)
        if run.pulls == 1:
            run.diagonal[n_features] = FLAT
        run.squares += regress(run, run, n_features, reward, 1.0)
        run.errors = run.pulls - 1
        learn_spread(run, reward)
        features.move_a_penalty(run, n_features, self.ridge)
        if run.column >= 0:
            add_penalty(run, run, n_features)

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self).__bases__[0], **self.parameters), ()


def start_survey(run: LinearRun) -> None:
    run.noise = noise_of(run)
    for i in range(len(run.inverse_unit)):
        run.inverse_unit[i] = min(max(1 / run.unit[i], -_LARGEST), _LARGEST)


def set_points(arms: Sequence[LinearArm], first: int, run: LinearRun) -> None:
    """Puts a group of arms, from the `first` on, into the columns of `run.points`, in the model's units."""
    for column in range(min(WIDTH, len(arms) - first)):
        set_column(run.group, column, arms[first + column].features)
    scale_columns(run.points, run.group, run.origin, run.inverse_unit, features.FARTHEST)
    if run.pulls > 0 and run.varying < run.n_features:
        # The first change of a feature will be its unit. Seeing it now makes the arm worth a try.
        for i in range(run.n_features):
            if run.unit[i] == math.inf:
                for cell in range(i * WIDTH, (i + 1) * WIDTH):
                    run.points[cell] = run.group[cell] != run.origin[i]


def set_predictions(arms: Sequence[LinearArm], first: int, run: LinearRun) -> None:
    column_dots(run.found, run.weights, run.points)
    for column in range(min(WIDTH, len(arms) - first)):
        arms[first + column].prediction = run.found[column]


def set_leverages(arms: Sequence[LinearArm], first: int, run: LinearRun) -> None:
    count = min(WIDTH, len(arms) - first)
    quadratic_forms(run.found, run.lower, run.diagonal, run.points, count)
    for column in range(count):
        arms[first + column].leverage = run.found[column]


@dataclass(frozen=True)
class Shareable(LinearPolicy):
    """A linear policy that takes `shared=True`.

    The two models have other fields, and a rule's methods are compiled by class. So `LinUCB(shared=True)` is of a
    subclass of LinUCB, with the same name, in which `shared_model` stands before the model for each arm.
    """

    shared_model: ClassVar[type[SharedModel]] = SharedModel

    shared: bool = field(default=False, kw_only=True)

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        plain: Any = cls.__bases__[0] if issubclass(cls, SharedModel) else cls
        if check_flag("shared", keywords.get("shared", cls.shared)):
            return cast(Self, super().__new__(_with_shared_model(plain)))
        # Python would not call __init__ on an object of a parent class, as when `replace` turns `shared` off.
        return super().__new__(cls) if plain is cls else plain(*arguments, **keywords)


@cache
def _with_shared_model(kind: type[Shareable]) -> Any:
    names = {"__module__": kind.__module__, "__qualname__": kind.__qualname__, "__doc__": kind.__doc__}
    return type(kind.__name__, (kind, kind.shared_model), names)
