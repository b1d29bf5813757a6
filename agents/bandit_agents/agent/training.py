"""The standard reset/step loop."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import count
from typing import Any, Protocol

import gymnasium
import numpy as np

from bandit_agents.agent import feedback
from bandit_agents.agent.agent import Agent
from bandit_gym import BanditEnv, checks
from bandit_gym.arrays import Floats
from bandit_gym.random import streams

_OBSERVATION_NAMES = ("context", "observation", "obs")
_ARRIVALS_AT_ONCE = 4096

# The arm, its reward, and what else `update` is told.
Pull = tuple[int, float, dict[str, Any]]


class Player(Protocol):
    """Anything that plays a bandit step by step. `Agent` is one.

    If `act` or `update` has a parameter called `context`, `observation` or `obs`, it is given the observation.
    """

    def act(self, *arguments: Any, **keywords: Any) -> int: ...
    def update(self, arm: int, reward: float, /, *arguments: Any, **keywords: Any) -> None: ...


def train(
    agent: Player,
    env: gymnasium.Env[Any, Any],
    steps: int,
    *,
    seed: int | None = None,
    run: int = 0,
    batch_size: int = 1,
    delay: float = 0.0,
) -> float:
    """Let the agent play, and return its total reward. An agent with a stopping rule stops at its winner.

    Args:
        agent: An `Agent`, which is told the horizon unless it was given one; or any object with `act` and `update`.
        env: Any environment with discrete actions. It is reset first, and again whenever an episode ends.
        steps: The number of pulls.
        seed: For the first reset, and for the delays.
        run: With `seed`, the environment and the delays are those of this run of `simulate`.
        batch_size: The agent sees rewards only after every this many pulls, and after the last.
        delay: Each reward is first held back for a random number of pulls, with this mean.
    """
    steps = checks.check_integer("steps", steps, 1, checks.MAX_STEPS)
    batch_size = checks.check_integer("batch_size", batch_size, 1, checks.MAX_STEPS)
    delay = checks.check_number("delay", delay, 0, checks.MAX_DELAY)
    run = checks.check_integer("run", run, 0, streams.LAST_RUN)
    seed = None if seed is None else checks.check_seed(seed)
    total, ours = 0.0, agent if isinstance(agent, Agent) and agent.stop else None
    for reward, _ in pulls(agent, env, steps, seed, run, batch_size, delay):
        total += reward
        if ours and ours.winner is not None:
            break
    return total


def pulls(
    agent: Player, env: gymnasium.Env[Any, Any], steps: int, seed: int | None, run: int, batch_size: int, delay: float
) -> Iterator[tuple[float, Sequence[Pull]]]:
    """The loop itself. After each step it yields the reward, and the pulls whose rewards the agent has just seen."""
    first_action = _check_env(agent, env, steps)
    for_act, for_update = _observation_name(agent, agent.act), _observation_name(agent, agent.update)
    ours = agent if isinstance(agent, Agent) else None
    logs_probability = bool(ours and delay and ours.uses_probability)
    observation, _ = env.reset(seed=seed, options={"run": run} if run else None)
    if ours:
        ours.expect(steps)

    unseen: dict[int, list[Pull]] = {}
    with ours._sure_of_rewards() if ours else nullcontext():
        for made, due in zip(range(1, steps + 1), arrivals(steps, batch_size, delay, seed, run), strict=False):
            if ours and for_act:
                observation = as_context(ours, observation)
            seen, kept = {for_act: observation} if for_act else {}, {for_update: observation} if for_update else {}
            if logs_probability and ours:
                arm, kept["probability"] = ours.choose(**seen, explore=0)
            else:
                arm = agent.act(**seen) if seen else agent.act()
            observation, reward, terminated, truncated, _ = env.step(arm + first_action if first_action else arm)
            pull = arm, float(reward), kept
            if due == made and not (unseen or kept):
                agent.update(arm, pull[1])
                yield pull[1], (pull,)
            else:
                unseen.setdefault(due, []).append(pull)
                for pulled, paid, keywords in (arrived := unseen.pop(made, [])):
                    agent.update(pulled, paid, **keywords)
                yield pull[1], arrived
            if (terminated or truncated) and made < steps:
                observation, _ = env.reset()


def as_context(agent: Agent, observation: object) -> Floats:
    """A copy, since an environment may use its array again."""
    numbers = np.array(observation, np.float64)
    return numbers if agent.policy.uses_arm_features else numbers.ravel()


def _check_env(agent: Player, env: gymnasium.Env[Any, Any], steps: int) -> int:
    """Returns the first action."""
    if not isinstance(env.action_space, gymnasium.spaces.Discrete):
        raise ValueError(f"env must have a Discrete action space, got {env.action_space}")
    if (n_arms := getattr(agent, "n_arms", env.action_space.n)) != env.action_space.n:
        raise ValueError(f"the agent has {n_arms} arms, but env has {env.action_space.n}")
    bandit, limit = env.unwrapped, env.spec.max_episode_steps if env.spec else None
    if isinstance(bandit, BanditEnv) and not bandit.one_pull and steps > (limit or steps):
        problem = bandit.problem
        if problem.redrawn or problem.changes or problem.phase_starts or (problem.varies and not problem.n_features):
            steady = ", or say `varies = False` if its means never change" if problem.varies else ""
            raise ValueError(
                f"steps={steps} would pass the time limit of {limit}, where {problem.id} starts again with other "
                f"arms; make it with max_episode_steps={steps}{steady}"
            )
    return int(env.action_space.start)


def _observation_name(agent: Player, method: Any) -> str:
    """The keyword under which the method takes the observation, or "" if it takes none."""
    if isinstance(agent, Agent):
        return "context" if agent.n_features else ""
    return next((name for name in _OBSERVATION_NAMES if name in inspect.signature(method).parameters), "")


def arrivals(steps: int, batch_size: int, delay: float, seed: int | None, run: int) -> Iterator[int]:
    key, scale = streams.run_keys(streams.root_key(seed), streams.EPISODES, run), feedback.delay_scale(delay)
    for first in count(0, _ARRIVALS_AT_ONCE):
        numbers = np.arange(first, min(first + _ARRIVALS_AT_ONCE, steps + 1))
        # Random bits overflow on purpose.
        with np.errstate(over="ignore"):
            due = feedback.arrival(numbers, steps, batch_size, scale, key)
        yield from due.tolist()
