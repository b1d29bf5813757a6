"""When a reward reaches the policy. `train` calls this on arrays, and the simulator compiles it."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bandit_gym.random.elementary import positive_log
from bandit_gym.random.streams import DELAYS, Keys, draw, to_uniform

Steps = TypeVar("Steps", int, NDArray[np.int64])
# No uniform draw is below 2^-53.
_LONGEST_EXPONENTIAL = 37


def delay_scale(delay: float) -> float:
    """The whole part of an exponential draw of this scale is geometric, with the mean `delay`."""
    return 1 / math.log1p(1 / delay) if delay else 0.0


def arrival(step: Steps, steps: int, batch_size: int, scale: float, episode_key: Keys | np.uint64) -> Steps:
    """How many pulls have been made when the reward of this step, counted from 0, is shown.

    It waits for its delay, and then for the end of a batch. All rewards are shown by the end of the run.
    """
    due = step
    if scale:
        waited = -positive_log(to_uniform(draw(draw(episode_key, DELAYS), np.uint64(step))))
        due = step + np.int64(waited * scale)  # type: ignore[assignment]
    late = (due // batch_size + 1) * batch_size - steps
    return steps + late * (late < 0)


def longest_wait(steps: int, batch_size: int, scale: float) -> int:
    return min(steps, batch_size + math.ceil(_LONGEST_EXPONENTIAL * scale))
