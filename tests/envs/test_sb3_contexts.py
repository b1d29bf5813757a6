import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env

from bandit_gym import TableBandit
from own_problems import OWN_PROBLEMS


@pytest.mark.parametrize("problem", [*OWN_PROBLEMS, TableBandit.from_labels([[1], [1], [1]], [0, 1, 1])], ids=repr)
def test_sb3s_checker_on_ready_problems(problem):
    check_env(gym.make("KArmedBandit-v0", problem=problem), skip_render_check=False)


def test_ppo_learns_each_segments_best_arm():
    # The segments' means are (0.8, 0.4, 0.2), (0.7, 1.2, 0.4) and (0.6, 1.0, 1.6).
    envs = make_vec_env("SegmentBandit-v0", 16, seed=0)
    settings = {"gamma": 0, "n_steps": 64, "batch_size": 1024, "n_epochs": 4, "learning_rate": 3e-3}
    model = PPO("MlpPolicy", envs, seed=0, device="cpu", **settings).learn(20_000)
    assert model.predict(np.eye(3), deterministic=True)[0].tolist() == [0, 1, 2]
