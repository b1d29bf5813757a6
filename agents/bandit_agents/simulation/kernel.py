"""The loop of the simulator: choose, pull and learn, for groups of runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import types

from bandit_agents.agent.feedback import arrival
from bandit_agents.engine.program import FLOAT, FLOATS, INTEGER, INTEGERS, TABLE
from bandit_agents.engine.steps.choosing import choose, read_probabilities, recommend
from bandit_agents.engine.steps.learning import await_reward, learn
from bandit_agents.engine.steps.scratch import local_array
from bandit_agents.engine.steps.slots import LANES, LAYOUT, NEEDS, slot
from bandit_agents.engine.steps.state import set_context, set_context_of_pull
from bandit_agents.results.experiment import OPTIMAL, RECOMMENDED, REGRET, REWARD, SIMPLE_REGRET, SQUARED_REGRET, STEPS
from bandit_agents.simulation.pulling import (
    PROBLEM,
    STEP_LENGTH,
    begin_step,
    change_arms,
    check_rewards,
    find_best_means,
    gap_of,
    outcome_keys_of,
    pull,
)
from bandit_gym.arrays import Floats, Integers
from bandit_gym.random.streams import Keys


@dataclass(frozen=True)
class Feedback:
    """What the loop is told about the rewards' way to the policy and to the stopping rule."""

    is_late: bool
    stops: bool
    watch: Callable[[Floats, None, int, float], float] | None  # `agent.kernels.watch`, for the stopping rule


FEEDBACK = slot(Feedback)
# The links of a queue. For the rewards that arrive at a step: the first and the last. For a reward: the next.
_FIRST, _LAST, _NEXT = range(3)

ARGUMENTS = (
    TABLE,  # the policy's states (groups, size)
    TABLE,  # the stopping rule's states (groups, size)
    TABLE,  # tables of arms (groups or 1, size)
    FLOATS,  # the problem's parameters
    FLOATS,  # room for a context that has a row for each arm
    types.uint64[:, ::1],  # the episodes' keys (groups, lanes)
    types.float64[:, :, ::1],  # queues of pulls whose rewards are on their way (groups, longest wait, size)
    types.int64[:, :, ::1],  # their links, -1 for none (groups, longest wait, 3)
    TABLE,  # totals (groups, 3 · lanes)
    TABLE,  # ends (groups, 3 · lanes)
    TABLE,  # curves (checkpoints, 4 · lanes)
    INTEGERS,  # checkpoints
    *(INTEGER,) * 5,
    *(FLOAT,) * 3,
)


def queue_entry_length(lanes: int, uses_probability: bool, n_features: int) -> int:
    """The arms, the rewards, perhaps their probabilities, and the context."""
    return (3 if uses_probability else 2) * lanes + n_features


def play(
    states: Floats,
    stop_states: Floats,
    tables: Floats,
    parameters: Floats,
    arm_contexts: Floats,
    episode_keys: Keys,
    queues: Floats,
    links: Integers,
    totals: Floats,
    ends: Floats,
    curves: Floats,
    checkpoints: Integers,
    runs: int,
    first_step: int,
    end_step: int,
    steps: int,
    batch_size: int,
    delay_scale: float,
    lowest_reward: float,
    highest_reward: float,
) -> None:
    """Play from `first_step` up to `end_step`, of `steps`. `curves` and `checkpoints` start at the next one due."""
    arms, rewards = local_array(LANES, np.int64), local_array(LANES, np.float64)
    outcome_keys, best = local_array(LANES, np.uint64), local_array(LANES, np.float64)
    probabilities, words = local_array(LANES, np.float64), local_array(STEP_LENGTH, np.float64)
    context = arm_contexts if PROBLEM.context_stride else local_array(PROBLEM.context_length, np.float64)
    pulled, paid = local_array(LANES, np.int64), local_array(LANES, np.float64)
    for group in range(len(states)):
        state, table, keys, end = states[group], tables[min(group, len(tables) - 1)], episode_keys[group], ends[group]
        if end[STEPS * LANES]:
            continue
        outcome_keys_of(keys, outcome_keys)
        checkpoint, winner = 0, -1

        for step in range(first_step, end_step):
            begin_step(table, parameters, words, context, keys, step)
            if PROBLEM.means_move or PROBLEM.changes or step == first_step:
                find_best_means(table, parameters, words, context, step, best)
            set_context(state, context, 0)
            choose(state, None, arms)
            pull(table, parameters, words, context, step, outcome_keys, best, arms, rewards, totals[group])
            check_rewards(rewards, lowest_reward, highest_reward)
            read_probabilities(state, arms, probabilities)
            # Late rewards are about to take the place of this pull.
            for lane in range(LANES if PROBLEM.reacts else 0):
                pulled[lane], paid[lane] = arms[lane], rewards[lane]

            if FEEDBACK.is_late:
                await_reward(state, arms, 1.0)
                due = arrival(step, steps, batch_size, delay_scale, keys[0])
                entry = _enqueue(queues[group], links[group], step, due, arms, rewards, probabilities, context)
            else:
                entry = 0
            while entry >= 0:
                if FEEDBACK.is_late:
                    entry = _dequeue(state, queues[group], links[group], entry, arms, rewards, probabilities)
                else:
                    entry = -1
                learn(state, arms, rewards, probabilities, 1.0)
                if FEEDBACK.stops and winner < 0:
                    winner = int(FEEDBACK.watch(stop_states[group], None, arms[0], rewards[0]))  # type: ignore[misc]

            if step + 1 == checkpoints[checkpoint]:
                _record(totals[group], curves[checkpoint], min(LANES, runs - group * LANES))
                checkpoint += 1
            if winner >= 0 or step + 1 == steps:
                set_context(state, context, 0)
                for lane in range(LANES):
                    named = winner if winner >= 0 else recommend(state, None, lane)
                    gap = math.nan
                    if PROBLEM.has_best_arm:
                        gap = gap_of(table, parameters, words, context, step, best[lane], named, lane)
                    end[STEPS * LANES + lane], end[RECOMMENDED * LANES + lane] = step + 1, named
                    end[SIMPLE_REGRET * LANES + lane] = gap
                break
            if PROBLEM.changes:
                change_arms(table, parameters, words, context, step, keys, pulled, paid)


def _enqueue(
    queue: Floats,
    links: Integers,
    step: int,
    due: int,
    arms: Integers,
    rewards: Floats,
    probabilities: Floats,
    context: Floats,
) -> int:
    """Put this step's pull last among those that are due then. Returns the first that is due now, or -1."""
    now, then = step % len(queue), (due - 1) % len(queue)
    for lane in range(LANES):
        queue[now, lane], queue[now, LANES + lane] = arms[lane], rewards[lane]
        if NEEDS.probability:
            queue[now, 2 * LANES + lane] = probabilities[lane]
    start = arms[0] * LAYOUT.n_features if LAYOUT.has_arm_features else 0
    for feature in range(LAYOUT.n_features):
        queue[now, queue.shape[1] - LAYOUT.n_features + feature] = context[start + feature]
    if links[then, _FIRST] < 0:
        links[then, _FIRST] = now
    else:
        links[links[then, _LAST], _NEXT] = now
    links[then, _LAST], links[now, _NEXT] = now, -1
    first, links[now, _FIRST] = links[now, _FIRST], -1
    return int(first)


def _dequeue(
    state: Floats, queue: Floats, links: Integers, entry: int, arms: Integers, rewards: Floats, probabilities: Floats
) -> int:
    """Read a pull back. Returns the next that is due with it, or -1."""
    for lane in range(LANES):
        arms[lane], rewards[lane] = int(queue[entry, lane]), queue[entry, LANES + lane]
        if NEEDS.probability:
            probabilities[lane] = queue[entry, 2 * LANES + lane]
    set_context_of_pull(state, arms[0], queue[entry], queue.shape[1] - LAYOUT.n_features)
    return int(links[entry, _NEXT])


def _record(totals: Floats, sums: Floats, lanes: int) -> None:
    """Lanes that only fill the last group add nothing."""
    for lane in range(LANES):
        counts = 1.0 if lane < lanes else 0.0
        regret = counts * totals[REGRET * LANES + lane]
        sums[REGRET * LANES + lane] += regret
        sums[REWARD * LANES + lane] += counts * totals[REWARD * LANES + lane]
        sums[OPTIMAL * LANES + lane] += counts * totals[OPTIMAL * LANES + lane]
        sums[SQUARED_REGRET * LANES + lane] += regret * regret
