"""What is played, and what a block of runs gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_agents.results.described import DescribedProblem
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_gym import checks
from bandit_gym.problems import Floats, Problem
from bandit_gym.random import streams
from bandit_gym.rules.side_by_side import first_means

MAX_RUNS = 10**8
MAX_BATCH_SIZE = 10**7
_EVERY_STEP_UP_TO = 1000

# The rows of a block's totals. Its curves have the same columns, and one for the squared regret.
REGRET, REWARD, OPTIMAL, SQUARED_REGRET = range(4)
# The rows of its ends.
STEPS, RECOMMENDED, SIMPLE_REGRET = range(3)

# Told how many pulls have just been made. It raises to stop the work.
CountPulls = Callable[[int], None]


class Block(NamedTuple):
    totals: Floats  # (3, runs)
    pulls: NDArray[np.int64]  # (runs, arms)
    curves: Floats  # (checkpoints, 4): the totals so far, summed over the runs
    ends: Floats  # (3, runs): the steps made, the arm named at the end, and its gap to the best; NaN where unknown
    restarts: NDArray[np.int64]  # (runs,)

    def add(self, runs: range, part: "Block") -> None:
        """Take in the block of some of the runs."""
        self.totals[:, runs.start : runs.stop], self.ends[:, runs.start : runs.stop] = part.totals, part.ends
        self.pulls[runs.start : runs.stop], self.restarts[runs.start : runs.stop] = part.pulls, part.restarts
        self.curves[:] += part.curves

    def starts_with(self, other: "Block") -> bool:
        """Whether its first runs are exactly the other block's runs."""
        runs = len(other.pulls)
        same_totals = np.array_equal(self.totals[:, :runs], other.totals, equal_nan=True)
        return same_totals and np.array_equal(self.pulls[:runs], other.pulls)


@dataclass(frozen=True)
class Experiment:
    """Everything but the policies. The fields are the arguments of `simulate`."""

    problem: Problem
    steps: int
    runs: int
    seed: int
    batch_size: int
    delay: float = 0.0
    known_values: bool = False
    stop: StoppingRule | None = None
    # It changes no result, so it is not stored.
    compiled: bool = field(default=True, compare=False)

    def __post_init__(self) -> None:
        vars(self).update(
            steps=checks.check_integer("steps", self.steps, 1, self.problem.max_steps),
            runs=checks.check_integer("runs", self.runs, 1, MAX_RUNS),
            seed=checks.check_seed(self.seed),
            batch_size=checks.check_integer("batch_size", self.batch_size, 1, MAX_BATCH_SIZE),
            delay=checks.check_number("delay", self.delay, 0, checks.MAX_DELAY),
            known_values=checks.check_flag("known_values", self.known_values),
            compiled=checks.check_flag("compiled", self.compiled),
        )
        if not isinstance(self.stop, StoppingRule | None):
            raise ValueError(f"stop must be a stopping rule such as Confident(), got {checks.shown(self.stop)}")
        if self.known_values and all(value is None for value in self.problem.known_values):
            raise ValueError(f"known_values needs arms that each pay one amount or nothing, unlike {self.problem.id}")
        vars(self).update(_root=streams.root_key(self.seed), _checkpoints=_checkpoints(self.steps))

    @property
    def checkpoints(self) -> NDArray[np.int64]:
        """The steps at which curves are recorded."""
        return np.array(vars(self)["_checkpoints"])

    @property
    def block_shapes(self) -> tuple[tuple[int, ...], ...]:
        """The shapes of the arrays of a Block of all the runs."""
        runs = self.runs
        return (3, runs), (runs, self.problem.n_arms), (len(self.checkpoints), 4), (3, runs), (runs,)

    def split(self, size: int) -> list[range]:
        """All the runs, in blocks of this size."""
        return [range(first, min(first + size, self.runs)) for first in range(0, self.runs, size)]

    def keys(self, purpose: np.uint64, runs: range) -> streams.Keys:
        return streams.run_keys(vars(self)["_root"], purpose, np.arange(runs.start, runs.stop))

    def empty_block(self, runs: int) -> Block:
        totals, ends = np.empty((2, 3, runs))
        pulls, restarts = np.empty((runs, self.problem.n_arms), np.int64), np.empty(runs, np.int64)
        return Block(totals, pulls, np.zeros(self.block_shapes[2]), ends, restarts)

    def first_means(self, runs: range) -> Floats:
        """The arms' means at the start of these runs, in the shape (runs, arms)."""
        problem = self.problem
        if not isinstance(problem, DescribedProblem):
            means = first_means(problem, self.keys(streams.EPISODES, runs))
        elif problem.redrawn:
            means = np.asarray(problem.description["facts"]["first_means"])[runs.start : runs.stop]
        else:
            means = problem.expected_rewards
        return np.broadcast_to(means, (len(runs), problem.n_arms))


def _checkpoints(steps: int) -> NDArray[np.int64]:
    if steps <= _EVERY_STEP_UP_TO:
        return np.arange(1, steps + 1, dtype=np.int64)
    # 200 even steps, and the early steps that a log axis needs, 5% apart. Integers agree on every machine.
    even, early = [steps * part // 200 for part in range(1, 201)], [1]
    while (following := early[-1] + early[-1] // 20 + 1) < even[19]:
        early.append(following)
    return np.array(early + even[19:], np.int64)
