"""Problems: immutable, validated descriptions of the arms, read by the environments and the simulator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandit_gym import checks
from bandit_gym.random import streams
from bandit_gym.random.streams import Keys
from bandit_gym.rewards import means_of, regret

Floats = NDArray[np.float64]
_NEVER = 2**62


class Problem(ABC):
    """The base of all problems. Each is a frozen dataclass whose fields are its arguments to `gym.make`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    id: ClassVar[str]
    default_steps: ClassVar[int] = 1000

    names: Sequence[str]
    n_arms: int
    reward_range: tuple[float, float]
    # Only some problems set these.
    drift: float = 0.0
    switch_steps: Sequence[int] = ()
    gaussian: ClassVar[bool] = False

    @abstractmethod
    def arms(self, keys: Keys, steps: ArrayLike = 0) -> Floats:
        """The table of arms of these episodes, before drift. Its last axis is 1 if they all share it."""

    def steps_to_switch(self, steps: ArrayLike) -> int:
        """How soon the arms switch in any episode, given the steps that each has taken."""
        return _NEVER

    @property
    def redrawn(self) -> bool:
        """Whether each episode draws its own arms."""
        return False

    @property
    def fixed(self) -> bool:
        """Whether the arms are the same at every step of every episode."""
        return not (self.redrawn or self.drift or self.switch_steps)

    @property
    def expected_rewards(self) -> Floats:
        """The mean reward of each arm at the start of an episode."""
        if self.redrawn:
            raise ValueError(f"{self.id} draws its arms for each episode: reset the environment first")
        means: Floats = means_of(self.arms(np.zeros(1, np.uint64)))[:, 0]
        return means

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that make this problem again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _settle(self, n_arms: int, **clean: Any) -> None:
        names = range(n_arms) if self.names is None else self.names
        clean["names"] = tuple(map(str, checks.check_list("names", names, n_arms)))
        vars(self).update(clean, n_arms=n_arms)

    def _random_bits(self, keys: Keys) -> Any:
        return streams.draw(streams.branch(keys, streams.ARMS), np.arange(self.n_arms, dtype=np.uint64)[:, None])


def optimal_arms(expected_rewards: Floats) -> NDArray[np.intp]:
    return np.flatnonzero(regret(expected_rewards.max(), expected_rewards) == 0)


def _table(probability: ArrayLike, value: ArrayLike, deviation: ArrayLike) -> Floats:
    return np.array(np.broadcast_arrays(probability, value, deviation), dtype=np.float64)


def _column(per_arm: ArrayLike) -> Floats:
    return np.array(per_arm, dtype=np.float64)[:, None]


def _range_of(values: ArrayLike) -> tuple[float, float]:
    return min(0.0, float(np.min(values))), max(0.0, float(np.max(values)))


# An argument left at this default is filled in when the problem is made.
_UNSET: Any = None


@dataclass(frozen=True)
class KArmedBandit(Problem):
    """Arm k pays values[k] with probability probabilities[k], and otherwise nothing.

    With no arguments it is the reference problem. With probabilities alone, every value is 1.

    >>> KArmedBandit().expected_rewards.round(2).tolist()
    [0.5, 2.7, 0.3, 1.4, 2.8]
    """

    id = "KArmedBandit-v0"

    probabilities: Sequence[float] = _UNSET
    values: Sequence[float] = _UNSET
    names: Sequence[str] = _UNSET

    def __post_init__(self) -> None:
        if self.probabilities is None:
            probabilities: Sequence[float] = (0.1, 0.9, 0.3, 0.2, 0.7)
            default_values: Sequence[float] = (5, 3, 1, 7, 4)
        else:
            probabilities = checks.check_numbers("probabilities", self.probabilities, low=0, high=1)
            default_values = [1] * len(probabilities)
        n_arms = len(probabilities)
        values = checks.check_numbers("values", default_values if self.values is None else self.values, n_arms)
        self._settle(n_arms, probabilities=probabilities, values=values, reward_range=_range_of(values))

    def arms(self, keys: Keys, steps: ArrayLike = 0) -> Floats:
        return _table(_column(self.probabilities), _column(self.values), 0)


@dataclass(frozen=True)
class GaussianBandit(Problem):
    """Arm k pays N(means[k], deviations[k]²). Without means it is Sutton and Barto's ten-armed testbed.

    The testbed draws `n_arms` means from N(offset, 1) for each episode. With `drift`, every mean moves by
    N(0, drift²) after each step.
    """

    id = "GaussianBandit-v0"
    gaussian = True

    means: Sequence[float] | None = None
    deviations: float | Sequence[float] = 1.0
    n_arms: int = _UNSET
    offset: float = 0.0
    drift: float = 0.0
    names: Sequence[str] = _UNSET

    def __post_init__(self) -> None:
        # Leaves room for a reward's noise and a long walk below the limit on rewards.
        largest = checks.MAX_MAGNITUDE / 1e10
        n_arms, means, deviations = self.n_arms, self.means, self.deviations
        if n_arms is not None:
            n_arms = checks.check_integer("n_arms", n_arms, 1, checks.MAX_ARMS)
        if means is not None:
            means = checks.check_numbers("means", means, n_arms, -largest, largest)
            n_arms = len(means)
        if checks.is_list(deviations):
            deviations = checks.check_numbers("deviations", deviations, n_arms, 0, largest)
        else:
            deviations = (checks.check_number("deviations", deviations, 0, largest),) * (n_arms or 10)
        self._settle(
            len(deviations),
            means=means,
            deviations=deviations,
            offset=checks.check_number("offset", self.offset, -largest, largest),
            drift=checks.check_number("drift", self.drift, 0, largest),
            reward_range=(-math.inf, math.inf),
        )

    @property
    def redrawn(self) -> bool:
        return self.means is None

    def arms(self, keys: Keys, steps: ArrayLike = 0) -> Floats:
        means = streams.to_normal(self._random_bits(keys)) if self.means is None else _column(self.means)
        return _table(1, means + self.offset, _column(self.deviations))


@dataclass(frozen=True)
class RandomBernoulliBandit(Problem):
    """Arms that pay 1 or 0, with probabilities drawn from U[0, 1] for each episode."""

    id = "RandomBernoulliBandit-v0"

    n_arms: int = 10
    names: Sequence[str] = _UNSET

    def __post_init__(self) -> None:
        self._settle(checks.check_integer("n_arms", self.n_arms, 1, checks.MAX_ARMS), reward_range=(0.0, 1.0))

    @property
    def redrawn(self) -> bool:
        return True

    def arms(self, keys: Keys, steps: ArrayLike = 0) -> Floats:
        return _table(streams.to_uniform(self._random_bits(keys)), 1, 0)


@dataclass(frozen=True)
class SwitchingBandit(Problem):
    """Value-weighted arms that change once each of `switch_steps` pulls have been made.

    `probabilities` and `values` each take one list for all phases, or a list for each phase. The default is
    the abrupt change of Garivier and Moulines (2008).
    """

    id = "SwitchingBandit-v0"
    default_steps = 10_000

    probabilities: Sequence[Any] = ((0.5, 0.4, 0.3), (0.5, 0.4, 0.9), (0.5, 0.4, 0.3))
    values: Sequence[Any] = _UNSET
    switch_steps: Sequence[int] = (3000, 5000)
    names: Sequence[str] = _UNSET

    def __post_init__(self) -> None:
        given = self.switch_steps if checks.is_list(self.switch_steps) else [self.switch_steps]
        steps = tuple(checks.check_integer("switch_steps", step, 1, checks.MAX_STEPS) for step in given)
        if any(earlier >= later for earlier, later in pairwise(steps)):
            raise ValueError(f"switch_steps must increase, got {checks.shown(steps)}")
        probabilities = _check_phases("probabilities", self.probabilities, steps, None, low=0, high=1)
        n_arms = len(probabilities[0])
        values = _check_phases("values", [1] * n_arms if self.values is None else self.values, steps, n_arms)
        self._settle(
            n_arms,
            probabilities=probabilities,
            values=values,
            switch_steps=steps,
            reward_range=_range_of(values),
            _tables=_table(np.transpose(probabilities), np.transpose(values), 0),
            _ends=np.array([*steps, _NEVER], np.uint64),
        )

    def arms(self, keys: Keys, steps: ArrayLike = 0) -> Floats:
        tables: Floats = vars(self)["_tables"]
        phases = self._phases(steps)
        return tables.take(phases if (phases != phases[0]).any() else phases[:1], axis=2)

    def steps_to_switch(self, steps: ArrayLike) -> int:
        return int(np.min(vars(self)["_ends"][self._phases(steps)] - steps))

    def _phases(self, steps: ArrayLike) -> NDArray[np.intp]:
        return np.searchsorted(vars(self)["_ends"], np.array(steps, np.uint64, ndmin=1), side="right")


def _check_phases(
    name: str, rows: Any, switch_steps: Sequence[int], n_arms: int | None, **limits: float
) -> tuple[tuple[float, ...], ...]:
    rows, phases = checks.check_list(name, rows), len(switch_steps) + 1
    if not checks.is_list(rows[0]):
        return (checks.check_numbers(name, rows, n_arms, **limits),) * phases
    if len(rows) != phases:
        raise ValueError(f"{name} has {len(rows)} phases, but switch_steps={checks.shown(switch_steps)} makes {phases}")
    return tuple(
        checks.check_numbers(f"{name}[{phase}]", row, n_arms or len(rows[0]), **limits)
        for phase, row in enumerate(rows)
    )


PROBLEMS: dict[str, type[Problem]] = {
    problem.id: problem for problem in (KArmedBandit, GaussianBandit, RandomBernoulliBandit, SwitchingBandit)
}


def make_problem(problem: Problem | str, /, **parameters: Any) -> Problem:
    """The problem with this id and these parameters. A ready problem takes no parameters."""
    if isinstance(problem, Problem):
        if parameters:
            raise ValueError(f"a ready problem takes no parameters, got {', '.join(parameters)}")
        return problem
    kind = PROBLEMS[checks.check_choice("problem", problem, PROBLEMS)]
    for name in parameters:
        checks.check_choice(f"{problem} parameter", name, (field.name for field in fields(kind)))
    return kind(**parameters)
