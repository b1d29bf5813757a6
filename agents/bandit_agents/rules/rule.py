"""What policies and stopping rules share: parameters, fields, and learning from a reward."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, fields
from typing import Any, ClassVar, Generic, Literal, Self, get_args

import numpy as np
from typing_extensions import TypeVar

from bandit_agents.rules.fields import Arm, Floats, Run, declared
from bandit_gym import checks
from bandit_gym.rewards import range_width

# With these defaults, a bare `Policy` stands for any policy.
ArmType = TypeVar("ArmType", bound=Arm, default=Any)
RunType = TypeVar("RunType", bound=Run, default=Any)
Fields = Mapping[str, float | Floats]


@dataclass(frozen=True)
class Rule(Generic[ArmType, RunType]):
    """A frozen dataclass of parameters, with methods that the engine calls. docs/writing-a-policy.md explains them.

    Attributes:
        reward_range: "required" refuses unbounded problems. That and "optional" refuse a reward outside the range.
        inherited: The fields that an added arm copies from the leading arm.
    """

    reward_range: ClassVar[Literal["ignored", "optional", "required"]] = "ignored"
    inherited: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *arguments: object, **keywords: object) -> Self:
        _check_class(cls)
        return super().__new__(cls)

    @property
    def order_free(self) -> bool:
        """Whether `learn` weighs its reward by `run.count`, which may be -1. Rewards can then be amended."""
        return False

    def start(self) -> Fields:
        """Fields to add to each arm, with their first values: numbers or arrays. It may also set "mean"."""
        return {}

    def start_arrays(self, run: Run) -> Fields:
        """More fields of each arm, whose size may depend on `run.n_features`."""
        return {}

    def start_run(self, run: Run) -> Fields:
        """Fields to add to the run, with their first values: numbers or arrays."""
        return {}

    def memory(self, n_arms: int, pulls: int) -> int:
        """How many floats `run.memory` must hold to learn from this many rewards. It is not put back after an error."""
        return 0

    def check(self, run: Run) -> None:
        """Refuse, with a ValueError, a range or a number of arms that does not suit."""
        if self.reward_range == "required" and not math.isfinite(run.high - run.low):
            raise ValueError(
                f"{type(self).__name__} needs bounded rewards, but reward_range is ({run.low:g}, {run.high:g}); "
                "give a finite reward_range, or use a policy such as UCB1 or GaussianThompson"
            )

    def rescale(self, arm: ArmType, before: Run, run: RunType) -> None:
        """Update an arm's own fields, and the run's, after the reward range has widened. It is never compiled."""

    def with_another_arm(self) -> Self:
        """The rule to go on with when an arm is added. One with a parameter for each arm must extend it."""
        return self

    def mean_step(self, arm: ArmType, run: RunType) -> float:
        """How far the pulled arm's mean moves towards its new reward. By default 1 / `arm.pulls`."""
        return 1.0 / arm.pulls

    def learn(self, arm: ArmType, run: RunType, reward: float) -> None:
        """Update the pulled arm's own fields, and the run's. `pulls` and `mean` already count this reward."""

    def learn_every_arm(self, arm: ArmType, run: RunType, reward: float, pulled: bool) -> None:
        """Update each arm in turn, after `learn`."""

    def forget(self, arm: ArmType, run: RunType, reward: float) -> None:
        """Take back a reward that is `self.window` rewards old. Needs that parameter."""

    def new_arm(self, run: Run | None = None, **values: float | Floats) -> ArmType:
        """An arm for calling this rule's methods in plain Python.

        Args:
            run: Needed only if the arm's arrays depend on it.
            values: The fields that differ from a new arm's, such as `pulls=10, mean=0.5`.
        """
        arm: ArmType = kinds_of(type(self))[0](**_copied({**self.arm_fields(run or Run()), **values}))
        return arm

    def new_run(self, **values: float | Floats) -> RunType:
        """A run for calling this rule's methods in plain Python.

        Args:
            values: The fields that differ from a new run's, such as `pulls=100, low=0, high=1`.
        """
        plain = Run(**values)
        known = {"width": range_width(plain.low, plain.high), **values}
        run: RunType = kinds_of(type(self))[1](**_copied({**self.run_fields(Run(**known)), **known}))
        return run

    def arm_fields(self, run: Run) -> Fields:
        """All the fields that the rule adds to an arm."""
        parts = _checked(self, "start", self.start()), _checked(self, "start_arrays", self.start_arrays(run))
        return {**declared(kinds_of(type(self))[0], Arm), **parts[0], **parts[1]}

    def run_fields(self, run: Run) -> Fields:
        """All the fields that the rule adds to the run."""
        return {**declared(kinds_of(type(self))[1], Run), **_checked(self, "start_run", self.start_run(run))}

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that make this rule again."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self) if field.init}

    @property
    def label(self) -> str:
        """The rule's name, with its first parameter and any others that differ from their defaults."""
        values, shown = self.parameters, []
        for index, field in enumerate(fields_as_passed(self)):
            value, changed = values[field.name], values[field.name] != _plain(field.default)
            if changed or (index == 0 and value is not None and not isinstance(value, bool)):
                text = f"{value:.{12 if changed else 4}g}" if isinstance(value, float) else repr(value)
                shown.append(f"{field.name}={text}")
        return type(self).__name__ + (f"({', '.join(shown)})" if shown else "")

    @property
    def built_in(self) -> bool:
        return type(self).__module__.startswith("bandit_agents.")


def fields_as_passed(kind: Any) -> list[Field[Any]]:
    """A dataclass's fields in its constructor's order, where the keyword-only ones come last."""
    return sorted((field for field in fields(kind) if field.init), key=lambda field: field.kw_only is True)


def _plain(value: object) -> object:
    """Python's own numbers, and tuples in place of lists and arrays."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _copied(values: Fields) -> dict[str, object]:
    return {name: np.array(value, np.float64) if np.ndim(value) else value for name, value in values.items()}


def _checked(rule: object, method: str, found: object) -> Fields:
    if not isinstance(found, Mapping):
        raise ValueError(f"{type(rule).__name__}.{method} must return a dict of fields, got {found!r}")
    return found


def kinds_of(rule: type) -> tuple[Any, Any]:
    """The classes of arm and of run that the rule names in its bases, as in Policy[MyArm, MyRun]."""
    bases = [base for owner in rule.__mro__ for base in vars(owner).get("__orig_bases__", ())]
    named = [kind for base in bases for kind in get_args(base) if isinstance(kind, type)]
    arm, run = (next((kind for kind in named if base in kind.__mro__[1:]), base) for base in (Arm, Run))
    return arm, run


def _check_class(rule: type[Rule]) -> None:
    """Refuses the slips that would silently drop a parameter, or fail only when a method is called."""
    ours = [kind for kind in rule.__mro__ if kind.__module__.startswith("bandit_agents.")]
    hooks = {name: hook for kind in ours for name, hook in vars(kind).items() if inspect.isfunction(hook)}
    for kind in rule.__mro__[:-2]:
        if kind not in ours:
            if issubclass(kind, Rule):
                checks.check_dataclass(kind)
            for name, member in vars(kind).items():
                if name in hooks and name[0] != "_" and inspect.isfunction(member):
                    checks.check_method(kind, name, member, hooks[name])
    # `update` is what an Agent has.
    if callable(getattr(rule, "update", None)) and rule.learn.__module__.startswith("bandit_agents."):
        raise ValueError(f"{rule.__name__}.update is never called; a rule learns in learn(self, arm, run, reward)")
