import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from scipy import stats

from bandit_gym import PROBLEMS, ObservePreviousPull

# A seeded test of a distribution fails below this p-value, which is about four standard errors.
SURPRISING = 1e-4


def rewards(env, arm, steps):
    return [env.step(arm)[1] for _ in range(steps)]


def started(env_id="KArmedBandit-v0", **arguments):
    env = gym.make(env_id, **arguments)
    env.reset(seed=0)
    return env


def test_the_default_is_the_reference_problem():
    env = gym.make("KArmedBandit-v0")
    assert env.action_space == gym.spaces.Discrete(5)
    assert env.unwrapped.expected_rewards == pytest.approx([0.5, 2.7, 0.3, 1.4, 2.8])
    assert env.unwrapped.optimal_arms.tolist() == [4]
    assert env.unwrapped.reward_range == (0, 7)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(1000)] == [(False, False)] * 999 + [(False, True)]


@pytest.mark.parametrize(("arm", "value", "probability"), [(4, 4, 0.7), (2, 1, 0.3)])
def test_a_million_pulls_of_one_arm(arm, value, probability):
    paid = rewards(started(max_episode_steps=-1), arm, 10**6)
    assert set(paid) == {0, value}
    assert abs(sum(paid) - 10**6 * value * probability) < 4 * value * (10**6 * probability * (1 - probability)) ** 0.5


def test_importing_needs_no_heavy_library():
    code = "import sys, bandit_gym; print({'numba', 'pandas', 'matplotlib', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("one_pull", [False, True])
@pytest.mark.parametrize("env_id", PROBLEMS)
def test_gymnasiums_checker(env_id, one_pull):
    env = gym.make(env_id, one_pull=one_pull)
    check_env(env.unwrapped)
    assert gym.make(EnvSpec.from_json(env.spec.to_json())).unwrapped.problem == env.unwrapped.problem


def test_values_default_to_one_and_may_be_zero_or_negative():
    assert gym.make("KArmedBandit-v0", probabilities=[0.2, 0.4]).unwrapped.expected_rewards.tolist() == [0.2, 0.4]
    env = started(probabilities=[1, 1, 0], values=[-2, 0, -5], names=["a", "b", "c"])
    assert [repr(env.step(arm)[1]) for arm in range(3)] == ["-2.0", "0.0", "0.0"]
    assert env.unwrapped.reward_range == (-5, 0)
    assert env.unwrapped.optimal_arms.tolist() == [1, 2]


def test_regret_is_expected_not_realised():
    env = started(probabilities=[0.9, 0.2], values=[1, 10])
    assert sum(env.step(0)[4]["regret"] for _ in range(100)) == pytest.approx(110)


@pytest.mark.parametrize(("probabilities", "values"), [([0.5, 0.25], [1, 2]), ([0.1, 0.3], [3, 1])])
def test_equal_best_arms_are_both_optimal(probabilities, values):
    env = started(probabilities=probabilities, values=values)
    assert env.unwrapped.optimal_arms.tolist() == [0, 1]
    assert [env.step(arm)[4] for arm in (0, 1)] == [{"regret": 0}, {"regret": 0}]


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("KArmedBandit-v0", {"probabilities": [0.5, 1.5]}, r"probabilities\[1\].*1\.5"),
        ("KArmedBandit-v0", {"probabilities": [np.nan]}, r"probabilities\[0\].*nan"),
        ("KArmedBandit-v0", {"probabilities": ["0.5"]}, r"probabilities\[0\].*'0.5'"),
        ("KArmedBandit-v0", {"probabilities": []}, "probabilities.*got 0"),
        ("KArmedBandit-v0", {"probabilities": 0.5}, "probabilities must be a list"),
        ("KArmedBandit-v0", {"probabilities": [1, 1], "values": [1]}, r"values.*2 arms.*\[1\]"),
        ("KArmedBandit-v0", {"probabilities": [1], "values": [np.inf]}, r"values\[0\].*inf"),
        ("KArmedBandit-v0", {"names": "abcde"}, "names must be a list"),
        ("KArmedBandit-v0", {"probabilites": [1]}, "did you mean 'probabilities'"),
        ("GaussianBandit-v0", {"deviations": -1}, "deviations.*-1"),
        ("GaussianBandit-v0", {"means": [1, 2], "n_arms": 3}, "means.*3 arms"),
        ("RandomBernoulliBandit-v0", {"n_arms": 10**9}, "n_arms.*1,000,000"),
        ("SwitchingBandit-v0", {"switch_steps": [5, 5]}, "switch_steps must increase"),
        ("SwitchingBandit-v0", {"switch_steps": [5]}, "probabilities has 3 phases"),
    ],
)
def test_bad_arguments_are_named(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **arguments)


@pytest.mark.parametrize("action", [-1, 5, 1.5, 1.0, "1", None, np.array([1, 2])])
def test_a_bad_action_changes_nothing(action):
    env = started()
    with pytest.raises(ValueError, match="action must be an integer from 0 to 4"):
        env.step(action)
    assert rewards(env, 4, 50) == rewards(started(), 4, 50)


@pytest.mark.parametrize("action", [np.int64(1), np.array(1), np.uint8(1)])
def test_numpy_actions_act_as_integers(action):
    assert rewards(started(), action, 50) == rewards(started(), 1, 50)


def test_a_step_needs_a_reset():
    with pytest.raises(ResetNeeded):
        gym.make("KArmedBandit-v0").step(0)


@pytest.mark.parametrize("env_id", [env_id for env_id in PROBLEMS if env_id != "TableBandit-v0"])
def test_a_seed_repeats_a_long_episode_and_a_plain_reset_goes_on(env_id):
    env = started(env_id, max_episode_steps=-1)
    first = rewards(env, 1, 10_000)
    env.reset()
    second = rewards(env, 1, 10_000)
    assert second != first
    env.reset(seed=0)
    assert rewards(env, 1, 10_000) == first
    env.reset(seed=0, options={"run": 1})
    assert rewards(env, 1, 10_000) == second


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("env_id", PROBLEMS)
def test_a_copy_made_in_mid_run_goes_on_alike(env_id, clone):
    env = started(env_id)
    rewards(env, 0, 100)
    twin = clone(env)
    assert rewards(twin, 1, 500) == rewards(env, 1, 500)
    twin.reset()
    env.reset()
    assert rewards(twin, 1, 50) == rewards(env, 1, 50)


def test_gaussian_rewards():
    env = started("GaussianBandit-v0", means=[1, -3], deviations=[0.5, 2], max_episode_steps=-1)
    assert stats.kstest(rewards(env, 1, 50_000), stats.norm(-3, 2).cdf).pvalue > SURPRISING


@pytest.mark.parametrize(
    ("env_id", "distribution"), [("GaussianBandit-v0", stats.norm), ("RandomBernoulliBandit-v0", stats.uniform)]
)
def test_arms_are_drawn_anew_for_each_episode(env_id, distribution):
    env, means = started(env_id), []
    for _ in range(1000):
        env.reset()
        means += env.unwrapped.expected_rewards.tolist()
    assert stats.kstest(means, distribution.cdf).pvalue > SURPRISING


def test_drift_is_a_random_walk_and_regret_follows_it():
    env = started("GaussianBandit-v0", means=[0] * 2000, drift=0.01)
    rewards(env, 0, 400)
    means = env.unwrapped.expected_rewards
    assert stats.kstest(means, stats.norm(0, 0.01 * 400**0.5).cdf).pvalue > SURPRISING
    assert env.step(7)[4]["regret"] == means.max() - means[7]


def test_arms_switch_after_the_given_pulls():
    env = started("SwitchingBandit-v0", probabilities=[1, 1], values=[[1, 2], [5, 3], [0, 4]], switch_steps=[2, 3])
    steps = [env.step(0) for _ in range(4)]
    assert [(step[1], step[4]["regret"]) for step in steps] == [(1, 1), (1, 1), (5, 0), (0, 4)]


def test_one_pull_episodes_keep_their_arms():
    env, paid = started("RandomBernoulliBandit-v0", one_pull=True), []
    for _ in range(100):
        _, reward, terminated, truncated, _ = env.step(0)
        assert (terminated, truncated) == (True, False)
        paid.append(reward)
        env.reset()
    assert paid == rewards(started("RandomBernoulliBandit-v0"), 0, 100)


def test_the_previous_pull_is_observed():
    env = ObservePreviousPull(gym.make("KArmedBandit-v0", probabilities=[1, 1], values=[2, 3], max_episode_steps=4))
    assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 0]
    assert env.step(1)[0].tolist() == [0, 1, 3, 0.25]
    observation = env.step(0)[0]
    assert observation.tolist() == [1, 0, 2, 0.5]
    assert observation in env.observation_space


def test_text_rendering():
    env = started(probabilities=[1, 1], values=[2, 3], names=["红", "b\x1b[31m"], render_mode="ansi")
    for arm in 1, 0, 0:
        env.step(arm)
    assert env.render().splitlines() == [
        "Pull 3: arm 红 paid 2",
        "arm     pulls  mean reward",
        "红          2            2  < last",
        "b [31m      1            3",
    ]


@pytest.mark.parametrize("n_arms", [2, 50, 1000])
def test_pictures_keep_their_size_and_show_each_pull(n_arms):
    env = started("RandomBernoulliBandit-v0", n_arms=n_arms, render_mode="rgb_array")
    before = env.render()
    env.step(n_arms - 1)
    after = env.render()
    assert (after.shape, after.dtype) == (before.shape, np.uint8)
    assert (after != before).any()
