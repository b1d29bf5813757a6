"""Episodes of one problem side by side, drawn a stretch of steps ahead so that a step stays cheap."""

import numpy as np
from numpy.typing import NDArray

from bandit_gym.problems import Floats, Problem
from bandit_gym.random import streams
from bandit_gym.random.streams import Keys
from bandit_gym.rewards import VALUE, drift_step, means_of, regret

# Short at first, so that a reset is cheap too.
_FIRST_STRETCH = 64
_LONGEST_STRETCH = 4096
_MOST_NUMBERS = 2**14


class Episodes:
    """The next `length` steps of each episode.

    `uniform` and `normal` have the shape (length, episodes). `tables` has the shape (n, 4, arms, episodes):
    the rows of a table of arms and then each arm's regret. n is 1, or length + 1 if the arms drift, and
    the last axis is 1 while the episodes share their arms.
    """

    length: int
    uniform: Floats
    normal: Floats
    tables: Floats

    def __init__(self, problem: Problem, keys: Keys) -> None:
        self._problem = problem
        self._keys = keys
        self._steps = np.zeros(len(keys), np.uint64)
        self._set_arms(problem.arms(keys))
        self._draw(_FIRST_STRETCH)

    def advance(self, taken: int | NDArray[np.bool_]) -> None:
        """Start the next stretch after `taken` steps: a number, or 0 or 1 for each episode."""
        self._move(taken)
        self._draw(min(4 * int(np.max(taken)) + 1, _LONGEST_STRETCH))

    def restart(self, taken: int, which: NDArray[np.bool_], keys: Keys) -> None:
        """After `taken` steps of all episodes, replace some with the new ones of these keys."""
        self._move(taken)
        self._keys = np.where(which, keys, self._keys)
        self._steps[which] = 0
        if not self._problem.fixed:
            self._set_arms(np.where(which, self._problem.arms(keys), self._arms))
        self._draw(_FIRST_STRETCH)

    def table(self, taken: int) -> Floats:
        """The arms and their regrets after `taken` steps of this stretch."""
        table: Floats = self.tables[taken if self._problem.drift else 0]
        return table

    def _move(self, taken: int | NDArray[np.bool_]) -> None:
        each = np.broadcast_to(taken, self._steps.shape).astype(np.intp)
        self._steps += each.astype(np.uint64)
        if self._problem.drift:
            self._arms = np.moveaxis(self.tables[each, :3, :, np.arange(len(each))], 0, -1)
        elif self._problem.switch_steps:
            self._set_arms(self._problem.arms(self._keys, self._steps))

    def _set_arms(self, arms: Floats) -> None:
        self._arms = arms
        self.tables = _with_regret(arms[None])

    def _draw(self, wanted: int) -> None:
        problem = self._problem
        numbers_a_step = len(self._keys) * (problem.n_arms if problem.drift else 1)
        self.length = max(1, min(wanted, _MOST_NUMBERS // numbers_a_step, problem.steps_to_switch(self._steps)))
        steps = self._steps + np.arange(self.length, dtype=np.uint64)[:, None]
        bits = streams.draw(streams.branch(self._keys, streams.OUTCOMES), steps)
        self.uniform = streams.to_uniform(bits)
        self.normal = streams.to_normal(bits) if problem.gaussian else np.zeros(bits.shape)
        if problem.drift:
            self._walk(steps)

    def _walk(self, steps: Keys) -> None:
        arms = np.arange(self._problem.n_arms, dtype=np.uint64)[:, None]
        moves = drift_step(streams.branch(self._keys, streams.DRIFT), steps[:, None], arms)
        tables = np.empty((self.length + 1, 3, *moves.shape[1:]))
        tables[:] = self._arms
        tables[1:, VALUE] = self._problem.drift * moves
        tables[:, VALUE] = tables[:, VALUE].cumsum(axis=0)
        self.tables = _with_regret(tables)


def _with_regret(tables: Floats) -> Floats:
    means = means_of(tables)
    return np.concatenate([tables, regret(means.max(axis=1, keepdims=True), means)[:, None]], axis=1)
