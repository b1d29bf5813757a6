"""What a rule sees of an arm and of its run. Their numbers are NumPy's, so dividing by zero gives inf or NaN."""

import math

import numpy as np

from bandit_gym.arrays import Floats as Floats
from bandit_gym.random import streams
from bandit_gym.random.elementary import quiet


class _Fields:
    def __init__(self, **values: object) -> None:
        for name, value in values.items():
            kind = {"number": int, "n_features": int, "key": np.uint64}.get(name, np.float64)
            setattr(self, name, kind(value) if isinstance(value, int | float) else value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


class Arm(_Fields):
    """What a rule knows about one arm. A subclass declares more fields, with their first values.

    Args:
        number: Its place among all arms, from 0.
        pulls: The rewards seen.
        mean: The estimate of the mean reward.
        chosen: The pulls, plus the choices whose reward has not come.
        pending: The recent choices whose reward has not come. One that never reports fades from this count.
        value: What the arm pays, if the agent was told; otherwise NaN.
        score: For `set_probabilities`: what `score` gave.
        probability: For learning: its chance at the latest choice.
        features: For a policy that `uses_arm_features`: the arm's row of the context.
    """

    number: int = 0
    pulls: float = 0.0
    mean: float = 0.0
    chosen: float = 0.0
    pending: float = 0.0
    value: float = math.nan
    score: float = 0.0
    probability: float = 0.0
    features: Floats = np.zeros(0)


class Run(_Fields):
    """What a rule knows about the whole run. A subclass declares more fields, with their first values.

    Args:
        pulls: The rewards seen, over all arms.
        pending: As for an arm, over all arms.
        n_arms: The arms that are not retired.
        horizon: The pulls that the run will have in all, or infinity if that is unknown.
        low: The lowest possible reward, or minus infinity.
        high: The highest possible reward, or infinity.
        width: high - low, or 1 if that is infinite or 0.
        best_mean: For scoring: the highest mean among the available arms that have data.
        assumed_mean: For scoring an arm that has only pending pulls: the best mean, or 0 if there is none.
        n_features: The length of the context, or of each arm's features.
        context: The features of the visitor who is being served, or whose reward this is.
        probability: For learning: the chance with which this pull was chosen.
        count: For learning: how many equal rewards this one stands for. See `order_free`.
        clock: What the policy's `clock` gave last.
        memory: The floats that the policy's `memory` asked for.
    """

    pulls: float = 0.0
    pending: float = 0.0
    n_arms: float = 1.0
    horizon: float = math.inf
    low: float = -math.inf
    high: float = math.inf
    width: float = 1.0
    best_mean: float = -math.inf
    assumed_mean: float = 0.0
    n_features: int = 0
    context: Floats = np.zeros(0)
    probability: float = 1.0
    count: float = 1.0
    clock: float = 0.0
    memory: Floats = np.zeros(0)

    # Where the draws have got to in the run's random stream.
    key: np.uint64 = np.uint64(0)
    # A loop cannot become vector code, so the engine first gives samplers a single try, and redoes the few rejected.
    single_try: bool = False
    rejected: bool = False

    @quiet
    def uniform(self) -> float:
        """A draw from U(0, 1). `policies.maths` has the other draws."""
        return np.float64(streams.to_uniform(next_bits(self)))

    @quiet
    def normal(self) -> float:
        """A draw from N(0, 1)."""
        return np.float64(streams.to_normal(next_bits(self)))

    def _tries_again(self, rejected: bool) -> bool:
        self.rejected |= rejected & self.single_try
        return not self.single_try and rejected


def next_bits(run: Run) -> np.uint64:
    run.key = np.uint64(streams.draw(run.key, np.uint64(2)))
    return run.key


def declared(kind: type, base: type) -> dict[str, float | Floats]:
    """The fields that a subclass of Arm or Run adds, with their first values."""
    owners = reversed(kind.__mro__[: kind.__mro__.index(base)])
    return {
        name: value
        for owner in owners
        for name, value in vars(owner).items()
        if name[0] != "_" and isinstance(value, int | float | np.ndarray)
    }
