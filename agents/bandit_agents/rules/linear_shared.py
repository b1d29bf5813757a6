"""`shared=True`: one ridge regression for all arms, of the reward on the pulled arm's features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, ClassVar, Self, cast

from bandit_agents.rules import linear_features as features
from bandit_agents.rules.fields import Run
from bandit_agents.rules.linear_algebra import dot, lower_times, weighted_dot
from bandit_agents.rules.linear_model import (
    FLAT,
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
from bandit_gym.random.elementary import log


class SharedModel(LinearPolicy):
    """It takes the place of the model for each arm. The policy's own `score` stays as it is."""

    uses_arm_features = True
    learn_every_arm = Rule.learn_every_arm

    def start_arrays(self, run: Run) -> Fields:
        return {"draw": 0.0}

    def start_run(self, run: Run) -> Fields:
        return {**super().start_run(run), **new_regression(run.n_features, self.ridge)}

    def survey(self, arms: Sequence[LinearArm], run: LinearRun) -> None:
        run.noise = noise_of(run)
        for arm in arms:
            self.assess(arm, run)

    def assess(self, arm: LinearArm, run: LinearRun) -> None:
        """Sets the arm's prediction and leverage, and leaves L · x in `run.parts`."""
        features.set_point(run, arm.features)
        if not self.textbook and run.pulls > 0 and run.varying < len(arm.features):
            # The first change of a feature will be its unit. Seeing it now makes the arm worth a try.
            for i in range(len(arm.features)):
                if run.unit[i] == math.inf and arm.features[i] != run.origin[i]:
                    run.point[i] = 1.0
        lower_times(run.parts, run.lower, run.point)
        arm.prediction, arm.leverage = dot(run.weights, run.point), weighted_dot(run.parts, run.diagonal, run.parts)

    def predict(self, arm: LinearArm, run: LinearRun) -> tuple[float, float, float]:
        if self.textbook:
            return arm.prediction, arm.leverage, 1.0
        # The pulls so far have an average leverage of (features + 1) / pulls.
        neglect = max(arm.leverage * run.pulls / (run.varying + 1), 1.0)
        # A few rewards can miss a large one, so doubt about a neglected kind of arm must grow without end.
        doubt = 1 + 2 * log(neglect / NEGLECTED) if neglect > NEGLECTED else 1.0
        return arm.prediction, arm.leverage * run.noise * doubt, neglect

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
