"""What can be known of an environment from the outside."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

AnyEnv = gymnasium.Env[Any, Any]


def discrete_actions(env: AnyEnv) -> range:
    space = env.action_space
    if not isinstance(space, Discrete):
        raise ValueError(f"env must have a Discrete action space, got {space}")
    return range(int(space.start), int(space.start + space.n))
