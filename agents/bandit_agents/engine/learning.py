"""Showing each lane's policy one reward."""

from typing import Any

import numpy as np

from bandit_agents.engine.memory import local_copy
from bandit_agents.engine.state import LANES, arm_of, header_of, key_of, parameters_of, slot
from bandit_gym.random.streams import draw

_mean_step = slot("mean_step")
_learn = slot("learn")
_learn_every_arm = slot("learn_every_arm")
_forget = slot("forget")
_LEARNS_EVERY_ARM: bool = slot("learns_every_arm")
_FORGETS: bool = slot("forgets")


def learn(state: Any, pulled: Any, rewards: Any) -> None:
    header_of(state).pulls += 1
    run, policy = local_copy(header_of(state)), local_copy(parameters_of(state))
    # Choices take the even positions of a lane's random stream, and rewards the odd ones.
    position = np.uint64(2 * run.pulls - 1)
    for lane in range(LANES):
        run.key = draw(key_of(state, lane), position)
        arm = arm_of(state, pulled[lane], lane)
        arm.pulls += 1
        arm.mean += (rewards[lane] - arm.mean) * _mean_step(policy, arm, run)
        _learn(policy, arm, run, rewards[lane])

    if _LEARNS_EVERY_ARM:
        for number in range(int(run.n_arms)):
            for lane in range(LANES):
                run.key = draw(draw(key_of(state, lane), position), np.uint64(number + 3))
                _learn_every_arm(policy, arm_of(state, number, lane), run, rewards[lane], pulled[lane] == number)

    if _FORGETS:
        oldest = len(state) - 2 * LANES * (run.window - run.oldest)
        for lane in range(LANES):
            if run.pulls > run.window:
                run.key = draw(draw(key_of(state, lane), position), np.uint64(0))
                _forget(policy, arm_of(state, int(state[oldest + lane]), lane), run, state[oldest + LANES + lane])
            state[oldest + lane], state[oldest + LANES + lane] = pulled[lane], rewards[lane]
        header_of(state).oldest = run.oldest + 1 if run.oldest + 1 < run.window else 0
