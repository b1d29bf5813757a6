"""IMED's index against a numerical maximum of Honda and Takemura's formula, and its bounded memory."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, special

from bandit_agents import IMED, Agent, BetaThompson, PayoutIMED, simulate
from bandit_gym import KArmedBandit, read_arms

ROOT = Path(__file__).parents[2]


def papers_index(rewards, best, top):
    def loss(tilt):
        return -np.log1p((best - np.asarray(rewards)) * tilt).sum()

    most = (1 - 1e-13) / (top - best)
    inside = optimize.minimize_scalar(loss, bounds=(0, most), method="bounded", options={"xatol": 1e-12}).fun
    return -min(inside, loss(most)) + math.log(len(rewards))


def against_a_sure_arm(rewards, best, reward_range=(-2, 10)):
    agent = Agent(IMED(), 2, reward_range, seed=0)
    agent.update([0] * len(rewards) + [1], [*rewards, best])
    return agent


@pytest.mark.parametrize("distinct", [1, 2, 3, 5, 16])
def test_the_index_is_the_papers_on_few_amounts(distinct):
    generator = np.random.default_rng(distinct)
    for _ in range(60):
        amounts = generator.choice(np.linspace(-2, 10, 25)[: 24 + (distinct > 1)], distinct, replace=False)
        rewards = generator.choice(amounts, 300, p=generator.dirichlet([0.5] * distinct))
        best = rewards.mean() + (10 - rewards.mean()) * generator.choice([0.001, 0.05, 0.5, 0.99])
        if best < 10:
            assert -against_a_sure_arm(rewards, best).scores[0] == pytest.approx(papers_index(rewards, best, 10))


@pytest.mark.parametrize("best", [2.05, 2.5, 6])
def test_many_amounts_keep_the_mean_and_nearly_the_index(best):
    rewards = np.minimum(np.random.default_rng(0).exponential(2, 5000), 10)
    agent = against_a_sure_arm(rewards, best)
    arm = agent.fields()[0][0]
    assert arm.distinct == 16
    assert np.average(arm.amounts[:16], weights=arm.counts[:16]) == pytest.approx(rewards.mean(), rel=1e-12)
    # Sixteen even bins over the rewards would lose (10/16)² / 12 of a variance near 3.7, which is 0.9%.
    assert -agent.scores[0] == pytest.approx(papers_index(rewards, best, 10), rel=0.02)


def test_a_merged_reward_can_be_amended():
    generator = np.random.default_rng(1)
    rewards = generator.uniform(-2, 10, 40)
    agent = against_a_sure_arm(rewards, 9)
    for pull in generator.integers(40, size=500):
        new = generator.choice([0, generator.uniform(-2, 10)])
        agent.amend(0, rewards[pull], new)
        rewards[pull], arm = new, agent.fields()[0][0]
        amounts, counts = arm.amounts[: int(arm.distinct)], arm.counts[: int(arm.distinct)]
        assert (counts.sum(), amounts @ counts) == pytest.approx((40, rewards.sum()))
        assert (counts > 0).all()
        assert (np.diff([-2, *amounts, 10]) >= 0).all()


def test_on_0_and_1_it_is_the_bernoulli_divergence():
    agent = Agent(IMED(), 4, (0, 1))
    agent.warm_start([10, 20, 50, 0], [0, 5, 30, 0])
    kl = [special.rel_entr([p, 1 - p], [0.6, 0.4]).sum() for p in (0, 0.25)]
    assert -agent.scores == pytest.approx([10 * kl[0] + math.log(10), 20 * kl[1] + math.log(20), math.log(50), -np.inf])


def test_a_version_1_agent_keeps_its_index():
    agent = Agent.load(ROOT / "tests/stored/agents_v1/IMED.json")
    pulls, chances = np.array([23, 11, 26]), np.array([11 / 23, 2 / 11, 15 / 26]) / 3
    kl = special.rel_entr(chances, chances[2]) + special.rel_entr(1 - chances, 1 - chances[2])
    assert -agent.scores == pytest.approx(pulls * kl + np.log(pulls))
    agent.amend(1, 2, 0)
    assert agent.estimates[1] == pytest.approx(0)


@pytest.mark.parametrize("policy", [IMED(), PayoutIMED()], ids=repr)
class TestTheFamily:
    def test_rounding_breaks_no_tie(self, policy):
        reference = KArmedBandit()
        tenth = KArmedBandit(reference.probabilities, np.multiply(reference.values, 0.1))
        first, second = (simulate(problem, policy, 2000, 256)[policy.label].pulls for problem in (reference, tenth))
        np.testing.assert_array_equal(first, second)

    def test_pending_pulls_are_no_evidence(self, policy):
        agent = Agent(policy, 2, (0, 1), seed=0)
        agent.warm_start([1, 100], [0, 50])
        before = agent.scores[0]
        for _ in range(30):
            agent.act([True, False])
        assert agent.scores[0] == pytest.approx(before - math.log(31))

    def test_ten_batches_cost_about_what_they_cost_thompson_sampling(self, policy):
        results = simulate(
            read_arms(ROOT / "examples/prices.csv"), [policy, BetaThompson()], 50_000, 128, batch_size=5000
        )
        assert results[policy.label].regret.mean() < 1.25 * results["BetaThompson"].regret.mean()
