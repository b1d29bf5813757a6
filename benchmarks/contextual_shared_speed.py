"""A decision among arms with features and its update, beside a NumPy loop."""

import numpy as np
from timing import nanoseconds_a_pull, print_header, print_row

from bandit_agents import Agent, LinearThompson, LinUCB, Policy
from bandit_gym.problems import Floats

STEPS, REPEATS = 2048, 7
# For each step, a row of features and a reward for each arm.
Steps = list[tuple[Floats, list[float]]]


def steps_of(n_arms: int, n_features: int) -> Steps:
    generator = np.random.default_rng(0)
    contexts = generator.normal(size=(STEPS, n_arms, n_features))
    rewards = generator.normal(contexts @ generator.normal(scale=n_features**-0.5, size=n_features))
    return list(zip(contexts, rewards.tolist(), strict=True))


def live_agent(policy: Policy, steps: Steps) -> float:
    n_arms, n_features = steps[0][0].shape
    agent = Agent(policy, n_arms, n_features=n_features, seed=0)

    def play() -> None:
        for context, rewards in steps:
            arm = agent.act(context=context)
            agent.update(arm, rewards[arm], context=context)

    return nanoseconds_a_pull(play, STEPS, REPEATS)


def numpy_linucb(steps: Steps) -> float:
    """The textbook algorithm with Sherman–Morrison updates. It checks nothing, and cannot take a late reward."""
    inverse, weights = np.eye(steps[0][0].shape[1]), np.zeros(steps[0][0].shape[1])

    def play() -> None:
        for context, rewards in steps:
            directions = context.dot(inverse)
            means, variances = context.dot(weights), np.vecdot(directions, context)
            arm = (means + np.sqrt(variances)).argmax()
            gain = directions[arm] / (1 + variances[arm])
            np.subtract(inverse, gain[:, None] * directions[arm], out=inverse)
            np.add(weights, gain * (rewards[arm] - means[arm]), out=weights)

    return nanoseconds_a_pull(play, STEPS, REPEATS)


def numpy_thompson(steps: Steps) -> float:
    """It keeps a square root of A⁻¹ (Potter's update), so that a draw of the weights needs no factorising."""
    n_features, generator = steps[0][0].shape[1], np.random.default_rng(0)
    root, weights = np.eye(n_features), np.zeros(n_features)

    def play() -> None:
        for context, rewards in steps:
            arm = context.dot(weights + root.dot(generator.standard_normal(n_features))).argmax()
            parts = context[arm].dot(root)
            variance, direction = 1 + float(parts.dot(parts)), root.dot(parts)
            np.add(weights, direction * ((rewards[arm] - context[arm].dot(weights)) / variance), out=weights)
            np.subtract(root, direction[:, None] * (parts / (variance + variance**0.5)), out=root)

    return nanoseconds_a_pull(play, STEPS, REPEATS)


def main() -> None:
    print_header("Arms × features", "Policy", "Default, ns", "Textbook, ns", "NumPy loop, ns", "Ratios")
    for n_arms, n_features in (5, 10), (20, 20), (100, 10), (10, 64):
        steps = steps_of(n_arms, n_features)
        for kind, peer in (LinUCB, numpy_linucb), (LinearThompson, numpy_thompson):
            ours = [live_agent(kind(shared=True, textbook=textbook), steps) for textbook in (False, True)]
            theirs = peer(steps)
            times = (f"{time:,.0f}" for time in (*ours, theirs))
            print_row(
                f"{n_arms} × {n_features}", kind.__name__, *times, ", ".join(f"{theirs / it:.1f}×" for it in ours)
            )


if __name__ == "__main__":
    main()
