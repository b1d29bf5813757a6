"""All that a problem can say about itself: its settings, and a rule written for one arm at one step."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from numpy.typing import ArrayLike

from bandit_gym import checks
from bandit_gym.rules.views import Arm, Episode, Step

if TYPE_CHECKING:
    import typing_extensions

    ArmT = typing_extensions.TypeVar("ArmT", bound=Arm, default=Any)
else:
    ArmT = TypeVar("ArmT", bound=Arm)

# The default of an argument that is filled in when the problem is made.
UNSET: Any = None


class ProblemRule(Generic[ArmT]):
    """The part of `Problem` that a subclass writes.

    Attributes:
        n_arms: The number of arms.
        names: A name for each arm; by default "0", "1", ...
        reward_range: The lowest and the highest reward.
        n_features: The length of the context, or of each arm's; 0 if there is none.
        context_range: The lowest and the highest number in a context.
        default_steps: The length of a run, if `simulate` is given none.
        max_steps: An episode ends after this many steps at the latest.
        phase_starts: The step numbers at which `arms` is called again.
        hindsight: Measure regret against the best single arm in hindsight, not the best arm of each step.
        varies: Whether `mean` may read the step. Say False if it depends on the arm alone.
        reacts: Whether `change` may read `step.pulled` and `step.paid`. Such a problem has no regret.
        vectorized: Whether the methods also work on arrays, which hold many arms, steps and episodes at once.
        change_only_adds: With `vectorized`: whether `change` only adds to each field, once, an amount that depends
            on no field. A random walk does, and is then worked out for many steps at once.
    """

    id: ClassVar[str]

    n_arms: int
    names: Sequence[str] = UNSET
    reward_range: tuple[float, float] = (-math.inf, math.inf)
    n_features: int = 0
    context_range: tuple[float, float] = (-math.inf, math.inf)
    default_steps: int = 1000
    max_steps: int = checks.MAX_STEPS
    phase_starts: Sequence[int] = ()
    hindsight: bool = False
    varies: bool = True
    reacts: bool = False
    vectorized: bool = False
    change_only_adds: bool = False

    def arms(self, episode: Episode) -> Mapping[str, ArrayLike]:
        """The fields of the arms at the start of an episode. It is plain NumPy, and is never compiled.

        Each field is one number for all arms, a number for each arm, or a row of numbers for each arm.
        """
        return {}

    def mean(self, arm: ArmT, step: Step) -> float:
        """The arm's expected reward at this step, from which regret is worked out. It draws no numbers."""
        raise NotImplementedError

    def reward(self, arm: ArmT, step: Step) -> float:
        """What the arm pays when it is pulled at this step."""
        raise NotImplementedError

    def change(self, arm: ArmT, step: Step) -> None:
        """Optional: set the arm's fields. It is called on every arm after each step."""

    def context(self, step: Step) -> None:
        """Optional: fill `step.context`, which has `n_features` zeros at first."""

    def arm_context(self, arm: ArmT, step: Step) -> None:
        """Optional: give each arm a context of its own. Fill `step.context`, which is at first as `context` left it."""

    def divergence(self, arm: ArmT, mean: float) -> float:
        """Optional: the Kullback-Leibler divergence from this arm to the nearest arm that has that higher mean.

        It is infinite if there is no such arm. It gives figures Lai and Robbins's bound, and is never compiled.
        """
        raise NotImplementedError

    @property
    def known_values(self) -> tuple[float | None, ...]:
        """Optional: each arm's one payout other than 0, such as a price; None for an arm that has no such payout."""
        return (None,) * self.n_arms

    @cached_property
    def variances(self) -> ArrayLike | None:
        """Optional: the variance of each arm's rewards. Verdicts use it to judge how easily luck misleads."""
        return None

    @property
    def changes(self) -> bool:
        """Whether `change` is called after each step."""
        return type(self).change is not ProblemRule.change

    @property
    def has_arm_features(self) -> bool:
        """Whether `arm_context` is called, so that the player sees a row of features for each arm."""
        return type(self).arm_context is not ProblemRule.arm_context

    @property
    def context_shape(self) -> tuple[int, ...]:
        """Of what the player sees."""
        return (self.n_arms, self.n_features) if self.has_arm_features else (self.n_features,)

    @property
    def moves(self) -> bool:
        """Whether two steps of one phase can differ in anything but their luck."""
        return bool(self.changes or self.varies or self.hindsight or self.n_features)
