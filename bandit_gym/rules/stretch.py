"""Episodes of a `vectorized` problem. Unless pulls change the arms, a stretch of steps is worked out ahead."""

import math
from functools import cached_property

import numpy as np

from bandit_gym import checks
from bandit_gym.arrays import Floats, Integers, Mask
from bandit_gym.random import streams
from bandit_gym.random.streams import Keys
from bandit_gym.rewards import regret
from bandit_gym.rules import on_arrays
from bandit_gym.rules.arm_fields import draw_arms
from bandit_gym.rules.arm_table import ArmTable
from bandit_gym.rules.episode import RunningEpisode
from bandit_gym.rules.hooks import ProblemRule
from bandit_gym.rules.steps import ArrayStep

# Short at first, so that a reset is cheap too, and never longer than fits the processor's cache.
_FIRST_STRETCH, _LONGEST_STRETCH = 64, 4096
_MOST_DRAWS, _MOST_NUMBERS = 2**14, 2**17
# Up to these sizes, it is quicker to work out every arm's rewards ahead than the pulled arm's at each step.
_MOST_ARMS_AHEAD, _MOST_REWARDS_AHEAD = 100, 1000
_NO_TOTALS = np.zeros((1, 1))


class Stretch:
    """The next `length` steps of each episode. `after` and `restarted` give the next ones. Arms that react have one.

    `means` and `regrets` have the shape (steps or 1, arms, episodes or 1). `contexts` has the shape
    (length + 1, episodes, *context_shape): the last step shows the context that follows it.
    """

    def __init__(
        self,
        problem: ProblemRule,
        keys: Keys,
        first: Integers,
        table: ArmTable,
        totals: Floats,
        wanted: int,
        before: "Stretch | None" = None,
    ) -> None:
        self._problem, self._keys, self.first, self._episodes = problem, keys, first, np.arange(len(keys))
        self._phase_ends = np.array([*problem.phase_starts, np.iinfo(np.int64).max])
        self._phases = self._phases_at(first)
        self._few = problem.n_arms <= _MOST_ARMS_AHEAD and problem.n_arms * len(keys) <= _MOST_REWARDS_AHEAD
        self._few |= problem.has_arm_features
        self.length = length = self._length_within(wanted, table)

        numbers = first + np.arange(length + bool(problem.n_features))[:, None, None]
        # An episode that has ended shows its last context again.
        if problem.max_steps < checks.MAX_STEPS:
            np.minimum(numbers, problem.max_steps - 1, out=numbers)
        contexts = on_arrays.contexts(problem, table, keys, numbers)
        self.contexts = contexts.transpose(1, 3, 2, 0).reshape(len(numbers), len(keys), *problem.context_shape)
        self._step = ArrayStep(keys, streams.OUTCOMES, numbers[:length], contexts[:, :length])
        if problem.reacts:
            # `pull` adds the arms after this step.
            self._changed = np.broadcast_to(table.values, (*table.values.shape[:3], len(keys)))
        elif problem.changes:
            self._changed = on_arrays.changed(problem, table, keys, numbers[:length])
            table = ArmTable(table.layout, self._changed[:length])
        self.table: ArmTable = table
        if before and before.table is table and not problem.moves:
            self.means: Floats = before.means
            self.regrets: Floats = before.regrets
            return
        self.means = means = on_arrays.means(problem, table, self._step)
        if problem.hindsight:
            # Each arm's total so far. The regrets add up to the highest total, less the player's own.
            sums = np.empty((length + 1, problem.n_arms, len(keys)))
            sums[0], sums[1:] = totals, means
            self._totals = sums.cumsum(axis=0)
            self.regrets = np.diff(self._totals.max(axis=1, keepdims=True), axis=0) - means
        else:
            self.regrets = regret(means.max(axis=1, keepdims=True), means)

    @classmethod
    def start(
        cls, problem: ProblemRule, keys: Keys, same_arms_as: "Stretch | None" = None, wanted: int = 0
    ) -> "Stretch":
        """The start of the episodes with these keys. If `wanted` is given, it has up to so many steps."""
        table = same_arms_as.table if same_arms_as else draw_arms(problem, keys, 0)
        return cls(
            problem, keys, np.zeros(len(keys), np.int64), table, _NO_TOTALS, wanted or _FIRST_STRETCH, same_arms_as
        )

    def after(self, taken: int | Integers, wanted: int = 0) -> "Stretch":
        """The stretch that follows `taken` steps: one number, or one for each episode."""
        wanted = wanted or 4 * (taken if isinstance(taken, int) else int(taken.max())) + 1
        return Stretch(self._problem, self._keys, *self._state_after(taken), wanted, self)

    def restarted(self, taken: int, which: Mask, keys: Keys, same_arms: bool) -> "Stretch":
        """After `taken` steps of all episodes, some are replaced with the new ones of these keys."""
        first, table, totals = self._state_after(taken)
        if not same_arms:
            table = self._with_new_arms(table, keys, which, 0)
        if self._problem.hindsight:
            totals = np.where(which, 0.0, totals)
        keys, first = np.where(which, keys, self._keys), np.where(which, 0, first)
        return Stretch(self._problem, keys, first, table, totals, _FIRST_STRETCH, self)

    def pull(self, taken: int, arms: Integers) -> tuple[Floats, Floats]:
        """Each episode's reward and regret."""
        regrets = self.regrets[taken if len(self.regrets) > 1 else 0]
        shared = regrets.shape[1] == 1
        cells = arms if shared and not self._few else arms * len(arms) + self._episodes
        if self._few:
            rewards = self.every_reward[taken].take(cells)
        else:
            self._step.go((taken, 0))
            pulled = self.table.pulled_arms(taken, arms, self._episodes)
            rewards = on_arrays.rewards(self._problem, pulled, self._step, arms.shape)
        if self._problem.reacts:
            numbers = self.first[None, None]
            self._changed = on_arrays.changed(self._problem, self.table, self._keys, numbers, pulled=arms, paid=rewards)
        return rewards, regrets.take(arms if shared else cells)

    @cached_property
    def every_reward(self) -> Floats:
        shape = self.length, self._problem.n_arms, len(self._keys)
        return on_arrays.rewards(self._problem, self.table.every_arm(), self._step, shape)

    def _length_within(self, wanted: int, table: ArmTable) -> int:
        problem, episodes = self._problem, len(self._keys)
        numbers_a_step = 1 + math.prod(problem.context_shape) + (problem.moves or self._few) * problem.n_arms
        numbers_a_step += problem.changes * table.values[0, :, :, 0].size
        steps_left = (np.minimum(self._phase_ends[self._phases], problem.max_steps) - self.first).min()
        room = min(_LONGEST_STRETCH, _MOST_DRAWS // episodes, _MOST_NUMBERS // (episodes * numbers_a_step))
        return 1 if problem.reacts else max(1, min(wanted, room, int(steps_left)))

    def _state_after(self, taken: int | Integers) -> tuple[Integers, ArmTable, Floats]:
        problem, table, first = self._problem, self.table, self.first + taken
        totals = self._totals[taken, :, self._episodes].T if problem.hindsight else _NO_TOTALS
        if problem.changes:
            table = ArmTable(table.layout, self._changed[taken, :, :, self._episodes].transpose(1, 2, 0)[None])
        if problem.phase_starts:
            phases = self._phases_at(first)
            for phase in np.unique(phases[phases != self._phases]).tolist():
                table = self._with_new_arms(table, self._keys, (phases == phase) & (self._phases != phase), phase)
        return first, table, totals

    def _phases_at(self, steps: Integers) -> Integers:
        if len(self._phase_ends) == 1:
            return np.zeros(1, np.int64)
        return np.searchsorted(self._phase_ends, steps, side="right")

    def _with_new_arms(self, table: ArmTable, keys: Keys, which: Mask, phase: int) -> ArmTable:
        new = draw_arms(self._problem, keys[which], phase, table)
        if which.all() or (new.values.shape[3] == 1 and np.array_equal(new.values, table.values)):
            return new
        values = np.broadcast_to(table.values, (*table.values.shape[:3], len(keys))).copy()
        values[..., which] = new.values
        return ArmTable(table.layout, values)


class EpisodeAhead(RunningEpisode):
    """One episode whose contexts, means and rewards are read off a stretch, which is quicker than calling for each."""

    def restart(self, key: Keys, same_arms: bool, table: ArmTable | None = None) -> None:
        # An episode is most often as long as the one before.
        self._expected, self.step.number = self.step.number, 0
        self._enter(Stretch.start(self.problem, key, wanted=self._expected))

    def expected_rewards(self) -> Floats:
        if self.ready_until == self.step.number < self.problem.max_steps:
            self.catch_up()
        means = self._stretch.means
        return np.array(means[min(self.step.number - self._first, len(means) - 1), :, 0])

    def context(self) -> Floats:
        context: Floats = self._contexts[self.step.number - self._first]
        return context

    def pull(self, arm: int) -> tuple[float, float]:
        step = self.step
        if step.number == self.ready_until:
            self.catch_up()
        index = step.number - self._first
        step.number += 1
        return self._rewards.item(index, arm), self._regrets.item(index, arm)

    def catch_up(self) -> None:
        self._check_not_over()
        self._enter(self._stretch.after(self._stretch.length, wanted=max(self._expected - self.step.number, 0)))

    def _enter(self, stretch: Stretch) -> None:
        self._rewards = stretch.every_reward[:, :, 0]
        self._regrets = np.broadcast_to(stretch.regrets[:, :, 0], self._rewards.shape)
        self._stretch, self._contexts = stretch, np.ascontiguousarray(stretch.contexts[:, 0])
        self._first, self.ready_until = self.step.number, self.step.number + stretch.length


def plays_on_arrays(problem: ProblemRule) -> bool:
    """A stretch shows the context that follows it, so that must not depend on later arms."""
    return problem.vectorized and not (problem.has_arm_features and (problem.changes or problem.phase_starts))


def plays_ahead(problem: ProblemRule) -> bool:
    """Whether a single episode is an `EpisodeAhead`."""
    return plays_on_arrays(problem) and problem.moves and not problem.reacts
