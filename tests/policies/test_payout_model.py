"""The model that the payout policies share, the priors of Thompson sampling, and PayoutGittins's index."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from bandit_agents import IMED, Agent, BetaThompson, PayoutGittins, PayoutIMED, PayoutThompson, simulate
from bandit_agents.rules.payout import FULL_DOUBT, NO_DOUBT, SOME_DOUBT, outcomes
from bandit_gym import EmpiricalBandit, KArmedBandit
from helpers import assert_shares

POLICIES = [PayoutGittins(), PayoutIMED(), PayoutThompson()]
every_payout_policy = pytest.mark.parametrize("policy", POLICIES, ids=repr)


def after(policy, rewards_of_arms, reward_range=(0, 10), **options):
    agent = Agent(policy, len(rewards_of_arms), reward_range, seed=0, **options)
    for arm, rewards in enumerate(rewards_of_arms):
        agent.update([arm] * len(rewards), rewards)
    return agent


def coin(agent, arm=0):
    arms, run = agent.fields()
    return outcomes(arms[arm], run)


@pytest.mark.parametrize("scale", [1e-90, 1, 1e90])
@pytest.mark.parametrize(
    ("rewards", "value", "low", "high", "doubt"),
    [
        ([0, 3, 0, 0, 3], None, 0, 3, SOME_DOUBT),
        ([0, -4, 0], None, -4, 0, SOME_DOUBT),
        ([3, 3], None, 0, 3, FULL_DOUBT),
        ([1, 1, 8, 1], None, 1, 8, FULL_DOUBT),
        ([-2, 2], None, -2, 2, FULL_DOUBT),
        # Mean 4 and variance 8/3, with no skew.
        ([2, 4, 6], None, 4 - math.sqrt(8 / 3), 4 + math.sqrt(8 / 3), FULL_DOUBT),
        # A discount: the amount is (8² + 4²) / (8 + 4).
        ([0] * 50 + [8, 4], None, 0, 20 / 3, SOME_DOUBT),
        ([], 3, 0, 3, NO_DOUBT),
        ([0, 0], -4, -4, 0, NO_DOUBT),
        ([0, 2], 3, 0, 3, NO_DOUBT),
        ([0, 5], 3, 0, 5, SOME_DOUBT),
    ],
)
def test_the_two_outcomes(rewards, value, low, high, doubt, scale):
    told = {"values": [value and value * scale, None], "reward_range": (-5 * scale, 10 * scale)}
    agent = after(PayoutIMED(), [np.multiply(rewards, scale), [10 * scale]], **told)
    assert np.divide(coin(agent), [scale, scale, 1]) == pytest.approx([low, high, doubt])


def test_an_arm_that_has_not_paid_may_pay_the_top():
    for rewards in [], [0, 0]:
        assert coin(after(PayoutIMED(), [rewards]))[:2] == (0, 10)


def test_doubt_is_full_while_no_arm_has_paid_the_top():
    agent = after(PayoutIMED(), [[0, 3], [0, 0]])
    doubts = [coin(agent)[2]]
    for change in (
        lambda: agent.amend(1, 0, 10),
        lambda: agent.amend(1, 10, 0),
        lambda: agent.update(1, 10),
        lambda: agent.add_arm(reward_range=(0, 20)),
    ):
        change()
        doubts.append(coin(agent)[2])
    assert doubts == [FULL_DOUBT, SOME_DOUBT, FULL_DOUBT, SOME_DOUBT, FULL_DOUBT]
    assert coin(agent)[:2] == pytest.approx((0, 3))


@every_payout_policy
def test_refunds_counts_and_a_wider_range_give_the_same_scores(policy):
    direct = after(policy, [[0, 0, 0], [7.3, 0, 7.3, 0], [0.1, 0.1]], (0, 20))
    amended = after(policy, [[0, 9.7, 0], [0, 0, 7.3, 0], [0.1, 5]])
    for arm, old, new in (0, 9.7, 0), (1, 0, 7.3), (2, 5, 0.1):
        amended.amend(arm, old, new)
    counted = Agent(policy, 3, (0, 20), seed=0)
    counted.warm_start([3, 4, 2], [0, 2, 2], [1, 7.3, 0.1])
    for agent in direct, amended, counted:
        agent.add_arm(reward_range=(0, 20))
    assert amended.scores == pytest.approx(direct.scores)
    assert counted.scores == pytest.approx(direct.scores)


@every_payout_policy
def test_one_coupon_counts_as_an_ordinary_sale_would(policy):
    agents = [Agent(policy, 3, (0, 99), seed=0) for _ in range(2)]
    for agent, last_sale in zip(agents, (9, 8.1), strict=True):
        agent.warm_start([3000] * 3, [240, 153, 21], [9, 19, 99])
        agent.update(0, last_sale)
    # The coupon takes 0.04% off the arm's takings, and 0.17% off its gap to the best, which evidence squares.
    assert agents[1].scores == pytest.approx(agents[0].scores, rel=0.005)
    assert agents[1].probabilities == pytest.approx(agents[0].probabilities, abs=0.001)


def test_known_prices_are_used_before_an_arm_has_paid():
    agent = Agent(PayoutThompson(), 2, (0, 99), values=[9, 99], seed=0)
    agent.warm_start([100, 1000], [0, 10])
    chance = integrate.quad(lambda p: stats.beta(11, 991).pdf(p) * (1 - 11 * p) ** 101, 0, 1 / 11, points=[0.005])[0]
    assert_shares(np.bincount([agent.act() for _ in range(100_000)]), [chance, 1 - chance])


@every_payout_policy
def test_an_arm_known_to_pay_too_little_is_left(policy):
    # Once the first arm has a lead, the second could not match it by paying every time.
    result = simulate(KArmedBandit([0.9, 0.5], [10, 1]), policy, 1000, 256, known_values=True)[policy.label]
    assert result.pulls[:, 1].mean() < 1.5


HIDDEN = {
    "1 or 10": [[1] * 9 + [10], [1.5]],
    "1 or 100": [[1] * 49 + [100], [2]],
    "another arm pays the top": [[1] * 9 + [10], [1.5], [0] * 19 + [10]],
    "nothing, 1 or 10": [[0] * 9 + [1] * 9 + [10] * 2, [0, 2]],
}


@pytest.mark.parametrize("samples", HIDDEN.values(), ids=HIDDEN)
def test_a_hidden_payout_is_found_about_as_soon_as_imed_finds_it(samples):
    results = simulate(EmpiricalBandit(samples), [IMED(), *POLICIES], 20_000, 128)
    for policy in POLICIES:
        regret = results[policy.label].regret
        assert np.median(regret) < 1.25 * np.median(results["IMED"].regret)
        assert (results[policy.label].optimal_share < 0.1).sum() <= 2


@pytest.mark.parametrize("kind", [BetaThompson, PayoutThompson])
class TestPriors:
    def test_the_draws_follow_the_posterior(self, kind):
        agent = Agent(kind(prior=(0.5, 7)), 5000, (0, 4), seed=0)
        agent.warm_start([10] * 5000, [2] * 5000, [4] * 5000)
        assert stats.kstest(agent.scores / 4, stats.beta(2.5, 15).cdf).pvalue > 1e-4

    def test_each_arm_has_its_own_and_an_added_arm_the_uniform_one(self, kind, tmp_path):
        agent = Agent(kind(prior=[(1, 1), (2, 1)]), 2, (0, 1), seed=0)
        agent.add_arm()
        agent.save(tmp_path / "agent.json")
        agent = Agent.load(tmp_path / "agent.json")
        # Beta(2, 1) is the higher of two uniform draws, so it is the highest of four half of the time.
        assert_shares(np.bincount([agent.act() for _ in range(10_000)]), [0.25, 0.5, 0.25])

    @pytest.mark.parametrize("prior", [3, (1,), (1, 2, 3), (0, 1), (1, np.nan), [(1, 1), 2], [(1, 1)] * 3, [], "ab"])
    def test_a_bad_one_is_refused(self, kind, prior):
        with pytest.raises(ValueError, match="prior"):
            Agent(kind(prior=prior), 2, (0, 1))


@pytest.mark.parametrize(("horizon", "left"), [(128 + 2**20, 2**20), (160, 32), (None, 640), (100, 640)])
@pytest.mark.parametrize(("a", "b"), [(1, 1), (3, 20)])
def test_the_gittins_index_follows_its_formula(horizon, left, a, b):
    agent = Agent(PayoutGittins(prior=(a, b)), 3, (0, 10), values=[4, 10, 2], horizon=horizon)
    agent.warm_start([8, 20, 100], [2, 0, 90])
    for score, value, n, s in zip(agent.scores, [4, 10, 2], [8, 20, 100], [2, 0, 90], strict=True):
        p, budget = (s + a - 1) / (n + a + b - 1), math.log(1 + left / (5 * (n + 1))) / (n + a + b - 1)
        q = optimize.brentq(lambda q, p=p, b=budget: special.rel_entr([p, 1 - p], [q, 1 - q]).sum() - b, p, 1 - 1e-15)
        assert score == pytest.approx(value * max(q, (s + a) / (n + a + b)))


def test_gittins_explores_with_many_pulls_left_and_not_with_one():
    for horizon, arm in (10**6, 1), (111, 0):
        agent = Agent(PayoutGittins(), 2, (0, 1), horizon=horizon)
        agent.warm_start([100, 10], [60, 4])
        assert agent.act() == arm


@every_payout_policy
def test_a_batch_is_spread_over_arms_that_look_alike(policy):
    agent = after(policy, [[0], [0], [0], [0], []])
    assert agent.split(5000).min() > 0.1


@pytest.mark.parametrize("name", ["PayoutIMED", "PayoutThompson"])
def test_a_version_1_agent_keeps_its_payouts(name):
    agent = Agent.load(Path(__file__).parents[1] / f"stored/agents_v1/{name}.json")
    counted = Agent(agent.policy, 3, (0, 3))
    counted.warm_start(agent.pulls, (agent.pulls * agent.estimates / [1, 2, 3]).round(), [1, 2, 3])
    for arm in range(3):
        assert coin(agent, arm) == pytest.approx(coin(counted, arm))
        assert coin(agent, arm) == pytest.approx((0, arm + 1, SOME_DOUBT))
