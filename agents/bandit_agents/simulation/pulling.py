"""The problem's side of the compiled loop: a context, a reward and its regret, and arms that change."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bandit_agents.engine.errors import RuleError
from bandit_agents.engine.steps.scratch import local_array, local_copy
from bandit_agents.engine.steps.slots import LANES, slot
from bandit_agents.engine.steps.state import gather
from bandit_agents.engine.views import view
from bandit_agents.results.experiment import OPTIMAL, REGRET, REWARD
from bandit_gym.arrays import Floats, Integers
from bandit_gym.checks import MAX_MAGNITUDE
from bandit_gym.problems import Arm, Problem, Step
from bandit_gym.random import streams
from bandit_gym.random.streams import ARM_CONTEXTS, CONTEXTS, DRIFT, ORDER, OUTCOMES, Keys, draw
from bandit_gym.rewards import regret
from bandit_gym.rules.views import NO_ROW


class ProblemError(RuleError):
    """The problem is at fault, and not the policy."""


class StoredStep(Step):
    """A `Step` as the loop keeps it, with the position of its random numbers."""

    bits: np.uint64
    draws: int
    episode_key: np.uint64
    shuffled_rows: int  # for `shuffled`, which every arm's mean may ask about
    row: int
    pulled: int
    paid: float

    def uniform(self) -> float:
        return float(streams.to_uniform(_next_bits(self)))

    def normal(self) -> float:
        return float(streams.to_normal(_next_bits(self)))

    def shuffled(self, n: int) -> int:
        if self.shuffled_rows != n:
            if self.number >= n:
                raise ProblemError(NO_ROW)
            self.shuffled_rows, self.row = n, streams.shuffled_one(draw(self.episode_key, ORDER), self.number, int(n))
        return self.row


class TableArm(Arm):
    sum_of_means: float  # for regret in hindsight


@dataclass(frozen=True)
class PlayedProblem:
    """What the loop is told about the problem. `problem_program.py` works it out."""

    mean: Callable[[Problem, TableArm, StoredStep], float]
    reward: Callable[[Problem, TableArm, StoredStep], float]
    change: Callable[[Problem, TableArm, StoredStep], None]
    context: Callable[[Problem, StoredStep], None]
    arm_context: Callable[[Problem, TableArm, StoredStep], None]
    itself: type[Problem]
    arm: type[TableArm]
    step: type[StoredStep]
    parameters_length: int
    fields: int
    stride: int  # from one arm to the next in a table
    context_length: int  # 1 at least
    has_context: bool
    context_stride: int  # from one arm's context to the next; 0 if they all have the same
    context_range: tuple[float, float]
    changes: bool
    reacts: bool
    means_move: bool
    hindsight: bool
    has_best_arm: bool
    is_checked: bool


PROBLEM = slot(PlayedProblem)
STEP_LENGTH = len(StoredStep.__annotations__)


def _next_bits(step: StoredStep) -> np.uint64:
    step.draws += 1
    return np.uint64(streams.nth_bits(step.bits, step.draws - 1))


def _step_for(arm_number: int, words: Floats, context: Floats, number: int) -> StoredStep:
    return view(PROBLEM.step, words, 0, context, arm_number * PROBLEM.context_stride, number)


def begin_step(table: Floats, parameters: Floats, words: Floats, context: Floats, keys: Keys, number: int) -> None:
    """A problem that shuffles or has a context is played in one lane."""
    step = view(PROBLEM.step, words, 0, context, 0, number)
    step.episode_key, step.shuffled_rows = keys[0], -1
    if PROBLEM.has_context:
        for feature in range(PROBLEM.context_length):
            context[feature] = 0.0
        step.bits, step.draws = draw(draw(keys[0], CONTEXTS), np.uint64(number)), 0
        PROBLEM.context(view(PROBLEM.itself, parameters, 0, parameters, 0, 0), step)
        if PROBLEM.context_stride:
            _fill_arm_contexts(table, parameters, words, context, keys[0], number)
        for feature in range(len(context) if PROBLEM.is_checked else 0):
            if not PROBLEM.context_range[0] <= context[feature] <= PROBLEM.context_range[1]:
                raise ProblemError("context gave a number that is NaN, or outside the problem's context_range")


def _fill_arm_contexts(
    table: Floats, parameters: Floats, words: Floats, context: Floats, key: np.uint64, number: int
) -> None:
    """Each arm's row starts as a copy of the first, which the problem's `context` has filled."""
    problem, bits = (
        view(PROBLEM.itself, parameters, 0, parameters, 0, 0),
        draw(draw(key, ARM_CONTEXTS), np.uint64(number)),
    )
    for start in range(PROBLEM.context_stride, len(context), PROBLEM.context_stride):
        for feature in range(PROBLEM.context_stride):
            context[start + feature] = context[feature]
    for arm_number in range(len(table) // PROBLEM.stride):
        step = _step_for(arm_number, words, context, number)
        step.bits, step.draws = draw(bits, np.uint64(arm_number)), 0
        PROBLEM.arm_context(problem, view(PROBLEM.arm, table, arm_number * PROBLEM.stride, table, 0, arm_number), step)


def find_best_means(
    table: Floats, parameters: Floats, words: Floats, context: Floats, number: int, best: Floats
) -> None:
    """What this step's pull is measured against. In hindsight, that is what the best sum of means gains by it."""
    numbers = local_copy(PROBLEM.parameters_length, parameters, 0)
    problem, before = view(PROBLEM.itself, numbers, 0, parameters, 0, 0), local_array(LANES, np.float64)
    for lane in range(LANES):
        best[lane] = before[lane] = -math.inf
    for arm_number in range(len(table) // PROBLEM.stride):
        for lane in range(LANES):
            arm = view(PROBLEM.arm, table, arm_number * PROBLEM.stride + lane, table, 0, arm_number)
            mean = PROBLEM.mean(problem, arm, _step_for(arm_number, words, context, number))
            if PROBLEM.is_checked and not abs(mean) <= MAX_MAGNITUDE:
                raise ProblemError("mean gave a number that is NaN or too large")
            if PROBLEM.hindsight:
                before[lane] = arm.sum_of_means if arm.sum_of_means > before[lane] else before[lane]
                arm.sum_of_means = mean = arm.sum_of_means + mean
            best[lane] = mean if mean > best[lane] else best[lane]
    if PROBLEM.hindsight:
        for lane in range(LANES):
            best[lane] -= before[lane]


def pull(
    table: Floats,
    parameters: Floats,
    words: Floats,
    context: Floats,
    number: int,
    outcome_keys: Keys,
    best: Floats,
    arms: Integers,
    rewards: Floats,
    totals: Floats,
) -> None:
    """Put each lane's reward into `rewards`, and add to its totals."""
    numbers, taken = local_copy(PROBLEM.parameters_length, parameters, 0), local_array(PROBLEM.stride, np.float64)
    problem, step = view(PROBLEM.itself, numbers, 0, parameters, 0, 0), _step_for(arms[0], words, context, number)
    if LANES > 1:
        gather(table, 0, PROBLEM.stride, len(table) // PROBLEM.stride, PROBLEM.fields, arms, taken)
    for lane in range(LANES):
        if LANES > 1:
            arm = view(PROBLEM.arm, taken, lane, taken, 0, arms[lane])
        else:
            arm = view(PROBLEM.arm, table, arms[0] * PROBLEM.stride, table, 0, arms[0])
        mean = PROBLEM.mean(problem, arm, step)
        step.bits, step.draws = draw(outcome_keys[lane], np.uint64(number)), 0
        rewards[lane] = PROBLEM.reward(problem, arm, step)
        loss = best[lane] - mean if PROBLEM.hindsight else regret(best[lane], mean)
        totals[REGRET * LANES + lane] += loss
        totals[REWARD * LANES + lane] += rewards[lane]
        totals[OPTIMAL * LANES + lane] += 1.0 if loss <= 0 else 0.0


def check_rewards(rewards: Floats, lowest: float, highest: float) -> None:
    if PROBLEM.is_checked:
        outside = False
        for lane in range(LANES):
            outside |= not (lowest <= rewards[lane]) & (rewards[lane] <= highest)
        if outside:
            raise ProblemError("reward gave a number that is NaN, or outside the problem's reward_range")


def change_arms(
    table: Floats,
    parameters: Floats,
    words: Floats,
    context: Floats,
    number: int,
    keys: Keys,
    arms: Integers,
    rewards: Floats,
) -> None:
    numbers, step_keys = local_copy(PROBLEM.parameters_length, parameters, 0), local_array(LANES, np.uint64)
    problem, step = view(PROBLEM.itself, numbers, 0, parameters, 0, 0), view(PROBLEM.step, words, 0, context, 0, number)
    for lane in range(LANES):
        step_keys[lane] = draw(draw(keys[lane], DRIFT), np.uint64(number))
    for arm_number in range(len(table) // PROBLEM.stride):
        for lane in range(LANES):
            step.bits, step.draws = draw(step_keys[lane], np.uint64(arm_number)), 0
            if PROBLEM.reacts:
                step.pulled, step.paid = arms[lane], rewards[lane]
            PROBLEM.change(
                problem, view(PROBLEM.arm, table, arm_number * PROBLEM.stride + lane, table, 0, arm_number), step
            )


def gap_of(
    table: Floats,
    parameters: Floats,
    words: Floats,
    context: Floats,
    number: int,
    best: float,
    arm_number: int,
    lane: int,
) -> float:
    """How far an arm is behind the best at this step."""
    problem, step = view(PROBLEM.itself, parameters, 0, parameters, 0, 0), _step_for(arm_number, words, context, number)
    arm = view(PROBLEM.arm, table, arm_number * PROBLEM.stride + lane, table, 0, arm_number)
    return float(regret(best, PROBLEM.mean(problem, arm, step)))


def outcome_keys_of(episode_keys: Keys, outcome_keys: Keys) -> None:
    for lane in range(LANES):
        outcome_keys[lane] = draw(episode_keys[lane], OUTCOMES)
