"""This library's interfaces. Each function gives CPU nanoseconds a pull."""

import random
from typing import Any

import gymnasium as gym
import numpy as np
from timing import nanoseconds_a_pull

from bandit_agents import Agent, Policy, simulate
from bandit_gym import KArmedBandit, Problem


def simulator(policy: Policy, problem: Problem, runs: int, steps: int, repeats: int = 3) -> float:
    return nanoseconds_a_pull(lambda: simulate(problem, policy, steps, runs), runs * steps, repeats)


def live_agent(policy: Policy, problem: KArmedBandit, steps: int) -> float:
    probabilities, values = problem.probabilities, problem.values

    agent = Agent(policy, problem.n_arms, problem.reward_range, seed=0)

    def play() -> None:
        agent.reset(seed=0)
        for _ in range(steps):
            arm = agent.act()
            agent.update(arm, values[arm] if random.random() < probabilities[arm] else 0.0)

    return nanoseconds_a_pull(play, steps)


def environment(env_id: str, steps: int, **arguments: Any) -> float:
    env = gym.make(env_id, max_episode_steps=steps + 1, **arguments)

    def play() -> None:
        env.reset(seed=0)
        for _ in range(steps):
            env.step(1)

    return nanoseconds_a_pull(play, steps)


def vector_environment(env_id: str, num_envs: int, steps: int, **arguments: Any) -> float:
    """With the registered time limit, so automatic resets count."""
    envs = gym.make_vec(env_id, num_envs, **arguments)
    envs.reset(seed=0)
    actions = np.arange(num_envs) % 2

    def play() -> None:
        for _ in range(steps):
            envs.step(actions)

    return nanoseconds_a_pull(play, num_envs * steps)


def random_arms(n_arms: int) -> KArmedBandit:
    generator = np.random.default_rng(n_arms)
    return KArmedBandit(generator.random(n_arms).tolist(), generator.uniform(1, 7, n_arms).tolist())
