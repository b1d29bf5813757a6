"""Values worked by hand, most of them faults that users met in other libraries."""

import math

import numpy as np
import pytest
from scipy import stats

from bandit_agents import (
    EXP3,
    IMED,
    KLUCB,
    UCB1,
    Agent,
    BetaThompson,
    DiscountedUCB,
    EpsilonGreedy,
    ExploreThenCommit,
    GaussianThompson,
    GradientBandit,
    Greedy,
    SlidingWindowUCB,
    Softmax,
    UCBTuned,
    simulate,
    train,
)
from bandit_gym import BanditEnv, GaussianBandit, KArmedBandit
from helpers import assert_shares


def after(policy, rewards_of_arms, reward_range=(0, 1)):
    agent = Agent(policy, len(rewards_of_arms), reward_range, seed=0)
    for arm, rewards in enumerate(rewards_of_arms):
        agent.update([arm] * len(rewards), rewards)
    return agent


def choices(agent, count=20_000):
    return np.bincount([agent.act() for _ in range(count)], minlength=agent.n_arms)


def mean_pulls(problem, policy, steps, runs=64, **options):
    return simulate(problem, {"it": policy}, steps, runs, **options)["it"].pulls.mean(axis=0)


def test_ties_are_random():
    assert_shares(choices(Agent(Greedy(), 4, seed=0)), 0.25)
    assert_shares(4000 * mean_pulls(KArmedBandit([0] * 4), Greedy(), 1, 4000), 0.25)


def test_exploration_covers_all_arms():
    assert_shares(choices(after(EpsilonGreedy(1), [[1], [0], [0]])), 1 / 3)
    assert_shares(choices(after(EpsilonGreedy(0.3), [[1], [1], [0]])), [0.45, 0.45, 0.1])


@pytest.mark.parametrize(("decay", "epsilon_at_16"), [(0, 0.8), (0.25, 0.4), (0.5, 0.2), (1, 0.05)])
def test_epsilon_decays(decay, epsilon_at_16):
    assert after(EpsilonGreedy(0.8, decay), [[1] * 15, []]).probabilities[1] == pytest.approx(epsilon_at_16 / 2)


def test_estimates_are_means_of_each_arms_own_rewards():
    assert after(Greedy(), [[1], [0.5] * 9]).estimates.tolist() == [1, 0.5]


@pytest.mark.parametrize("kind", [Greedy, EpsilonGreedy, Softmax])
def test_step_size_and_initial_value(kind):
    assert after(kind(step_size=0.5, initial_value=8), [[0, 2], []]).estimates.tolist() == [3, 8]


def test_softmax_is_exact_at_any_scale():
    assert_shares(choices(after(Softmax(1), [[999], [1000]])), [0.26894, 0.73106])
    for scale in 1e-300, 1e90:
        assert after(Softmax(scale), [[0], [scale]]).probabilities[1] == pytest.approx(1 / (1 + math.exp(-1)))
    for temperature in 0.001, 5e-324:
        assert after(Softmax(temperature), [[999], [1000], [1000]]).probabilities.tolist() == [0, 0.5, 0.5]


def test_softmax_weighs_the_available_arms_alone():
    agent = after(Softmax(1), [[0], [1], [1e6]])
    assert_shares(np.bincount([agent.act([1, 1, 0]) for _ in range(10_000)]), [0.26894, 0.73106])


@pytest.mark.parametrize("policy", [BetaThompson(), KLUCB(), EXP3(), IMED(), UCBTuned(), GaussianThompson()], ids=repr)
def test_a_payout_counts_by_its_size(policy):
    assert mean_pulls(KArmedBandit([0.9, 0.2], [1, 10]), policy, 5000)[1] > 4000


def test_ucb1_indices():
    assert after(UCB1(), [[0], [0.6] * 100]).scores == pytest.approx([3.038, 0.904], abs=5e-4)
    assert after(UCB1(), [[0], [0.6] * 100], (-1, 1)).scores[0] == pytest.approx(2 * 3.038, abs=1e-3)
    assert after(UCB1(), [[0], [0.6] * 100], None).scores[0] == pytest.approx(3.038, abs=5e-4)


@pytest.mark.parametrize("policy", [UCB1(), UCBTuned(), KLUCB(), IMED(), SlidingWindowUCB(), DiscountedUCB()], ids=repr)
def test_the_first_pulls_cover_all_arms(policy):
    assert mean_pulls(KArmedBandit(), policy, 5).tolist() == [1] * 5


def test_ucb_tuned_uses_the_variance():
    budget = math.log(2000) / 2000
    expected = 5 + 10 * math.sqrt(budget * (0.01 + math.sqrt(2 * budget)))
    assert after(UCBTuned(), [[4, 6] * 1000], (0, 10)).scores[0] == pytest.approx(expected)


def test_the_gaussian_posterior_uses_every_parameter():
    agent = Agent(GaussianThompson(noise_variance=4, prior_mean=0, prior_variance=1), 20_000, seed=0)
    agent.update(np.repeat(np.arange(10_000), 4), np.full(40_000, 2))
    assert stats.kstest(agent.scores[:10_000], stats.norm(1, math.sqrt(0.5)).cdf).pvalue > 1e-4
    shifted = Agent(GaussianThompson(prior_mean=3, prior_variance=4), 20_000, seed=0)
    assert stats.kstest(shifted.scores, stats.norm(3, 2).cdf).pvalue > 1e-4


def test_exp3_weights_do_not_overflow():
    agent = Agent(EXP3(0.1), 2, (0, 1), seed=0)
    train(agent, BanditEnv(probabilities=[1, 0]), 100_000, seed=0)
    assert agent.probabilities == pytest.approx([0.95, 0.05])


def test_exp3_weighs_a_late_reward_by_the_probability_of_its_choice():
    agent = Agent(EXP3(0.3), 3, (0, 1), seed=0)
    for arm in [agent.act([True, True, False]) for _ in range(10)]:
        agent.update(arm, 1.0)
    assert agent.scores == pytest.approx(agent.pulls * 0.3 / (0.5 * 3))


def test_preferences_stay_finite():
    agent = Agent(GradientBandit(4), 2, seed=0)
    train(agent, BanditEnv(probabilities=[0.5, 0.5], values=[1000, 1]), 10_000, seed=0)
    assert np.isfinite(agent.scores).all()
    # Each step moves the two preferences by opposite amounts, and the first large reward decides for good.
    assert agent.scores.sum() == pytest.approx(0, abs=1e-6)
    assert agent.probabilities == pytest.approx([1, 0])


def test_the_gradient_without_a_baseline():
    assert after(GradientBandit(0.1, baseline=False), [[4], []]).scores == pytest.approx([0.2, -0.2])


def test_every_arm_is_discounted():
    count, total = 0.1216, (1 - 0.9**21) / 0.1
    agent = after(DiscountedUCB(0.9, c=1), [[0], [0] * 20])
    assert agent.scores[0] == pytest.approx(math.sqrt(math.log(total) / count), rel=2e-4)


def test_the_window_holds_the_last_rewards():
    generator = np.random.default_rng(0)
    arms, rewards = generator.integers(3, size=5000), generator.random(5000)
    agent = Agent(SlidingWindowUCB(40, c=1), 3, (0, 1))
    agent.update(arms, rewards)
    recent = [rewards[-40:][arms[-40:] == arm] for arm in range(3)]
    assert agent.scores == pytest.approx([each.mean() + math.sqrt(math.log(40) / len(each)) for each in recent])


@pytest.mark.parametrize(("batch_size", "tested"), [(1, 10), (100, 50), (19, 19)])
def test_the_ab_test_splits_evenly_and_commits_even_to_a_draw(batch_size, tested):
    for probabilities in [1, 1], [0, 0], [0.4, 0.5]:
        results = simulate(KArmedBandit(probabilities), {"it": ExploreThenCommit(10)}, 1000, batch_size=batch_size)
        assert (np.sort(results["it"].pulls) == [tested, 1000 - tested]).all()


def test_the_ab_test_sees_a_small_gap_between_large_means():
    assert mean_pulls(GaussianBandit([0, 1], 0.1, offset=1e12), ExploreThenCommit(10), 100).tolist() == [10, 90]


def test_the_first_reward_replaces_even_a_huge_initial_value():
    assert after(Greedy(initial_value=1e18), [[5]]).estimates.tolist() == [5]


def test_thompson_learns_the_variance_of_rare_large_rewards():
    generator, sure = np.random.default_rng(0), 0
    for _ in range(200):
        rewards = (generator.random((2, 2000)) < 0.03) * generator.lognormal(4, 0.6, (2, 2000))
        sure += after(GaussianThompson(), rewards, None).probabilities.max() > 0.95
    # Between equal arms, a calibrated chance is uniform: one of the two is above 0.95 in a tenth of the tests.
    assert abs(sure - 20) <= 4 * math.sqrt(200 * 0.1 * 0.9)


def test_the_posterior_for_an_unknown_variance_is_students():
    agent = Agent(GaussianThompson(), 20_000, seed=0)
    agent.update(np.repeat(np.arange(20_000), 3), np.tile([1, 3, 5], 20_000))
    # The squares add up to 8, and the first guess is (4 / 2)², so the variance is 12 / 3.
    assert stats.kstest(agent.scores, stats.t(3, 3, math.sqrt(4 / 3)).cdf).pvalue > 1e-4


def test_thompson_beats_epsilon_greedy_on_loud_noise():
    thompson, greedy = simulate(
        GaussianBandit([0, 5, 10], 10), [GaussianThompson(), EpsilonGreedy(1, 0.5)], 1000, 1000
    ).values()
    gain = greedy.regret - thompson.regret
    assert gain.mean() > 4 * gain.std() / math.sqrt(1000)
