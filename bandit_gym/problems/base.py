"""The base of all problems: what follows from a rule. `rules/hooks.py` has all that a subclass can write."""

import inspect
from dataclasses import Field, fields
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from bandit_gym.arrays import Floats
from bandit_gym.random.streams import Keys
from bandit_gym.rules import inspection
from bandit_gym.rules.arm_fields import draw_arm_fields, draws_arms
from bandit_gym.rules.episode import RunningEpisode
from bandit_gym.rules.hooks import UNSET as UNSET
from bandit_gym.rules.hooks import ArmT, ProblemRule
from bandit_gym.rules.rehearsal import rehearse

# What a parent says about its rule is not inherited by a subclass that rewrites one of these methods.
_RESTS_ON = {
    "known_values": {"arms", "reward", "change"},
    "variances": {"arms", "reward"},
    "divergence": {"mean", "reward"},
    "changes": {"change"},
    "change_only_adds": {"change"},
    "has_arm_features": {"arm_context"},
    "context_range": {"context", "arm_context"},
}


class _Checked(type):
    """Checks each problem once it is made, whatever its own `__post_init__` does."""

    if not TYPE_CHECKING:

        def __call__(cls, *arguments, **keywords):
            inspection.check_class(cls, Problem)
            arguments, keywords = inspection.in_one_order(cls, cls.by_arm, arguments, keywords)
            problem = super().__call__(*arguments, **keywords)
            for name, value in inspection.checked_settings(problem).items():
                if not isinstance(getattr(cls, name, None), property):
                    object.__setattr__(problem, name, value)
            if not problem.built_in:
                rehearse(problem)
            return problem


class Problem(ProblemRule[ArmT], metaclass=_Checked):
    """The base of all problems. Each is a frozen dataclass whose fields are its arguments to `gym.make`.

    A subclass gives `n_arms`, and writes `arms`, `mean` and `reward`: see docs/writing-a-problem.md.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[object]]]
    # The arguments with an entry for each arm. Dicts and pandas Series among them are matched by their labels.
    by_arm: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        mixins = takewhile(lambda base: not issubclass(base, Problem), cls.__mro__[1:])
        own = {name: member for owner in (*mixins, cls) for name, member in vars(owner).items()}
        # A dataclass would write its own comparison, which fails on arrays.
        defaults = {"id": cls.__name__, "__eq__": cls.__eq__, "__hash__": Problem.__hash__}
        for name, methods in _RESTS_ON.items():
            if own.keys() & methods:
                defaults[name] = vars(ProblemRule)[name]
        if any(inspect.isfunction(member) for name, member in own.items() if not name.startswith("__")):
            defaults["vectorized"] = False
        stated = vars(cls).keys() | (own.keys() - {"id"})
        for name in defaults.keys() - stated - getattr(cls, "__dataclass_fields__", {}).keys():
            setattr(cls, name, defaults[name])

    @property
    def built_in(self) -> bool:
        """Whether it is one of this library's problems. A user's subclass of one is not."""
        return inspection.is_built_in(type(self))

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that make this problem again."""
        declared = fields(self) if hasattr(self, "__dataclass_fields__") else ()
        return {field.name: getattr(self, field.name) for field in declared if field.init}

    @cached_property
    def redrawn(self) -> bool:
        """Whether each episode draws its own arms."""
        return draws_arms(self)

    @property
    def fixed(self) -> bool:
        """Whether the arms' means are the same at every step of every episode."""
        return not (self.redrawn or self.changes or self.varies or self.phase_starts)

    @property
    def has_best_arm(self) -> bool:
        """Whether an arm can be named as the best at a step, whoever the visitor and whatever was pulled before."""
        return not (self.hindsight or self.reacts or (self.varies and self.n_features))

    @property
    def expected_rewards(self) -> Floats:
        """The mean reward of each arm at the start of an episode, if that is the same in every episode."""
        if not self.redrawn:
            episode = RunningEpisode(self, np.zeros(1, np.uint64))
            means = episode.expected_rewards()
            if not episode.means_depend_on_luck:
                return means
        raise ValueError(f"the expected rewards of {self.id} depend on the episode: reset the environment first")

    def arm_fields(self, keys: Keys, phase: int = 0) -> dict[str, Floats]:
        """What `arms` gives, checked, in the shapes (episodes or 1, n_arms) or (episodes or 1, n_arms, size).

        Args:
            keys: The random key of each episode.
            phase: The number of `phase_starts` that have passed.
        """
        return draw_arm_fields(self, keys, phase)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem) or type(other) is not type(self):
            return NotImplemented
        return self is other or all(map(_equal, self.parameters.values(), other.parameters.values()))

    def __hash__(self) -> int:
        return hash((self.id, self.n_arms))

    def __deepcopy__(self, memo: object) -> Self:
        # It never changes, and Gymnasium would copy a large table for each wrapper.
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _set(self, **values: object) -> None:
        """Store checked values while the frozen problem is being made. What a user's subclass sets itself stands."""
        users = [kind for kind in type(self).__mro__ if not inspection.is_built_in(kind)]
        own = {
            name
            for kind in users
            for name, member in vars(kind).items()
            if member is not vars(ProblemRule).get(name, ...)
        }
        for name, value in values.items():
            if name not in own or name in self.__dataclass_fields__:
                object.__setattr__(self, name, value)


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        return len(first) == len(second) and all(map(_equal, first, second))
    return np.array_equal(first, second) if hasattr(first, "shape") or hasattr(second, "shape") else first == second
