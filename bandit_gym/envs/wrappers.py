"""A wrapper that turns a bandit into a meta-learning task."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from bandit_gym import checks

Observation = NDArray[np.float32]


class ObservePreviousPull(gymnasium.Wrapper[Observation, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Observe the previous arm (one-hot), its reward, and the share of the episode that has passed.

    On `RandomBernoulliBandit-v0` this is the task of Duan et al., "RL²" (2016). An episode starts at all
    zeros. `horizon` is the episode's length, by default the environment's `max_episode_steps`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], horizon: int | None = None) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, horizon=horizon)
        gymnasium.Wrapper.__init__(self, env)
        if horizon is None and env.spec is not None:
            horizon = env.spec.max_episode_steps
        if horizon is None:
            raise ValueError("env has no time limit: pass horizon=, the number of steps in an episode")
        self._horizon = checks.check_integer("horizon", horizon, 1, checks.MAX_STEPS)
        self._size = env.get_wrapper_attr("n_arms") + 2
        self._steps = 0
        low, high = np.zeros(self._size, np.float32), np.ones(self._size, np.float32)
        # The environment checkers warn about infinite bounds, and about equal ones.
        largest = float(np.finfo(np.float32).max)
        lowest_reward, highest_reward = env.get_wrapper_attr("reward_range")
        low[-2], high[-2] = max(lowest_reward, -largest), min(highest_reward or 1, largest)
        self.observation_space = Box(low, high)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self._steps = 0
        return np.zeros(self._size, np.float32), info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        observation = np.zeros(self._size, np.float32)
        observation[int(action)] = 1
        observation[-2:] = float(reward), min(self._steps / self._horizon, 1)
        return observation, reward, terminated, truncated, info
