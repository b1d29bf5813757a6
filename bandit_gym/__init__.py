"""Multi-armed bandit problems as Gymnasium environments. Importing this package registers them."""

import gymnasium

from bandit_gym.envs.single import BanditEnv
from bandit_gym.envs.vector import BanditVectorEnv
from bandit_gym.envs.wrappers import ObservePreviousPull
from bandit_gym.problems import (
    PROBLEMS,
    Arm,
    CountsBandit,
    EmpiricalBandit,
    Episode,
    GaussianBandit,
    KArmedBandit,
    LinearBandit,
    Problem,
    RandomBernoulliBandit,
    SegmentBandit,
    Step,
    SwitchingBandit,
    TableBandit,
)
from bandit_gym.tables import read_arms

__all__ = [
    "PROBLEMS",
    "Arm",
    "BanditEnv",
    "BanditVectorEnv",
    "CountsBandit",
    "EmpiricalBandit",
    "Episode",
    "GaussianBandit",
    "KArmedBandit",
    "LinearBandit",
    "ObservePreviousPull",
    "Problem",
    "RandomBernoulliBandit",
    "SegmentBandit",
    "Step",
    "SwitchingBandit",
    "TableBandit",
    "read_arms",
]

for _id, _problem in PROBLEMS.items():
    gymnasium.register(
        _id,
        entry_point="bandit_gym:BanditEnv",
        vector_entry_point="bandit_gym:BanditVectorEnv",
        kwargs={"problem": _id},
        # A table ends by itself, at its last row.
        max_episode_steps=None if _problem is TableBandit else _problem.default_steps,
        # Either wrapper would cost half a step. The environment checks its own input and call order.
        order_enforce=False,
        disable_env_checker=True,
    )
