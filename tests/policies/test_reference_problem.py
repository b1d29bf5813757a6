"""The known answers at a million steps, and what the payout policies must achieve."""

import numpy as np
import pytest

from bandit_agents import (
    IMED,
    Agent,
    EpsilonGreedy,
    Greedy,
    PayoutIMED,
    PayoutThompson,
    Softmax,
    UniformRandom,
    simulate,
)
from bandit_gym import KArmedBandit
from helpers import assert_mean, assert_shares

both_payout_policies = pytest.mark.parametrize("policy", [PayoutIMED(), PayoutThompson()], ids=repr)


def million_steps(policy, runs=256):
    return simulate("KArmedBandit-v0", {"it": policy}, 10**6, runs)["it"]


def test_uniform():
    assert_mean(million_steps(UniformRandom(), 64).total_reward, 1_540_000)


def test_greedy_stays_on_the_first_arm_that_pays():
    # That is arm k with probability P[k] / ΣP, so the mean is 10⁶ · Σ P²V / ΣP.
    result = million_steps(Greedy(), 512)
    assert_mean(result.total_reward, 2_186_364)
    assert_shares(np.bincount(result.pulls.argmax(axis=1)), np.array([0.1, 0.9, 0.3, 0.2, 0.7]) / 2.2)


def test_constant_epsilon():
    assert_mean(million_steps(EpsilonGreedy(0.1)).total_reward, 2_673_400, rounding=50)


def test_decaying_epsilon_has_a_heavy_tail():
    result = million_steps(EpsilonGreedy(1, decay=0.5))
    assert np.median(result.total_reward) == pytest.approx(2_797_000, abs=1500)
    assert_mean(result.regret > 10_000, 0.25)


def test_softmax_gets_stuck_on_arm_1():
    result = million_steps(Softmax(0.1))
    assert np.median(result.total_reward) == pytest.approx(2_700_000, abs=2000)
    assert np.median(result.regret) == pytest.approx(0.1 * 10**6, rel=0.01)


def test_payout_imed_meets_its_targets():
    assert simulate("KArmedBandit-v0", PayoutIMED(), 10_000, 4096)["PayoutIMED"].regret.mean() < 210
    result = million_steps(PayoutIMED())
    assert result.regret.mean() < 330
    assert result.optimal_share.min() > 0.5


def prices(generator):
    values = generator.uniform(5, 100, 6)
    return KArmedBandit(0.4 * np.exp(-values / generator.uniform(15, 60)), values)


def ad_bids(generator):
    bids = generator.random(6)
    return KArmedBandit(bids ** generator.uniform(0.5, 3), 1 - bids)


def jackpots(generator):
    values = 10 ** generator.uniform(0, 2.5, 6)
    return KArmedBandit(generator.uniform(0.3, 1, 6) / values, values)


@pytest.mark.parametrize("family", [prices, ad_bids, jackpots])
def test_payout_imed_beats_imed_on_random_problems(family):
    generator, totals = np.random.default_rng(0), np.zeros(2)
    for seed in range(20):
        results = simulate(family(generator), [PayoutIMED(), IMED()], 50_000, 64, seed)
        totals += [result.regret.mean() for result in results.values()]
    assert totals[0] < 0.7 * totals[1]


@both_payout_policies
@pytest.mark.parametrize(
    ("probabilities", "values"),
    [
        ([1, 1, 0.5], [1, 2, 10]),
        ([0.5, 0.9, 0.5], [-4, 1, 3]),
        ([0.9, 0.5, 0.1], [-1, -1, -2]),
        ([1, 0, 0.01], [1, 900, 400]),
    ],
)
def test_sure_negative_and_rare_payouts(policy, probabilities, values):
    result = simulate(KArmedBandit(probabilities, values), {"it": policy}, 50_000, 64)["it"]
    assert (result.pulls.argmax(axis=1) == 2).all()


@both_payout_policies
@pytest.mark.parametrize("payouts", [[1, 1, 10], [1, 10], [10, 1, 0, 10], [-2, 10], [1, -2, 10, 10]], ids=str)
def test_an_arm_that_breaks_the_assumption_is_still_learned(policy, payouts):
    # Arm 0 always pays 3. Arm 1 pays these in turn, which average at least 4.
    agent, pulls = Agent(policy, 2, (min(0, *payouts), 10), seed=0), [0, 0]
    for _ in range(10_000):
        arm = agent.act()
        agent.update(arm, payouts[pulls[1] % len(payouts)] if arm else 3)
        pulls[arm] += 1
    assert pulls[1] > 8000
    assert agent.estimates == pytest.approx([3, np.mean(payouts)], abs=0.01)
