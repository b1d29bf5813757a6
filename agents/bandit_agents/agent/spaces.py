"""What an agent reads off an environment, and off the observations that Stable-Baselines3 passes."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bandit_agents.agent.wrapped import reward_range_of
from bandit_agents.engine.definition import Definition
from bandit_agents.engine.program import run_like
from bandit_agents.rules.policy import Policy
from bandit_gym import checks


class Spaces(NamedTuple):
    first_action: int = 0
    # Of one observation or, for a dict, of its entry under the first key in sorted order. None if it is unknown.
    observation_shape: tuple[int, ...] | None = None

    def batch_shape(self, observation: object) -> tuple[int, ...]:
        """() for one observation, and (n,) for n of them."""
        while isinstance(observation, Mapping):
            observation = observation[min(observation)]
        array = np.asarray(observation)
        if self.observation_shape is not None:
            return array.shape[:1] if array.ndim > len(self.observation_shape) else ()
        # A row of floats is one Box, and a row of integers is several Discretes.
        return () if array.ndim == 1 and array.dtype.kind == "f" else array.shape[:1]


def spaces_of(env: Any) -> tuple[int, Spaces]:
    """The number of arms, and the rest."""
    actions, observations = (_single_space(env, name) for name in ("action_space", "observation_space"))
    if not isinstance(actions, spaces.Discrete):
        raise ValueError(f"env must have a Discrete action space, got {actions}")
    while isinstance(observations, spaces.Dict):
        observations = observations[min(observations.spaces)]
    return int(actions.n), Spaces(int(actions.start), getattr(observations, "shape", None))


def options_of(policy: Policy, env: Any, n_arms: int, given: Mapping[str, object]) -> dict[str, Any]:
    """The arguments of `Agent` that the environment knows."""
    inner = getattr(env, "unwrapped", env)
    if hasattr(inner, "get_attr") and not hasattr(inner, "reward_range") and "reward_range" not in given:
        raise ValueError("env hides the reward range of its environments: pass one of them, or reward_range=")
    options: dict[str, object] = {"horizon": _time_limit_of(env), "reward_range": reward_range_of(env)}
    with suppress(AttributeError):
        names = env.get_wrapper_attr("names") if hasattr(env, "get_wrapper_attr") else env.unwrapped.names
        options |= {"names": names} if checks.is_list(names) and len(names) == n_arms else {}
    if "n_features" not in given and isinstance(policy, Policy):
        observations = _single_space(env, "observation_space")
        shape = observations.shape if isinstance(observations, spaces.Box) else (0,)
        options["n_features"] = features_seen_by(policy, shape, n_arms, "env")
    return options | dict(given)


def features_seen_by(policy: Policy, shape: tuple[int, ...], n_arms: int, source: str) -> int:
    """Its `n_features`, for contexts of this shape. A policy that reads one row is shown all rows, end to end."""
    size = math.prod(shape)
    if policy.uses_arm_features:
        if len(shape) != 2 or shape[0] != n_arms:
            found = f"one context of {size:,} features for all arms" if size else "no features"
            raise ValueError(
                f"{policy.label} needs a row of features for each arm, as LinearBandit(shared=True) shows, "
                f"but {source} shows {found}"
            )
        return shape[1]
    if size <= checks.MAX_FEATURES:
        return size
    if Definition(policy, run_like(n_arms, (0.0, 1.0), 1)).uses_context:
        raise ValueError(
            f"{policy.label} would read {size:,} features from {source}; the most is {checks.MAX_FEATURES:,}"
        )
    return 0


def _time_limit_of(env: object) -> int | None:
    """The steps in an episode, if that is known."""
    problem = getattr(getattr(env, "unwrapped", None), "problem", None)
    limits = getattr(getattr(env, "spec", None), "max_episode_steps", None), getattr(problem, "max_steps", None)
    return min((limit for limit in limits if limit and 0 < limit < checks.MAX_STEPS), default=None)


def _single_space(env: object, name: str) -> object:
    single = getattr(env, f"single_{name}", None)
    return getattr(env, name, None) if single is None else single
