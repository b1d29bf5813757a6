"""Runs played through the environment, for players that cannot be compiled."""

import copy
import random
from typing import Any

import gymnasium
import numpy as np

from bandit_agents.agent.agent import Agent
from bandit_agents.agent.training import Player, train
from bandit_agents.policies import Policy
from bandit_agents.results.experiment import Block, Experiment, Report
from bandit_agents.simulation.deep import DeepAgent
from bandit_agents.storage.identity import fingerprint_of
from bandit_gym import BanditEnv, checks
from bandit_gym.random import streams

_PULLS_IN_A_BLOCK = 100_000
_PULLS_IN_A_REPORT = 1000


class OneRun(gymnasium.Wrapper[Any, Any, Any, Any]):
    """One run of an experiment as an environment, which keeps its totals and its curves."""

    def __init__(self, experiment: Experiment, run: int, report: Report) -> None:
        super().__init__(BanditEnv(experiment.problem))
        self._seed, self._run, self._report = experiment.seed, run, report
        self._checkpoints = [*experiment.checkpoints.tolist(), 0]
        self._steps, self._regret, self._reward, self._optimal = 0, 0.0, 0.0, 0
        self.pulls = [0] * experiment.problem.n_arms
        self.curves: list[tuple[float, float, float, float]] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(seed=self._seed, options={"run": self._run})

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        outcome = _, reward, _, _, info = self.env.step(action)
        self.pulls[action] += 1
        self._steps += 1
        self._regret += info["regret"]
        self._reward += float(reward)
        self._optimal += info["regret"] == 0
        if self._steps == self._checkpoints[len(self.curves)]:
            self.curves.append((self._regret, self._reward, self._optimal, self._regret * self._regret))
        if self._steps % _PULLS_IN_A_REPORT == 0:
            self._report(_PULLS_IN_A_REPORT)
        return outcome


class StepwiseEntrant:
    """How `simulate` plays any object with `act` and `update`."""

    # Such players hold the interpreter's lock anyway, and may share a global random generator.
    thread_safe = False

    def __init__(self, experiment: Experiment, player: Any) -> None:
        self.experiment, self.player = experiment, player
        self._check()

    def describe(self) -> dict[str, object]:
        attributes = getattr(self.player, "__dict__", {}).items()
        return {
            "name": type(self.player).__name__,
            "built_in": False,
            "parameters": {
                name: value for name, value in attributes if isinstance(value, int | float | str) and name[0] != "_"
            },
            "code": fingerprint_of(self._copy_for(0)),
        }

    def prepare(self) -> None:
        """There is nothing to compile."""

    def blocks(self) -> list[range]:
        return self.experiment.split(self._runs_in_a_block())

    def play(self, runs: range, report: Report) -> Block:
        totals, pulls, curves = [], [], np.zeros((len(self.experiment.checkpoints), 4))
        for run in runs:
            env = OneRun(self.experiment, run, report)
            self.play_run(env, run)
            report(self.experiment.steps % _PULLS_IN_A_REPORT)
            totals.append(env.curves[-1][:3])
            pulls.append(env.pulls)
            curves += env.curves
        ends = np.repeat([[self.experiment.steps], [np.nan], [np.nan]], len(runs), axis=1)
        return Block(np.transpose(totals), np.array(pulls, np.int64), curves, ends)

    def play_run(self, env: gymnasium.Env[Any, Any], run: int) -> Any:
        """Returns the player as it is after the run."""
        player = self._copy_for(run)
        train(player, env, self.experiment.steps, batch_size=self.experiment.batch_size)
        return player

    def _check(self) -> None:
        player = self.player
        if isinstance(player, type):
            raise ValueError(f"policies must be instances: write {player.__name__}() for {player.__name__}")
        if not (callable(getattr(player, "act", None)) and callable(getattr(player, "update", None))):
            raise ValueError(f"a policy must be a Policy, or have act and update methods, got {checks.shown(player)}")

    def _runs_in_a_block(self) -> int:
        return max(1, _PULLS_IN_A_BLOCK // self.experiment.steps)

    def _seed_of(self, run: int) -> int:
        return int(self.experiment.keys(streams.AGENTS, range(run, run + 1))[0])

    def _copy_for(self, run: int) -> Player:
        """A copy of the player with generators of its own. Plain copies would all explore alike."""
        copies: dict[Any, Any] = {}
        try:
            player: Player = copy.deepcopy(self.player, copies)
        except TypeError as error:
            raise ValueError(f"each run needs a copy of {type(self.player).__name__}, but: {error}") from error
        seeds = np.random.default_rng(self._seed_of(run))
        for part in copies.values():
            if isinstance(part, Agent):
                part.reseed(self.experiment.seed, run)
            elif isinstance(part, np.random.Generator):
                # Its entropy too, which `spawn` would use.
                bits: Any = part.bit_generator
                bits.__setstate__(type(bits)(seeds.integers(2**63)).__getstate__())
            elif isinstance(part, random.Random | np.random.RandomState):
                part.seed(int(seeds.integers(2**32)))
        return player


class DeepEntrant(StepwiseEntrant):
    """How `simulate` plays a DeepAgent."""

    def describe(self) -> dict[str, object]:
        settings = self.player.settings
        plain = all(isinstance(value, int | float | str) for value in settings.values())
        return {
            "name": self.player.algorithm,
            "built_in": plain,
            "parameters": {name: value for name, value in settings.items() if not callable(value)},
            "code": fingerprint_of(settings),
        }

    def play_run(self, env: gymnasium.Env[Any, Any], run: int) -> Any:
        return self.player.train(env, self.experiment.steps, seed=self._seed_of(run) % 2**31)

    def _check(self) -> None:
        self.player.check(self.experiment.steps)
        if (size := self.experiment.batch_size) != 1:
            raise ValueError(f"batch_size must be 1 for {self.player.algorithm}, which sets its own, got {size}")

    def _runs_in_a_block(self) -> int:
        return 1


def step_by_step(experiment: Experiment, player: Any) -> StepwiseEntrant:
    """Any player as an entrant that goes through the environment. A Policy gets an Agent."""
    if isinstance(player, Policy):
        player = Agent(player, experiment.problem.n_arms, experiment.problem.reward_range)
    return (DeepEntrant if isinstance(player, DeepAgent) else StepwiseEntrant)(experiment, player)


def label_of(player: Any) -> str:
    return str(getattr(player, "label", type(player).__name__))
