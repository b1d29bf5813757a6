"""Stable-Baselines3's PPO, A2C and DQN, with settings that suit a bandit."""

import importlib.util
import inspect
import math
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gymnasium.spaces import Discrete

from bandit_agents.results.described import AnyEnv
from bandit_gym import BanditEnv, checks

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

# A network is asked for this many pulls at once, or for fewer in a run of under 1,024 steps for each.
_MOST_PULLS_AT_ONCE, _STEPS_FOR_EACH = 16, 1024
_FEWEST_UPDATES = {"PPO": 8, "A2C": 16, "DQN": 256}
_FEWEST_STEPS = 32


def _falling_rate(remaining: float) -> float:
    # Telling close means apart needs the noise of the last updates to die down.
    return 1e-3 * remaining**2


# docs/stable-baselines3.md gives the reasons, and benchmarks/deep_scores.py the scores that these reach.
# gamma=0: a pull has no future, and a return over many pulls would only add their noise.
SETTINGS: dict[str, dict[str, Any]] = {
    "PPO": {"gamma": 0, "n_steps": 128, "n_epochs": 4, "learning_rate": 3e-3},
    "A2C": {"gamma": 0, "n_steps": 32},
    "DQN": {
        "gamma": 0,
        "train_freq": 4,
        "learning_rate": _falling_rate,
        "batch_size": 512,
        "buffer_size": 200_000,
        "exploration_fraction": 0.3,
    },
}
# Where actions have a future. Stable-Baselines3's own settings for DQN are meant for millions of steps.
_WITH_A_FUTURE: dict[str, dict[str, Any]] = {
    "PPO": {"n_steps": 2048},
    "A2C": {"n_steps": 5},
    "DQN": {"train_freq": 4, "learning_rate": 1e-3, "batch_size": 128, "target_update_interval": 100},
}


class DeepAgent:
    """A Stable-Baselines3 algorithm that `simulate` can enter beside the policies. It uses the observation, if any.

    Args:
        algorithm: "PPO", "A2C" or "DQN".
        settings: They go to the algorithm, in place of ours.
    """

    def __init__(self, algorithm: str, **settings: object) -> None:
        self.algorithm = checks.check_choice("algorithm", str(algorithm).upper(), SETTINGS)
        self.settings = settings

    @property
    def label(self) -> str:
        changed = ", ".join(f"{name}={getattr(value, '__name__', value)}" for name, value in self.settings.items())
        return self.algorithm + (f"({changed})" if changed else "")

    def check(self, steps: int) -> None:
        """Refuse what could not learn.

        Args:
            steps: The length of the training.
        """
        if importlib.util.find_spec("stable_baselines3") is None:
            raise ImportError(f'{self.algorithm} needs Stable-Baselines3: run pip install ".[sb3]" in this project')
        kind = getattr(importlib.import_module("stable_baselines3"), self.algorithm)
        known = [name for name in inspect.signature(kind).parameters if name not in ("policy", "env", "seed")]
        for name in self.settings:
            checks.check_choice(f"{self.algorithm} setting", name, known)
        checks.check_integer(f"steps for {self.algorithm}", steps, _FEWEST_STEPS, checks.MAX_STEPS)
        for name in "n_steps", "train_freq", "learning_starts":
            if (
                isinstance(wait := self.settings.get(name), int)
                and wait * (1 if name == "learning_starts" else 2) >= steps
            ):
                raise ValueError(f"{self.algorithm} would hardly learn in {steps:,} steps with {name}={wait}; lower it")

    def train(
        self, env: AnyEnv, steps: int, *, seed: int | None = None, until: Callable[[], bool] | None = None
    ) -> "BaseAlgorithm":
        """Learn from exactly `steps` steps, and return the model. Its `learn` goes on in the same environment.

        Args:
            env: Any environment with discrete actions. A bandit is played as one episode, whatever its time limit,
                unless a wrapper changes its observation.
            steps: At least 32.
            seed: For the environment and the network. None gives other weights each time.
            until: Is asked after each step, and ends the training early by returning True.
        """
        self.check(steps)
        # PyTorch is an extra, and slow to load.
        from bandit_agents.simulation.deep_env import SharedEpisode
        from bandit_agents.simulation.deep_training import trained_model

        steps, blind = int(steps), env.observation_space == Discrete(1)
        bandit = blind or isinstance(env.unwrapped, BanditEnv)
        # Without an observation to wait for, many pulls can be chosen at once.
        planned = max(1, min(_MOST_PULLS_AT_ONCE, steps // _STEPS_FOR_EACH)) if bandit else 1
        if isinstance(own := self.settings.get("n_steps", self.settings.get("train_freq")), int):
            planned = min(planned, steps // (2 * max(own, 1)))
        at_once = planned if blind else 1
        episode = SharedEpisode(env, steps, seed, until, bandit=bandit, from_zero=self.algorithm != "DQN")
        # An observation can tell a network how its pulls have changed arms that react.
        has_future = not blind and (not isinstance(inner := env.unwrapped, BanditEnv) or inner.problem.reacts)
        settings = self._settings(steps, not has_future, at_once, 1 if has_future else planned)
        return trained_model(self.algorithm, episode, at_once, secrets.randbits(31) if seed is None else seed, settings)

    def _settings(self, steps: int, bandit: bool, at_once: int, planned: int) -> dict[str, Any]:
        """Ours, fitted to the length of the run so that it sees several updates, and then the user's."""
        ours: dict[str, Any] = {**(SETTINGS if bandit else _WITH_A_FUTURE)[self.algorithm], "device": "cpu"}
        between = "train_freq" if self.algorithm == "DQN" else "n_steps"
        ours[between] = max(1, min(ours[between] * planned, steps // _FEWEST_UPDATES[self.algorithm]) // at_once)
        if self.algorithm == "DQN":
            ours["learning_starts"] = min(100, steps // 4)
            ours["gradient_steps"] = math.ceil(_FEWEST_UPDATES["DQN"] / steps)
        ours |= self.settings
        if self.algorithm == "PPO" and "batch_size" not in ours:
            rollout = ours["n_steps"] * at_once
            # Batches must divide the pulls between two updates evenly.
            sizes = range(2048, 1023, -1) if bandit else range(64, 256)
            ours["batch_size"] = next((size for size in sizes if rollout % size == 0), rollout)
        return ours
