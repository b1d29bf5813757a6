"""One episode, played a step at a time: the arms as they are now, the context, and what each pull would lose."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.random import streams
from bandit_gym.random.streams import Keys
from bandit_gym.rewards import regret
from bandit_gym.rules import faults, on_arrays
from bandit_gym.rules.arm_fields import draw_arms
from bandit_gym.rules.arm_table import ArmTable, FixedArm, LazyArms
from bandit_gym.rules.hooks import ProblemRule
from bandit_gym.rules.steps import MOST_CALLS_AHEAD, ArrayStep, ChangeStep, FloatStep, MeanStep
from bandit_gym.rules.views import Arm, Step

_NO_CONTEXT = np.zeros(0)
_ALWAYS_LISTED = 100


class RunningEpisode:
    """`arms` and `regrets` hold for each `step` before the number `ready_until`. There, `catch_up` renews them.

    Args:
        problem: What is played.
        key: The episode's random key.
        table: Its first arms, if they have been drawn already.
        ahead: For how many steps, at most, it draws random numbers at once.
    """

    arms: list[FixedArm] | LazyArms
    means: Sequence[float]
    regrets: Sequence[float]

    def __init__(
        self, problem: ProblemRule, key: Keys, table: ArmTable | None = None, ahead: int = MOST_CALLS_AHEAD
    ) -> None:
        self.problem, self._ahead, self.step = problem, ahead, FloatStep(key, streams.OUTCOMES)
        self._listed: list[FixedArm] = []
        self.restart(key, same_arms=False, table=table)

    def restart(self, key: Keys, same_arms: bool, table: ArmTable | None = None) -> None:
        """Start the episode that has this key. Arms that are known to be the same are not worked out again."""
        problem, self._key = self.problem, key
        # An episode is most often as long as the one before.
        self._most_listed = max(_ALWAYS_LISTED, 2 * self.step.number)
        self.step = FloatStep(key, streams.OUTCOMES, 1, self._ahead, expected=self.step.number)
        self.step.context = self._context = _NO_CONTEXT
        if problem.moves:
            self._showing = FloatStep(key, streams.CONTEXTS, 1, self._ahead)
            self._showing_arm = FloatStep(key, streams.ARM_CONTEXTS, problem.n_arms, self._ahead)
            self._changing = ChangeStep(key, streams.DRIFT, problem.n_arms, self._ahead)
            self._totals = [0.0] * problem.n_arms  # of each arm's means so far, for regret in hindsight
        if not same_arms:
            self._take(table or draw_arms(problem, key, 0))
        self.ready_until = self._phase = self._arms_step = 0
        self._context_step = -1
        self.means_depend_on_luck = False

    def expected_rewards(self) -> Floats:
        if self.ready_until <= self.step.number < self.problem.max_steps:
            self.catch_up()
        return np.array(self.means)

    def context(self) -> Floats:
        """That of the next step, read-only. An episode that has ended shows its last one again."""
        if self.problem.has_arm_features and self.ready_until <= self.step.number < self.problem.max_steps:
            # An arm's context may show its fields.
            self.catch_up()
        self._draw_context(min(self.step.number, self.problem.max_steps - 1))
        return self._context

    def pull(self, arm: int) -> tuple[float, float]:
        """Take a step. Returns its reward, and how far the arm's mean is from the highest."""
        reward, lost = self.outcome(arm)
        self.step.number += 1
        return reward, lost

    def outcome(self, arm: int) -> tuple[float, float]:
        """As `pull`, but the caller moves `step.number` on."""
        problem, step = self.problem, self.step
        if step.number >= self.ready_until:
            self.catch_up()
        step.drawn = 0
        if self._context.ndim == 2:
            step.context = self._context[arm]
        reward = self._call(problem.reward, "reward", step, self.arms[arm])
        reward = faults.checked(problem, "reward", reward, arm, step.number)
        if problem.reacts:
            self._changing.pulled, self._changing.paid = arm, reward
        return reward, self.regrets[arm]

    def catch_up(self) -> None:
        self._check_not_over()
        taken = self.step.number
        self.step.go(taken, taken)
        self._work_out(taken)

    def _check_not_over(self) -> None:
        if self.step.number == self.problem.max_steps:
            raise ResetNeeded(f"{self.problem.id} has only {self.step.number:,} steps: call reset()")

    def _work_out(self, taken: int) -> None:
        problem = self.problem
        phase_ends = (*problem.phase_starts, problem.max_steps)
        if taken == phase_ends[self._phase]:
            self._take(draw_arms(problem, self._key, self._phase + 1, self._table))
            self._phase += 1
        elif problem.changes and self._arms_step < taken:
            self._take(self._changed_arms())
        self._arms_step = taken
        if problem.n_features:
            self._draw_context(taken)
        if self._means_are_stale:
            self._find_means()
        if problem.hindsight:
            # The regrets add up to the highest total, less the player's own.
            totals = [total + mean for total, mean in zip(self._totals, self.means, strict=True)]
            gain = max(totals) - max(self._totals)
            self._totals, self.regrets = totals, [gain - mean for mean in self.means]
        moves = self._means_are_stale or problem.changes or problem.hindsight or problem.n_features
        self.ready_until = taken + 1 if moves else min(phase_ends[self._phase], problem.max_steps, self.step.end)

    def _draw_context(self, number: int) -> None:
        if number == self._context_step:
            return
        problem, context = self.problem, np.zeros(self.problem.n_features)
        self._showing.go(number, number)
        self._fill(context, problem.context, "context", self._showing)
        if problem.has_arm_features:
            context = np.tile(context, (problem.n_arms, 1))
            for index in range(problem.n_arms):
                self._showing_arm.go(number, number * problem.n_arms + index)
                self._fill(context[index], problem.arm_context, "arm_context", self._showing_arm, self.arms[index])
        context.flags.writeable = False
        self.step.context = self._context = context
        self._context_step = number

    def _fill(self, row: Floats, method: Callable[..., object], name: str, step: Step, arm: Arm | None = None) -> None:
        step.context, index = row, None if arm is None else arm.number
        faults.check_none(self.problem, name, self._call(method, name, step, arm), index, step.number)
        low, high = faults.limits_of(self.problem, name)
        for feature in row.tolist():
            if not low <= feature <= high:
                faults.checked(self.problem, name, feature, index, step.number)

    def _take(self, table: ArmTable) -> None:
        self._table, self._means_are_stale, n_arms = table, True, self.problem.n_arms
        # A list is quicker to renew and to read, unless most of its arms are never pulled.
        if n_arms > self._most_listed:
            self.arms = LazyArms(table)
            return
        self.arms = self._listed = self._listed or [table.one_arm(arm) for arm in range(n_arms)]
        table.fill_list(self._listed)

    def _find_means(self) -> None:
        problem = self.problem
        if problem.vectorized and not problem.varies:
            step = ArrayStep(self._key, streams.OUTCOMES, np.full((1, 1, 1), self.step.number), _NO_CONTEXT)
            means = on_arrays.means(problem, self._table, step)[0, :, 0]
            self.means, self.regrets, self._means_are_stale = means.tolist(), regret(means.max(), means).tolist(), False
            return
        seen, found = MeanStep(self.step, problem.varies), []
        for number in range(problem.n_arms):
            if self._context.ndim == 2:
                self.step.context = self._context[number]
            mean = self._call(problem.mean, "mean", seen, self.arms[number])
            if not (type(mean) is float and abs(mean) <= checks.MAX_MAGNITUDE):
                mean = faults.checked(problem, "mean", mean, number, self.step.number)
            found.append(mean)
        best = max(found)
        self.means, self.regrets = found, [regret(best, mean) for mean in found]
        # Means that did not look at the step will be the same at the next one.
        self._means_are_stale, self.means_depend_on_luck = seen.was_read, seen.luck_was_read

    def _changed_arms(self) -> ArmTable:
        problem, table, step, number = self.problem, self._table, self._changing, self.step.number - 1
        values = np.empty_like(table.values)
        for index in range(problem.n_arms):
            arm, before = Arm(), vars(self.arms[index])
            arm.__dict__ = {
                name: field.copy() if type(field) is np.ndarray else field for name, field in before.items()
            }
            step.go(number, number * problem.n_arms + index)
            faults.check_none(problem, "change", self._call(problem.change, "change", step, arm), index, number)
            for name, field in vars(arm).items():
                if name == "number" and field == index:
                    continue
                if name not in table.layout:
                    what = f"set arm.{name}, which is not a field from arms,"
                    raise faults.fault(problem, "change", what, index, number)
                if not _fits(field, before[name]):
                    raise faults.fault(problem, "change", f"set arm.{name} to {checks.shown(field)}", index, number)
                values[0, table.layout[name], index, 0] = field
        return ArmTable(table.layout, values)

    def _call(self, method: Callable[..., object], name: str, step: Step, arm: Arm | None = None) -> Any:
        try:
            return method(step) if arm is None else method(arm, step)
        except Exception as error:
            number = self.step.number - 1 if name == "change" else self.step.number
            raise faults.failure(self.problem, name, error, None if arm is None else arm.number, number) from error


def _fits(field: Any, before: float | Floats) -> bool:
    if isinstance(before, float):
        number = field if type(field) is float else faults.as_number(field)
        return number == number
    return np.shape(field) == before.shape and not np.isnan(field).any()
