"""What people would run in place of this library. Each function gives CPU nanoseconds a pull."""

import random
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from river import bandit
from timing import nanoseconds_a_pull

from bandit_gym import KArmedBandit


def jax_at_its_quickest(policy: str, problem: KArmedBandit, pulls: int, tries: tuple[int, ...]) -> tuple[float, int]:
    """Its best time at these numbers of runs, and that number. A user could play a larger job in such parts."""
    return min((jax_scan(policy, problem, runs, pulls // runs), runs) for runs in tries)


def jax_scan(policy: str, problem: KArmedBandit, runs: int, steps: int) -> float:
    """All runs in one jitted float32 scan over time. It keeps no curves, and breaks ties by position."""
    n_arms, top = problem.n_arms, problem.reward_range[1]
    probabilities, values = jnp.array(problem.probabilities), jnp.array(problem.values)

    def epsilon_greedy(means: Any, counts: Any, time: Any, uniform: Any, key: Any) -> Any:
        random_arms = jnp.minimum((uniform * (n_arms / 0.1)).astype(int), n_arms - 1)
        return jnp.where(uniform < 0.1, random_arms, means.argmax(axis=0))

    def softmax(means: Any, counts: Any, time: Any, uniform: Any, key: Any) -> Any:
        cumulative = jnp.exp((means - means.max(axis=0)) / 0.1).cumsum(axis=0)
        return jnp.sum(cumulative[:-1] < uniform * cumulative[-1], axis=0)

    def ucb1(means: Any, counts: Any, time: Any, uniform: Any, key: Any) -> Any:
        bounds = means + top * jnp.sqrt(2 * jnp.log(time + 1.0) / jnp.maximum(counts, 1))
        return jnp.where(time < n_arms, time, bounds.argmax(axis=0))

    def thompson(means: Any, counts: Any, time: Any, uniform: Any, key: Any) -> Any:
        successes = means * counts / top
        return jax.random.beta(key, 1 + successes, 1 + counts - successes).argmax(axis=0)

    choose = {"ε-greedy": epsilon_greedy, "softmax": softmax, "UCB1": ucb1, "Thompson": thompson}[policy]

    def one_step(carried: Any, scanned: Any) -> Any:
        means, counts = carried
        uniform_key, sampler_key = jax.random.split(scanned[0])
        for_choice, for_payout = jax.random.uniform(uniform_key, (2, runs))
        arms = choose(means, counts, scanned[1], for_choice, sampler_key)
        rewards = values[arms] * (for_payout < probabilities[arms])
        one_hot = arms == jnp.arange(n_arms)[:, None]
        counts += one_hot
        return (means + one_hot * (rewards - means) / jnp.maximum(counts, 1), counts), None

    def all_steps(key: Any) -> Any:
        zeros = jnp.zeros((n_arms, runs))
        (_, counts), _ = jax.lax.scan(one_step, (zeros, zeros), (jax.random.split(key, steps), jnp.arange(steps)))
        return counts

    compiled = jax.jit(all_steps)
    return nanoseconds_a_pull(lambda: compiled(jax.random.key(0)).block_until_ready(), runs * steps)


def tutorial_loop(problem: KArmedBandit, steps: int) -> float:
    """One run of ε-greedy with ε = 1/√t, in Python on NumPy arrays."""
    probabilities, values, n_arms = list(problem.probabilities), list(problem.values), problem.n_arms

    def play() -> None:
        means, counts = np.zeros(n_arms), np.zeros(n_arms)
        for time in range(1, steps + 1):
            arm = random.randrange(n_arms) if random.random() < time**-0.5 else np.argmax(means)
            reward = values[arm] if random.random() < probabilities[arm] else 0.0
            counts[arm] += 1
            means[arm] += (reward - means[arm]) / counts[arm]

    return nanoseconds_a_pull(play, steps)


def river_agent(policy: str, problem: KArmedBandit, steps: int) -> float:
    probabilities, values = problem.probabilities, problem.values
    makers: dict[str, Callable[[], Any]] = {
        "ε-greedy": lambda: bandit.EpsilonGreedy(0.1, seed=0),
        "UCB1": lambda: bandit.UCB(problem.reward_range[1], seed=0),
        "Thompson": lambda: bandit.ThompsonSampling(seed=0),
    }

    def play() -> None:
        agent, arms = makers[policy](), list(range(problem.n_arms))
        for _ in range(steps):
            arm = agent.pull(arms)
            agent.update(arm, values[arm] if random.random() < probabilities[arm] else 0.0)

    return nanoseconds_a_pull(play, steps)


RIVER_TESTBED = "river.bandit.envs:river_bandits/KArmedTestbed-v0"
