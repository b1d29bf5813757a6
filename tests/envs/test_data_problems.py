"""The problems that are made from data, and those with a context."""

import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.error import ResetNeeded
from scipy import stats

from bandit_gym import (
    BanditEnv,
    CountsBandit,
    EmpiricalBandit,
    LinearBandit,
    ObservePreviousPull,
    SegmentBandit,
    SwitchingBandit,
    TableBandit,
)
from bandit_gym.random import streams

# A seeded test of a distribution fails below this p-value, which is about four standard errors.
SURPRISING = 1e-4


def play(problem, arms, seed=0):
    """The context, reward and regret of each pull."""
    env = BanditEnv(problem)
    context, pulls = env.reset(seed=seed)[0], []
    for arm in arms:
        following, reward, _, _, info = env.step(arm)
        pulls.append((context, reward, info["regret"]))
        context = following
    return tuple(map(np.array, zip(*pulls, strict=True)))


def test_an_empirical_arm_resamples_its_own_rewards():
    problem = EmpiricalBandit([[0, 0, 9, 8], [-1, 19], [0, 3]])
    _, rewards, regrets = play(problem, [0] * 20_000)
    values, counts = np.unique(rewards, return_counts=True)
    assert values.tolist() == [0, 8, 9]
    assert stats.chisquare(counts, [10_000, 5000, 5000]).pvalue > SURPRISING
    assert set(regrets) == {9 - 4.25}
    assert set(play(problem, [1] * 100)[1]) == {-1, 19}
    assert (problem.reward_range, problem.known_values) == ((-1, 19), (None, None, 3))


def test_the_same_samples_in_another_order_are_equally_good():
    env = BanditEnv(EmpiricalBandit([[1e16, 1, -1e16], [1e16, -1e16, 1]]))
    assert env.expected_rewards.tolist() == [1 / 3, 1 / 3]


def test_counts_give_rates_from_the_posterior():
    envs = gym.make_vec("CountsBandit-v0", 4000, visitors=[100, 0], conversions=[3, 0], prices=[9, 2])
    envs.reset(seed=0)
    rates = envs.expected_rewards / [9, 2]
    assert stats.kstest(rates[:, 0], stats.beta(4, 98).cdf).pvalue > SURPRISING
    assert stats.kstest(rates[:, 1], stats.uniform.cdf).pvalue > SURPRISING
    assert set(envs.step(np.zeros(4000, int))[1]) == {0, 9}


def test_a_tables_regret_is_against_the_best_arm_in_hindsight():
    # The arms' totals are 1, 1, 1, 4 and 0, 2, 5, 5, so the best total is 1, 2, 5, 5.
    _, rewards, regrets = play(TableBandit([[1, 0], [0, 2], [0, 3], [3, 0]]), [0, 1, 0, 0])
    assert (rewards.tolist(), regrets.tolist()) == ([1, 2, 0, 3], [0, -1, 3, -3])


def test_hindsight_regret_adds_up_at_every_horizon():
    generator = np.random.default_rng(0)
    table, arms = generator.normal(size=(6000, 4)), generator.integers(4, size=6000)
    _, rewards, regrets = play(TableBandit(table), arms)
    assert rewards.tolist() == table[np.arange(6000), arms].tolist()
    assert regrets.cumsum() == pytest.approx(table.cumsum(axis=0).max(axis=1) - rewards.cumsum())


def test_with_contexts_regret_is_against_each_rows_best_arm():
    contexts, rewards, regrets = play(TableBandit([[1, 0], [0, 2], [5, 3]], [[7], [8], [9]]), [0, 0, 1])
    assert (contexts.tolist(), rewards.tolist(), regrets.tolist()) == ([[7], [8], [9]], [1, 0, 3], [0, 2, 2])


def test_a_shuffled_table_plays_each_row_once_with_its_context():
    rows = np.arange(300.0)[:, None]
    problem = TableBandit(rows, -rows, shuffle=True)
    contexts, rewards, _ = play(problem, [0] * 300)
    assert sorted(rewards) == list(range(300))
    assert (contexts[:, 0] == -rewards).all()
    assert rewards.tolist() != play(problem, [0] * 300, seed=1)[1].tolist()


@pytest.mark.parametrize("n", [1, 2, 3, 15, 16, 17, 1000])
def test_shuffled_is_a_permutation(n):
    assert sorted(streams.shuffled(np.full(1, 7, np.uint64), np.arange(n), n)) == list(range(n))


def test_every_order_of_a_few_rows_is_equally_likely():
    keys = streams.run_keys(streams.root_key(0), streams.EPISODES, range(24_000))
    _, counts = np.unique(streams.shuffled(keys[:, None], np.arange(4), 4), axis=0, return_counts=True)
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > SURPRISING


@pytest.mark.parametrize("one_pull", [False, True])
def test_a_table_never_plays_past_its_rows(one_pull):
    env = gym.make("TableBandit-v0", rewards=[[1], [2], [3]], one_pull=one_pull, max_episode_steps=100)
    env.reset(seed=0)
    assert [env.step(0)[1:4:2] for _ in range(3)] == [(1, False), (2, False), (3, True)]
    with pytest.raises(ResetNeeded, match="only 3 steps"):
        env.step(0)
    env.reset()
    assert env.step(0)[1] == 1


def test_a_long_table_is_played_to_its_end():
    env = gym.make("TableBandit-v0", rewards=np.zeros((1500, 2)))
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(1500)] == [False] * 1499 + [True]


def test_labels_make_a_bandit():
    problem = TableBandit.from_labels(pd.DataFrame({"x": [1, 2, 3], "y": True}), pd.Series(["b", "a", "b"]))
    assert problem == TableBandit([[0, 1], [1, 0], [0, 1]], [[1, 1], [2, 1], [3, 1]], True, ["a", "b"])


def test_a_table_is_a_value():
    table = np.random.default_rng(0).random((10_000, 3))
    problem = TableBandit(pd.DataFrame(table, columns=list("abc")))
    assert problem.names == ("a", "b", "c")
    assert len({problem, pickle.loads(pickle.dumps(problem)), TableBandit(**problem.parameters)}) == 1
    table[5000, 1] += 1
    assert problem != TableBandit(table, names=list("abc"))
    assert len(repr(problem)) < 1000


def test_linear_rewards_and_regret():
    weights = np.array([[1, -2, 0], [0, 1, 3]])
    contexts, rewards, regrets = play(LinearBandit(weights=weights, noise=0.5), [0] * 5000)
    means = contexts @ weights.T
    assert regrets == pytest.approx(means.max(axis=1) - means[:, 0])
    standard = np.column_stack([contexts, (rewards - means[:, 0]) / 0.5])
    assert stats.kstest(standard.ravel(), stats.norm.cdf).pvalue > SURPRISING
    assert np.corrcoef(standard.T) == pytest.approx(np.eye(4), abs=4 / 5000**0.5)


def test_linear_weights_are_drawn_for_each_episode():
    envs = gym.make_vec("LinearBandit-v0", 2000, n_arms=3, n_features=40)
    contexts, _ = envs.reset(seed=0)
    # Given x, the mean w · x is N(0, |x|² / 40).
    standard = envs.expected_rewards / np.sqrt((contexts**2).mean(axis=1, keepdims=True))
    assert stats.kstest(standard.ravel(), stats.norm.cdf).pvalue > SURPRISING


def test_segments():
    problem = SegmentBandit([[0.5, 0.1], [1, 1], [0.2, 0.4]], values=[2, 5], shares=[3, 0, 1])
    contexts, rewards, regrets = play(problem, [0] * 20_000)
    assert set(map(tuple, contexts)) == {(1, 0, 0), (0, 0, 1)}
    assert regrets == pytest.approx(contexts[:, 2] * (0.4 * 5 - 0.2 * 2))
    counts = [np.sum(contexts[rewards == paid, segment]) for segment in (0, 2) for paid in (2, 0)]
    assert stats.chisquare(counts, [7500, 7500, 1000, 4000]).pvalue > SURPRISING


def test_the_previous_pull_is_observed_beside_the_context():
    env = ObservePreviousPull(gym.make("TableBandit-v0", rewards=[[4, 5], [6, 7]], contexts=[[8], [9]]))
    observations = [env.reset(seed=0)[0], env.step(1)[0]]
    assert np.array(observations).tolist() == [[0, 0, 0, 0, 8], [0, 1, 5, 0.5, 9]]
    assert all(each in env.observation_space for each in observations)


def test_a_value_that_switches_is_not_known():
    assert SwitchingBandit([1, 1], [[2, 3], [2, 4]], [5]).known_values == (2, None)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: EmpiricalBandit([[1], []]), r"samples\[1\] must be numbers"),
        (lambda: EmpiricalBandit([1, 2]), r"samples\[0\] must be numbers"),
        (lambda: EmpiricalBandit([[1, "x"]]), r"samples\[0\]\[1\].*'x'"),
        (lambda: CountsBandit([10, 10], [1, 11]), "arm 1 has 11 conversions, but only 10 visitors"),
        (lambda: CountsBandit([10, 10], [1, 1], [5]), "prices.*2 arms"),
        (lambda: TableBandit([[1, 2], [3, np.nan]]), r"rewards\[1\]\[1\].*nan"),
        (lambda: TableBandit([[1, 2], [3, None]]), r"rewards\[1\]\[1\].*None"),
        (lambda: TableBandit([[1, 2], [3]]), "equally long"),
        (lambda: TableBandit([1, 2]), r"shape \(rows, arms\)"),
        (lambda: TableBandit([[1, 2]], [[1], [2]]), "contexts has 2 rows, but rewards has 1"),
        (lambda: TableBandit(np.broadcast_to(0.0, (10**8, 2))), "the limit is 100,000,000"),
        (lambda: TableBandit.from_labels([[1], [2]], [1, np.nan]), "missing"),
        (lambda: TableBandit.from_labels([[1], [2]], ["a", None]), "missing"),
        (lambda: TableBandit.from_labels([[1], [2]], ["a", np.nan]), "missing"),
        (lambda: TableBandit.from_labels([[1], [2]], [1]), "each of the 2 rows"),
        (lambda: TableBandit.from_labels(np.ones((20_000, 1)), range(20_000)), "20,000 different labels"),
        (lambda: LinearBandit(n_arms=3, weights=[[1], [2]]), "weights must have 3 rows"),
        (lambda: LinearBandit(10**6, 10**4), "the limit is"),
        (lambda: LinearBandit(noise=-1), "noise"),
        (lambda: SegmentBandit([[0.5, 2]]), r"probabilities\[0\]\[1\]"),
        (lambda: SegmentBandit(shares=[0, 0, 0]), "shares"),
    ],
)
def test_bad_data_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
