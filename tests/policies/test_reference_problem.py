"""The known answers at a million steps, and what the payout policies must achieve."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from bandit_agents import (
    IMED,
    Agent,
    EpsilonGreedy,
    Greedy,
    PayoutGittins,
    PayoutIMED,
    PayoutThompson,
    Softmax,
    UniformRandom,
    simulate,
)
from bandit_gym import KArmedBandit
from helpers import assert_mean, assert_shares

BEST_FIRST = [PayoutGittins(), PayoutIMED(), IMED()]
every_payout_policy = pytest.mark.parametrize("policy", [PayoutGittins(), PayoutIMED(), PayoutThompson()], ids=repr)


def million_steps(policy, runs=256):
    return simulate("KArmedBandit-v0", {"it": policy}, 10**6, runs)["it"]


def test_uniform():
    # The arms' means are 0.5, 2.7, 0.3, 1.4 and 2.8.
    assert_mean(million_steps(UniformRandom(), 64).total_reward, 1_540_000)


def test_greedy_stays_on_the_first_arm_that_pays():
    # That is arm k with probability P[k] / ΣP, so the mean is 10⁶ · Σ P²V / ΣP.
    result = million_steps(Greedy(), 512)
    assert_mean(result.total_reward, 2_186_364)
    assert_shares(np.bincount(result.pulls.argmax(axis=1)), np.array([0.1, 0.9, 0.3, 0.2, 0.7]) / 2.2)


def test_constant_epsilon():
    # After half a million steps each arm has had 10,000 pulls, and the best leads by over five standard errors.
    whole, half = (simulate(KArmedBandit(), {"it": EpsilonGreedy(0.1)}, steps, 64)["it"] for steps in (10**6, 500_000))
    assert_mean(whole.total_reward - half.total_reward, 500_000 * (0.9 * 2.8 + 0.1 * 1.54))


def test_decaying_epsilon_has_a_heavy_tail():
    regret = million_steps(EpsilonGreedy(1, decay=0.5)).regret
    # It explores Σ 1/√t times, each for a random arm's gap. A lucky run loses only that.
    explored, gaps = np.sum(np.arange(1, 10**6 + 1) ** -0.5), 2.8 - KArmedBandit().expected_rewards
    lucky, deviation = explored * gaps.mean(), np.sqrt(explored * np.mean(gaps**2))
    assert np.quantile(regret, 0.1) == pytest.approx(lucky, abs=4 * deviation)
    # The best arm's 400 exploring pulls average under 2.7 one time in seven, and a run on arm 1 loses 100,000.
    assert np.median(regret) < 2 * lucky
    assert regret.max() > 0.1 * 10**6


def test_softmax_gets_stuck_on_arm_1():
    # Like greedy it stays on the first arm that pays. That is a worse arm than 1 in 27% of runs, and a better in 32%.
    result = million_steps(Softmax(0.1))
    assert np.median(result.total_reward) == pytest.approx(2.7 * 10**6, abs=4 * 3 * np.sqrt(0.9 * 0.1 * 10**6))
    assert np.median(result.regret) == pytest.approx(0.1 * 10**6, rel=0.01)


def assert_in_order(regrets):
    """Each policy loses less than the next, by four standard errors of their difference."""
    for better, worse in pairwise(regrets):
        assert np.mean(worse - better) > 4 * stats.sem(worse - better)


def test_the_payout_model_and_the_horizon_each_lower_the_regret():
    assert_in_order([result.regret for result in simulate("KArmedBandit-v0", BEST_FIRST, 10_000, 1024).values()])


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
def test_they_do_so_on_random_problems_too(family):
    generator, shares = np.random.default_rng(0), []
    for seed in range(20):
        results = simulate(family(generator), BEST_FIRST, 20_000, 32, seed)
        shares.append([result.regret / results["IMED"].regret.mean() for result in results.values()])
    gittins, payout_imed, imed = np.hstack(shares)
    assert_in_order([gittins, imed])
    assert_in_order([payout_imed, imed])


@every_payout_policy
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


@every_payout_policy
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
