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
    zeros. If the problem has a context, that follows these numbers.

    Args:
        env: A bandit environment.
        horizon: The length of an episode. By default it is the environment's time limit.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], horizon: int | None = None) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, horizon=horizon)
        gymnasium.Wrapper.__init__(self, env)
        if horizon is None:
            limits = env.spec and env.spec.max_episode_steps, getattr(env.unwrapped, "max_steps", None)
            horizon = min((limit for limit in limits if limit), default=None)
        if horizon is None:
            raise ValueError("env has no time limit: pass horizon=, the number of steps in an episode")
        self._horizon = checks.check_integer("horizon", horizon, 1, checks.MAX_STEPS)
        self._size = env.get_wrapper_attr("n_arms") + 2
        self._steps = 0
        low, high = np.zeros(self._size, np.float32), np.ones(self._size, np.float32)
        # The environment checkers warn about infinite bounds, and about equal ones. An episode starts at 0.
        largest = float(np.finfo(np.float32).max)
        lowest_reward, highest_reward = env.get_wrapper_attr("reward_range")
        low[-2], high[-2] = max(min(lowest_reward, 0), -largest), min(max(highest_reward, 0) or 1, largest)
        self._has_context = isinstance(env.observation_space, Box)
        if isinstance(context := env.observation_space, Box):
            low = np.append(low, context.low.astype(np.float64).clip(-largest, largest).astype(np.float32))
            high = np.append(high, context.high.astype(np.float64).clip(-largest, largest).astype(np.float32))
        self.observation_space = Box(low, high)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        context, info = self.env.reset(seed=seed, options=options)
        self._steps = 0
        return self._joined(np.zeros(self._size, np.float32), context), info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        context, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        observation = np.zeros(self._size, np.float32)
        observation[int(action)] = 1
        observation[-2:] = float(reward), min(self._steps / self._horizon, 1)
        return self._joined(observation, context), reward, terminated, truncated, info

    def _joined(self, observation: Observation, context: Any) -> Observation:
        return np.append(observation, context.astype(np.float32)) if self._has_context else observation
