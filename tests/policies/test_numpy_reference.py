"""The simulator against loops in plain NumPy that share none of its engine."""

import numpy as np
import pytest
from scipy.optimize import brentq

from bandit_agents import EXP3, MOSS, UCB1, EpsilonGreedy, GradientBandit, Softmax, TsallisINF, simulate
from bandit_gym import BanditEnv, KArmedBandit
from bandit_gym.random import streams

STEPS, ARMS, TOP = 600, 5, 7


def leaders(scores):
    return np.isclose(scores, scores.max(), rtol=1e-13, atol=0) * 1.0


def bound(means, pulls, budget):
    return np.where(pulls > 0, means + TOP * np.sqrt(budget / np.maximum(pulls, 1)), np.inf)


def tsallis(losses, t):
    def weights(x):
        return t / (losses - x) ** 2

    return weights(brentq(lambda x: weights(x).sum() - 1, losses.min() - 1e4, losses.min() - 1e-3))


# Each gives the chance to explore, and the arms' weights, from the means, the pulls and the reference's own numbers.
REFERENCES = {
    EpsilonGreedy(0.2): lambda means, pulls, own: (0.2, leaders(means)),
    Softmax(1): lambda means, pulls, own: (0, np.exp(means)),
    UCB1(): lambda means, pulls, own: (0, leaders(bound(means, pulls, 2 * np.log(max(pulls.sum(), 1))))),
    MOSS(): lambda means, pulls, own: (
        0,
        leaders(bound(means, pulls, np.log(STEPS / ARMS / np.maximum(pulls, 1)).clip(0))),
    ),
    EXP3(0.1): lambda means, pulls, own: (0.1, np.exp(0.1 * own["gains"] / ARMS)),
    GradientBandit(0.1): lambda means, pulls, own: (0, np.exp(own["preferences"])),
    TsallisINF(reduced_variance=False): lambda means, pulls, own: (0, tsallis(own["losses"], pulls.sum() + 1)),
}


def reference_run(rule, run):
    env, key = BanditEnv(), streams.run_keys(streams.root_key(0), streams.AGENTS, run)
    env.reset(seed=0, options={"run": run})
    totals, pulls = np.zeros(ARMS), np.zeros(ARMS)
    own = {name: np.zeros(ARMS) for name in ("gains", "losses", "preferences")}
    for uniform in streams.to_uniform(streams.draw(key, 2 * np.arange(STEPS, dtype=np.uint64))):
        explore, weights = rule(totals / np.maximum(pulls, 1), pulls, own)
        shares = weights / weights.sum()
        rest = (uniform - explore) / (1 - explore)
        arm = int(uniform / explore * ARMS) if uniform <= explore else int(np.searchsorted(shares.cumsum(), rest))
        reward, chances = env.step(arm)[1], explore / ARMS + (1 - explore) * shares
        totals[arm] += reward
        pulls[arm] += 1
        own["gains"][arm] += reward / TOP / chances[arm]
        own["losses"][arm] += (1 - reward / TOP) / chances[arm]
        own["preferences"] += 0.1 * (reward - totals.sum() / pulls.sum()) * ((np.arange(ARMS) == arm) - chances)
    return pulls.tolist(), totals.sum()


@pytest.mark.parametrize("policy", REFERENCES, ids=repr)
def test_the_simulator_equals_a_numpy_loop(policy):
    result = simulate(KArmedBandit(), {"it": policy}, STEPS, 20)["it"]
    for run in 0, 19:
        assert (result.pulls[run].tolist(), result.total_reward[run]) == reference_run(REFERENCES[policy], run)
