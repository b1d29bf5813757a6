"""The compiled loop of the simulator: choose, pull and learn, for groups of runs."""

import math
from typing import Any

import numpy as np
from numba import types

from bandit_agents.engine.choosing import choose
from bandit_agents.engine.learning import learn
from bandit_agents.engine.memory import local_array
from bandit_agents.engine.state import LANES, arm_of
from bandit_agents.results.experiment import OPTIMAL, REGRET, REWARD, SQUARED_REGRET
from bandit_gym.random.streams import DRIFT, OUTCOMES, draw, to_normal, to_uniform
from bandit_gym.rewards import DEVIATION, PROBABILITY, VALUE, drift_step, payout, regret

SIGNATURE = types.none(
    types.float64[:, ::1],  # states (groups, size)
    types.float64[:, ::1],  # tables of arms (groups or 1, n_arms · 3 · lanes)
    types.uint64[:, ::1],  # the episodes' keys (groups, lanes)
    types.float64[:, :, :, ::1],  # arms and rewards not yet shown (groups, batch size, 2, lanes)
    types.float64[:, :, ::1],  # totals (groups, 3, lanes)
    types.float64[:, :, ::1],  # curves (checkpoints, 4, lanes)
    types.int64[::1],  # checkpoints
    types.int64,  # runs, without the lanes that only fill the last group
    types.int64,  # first step
    types.int64,  # end step
    types.boolean,  # Gaussian
    types.float64,  # drift
)


def play(
    states: Any,
    tables: Any,
    episode_keys: Any,
    queues: Any,
    totals: Any,
    curves: Any,
    checkpoints: Any,
    runs: int,
    first_step: int,
    end_step: int,
    gaussian: bool,
    drift: float,
) -> None:
    """Play the steps from `first_step` up to `end_step`. `curves` and `checkpoints` start at the next one due."""
    arms, rewards = local_array(LANES, np.int64), local_array(LANES, np.float64)
    outcome_keys, best_means = local_array(LANES, np.uint64), local_array(LANES, np.float64)
    batch_size = queues.shape[1]
    for group in range(len(states)):
        state, table, queue = states[group], tables[min(group, len(tables) - 1)], queues[group]
        for lane in range(LANES):
            outcome_keys[lane] = draw(episode_keys[group, lane], OUTCOMES)
        _find_best_means(table, best_means)
        queued, checkpoint = first_step % batch_size, 0

        for step in range(first_step, end_step):
            choose(state, None, arms)
            _pull(state, table, best_means, outcome_keys, step, gaussian, arms, rewards, totals[group])
            if drift:
                _walk(table, episode_keys[group], step, drift)
                _find_best_means(table, best_means)

            if batch_size > 1:
                for lane in range(LANES):
                    queue[queued, 0, lane], queue[queued, 1, lane] = arms[lane], rewards[lane]
            queued += 1
            if queued == batch_size:
                queued = 0
                for place in range(batch_size):
                    if batch_size > 1:
                        for lane in range(LANES):
                            arms[lane], rewards[lane] = int(queue[place, 0, lane]), queue[place, 1, lane]
                    learn(state, arms, rewards)

            if step + 1 == checkpoints[checkpoint]:
                _record(totals[group], curves[checkpoint], min(LANES, runs - group * LANES))
                checkpoint += 1


def _cell(arm: int, row: int, lane: int) -> Any:
    """A place in a flat table. Unsigned, so that no check for a negative index is compiled."""
    return np.uint64((3 * arm + row) * LANES + lane)


def _pull(
    state: Any,
    table: Any,
    best_means: Any,
    keys: Any,
    step: int,
    gaussian: bool,
    arms: Any,
    rewards: Any,
    totals: Any,
) -> None:
    probability, value = local_array(LANES, np.float64), local_array(LANES, np.float64)
    deviation, normal = local_array(LANES, np.float64), local_array(LANES, np.float64)
    for lane in range(LANES):
        arm_of(state, arms[lane], lane).chosen += 1
        probability[lane] = table[_cell(arms[lane], PROBABILITY, lane)]
        value[lane] = table[_cell(arms[lane], VALUE, lane)]
    if gaussian:
        for lane in range(LANES):
            deviation[lane] = table[_cell(arms[lane], DEVIATION, lane)]
        for lane in range(LANES):
            normal[lane] = to_normal(draw(keys[lane], np.uint64(step)))
    for lane in range(LANES):
        uniform = to_uniform(draw(keys[lane], np.uint64(step)))
        noise = (deviation[lane], normal[lane]) if gaussian else (0.0, 0.0)
        rewards[lane] = payout(probability[lane], value[lane], noise[0], uniform, noise[1])
        loss = regret(best_means[lane], probability[lane] * value[lane])
        totals[REGRET, lane] += loss
        totals[REWARD, lane] += rewards[lane]
        totals[OPTIMAL, lane] += 1.0 if loss == 0 else 0.0


def _find_best_means(table: Any, best_means: Any) -> None:
    for lane in range(LANES):
        best_means[lane] = -math.inf
    for arm in range(len(table) // (3 * LANES)):
        for lane in range(LANES):
            mean = table[_cell(arm, PROBABILITY, lane)] * table[_cell(arm, VALUE, lane)]
            best_means[lane] = mean if mean > best_means[lane] else best_means[lane]


def _walk(table: Any, episode_keys: Any, step: int, drift: float) -> None:
    for arm in range(len(table) // (3 * LANES)):
        for lane in range(LANES):
            move = drift_step(draw(episode_keys[lane], DRIFT), np.uint64(step), np.uint64(arm))
            table[_cell(arm, VALUE, lane)] += drift * move


def _record(totals: Any, sums: Any, lanes: int) -> None:
    for lane in range(lanes):
        sums[REGRET, lane] += totals[REGRET, lane]
        sums[REWARD, lane] += totals[REWARD, lane]
        sums[OPTIMAL, lane] += totals[OPTIMAL, lane]
        sums[SQUARED_REGRET, lane] += totals[REGRET, lane] * totals[REGRET, lane]
