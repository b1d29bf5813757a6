"""What the wrappers around an environment do to its range of rewards."""

import math
from typing import Any

import gymnasium
from gymnasium import vector, wrappers

_CLIP_REWARDS = (wrappers.ClipReward, wrappers.vector.ClipReward)
_CHANGE_REWARDS = (
    gymnasium.RewardWrapper,
    wrappers.NormalizeReward,
    vector.VectorRewardWrapper,
    wrappers.vector.NormalizeReward,
)


def layers_of(env: Any) -> list[Any]:
    """From the outermost wrapper to the environment itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper | vector.VectorWrapper) else [env]


def reward_range_of(env: object) -> tuple[float, float] | None:
    """The outermost that is declared, unless a wrapper around it changes the rewards."""
    for layer in layers_of(env):
        if hasattr(layer, "reward_range"):
            low, high = layer.reward_range
            return float(low), float(high)
        if isinstance(layer, _CLIP_REWARDS):
            clip = layer.func if isinstance(layer, wrappers.ClipReward) else layer.wrapper.func
            low, high = reward_range_of(layer.env) or (-math.inf, math.inf)
            return float(clip(low)), float(clip(high))
        if isinstance(layer, _CHANGE_REWARDS):
            break
    return None
