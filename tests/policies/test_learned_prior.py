"""The prior that the arms learn from one another, and the hook `fit_prior` that keeps it up to date."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from bandit_agents import Agent, PayoutGittins, PayoutThompson, Policy, Results, simulate
from bandit_agents.analysis.advice.posteriors import learned_priors
from bandit_agents.engine.errors import RuleError
from bandit_gym import KArmedBandit

STORED = Path(__file__).parents[1] / "stored"
both_policies = pytest.mark.parametrize("policy", [PayoutGittins(), PayoutThompson()], ids=repr)


def prior_of(agent):
    """The mean and the standard deviation of a new arm's mean reward."""
    _, run = agent.fields()
    return run.low + run.width * run.prior_mean, run.width / run.prior_precision**0.5


def adverts(policy, n_arms=50, **options):
    """Each has had 1,000 visitors, of whom 15 to 25 converted."""
    agent = Agent(policy, n_arms, (0, 1), seed=0, **options)
    agent.warm_start([1000] * n_arms, 15 + np.arange(n_arms) % 11)
    return agent


def test_without_data_the_prior_is_uniform():
    assert learned_priors([0, 0], [0, 0], [1, 1]) == [(1, 1), (1, 1)]


@pytest.mark.parametrize(("a", "b"), [(3, 600), (10, 240), (2, 2), (600, 3)])
def test_many_arms_show_the_distribution_of_their_rates(a, b):
    generator = np.random.default_rng(0)
    rates = generator.binomial(5000, generator.beta(a, b, 400)) / 5000
    # The variance of 400 rates has a standard error of up to a tenth of itself.
    assert learned_priors([5000] * 400, rates, [1] * 400)[0] == pytest.approx((a, b), rel=0.3)


def test_dropping_the_arms_that_start_badly_does_not_bias_it():
    generator = np.random.default_rng(0)
    rates = generator.beta(2, 98, 20_000)
    first = generator.binomial(50, rates)
    more = np.where(first >= 2, 1000, 0)
    agent = Agent(PayoutGittins(), len(rates), (0, 1))
    agent.warm_start(50 + more, first + generator.binomial(more, rates))
    # The pooled rate is 2.9%, and the arms' own rates average 1.4%.
    assert prior_of(agent) == pytest.approx((rates.mean(), rates.std()), rel=0.05)


@pytest.mark.parametrize("leaders_pulls", [10**3, 10**4, 10**6])
def test_a_leader_with_most_of_the_pulls_does_not_upset_it(leaders_pulls):
    generator = np.random.default_rng(1)
    rates = np.sort(generator.beta(2, 98, 4000))
    first = generator.binomial(5, rates)
    more = np.append(np.where(first[:-1] > 0, 40, 0), leaders_pulls)
    agent = Agent(PayoutGittins(), len(rates), (0, 1))
    agent.warm_start(5 + more, first + generator.binomial(more, rates))
    assert prior_of(agent) == pytest.approx((rates.mean(), rates.std()), rel=0.25)


def test_it_is_the_mean_rewards_that_are_alike():
    values = np.array([10, 20, 50, 100] * 10)
    for value, (a, b) in zip(values, learned_priors([10**5] * 40, 0.1 / values, values), strict=True):
        assert value * a / (a + b) == pytest.approx(0.1, rel=0.1)


def test_a_dear_arm_is_not_held_to_it_for_more_pulls_than_the_others():
    *_, cheap, dear = learned_priors([10**4] * 40 + [0], [0.05] * 40 + [0], [1] * 40 + [100])
    assert sum(dear) == pytest.approx(sum(cheap), rel=0.05)


@both_policies
@pytest.mark.parametrize("value", [None, 1, 2])
def test_an_added_arm_is_expected_to_earn_as_the_others_do(policy, value):
    agent = adverts(policy)
    agent.act()
    new = agent.add_arm(value=value)
    assert prior_of(agent)[0] == pytest.approx(0.02, rel=0.1)
    assert 0.005 < agent.scores[new] < 0.1


def test_a_better_arm_that_comes_late_is_found():
    agent, generator = adverts(PayoutGittins(), horizon=60_000), np.random.default_rng(0)
    new = agent.add_arm()
    for _ in range(2000):
        arm = agent.act()
        agent.update(arm, float(generator.random() < (0.1 if arm == new else 0.02)))
    assert agent.pulls[new] > 1500


def test_a_given_prior_wins():
    agent = adverts(PayoutGittins(prior=(3, 1)), horizon=50_001)
    # With one pull left, the index is the posterior mean.
    assert agent.scores == pytest.approx((1000 * agent.estimates + 3) / 1004)


def test_many_adverts_cost_far_less_than_under_the_uniform_prior():
    problem = KArmedBandit(np.random.default_rng(0).beta(2, 100, 200).tolist())
    results = simulate(problem, {"learned": PayoutGittins(), "uniform": PayoutGittins(prior=(1, 1))}, 10_000, 32)
    assert results["learned"].regret.mean() < 0.8 * results["uniform"].regret.mean()


@both_policies
def test_a_saved_agent_goes_on_with_the_prior_that_it_had(policy):
    agent = adverts(policy)
    agent.act()
    agent.update([0] * 300, [1.0] * 300)
    loaded = Agent.from_json(agent.to_json())
    assert prior_of(loaded) == prior_of(agent) == pytest.approx(prior_of(adverts(policy)))
    assert [loaded.act() for _ in range(50)] == [agent.act() for _ in range(50)]


@dataclass(frozen=True)
class Noting(Policy):
    """Scores every arm by the total of all arms' rewards, as of the latest fit."""

    order_free = True

    def start_run(self, run):
        return {"total": 0.0, "fits": 0.0}

    def fit_prior(self, arms, run):
        run.total, run.fits = 0.0, run.fits + 1
        for arm in arms:
            run.total += arm.pulls * arm.mean

    def clock(self, run):
        return 0.0

    def score(self, arm, run):
        return run.total


@pytest.mark.parametrize("compiled", [True, False])
class TestTheHook:
    def test_it_sees_all_arms_once_the_rewards_have_grown_by_half(self, compiled):
        agent, totals = Agent(Noting(), 2, compiled=compiled), []
        for _ in range(80):
            agent.act([1])
            totals.append(agent.scores[1])
            agent.update(0, 1.0)
        assert totals == pytest.approx(np.repeat([0, 16, 32, 48, 72], [16, 16, 16, 24, 8]))

    def test_it_waits_for_the_end_of_a_log(self, compiled):
        agent = Agent(Noting(), 2, compiled=compiled)
        agent.update([0] * 100, [0.0] * 99 + [1.0])
        assert agent.scores == pytest.approx([1, 1])
        assert agent.fields()[1].fits == 1

    def test_an_amendment_and_an_added_arm_make_it_due(self, compiled):
        agent = Agent(Noting(), 2, compiled=compiled)
        agent.update([0] * 100, [0.0] * 100)
        agent.act()
        agent.update(0, 1.0)
        grown = copy.deepcopy(agent)
        grown.add_arm()
        assert (agent.scores[0], grown.scores[0]) == pytest.approx((0, 1))
        agent.amend(0, 0.0, 2.0)
        assert agent.scores[0] == pytest.approx(3)


def test_among_many_arms_fits_wait_for_a_share_of_them():
    agent = Agent(Noting(), 256, compiled=False)
    for _ in range(129):
        agent.update(agent.act(), 0.0)
    assert agent.fields()[1].fits == 3  # after 0, 64 and 128 rewards
    totals = []
    for arm in np.flatnonzero(agent.pulls)[:4]:
        agent.amend(arm, 0.0, 1.0)
        totals.append(agent.scores[0])
    assert totals == pytest.approx([0, 0, 0, 4])


def test_the_hook_may_not_change_an_arm():
    @dataclass(frozen=True)
    class Meddling(Noting):
        def fit_prior(self, arms, run):
            arms[0].mean = 1.0

    with pytest.raises((RuleError, ValueError), match="fit_prior sets 'mean', but it may set fits, total"):
        Agent(Meddling(), 2, compiled=False).act()


@pytest.mark.parametrize("kind", [PayoutGittins, PayoutThompson])
@pytest.mark.parametrize("subclassed", [False, True])
def test_a_version_3_agent_fits_its_prior_to_what_it_had_learned(kind, subclassed):
    own = dataclass(frozen=True)(type(kind.__name__, (kind,), {})) if subclassed else None
    agent = Agent.load(STORED / f"agent_v3_{kind.__name__}.json", own)
    counted = Agent(kind(), 4, values=[1, 2, 4, 5], compiled=False)
    counted.warm_start([1000, 500, 250, 0], [40, 10, 2, 0])
    assert agent.pulls.tolist() == [1000, 500, 250, 0]
    assert agent.estimates == pytest.approx([0.04, 0.04, 0.032, 0])
    assert prior_of(agent) == pytest.approx(prior_of(counted))
    assert Agent.from_json(agent.to_json(), own).act() == agent.act()


def test_older_results_open_but_only_those_of_a_given_prior_play_again():
    results = Results.load(STORED / "results_v2_payout.npz")
    assert [results[label].pulls.sum() for label in results] == [80] * 3
    assert results.history("given", 1, compiled=False).reward.sum() == results["given"].total_reward[1]
    for label in "gittins", "thompson":
        with pytest.raises(ValueError, match=r"has pulled differently since release 0\.3\.0"):
            results.history(label)


def test_late_rewards_and_many_arms_shrink_the_budget():
    agent = Agent(PayoutGittins(prior=(1, 1)), 20, (0, 1), horizon=3200 + 35, compiled=False)
    for _ in range(33):
        agent.await_reward(0)
    agent.update([0] * 35, [0.0] * 35)
    # A wait of 32 halves the 3,200 that are left, to 1,536 in three bits. With no pulls, kl is -ln(1 - q).
    assert agent.scores[1] == pytest.approx(1 - 1 / (1 + 1536 / (5 * 20) ** 0.5))


def test_a_weak_given_prior_for_rare_payouts_counts():
    agent = Agent(PayoutGittins(prior=[(1, 1), (0.01, 0.99)]), 2, (0, 1), horizon=40)
    # With no pulls, the index is 1 - 1 / (1 + a · 40 / 5), and at least a / 2.
    assert agent.scores.tolist() == pytest.approx([8 / 9, 0.08 / 1.08], rel=1e-3)


def test_an_extreme_given_prior_gives_a_score_near_its_mean():
    scores = Agent(PayoutGittins(prior=(1e-12, 1e12)), 2, (0, 1), horizon=40).scores
    assert 1e-25 < scores[0] < 1e-22
