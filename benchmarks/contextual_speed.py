"""A decision with a context and its update, beside NumPy and JAX. Needs the extra `benchmark`."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from timing import nanoseconds_a_pull, print_header, print_row

from bandit_agents import Agent, LinearThompson, LinUCB, Policy, simulate
from bandit_gym import TableBandit
from bandit_gym.problems import Floats

ROWS = 4096
POLICIES: dict[str, tuple[LinUCB | LinearThompson, bool]] = {
    "LinUCB": (LinUCB(), False),
    "LinearThompson": (LinearThompson(), True),
}


def table(n_arms: int, n_features: int) -> tuple[Floats, Floats]:
    """Contexts of about unit length, and every arm's reward for each."""
    generator = np.random.default_rng(0)
    contexts = generator.normal(scale=n_features**-0.5, size=(ROWS, n_features))
    return contexts, generator.normal(contexts @ generator.normal(size=(n_features, n_arms)), 0.1)


def live_agent(policy: Policy, contexts: Floats, rewards: Floats) -> float:
    agent = Agent(policy, rewards.shape[1], n_features=contexts.shape[1], seed=0)
    rows = list(zip(contexts, rewards.tolist(), strict=True))

    def play() -> None:
        for context, row in rows:
            arm = agent.act(context=context)
            agent.update(arm, row[arm], context=context)

    return nanoseconds_a_pull(play, ROWS)


def numpy_loop(samples: bool, contexts: Floats, rewards: Floats) -> float:
    """The textbook algorithm with Sherman–Morrison updates. It checks nothing, and cannot take a late reward."""
    n_arms, n_features, generator = rewards.shape[1], contexts.shape[1], np.random.default_rng(0)
    inverses, weights = np.stack([np.eye(n_features)] * n_arms), np.zeros((n_arms, n_features))
    stacked, rows = inverses.reshape(-1, n_features), list(zip(contexts, rewards.tolist(), strict=True))

    def play() -> None:
        for context, row in rows:
            directions = stacked.dot(context).reshape(n_arms, n_features)
            means, variances = weights.dot(context), directions.dot(context)
            bonuses = np.sqrt(variances) * generator.standard_normal(n_arms) if samples else np.sqrt(variances)
            arm = (means + bonuses).argmax()
            gain = directions[arm] / (1 + variances[arm])
            inverses[arm] -= gain[:, None] * directions[arm]
            weights[arm] += gain * (row[arm] - means[arm])

    return nanoseconds_a_pull(play, ROWS)


def simulator(policy: Policy, contexts: Floats, rewards: Floats, runs: int) -> float:
    problem = TableBandit(rewards, contexts)
    return nanoseconds_a_pull(lambda: simulate(problem, policy, ROWS, runs, progress=False, threads=1), ROWS * runs)


def jax_scan(samples: bool, contexts: Floats, rewards: Floats, runs: int, steps: int, runs_axis: int) -> float:
    """The same algorithm in one jitted float32 scan, with the runs on the first or the last axis."""
    n_arms, n_features = rewards.shape[1], contexts.shape[1]
    all_contexts, all_rewards = jnp.array(contexts), jnp.array(rewards)

    def one_run(
        inverses: jax.Array, weights: jax.Array, row: jax.Array, luck: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        context = all_contexts[row]
        directions = inverses @ context if runs_axis == 0 else (inverses * context).sum(-1)
        means, variances = (weights * context).sum(-1), (directions * context).sum(-1)
        arm = (means + jnp.sqrt(variances) * luck).argmax()
        gain = directions[arm] / (1 + variances[arm])
        return (
            inverses.at[arm].add(-jnp.outer(gain, directions[arm])),
            weights.at[arm].add(gain * (all_rewards[row, arm] - means[arm])),
        )

    all_runs: Callable[..., object] = jax.vmap(one_run, (runs_axis, runs_axis, 0, 0), runs_axis)

    def step(state: tuple[jax.Array, jax.Array], given: tuple[jax.Array, jax.Array]) -> tuple[object, None]:
        rows, key = given
        luck = jax.random.normal(key, (runs, n_arms)) if samples else jnp.ones((runs, n_arms))
        return all_runs(*state, rows, luck), None

    def play(key: jax.Array) -> jax.Array:
        first = jnp.stack([jnp.eye(n_features)] * n_arms), jnp.zeros((n_arms, n_features))
        state = tuple(jnp.repeat(jnp.expand_dims(part, runs_axis), runs, runs_axis) for part in first)
        given = jax.random.randint(key, (steps, runs), 0, ROWS), jax.random.split(key, steps)
        return jax.lax.scan(step, state, given)[0][1]

    jitted = jax.jit(play)
    return nanoseconds_a_pull(lambda: jitted(jax.random.key(0)).block_until_ready(), runs * steps)


def main() -> None:
    print_header("Arms × features", "Policy", "Interface", "Peer", "Ours, ns", "Peer, ns", "Ratio")
    for n_arms, n_features, pulls, runs_to_try in (5, 10, 2**17, (256, 64, 16)), (10, 64, 2**12, (64, 16, 4)):
        data = table(n_arms, n_features)
        for name, (policy, samples) in POLICIES.items():
            live, bulk = live_agent(policy, *data), simulator(policy, *data, pulls // 512)
            rows = [("`act` + `update`", "NumPy loop", live, numpy_loop(samples, *data))]
            # JAX gets its quickest layout and number of runs. With fewer, their matrices stay in the cache.
            tries = product(runs_to_try, (0, -1))
            best, runs = min((jax_scan(samples, *data, runs, pulls // runs, axis), runs) for runs, axis in tries)
            textbook = simulator(replace(policy, textbook=True), *data, pulls // 512)
            for interface, ours in ("`simulate`", bulk), ("`simulate`, `textbook=True`", textbook):
                rows.append((interface, f"JAX scan, {runs} runs", ours, best))
            for interface, peer, ours, theirs in rows:
                figures = f"{ours:,.0f}", f"{theirs:,.0f}", f"{theirs / ours:.1f}×"
                print_row(f"{n_arms} × {n_features}", name, interface, peer, *figures)


if __name__ == "__main__":
    main()
