import copy
import json
import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from bandit_agents import UCB1, Agent, EpsilonGreedy, Greedy, PayoutIMED, SlidingWindowUCB, train
from bandit_agents.storage import agent_file


def test_train_plays_any_discrete_environment():
    env = gym.make("CartPole-v1")
    agent = Agent.for_env(EpsilonGreedy(), env, seed=0)
    assert train(agent, env, 300, seed=0) == 300
    assert agent.pulls.sum() == 300


def test_train_respects_the_first_action_of_the_space():
    env = gym.make("KArmedBandit-v0", probabilities=[1, 1], values=[1, 2])
    env = gym.wrappers.TransformAction(env, lambda action: action - 5, gym.spaces.Discrete(2, start=5))
    agent = Agent.for_env(UCB1(), env, seed=0)
    train(agent, env, 25, batch_size=10)
    assert agent.estimates.tolist() == [1, 2]
    assert agent.pulls.sum() == 25


def test_train_refuses_to_mix_up_arms():
    with pytest.raises(ValueError, match="3 arms, but env has 5"):
        train(Agent(UCB1(), 3), gym.make("KArmedBandit-v0"), 10)
    with pytest.raises(ValueError, match="max_episode_steps=1001"):
        train(Agent(UCB1(), 10), gym.make("GaussianBandit-v0"), 1001)


def test_a_float32_reward_at_the_top_of_the_range_is_accepted():
    agent = Agent(PayoutIMED(), 2, (0, 49.99))
    agent.update([0, 0, 1], np.array([49.99, 0, 49.99], np.float32))
    assert agent.act() == 1


def test_parameters_may_be_numpy_numbers():
    assert Agent(EpsilonGreedy(np.array(0.5)), 2).probabilities.tolist() == [0.5, 0.5]


def test_for_env_takes_the_range_and_the_names():
    agent = Agent.for_env(UCB1(), gym.make("KArmedBandit-v0", names=list("abcde")))
    assert (agent.reward_range, agent.names) == ((0, 7), tuple("abcde"))
    assert Agent.for_env(UCB1(), gym.make_vec("KArmedBandit-v0", 3)).reward_range == (0, 7)
    with pytest.raises(ValueError, match="reward_range="):
        Agent.for_env(UCB1(), gym.make_vec("KArmedBandit-v0", 3, "sync"))
    with pytest.raises(ValueError, match="Discrete"):
        Agent.for_env(UCB1(), gym.make("Pendulum-v1"))


def test_the_agent_and_the_environment_do_not_share_a_stream():
    env = gym.make("KArmedBandit-v0", probabilities=[0.5, 0.5])
    agent = Agent.for_env(EpsilonGreedy(1), env, seed=0)
    train(agent, env, 1000, seed=0)
    assert agent.estimates == pytest.approx([0.5, 0.5], abs=4 * 0.5 / 500**0.5)


@pytest.mark.parametrize("mask", [[True], [0, 2, 2], [0, 3], [], [0.0, 1.0], [False] * 3, "abc", [[True] * 3]])
def test_a_bad_mask_is_refused(mask):
    with pytest.raises(ValueError, match="available"):
        Agent(Greedy(), 3).act(mask)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"n_arms": 0}, "n_arms"),
        ({"n_arms": 2.5}, "n_arms"),
        ({"reward_range": (1, 0)}, "reward_range"),
        ({"reward_range": (0, np.nan)}, "reward_range"),
        ({"seed": -1}, "seed"),
        ({"policy": Greedy}, "policy"),
    ],
)
def test_bad_arguments_are_named(arguments, name):
    with pytest.raises(ValueError, match=name):
        Agent(**{"policy": Greedy(), "n_arms": 2} | arguments)


def test_the_repr_stays_small():
    assert repr(Agent(Greedy(), 200)).splitlines()[22:] == ["and 180 more arms"]


@pytest.fixture
def saved(tmp_path):
    agent = Agent(SlidingWindowUCB(3), 2, seed=0)
    agent.update([0, 1], [1.25, 2])
    agent.save(tmp_path / "agent.json")
    return tmp_path / "agent.json"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace("1.25", "1.26"), "damaged"),
        (lambda text: "[]", "format"),
        (lambda text: text.replace('"version": 4', '"version": 5'), "version 5 is newer"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(ValueError, match=f"agent.json.*{message}"):
        Agent.load(saved)


def test_a_file_cannot_point_compiled_code_at_a_missing_arm(saved):
    content = json.loads(saved.read_text())
    del content["checksum"]
    content["state"]["recent_arms"][0] = 99
    saved.write_text(agent_file.as_text(SlidingWindowUCB(3), None, content | {"reward_range": (0, 2)}))
    with pytest.raises(ValueError, match=r"recent_arms.*99"):
        Agent.load(saved)


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        Agent(Greedy(), 2).save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_a_version_1_file_opens():
    # SlidingWindowUCB(3) after the pulls (0, 9), (1, 2), (1, 4) and (0, 1).
    agent = Agent.load(Path(__file__).parents[1] / "stored" / "agent_v1.json")
    assert (agent.policy, agent.names, agent.reward_range) == (SlidingWindowUCB(3), ("a", "b"), (0, 10))
    assert (agent.pulls.tolist(), agent.estimates.tolist()) == ([2, 2], [1, 3])
    agent.update(0, 3)
    assert agent.estimates.tolist() == [2, 4]


def test_predict_gives_the_action_and_not_its_index():
    env = gym.wrappers.TransformAction(
        gym.make("KArmedBandit-v0", probabilities=[0, 0, 1]),
        lambda action: action + 1,
        gym.spaces.Discrete(3, start=-1),
    )
    agent = Agent.for_env(UCB1(), env, seed=0)
    train(agent, env, 30)
    assert copy.deepcopy(agent).predict(0, deterministic=True)[0] == 1
    assert set(Agent.for_env(UCB1(), env, seed=0).predict(np.zeros(50, int))[0]) == {-1, 0, 1}


@pytest.mark.parametrize(
    "space",
    [
        gym.spaces.Discrete(2),
        gym.spaces.Box(0, 1, (7,)),
        gym.spaces.Box(0, 9, (4, 4), int),
        gym.spaces.Dict(b=gym.spaces.Discrete(2), a=gym.spaces.Box(0, 1, (3,))),
    ],
)
def test_predict_tells_one_observation_from_a_batch(space):
    agent = Agent.for_env(Greedy(), gym.wrappers.TransformObservation(gym.make("KArmedBandit-v0"), None, space))
    assert agent.predict(space.sample())[0].shape == ()
    assert agent.predict(gym.vector.utils.batch_space(space, 4).sample())[0].shape == (4,)


def test_for_env_follows_wrappers_that_change_the_rewards():
    one, many = gym.make("KArmedBandit-v0"), gym.make_vec("KArmedBandit-v0", 2)
    for wrappers, env in (gym.wrappers, one), (gym.wrappers.vector, many):
        assert Agent.for_env(Greedy(), env).reward_range == (0, 7)
        assert Agent.for_env(Greedy(), wrappers.ClipReward(env, 1, 2)).reward_range == (1, 2)
        assert Agent.for_env(Greedy(), wrappers.TransformReward(env, lambda r: r / 100)).reward_range[1] == np.inf
