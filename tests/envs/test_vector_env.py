import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector

from bandit_gym import BanditVectorEnv

CASES = [
    ("KArmedBandit-v0", {}),
    ("KArmedBandit-v0", {"one_pull": True}),
    ("GaussianBandit-v0", {"drift": 0.1}),
    ("GaussianBandit-v0", {"means": [0, 1, 2], "drift": 0.1, "one_pull": True}),
    ("RandomBernoulliBandit-v0", {}),
    ("SwitchingBandit-v0", {"switch_steps": [5, 70]}),
]


def native_and_sync(env_id, mode=AutoresetMode.NEXT_STEP, **arguments):
    native = gym.make_vec(env_id, 3, autoreset_mode=mode.value, **arguments)
    assert isinstance(native, BanditVectorEnv)
    return native, gym.make_vec(env_id, 3, "sync", vector_kwargs={"autoreset_mode": mode}, **arguments)


def on_both(envs, call):
    ours, theirs = map(call, envs)
    assert data_equivalence(ours, theirs, exact=True), (ours, theirs)
    return ours


def reset_some(envs, mask):
    on_both(envs, lambda env: env.reset(options={"reset_mask": mask.copy()}))


@pytest.mark.parametrize("seed", [5, [9, 2, 2]])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("env_id", "arguments"), CASES)
def test_it_equals_sync_vector_env(env_id, arguments, mode, seed):
    envs = native_and_sync(env_id, mode, max_episode_steps=90, **arguments)
    assert envs[0].metadata["autoreset_mode"] is mode
    on_both(envs, lambda env: env.reset(seed=seed))
    for step, actions in enumerate(np.random.default_rng(0).integers(3, size=(400, 3))):
        _, _, terminated, truncated, _ = on_both(envs, lambda env, actions=actions: env.step(actions))
        if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
            reset_some(envs, terminated | truncated)
        elif step in (120, 121, 300):
            reset_some(envs, np.arange(3) == step % 3)
    np.testing.assert_array_equal(envs[0].expected_rewards, envs[1].get_attr("expected_rewards"))


@pytest.mark.parametrize(
    "wrapper",
    [vector.RecordEpisodeStatistics, vector.DictInfoToList, vector.NormalizeReward, vector.FlattenObservation],
)
def test_gymnasiums_wrappers(wrapper):
    envs = [wrapper(env) for env in native_and_sync("KArmedBandit-v0", max_episode_steps=4)]
    on_both(envs, lambda env: env.reset(seed=0))

    def step_without_the_clock(env):
        *outcome, info = env.step(np.array([1, 4, 3]))
        if "episode" in info:
            del info["episode"]["t"]
        return *outcome, info

    for _ in range(12):
        on_both(envs, step_without_the_clock)


def test_rendering_equals_sync_vector_env():
    envs = native_and_sync("KArmedBandit-v0", max_episode_steps=3, render_mode="ansi")
    on_both(envs, lambda env: env.reset(seed=0))
    for _ in range(6):
        on_both(envs, lambda env: (env.step(np.array([0, 1, 4])), env.render()))


@pytest.mark.parametrize(("limit", "ends"), [(None, True), (-1, False)])
def test_time_limits(limit, ends):
    envs = gym.make_vec("KArmedBandit-v0", 1, max_episode_steps=limit)
    envs.reset(seed=0)
    assert [envs.step([0])[3][0] for _ in range(1000)] == [False] * 999 + [ends]


@pytest.mark.parametrize("actions", [[0, -1], [5, 0], [0.0, 1.0], [0], [[0, 1]]])
def test_bad_actions_change_nothing(actions):
    envs = gym.make_vec("KArmedBandit-v0", 2)
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    with pytest.raises(ValueError, match="actions"):
        envs.step(actions)
    for _ in range(20):
        on_both([envs, twin], lambda env: env.step([4, 3]))


def test_without_autoreset_an_ended_episode_needs_a_reset():
    envs = gym.make_vec("KArmedBandit-v0", 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    envs.step([0, 0])
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
