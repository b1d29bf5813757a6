import gymnasium as gym
import numpy as np

from bandit_agents import Agent


class Always:
    """A player that needs no compiling."""

    def __init__(self, arm):
        self.arm = arm

    def act(self):
        return self.arm

    def update(self, arm, reward):
        pass


def assert_mean(samples, expected, rounding=0.0):
    """Within four standard errors."""
    samples = np.asarray(samples, float)
    error = samples.std(ddof=1) / np.sqrt(len(samples))
    assert abs(samples.mean() - expected) <= 4 * error + rounding


def assert_shares(counts, probabilities):
    """Each count within four binomial standard errors."""
    counts, probabilities = np.asarray(counts), np.asarray(probabilities)
    errors = np.sqrt(probabilities * (1 - probabilities) / counts.sum())
    assert (abs(counts / counts.sum() - probabilities) <= 4 * errors).all()


def plain_loop(problem, policy, steps, seed, run=0, batch_size=1):
    """The oracle for the simulator: pulls of each arm, total reward and regret of one run."""
    env = gym.make(problem.id, max_episode_steps=steps, **problem.parameters)
    agent = Agent.for_env(policy, env, seed=seed)
    env.reset(seed=seed)
    for _ in range(run):
        env.reset()
        agent.reset()
    pulls, total, regret, unseen = [0] * problem.n_arms, 0.0, 0.0, []
    for _ in range(steps):
        arm = agent.act()
        _, reward, _, _, info = env.step(arm)
        pulls[arm] += 1
        total += reward
        regret += info["regret"]
        unseen.append((arm, reward))
        if len(unseen) == batch_size:
            for pull in unseen:
                agent.update(*pull)
            unseen = []
    return pulls, total, regret


def play_contexts(agent, contexts, rewards):
    arms = []
    for context, row in zip(contexts, rewards, strict=True):
        arms.append(agent.act(context=context))
        agent.update(arms[-1], row[arms[-1]], context=context)
    return arms


def one_run(result, run):
    return result.pulls[run].tolist(), result.total_reward[run], result.regret[run]


def assert_same_results(first, second):
    assert list(first) == list(second)
    for label in first:
        for ours, theirs in zip(first[label].block, second[label].block, strict=True):
            np.testing.assert_array_equal(ours, theirs)
