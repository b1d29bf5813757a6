"""One run of an experiment as an environment, which keeps the run's numbers and applies its stopping rule."""

import math
from collections.abc import Iterable, Mapping
from operator import index
from typing import Any

import gymnasium
import numpy as np

from bandit_agents.agent.agent import Agent
from bandit_agents.agent.spaces import features_seen_by
from bandit_agents.agent.training import Pull
from bandit_agents.agent.watcher import Watcher
from bandit_agents.engine.program import run_like, will_compile
from bandit_agents.results.described import AnyEnv, DescribedProblem
from bandit_agents.results.experiment import MAX_RUNS, Block, CountPulls, Experiment
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_agents.simulation.copies import reseeded_copy
from bandit_agents.simulation.environments import discrete_actions, faithful_bandit, may_tell_regret
from bandit_gym import BanditEnv, checks
from bandit_gym.problems import Floats
from bandit_gym.random import streams
from bandit_gym.rewards import regret

_PULLS_IN_A_COUNT = 1000


def agent_for(experiment: Experiment, policy: Policy, run: int = 0) -> Agent:
    problem = experiment.problem
    return Agent(
        policy,
        problem.n_arms,
        problem.reward_range,
        seed=experiment.seed,
        run=run,
        values=problem.known_values if experiment.known_values else None,
        horizon=experiment.steps,
        n_features=features_seen_by(policy, problem.context_shape, problem.n_arms, problem.id),
        compiled=experiment.compiled,
    )


def _watcher_for(experiment: Experiment, stop: StoppingRule, run: int) -> Watcher:
    problem, key = experiment.problem, experiment.keys(streams.AGENTS, range(run, run + 1))
    values = np.array(problem.known_values, np.float64) if experiment.known_values else None
    like = run_like(problem.n_arms, problem.reward_range, problem.n_features, experiment.steps)
    return Watcher(stop, like, key, values, will_compile(experiment.compiled))


class OneRun(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A bandit's run is one episode, whatever its time limit. Any other environment goes through its episodes."""

    # Without a spec it has no time limit.
    spec = None

    def __init__(self, experiment: Experiment, run: int, count: CountPulls) -> None:
        problem = experiment.problem
        self._experiment, self._run, self._count = experiment, run, count
        self._key = int(experiment.keys(streams.EPISODES, range(run, run + 1))[0])
        given = problem.env if isinstance(problem, DescribedProblem) else None
        env: AnyEnv = BanditEnv(problem) if given is None else reseeded_copy(given, experiment.seed, run, self._key)
        super().__init__(env)
        self.reward_range = problem.reward_range
        self._actions, self._bandit = discrete_actions(env), faithful_bandit(env)
        self._is_bandit = isinstance(env.unwrapped, BanditEnv)
        self._checkpoints = [*experiment.checkpoints.tolist(), 0]
        self._episodes = self.steps = 0
        self._may_tell_regret = may_tell_regret(env)
        self.regret = self.reward = self._optimal = 0.0
        self.pulls, self._rewards = [0] * problem.n_arms, [0.0] * problem.n_arms
        self._curves: list[tuple[float, float, float, float]] = []
        self._last_means: Floats | None = None
        # What the latest step was chosen for, and what the next will be.
        self.observation = self._next_observation = None
        self._watcher = experiment.stop and _watcher_for(experiment, experiment.stop, run)
        self.latest_pull: Pull = 0, 0.0, {}
        self.player: object = None

    def is_over(self, arrived: Iterable[Pull]) -> bool:
        """Show the stopping rule the rewards that have just arrived."""
        if self._watcher:
            for arm, reward, _ in arrived:
                self._watcher.watch(arm, reward)
        return self.winner is not None

    @property
    def winner(self) -> int | None:
        return self._watcher.winner if self._watcher else None

    @property
    def restarts(self) -> int:
        return self.player.n_restarts if isinstance(self.player, Agent) else 0

    @property
    def best_by_mean(self) -> int:
        pulls = np.array(self.pulls)
        return int(np.argmax(np.where(pulls > 0, self._rewards / np.maximum(pulls, 1), -np.inf)))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """The run decides the seed."""
        inner, first = self.env.unwrapped, not self._episodes
        seed = (self._key % 2**31) if first else None
        if first:
            self.env.action_space.seed(self._key)
        if isinstance(inner, BanditEnv):
            seed = self._seed_of_episode(inner) if first or not inner.one_pull else None
        self._episodes += 1
        self._next_observation, info = self.env.reset(seed=seed)
        return self._next_observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            arm = self._actions.index(index(action))
        except (TypeError, ValueError):
            raise ValueError(
                f"action must be an integer from {self._actions[0]} to {self._actions[-1]}, got {checks.shown(action)}"
            ) from None
        self.steps += 1
        if self._bandit and (self.steps == self._experiment.steps or (self._watcher and self._may_move())):
            self._last_means = self._bandit.expected_rewards
        self.observation = self._next_observation
        self._next_observation, paid, terminated, truncated, info = self.env.step(action)
        reward = float(paid)
        if not (self._bandit or abs(reward) <= checks.MAX_MAGNITUDE):
            checks.check_number(f"the reward of {self._experiment.problem.id}", reward)
        self._record(arm, reward, info.get("regret", math.nan) if self._bandit else self._own_regret(info))
        self.latest_pull = arm, reward, {}
        return self._next_observation, reward, terminated, truncated and not self._is_bandit, {}

    def block(self, recommended: int) -> Block:
        """The finished run. After an early end, it keeps its totals at all later checkpoints."""
        self._count(self._experiment.steps - self.steps + self.steps % _PULLS_IN_A_COUNT)
        totals, gap = self._totals(), math.nan
        curves = self._curves + [totals] * (len(self._checkpoints) - 1 - len(self._curves))
        if self._bandit and self._bandit.problem.has_best_arm:
            means = self._bandit.expected_rewards if self._last_means is None else self._last_means
            gap = float(regret(means.max(), means[recommended]))
        ends = np.array([[self.steps], [recommended], [gap]])
        pulls = np.array([self.pulls], np.int64)
        return Block(np.array(totals[:3])[:, None], pulls, np.array(curves), ends, np.array([self.restarts], np.int64))

    def _own_regret(self, info: Mapping[str, object]) -> float:
        if not (self._may_tell_regret and "regret" in info):
            return math.nan
        return checks.check_number(f'info["regret"] of {self._experiment.problem.id}', info["regret"])

    def _record(self, arm: int, reward: float, lost: float) -> None:
        self.pulls[arm] += 1
        self._rewards[arm] += reward
        self.regret += lost
        self.reward += reward
        self._optimal += lost <= 0
        if self.steps == self._checkpoints[len(self._curves)]:
            self._curves.append(self._totals())
        if self.steps % _PULLS_IN_A_COUNT == 0:
            self._count(_PULLS_IN_A_COUNT)

    def _totals(self) -> tuple[float, float, float, float]:
        optimal = math.nan if math.isnan(self.regret) else self._optimal
        return self.regret, self.reward, optimal, self.regret * self.regret

    def _may_move(self) -> bool:
        return bool(self._bandit and (self._bandit.problem.moves or self._bandit.problem.phase_starts))

    def _seed_of_episode(self, bandit: BanditEnv) -> int | None:
        """Make the next reset start this run's episode, and return its seed. A wrapper may not pass options on."""
        # Where a wrapper ends an episode, the next must not be another run's.
        episode, seed = self._run + self._episodes * MAX_RUNS, self._experiment.seed
        if episode == 0:
            return seed
        BanditEnv.reset(bandit, seed=seed, options={"run": episode if bandit.one_pull else episode - 1})
        # Wrappers draw from this generator, and need other numbers in each run.
        bits = bandit.np_random.bit_generator
        bits.state = type(bits)([self._key, self._episodes]).state
        return None
