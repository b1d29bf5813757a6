"""What a problem's methods are given: an episode, an arm and a step."""

from typing import Protocol

from bandit_gym.arrays import Floats
from bandit_gym.random import distributions


class Episode(Protocol):
    """What `Problem.arms` knows. `phase` counts the problem's `phase_starts` that have passed."""

    phase: int

    def uniform(self, size: int | None = None) -> Floats:
        """A new draw from U(0, 1) for each arm.

        Args:
            size: Gives each arm a row of this many draws.
        """

    def normal(self, size: int | None = None) -> Floats:
        """A new draw from N(0, 1) for each arm.

        Args:
            size: Gives each arm a row of this many draws.
        """


class Arm:
    """One arm: its `number`, and the fields that `Problem.arms` names. Declare them in a subclass, for mypy."""

    number: int


class Step:
    """One step of an episode, and the source of its random numbers.

    Attributes:
        number: The steps already taken.
        context: The `n_features` numbers that the player sees before it chooses. With `arm_context`, this arm's.
        pulled: For `change`, in a problem that `reacts`: the number of the arm that was pulled at this step.
        paid: Likewise, the reward of that pull.
    """

    number: int
    context: Floats
    pulled: int
    paid: float

    def uniform(self) -> float:
        """A new draw from U(0, 1), never 0 or 1."""
        raise NotImplementedError

    def normal(self) -> float:
        """A new draw from N(0, 1)."""
        raise NotImplementedError

    def shuffled(self, n: int) -> int:
        """The row that this step plays, if the episode goes through n rows in a random order.

        Args:
            n: The number of rows. It must exceed the step's number.
        """
        raise NotImplementedError

    exponential, gamma, beta = distributions.exponential, distributions.gamma, distributions.beta
    binomial, poisson, student = distributions.binomial, distributions.poisson, distributions.student

    def _tries_again(self, rejected: bool) -> bool:
        return rejected


# What a method must not do. The environments and the simulator refuse it in the same words.
MEAN_DRAWS = "a mean cannot draw numbers: draw in arms, reward, change or context"
MEAN_VARIES = "the mean reads the step, so the problem must say `varies = True`"
CHANGE_READS_CONTEXT = "change cannot read the context"
CHANGE_READS_PULL = "change reads step.pulled or step.paid, so the problem must say `reacts = True`"
ONLY_CHANGE_READS_PULL = "only change can read step.pulled and step.paid; let it keep what you need in the arm's fields"
SETS_ARM = "only change may set arm.{}"
NO_ROW = "step.shuffled(n) needs a whole n above the step's number: set max_steps"
