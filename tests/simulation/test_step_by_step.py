import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.wrappers import ClipReward, TransformAction, TransformReward

from bandit_agents import EXP3, UCB1, Agent, EpsilonGreedy, Results, simulate
from bandit_agents.stopping import StoppingRule
from bandit_gym import BanditEnv, GaussianBandit, KArmedBandit, ObservePreviousPull, RandomBernoulliBandit, TableBandit
from helpers import Always, assert_mean, assert_same_results

SURE = KArmedBandit([1, 1, 1], [1, 5, 2], names=["a", "b", "c"])


class Ahead(StoppingRule):
    def decide(self, arms, run):
        for arm in arms:
            if arm.pulls >= 12:
                return arm.number
        return -1


@pytest.mark.parametrize(
    ("problem", "policy", "options"),
    [
        (RandomBernoulliBandit(3), EXP3(), {"delay": 5, "batch_size": 2, "stop": Ahead()}),
        (GaussianBandit(n_arms=3, drift=0.3), EpsilonGreedy(), {}),
    ],
)
def test_a_wrapper_that_changes_nothing_gives_the_compiled_numbers(problem, policy, options):
    compiled = simulate(problem, {"it": policy}, 60, 3, **options)
    wrapped = simulate(gym.Wrapper(BanditEnv(problem)), {"it": policy}, 60, 3, **options)
    for ours, theirs in zip(wrapped["it"].block, compiled["it"].block, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)
    assert len(compiled.history("it", 2)) == compiled["it"].steps[2]


@pytest.mark.parametrize(
    ("wrap", "reward", "names"),
    [
        (lambda env: ClipReward(env, 0, 3), 3, ("a", "b", "c")),
        (lambda env: TransformReward(env, lambda reward: -10 * reward), -50, ("a", "b", "c")),
        (lambda env: TransformAction(env, lambda action: action + 2, Discrete(2, start=-1)), 2, ("-1", "0")),
    ],
)
def test_changed_rewards_or_actions_are_played_without_a_regret(wrap, reward, names, tmp_path):
    env = wrap(gym.make("KArmedBandit-v0", **SURE.parameters, max_episode_steps=10))
    for _ in range(2):
        results = simulate(env, {"one": Always(1), "ucb": UCB1()}, runs=2, output=tmp_path)
    one = results["one"]
    assert (one.total_reward.tolist(), results.experiment.problem.names) == ([10 * reward] * 2, names)
    assert np.isnan([one.regret, one.optimal_share, one.simple_regret]).all()
    assert results.summary().regret.isna().all()
    assert Results.load(tmp_path).history("ucb", 1, problem=env).equals(results.history("ucb", 1))
    with pytest.raises(FileExistsError, match="the problem"):
        simulate(ClipReward(env.env, 0, 2), {"one": Always(1)}, runs=2, output=tmp_path)


class Noisy(gym.RewardWrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed)

    def reward(self, reward):
        return reward + self.np_random.normal()


def test_a_wrappers_luck_differs_between_runs_and_repeats_with_the_seed():
    first, second = (simulate(Noisy(BanditEnv(SURE)), Always(0), 4, 300) for _ in range(2))
    assert_same_results(first, second)
    assert_mean((first["Always"].total_reward - 4) ** 2, 4)
    assert len(set(first["Always"].total_reward)) == 300


@pytest.mark.parametrize("one_pull", [False, True])
def test_a_wrapper_that_drops_the_options_still_plays_each_runs_episode(one_pull):
    env = Noisy(BanditEnv(GaussianBandit(), one_pull=one_pull))
    env.reward = lambda reward: reward
    wrapped, plain = (simulate(each, Always(0), 5, 4)["Always"].total_reward for each in (env, GaussianBandit()))
    assert wrapped.tolist() == plain.tolist()


class Balancing:
    def act(self, observation):
        return int(observation[2] + observation[3] > 0)

    def update(self, arm, reward):
        pass


def test_any_environment_is_played_through_its_episodes():
    falls = TransformReward(gym.make("CartPole-v1", sutton_barto_reward=True), lambda reward: -reward)
    results = simulate(falls, [Balancing(), Always(0)], 100, 3)
    assert results["Balancing"].total_reward.tolist() == [0] * 3
    # Pushed one way, the pole falls after 8 to 11 steps.
    assert (abs(results["Always"].total_reward - 10.5) <= 1.5).all()
    assert results.summary().verdict["Always"] == "best"


class Following:
    """Pulls the arm that its observation or the known values point at."""

    def act(self, context, values=None):
        return int(np.argmax(context if values is None else values))

    def update(self, arm, reward):
        pass


def test_a_player_is_shown_the_observation_and_the_known_values():
    table = np.eye(3)[[2, 0, 1, 1]]
    assert simulate(TableBandit(table, contexts=table), Following(), runs=1)["Following"].total_reward == 4
    result = simulate(SURE, Following(), 10, 1, known_values=True)["Following"]
    assert (result.total_reward, result.recommended) == (50, 1)
    with pytest.raises(ValueError, match="values="):
        simulate(SURE, Agent(UCB1(), 3), known_values=True)


def test_a_changed_observation_leaves_the_regret_known():
    results = simulate(ObservePreviousPull(BanditEnv(SURE), horizon=10), Following(), 10, 1)
    # At first it sees zeros. Then it sees arm 0 and its reward of 1, of which the arm comes first.
    assert results["Following"].regret == 10 * (5 - 1)
    assert results.experiment.problem.expected_rewards.tolist() == [1, 5, 2]


def test_a_stopping_rule_sees_a_players_rewards_as_late_as_the_player():
    result = simulate(SURE, Always(2), 100, 1, batch_size=5, stop=Ahead())["Always"]
    assert (result.steps, result.recommended, result.simple_regret, result.curve["regret"][-1]) == (15, 2, 3, 45)
