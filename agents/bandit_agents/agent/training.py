"""The standard reset/step loop."""

from typing import Any, Protocol

import gymnasium

from bandit_gym import BanditEnv, checks


class Player(Protocol):
    """Anything that plays a bandit step by step. `Agent` is one."""

    def act(self) -> int: ...
    def update(self, arm: int, reward: float, /) -> None: ...


def train(
    agent: Player, env: gymnasium.Env[Any, Any], steps: int, *, seed: int | None = None, batch_size: int = 1
) -> float:
    """Let the agent play `steps` steps, and return its total reward.

    The environment is reset first, with `seed`, and again whenever an episode ends. The agent sees its
    rewards after each `batch_size` pulls, and after the last pull.
    """
    steps = checks.check_integer("steps", steps, 1, checks.MAX_STEPS)
    batch_size = checks.check_integer("batch_size", batch_size, 1, checks.MAX_STEPS)
    if not isinstance(env.action_space, gymnasium.spaces.Discrete):
        raise ValueError(f"env must have a Discrete action space, got {env.action_space}")
    if (n_arms := getattr(agent, "n_arms", env.action_space.n)) != env.action_space.n:
        raise ValueError(f"the agent has {n_arms} arms, but env has {env.action_space.n}")
    bandit, limit = env.unwrapped, env.spec.max_episode_steps if env.spec else None
    if isinstance(bandit, BanditEnv) and not (bandit.problem.fixed or bandit.one_pull) and steps > (limit or steps):
        raise ValueError(
            f"steps={steps} would pass the time limit of {limit}, where {bandit.problem.id} starts again with other "
            f"arms; make it with max_episode_steps={steps}"
        )
    first_action, total, unseen = int(env.action_space.start), 0.0, []
    env.reset(seed=None if seed is None else checks.check_seed(seed))
    for step in range(1, steps + 1):
        arm = agent.act()
        _, reward, terminated, truncated, _ = env.step(arm + first_action if first_action else arm)
        total += float(reward)
        unseen.append((arm, float(reward)))
        if len(unseen) == batch_size or step == steps:
            for pull in unseen:
                agent.update(*pull)
            unseen.clear()
        if (terminated or truncated) and step < steps:
            env.reset()
    return total
