"""The kernels of a live agent: one lane, and as few arguments as can be, since each costs time in a call."""

from typing import Any

import numpy as np
from numba import types

from bandit_agents.engine.choosing import USES_PROBABILITY, assess, choose
from bandit_agents.engine.learning import learn
from bandit_agents.engine.memory import local_array
from bandit_agents.engine.state import arm_of

_STATE = types.float64[::1]


def act(state: Any) -> int:
    return act_among(state, None)


def act_among(state: Any, available: Any) -> int:
    chosen = local_array(1, np.int64)
    choose(state, available, chosen)
    arm_of(state, chosen[0], 0).chosen += 1
    return int(chosen[0])


def update(state: Any, number: int, reward: float) -> None:
    arm = arm_of(state, number, 0)
    logged = arm.chosen == arm.pulls
    if USES_PROBABILITY and (logged or arm.probability == 0):
        # No choice has left a probability for this pull, so it gets the present one.
        assess(state, 0)
    arm.chosen += logged
    pulled, rewards = local_array(1, np.int64), local_array(1, np.float64)
    pulled[0], rewards[0] = number, reward
    learn(state, pulled, rewards)


def update_many(state: Any, arms: Any, rewards: Any) -> None:
    for place in range(len(arms)):
        update(state, arms[place], rewards[place])


def add_probabilities(state: Any, draws: int, sums: Any) -> None:
    """Add up each arm's probability over the next choices' draws. The scores left are the next choice's."""
    for draw_number in range(draws - 1, -1, -1):
        assess(state, draw_number)
        for number in range(len(sums)):
            sums[number] += arm_of(state, number, 0).probability


SIGNATURES = {
    act: types.int64(_STATE),
    act_among: types.int64(_STATE, types.int64[::1]),
    update: types.none(_STATE, types.int64, types.float64),
    update_many: types.none(_STATE, types.int64[::1], types.float64[::1]),
    add_probabilities: types.none(_STATE, types.int64, types.float64[::1]),
}
