"""The Gymnasium environment that every problem shares."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from bandit_gym import checks
from bandit_gym.envs.plain_spec import PlainSpec, ProblemArgument, problem_from
from bandit_gym.envs.rendering import RENDER_MODES, Scoreboard, check_render_mode
from bandit_gym.envs.spaces import observation_space
from bandit_gym.problems import Floats, KArmedBandit, Problem
from bandit_gym.random import streams
from bandit_gym.rewards import optimal_arms
from bandit_gym.rules import faults
from bandit_gym.rules.episode import RunningEpisode
from bandit_gym.rules.stretch import EpisodeAhead, plays_ahead


class BanditEnv(gymnasium.Env[Any, Any]):
    """A multi-armed bandit.

    Action: the arm to pull, `Discrete(n_arms)`.
    Observation: the problem's context, a `Box`; or always 0, `Discrete(1)`, if it has none.
    Reward: what the arm paid. `info["regret"]` is the best arm's mean minus the pulled arm's mean. Arms that
        react to pulls have no regret.
    Episode end: `gym.make` truncates it at `max_episode_steps`, and a table does at its last row.

    Args:
        problem: A problem, or the id of one that `parameters` describe.
        one_pull: Terminate after every pull. A reset without a seed then goes on with the same arms.
        render_mode: "ansi" or "rgb_array".
        parameters: The arguments of the problem's class.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 8}  # noqa: RUF012
    spec = PlainSpec()

    def __init__(
        self,
        problem: ProblemArgument = KArmedBandit.id,
        *,
        one_pull: bool = False,
        render_mode: str | None = None,
        **parameters: object,
    ) -> None:
        self.problem = problem_from(problem, parameters)
        self.one_pull = checks.check_flag("one_pull", one_pull)
        self.render_mode = check_render_mode(render_mode)
        self.n_arms = self.problem.n_arms
        self.names = self.problem.names
        self.reward_range = self.problem.reward_range
        self.max_steps = self.problem.max_steps if self.problem.max_steps < checks.MAX_STEPS else None
        self.action_space = Discrete(self.n_arms)
        self.observation_space = observation_space(self.problem)
        self._run = 0
        self._generator_in_use: np.random.Generator | None = None
        self._episode: RunningEpisode | None = None
        self._lowest, self._highest = faults.limits_of(self.problem, "reward")
        self._built_in = self.problem.built_in
        self._scoreboard = Scoreboard(self.names) if render_mode else None
        self._has_context, self._reacts = bool(self.problem.n_features), self.problem.reacts
        self._plain = not (
            render_mode or self._has_context or self._reacts or self.max_steps or plays_ahead(self.problem)
        )

    @property
    def expected_rewards(self) -> Floats:
        """The mean reward of each arm at the next pull."""
        return self._episode.expected_rewards() if self._episode else self.problem.expected_rewards

    @property
    def optimal_arms(self) -> NDArray[np.intp]:
        """Every arm whose expected reward is the highest."""
        check_has_regret(self.problem)
        return optimal_arms(self.expected_rewards)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start the next episode.

        Args:
            seed: Starts again at episode 0 of this seed. Episode i is run i of `simulate`.
            options: {"run": i} jumps to episode i.
        """
        run = check_run(options)
        super().reset(seed=seed)
        episode = self._episode
        if self.np_random is not self._generator_in_use:
            self._generator_in_use = self.np_random
            self._root, self._run = streams.root_key(self.np_random), -1
        elif episode and self.one_pull and run is None and episode.step.number != self.max_steps:
            return self._observation(episode), {}
        self._run = self._run + 1 if run is None else run
        key = streams.run_keys(self._root, streams.EPISODES, self._run)
        if episode:
            episode.restart(key, same_arms=self.problem.fixed)
        else:
            episode = self._episode = (EpisodeAhead if plays_ahead(self.problem) else RunningEpisode)(self.problem, key)
        if self._scoreboard:
            self._scoreboard = Scoreboard(self.names)
        return self._observation(episode), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Pull an arm.

        Args:
            action: The arm's number.
        """
        arm, episode = action, self._episode
        if type(arm) is not int or not 0 <= arm < self.n_arms:
            arm = checks.check_arm("action", action, self.n_arms)
        if episode is None:
            raise ResetNeeded("call reset() before step()")
        if not self._plain:
            return self._step_with_extras(episode, arm)

        step = episode.step
        if step.number >= episode.ready_until:
            episode.catch_up()
        step.drawn = 0
        try:
            reward = self.problem.reward(episode.arms[arm], step)
        except Exception as error:
            raise faults.failure(self.problem, "reward", error, arm, step.number) from error
        if type(reward) is not float or not (self._built_in or self._lowest <= reward <= self._highest):
            reward = faults.checked(self.problem, "reward", reward, arm, step.number)
        step.number += 1
        return 0, reward, self.one_pull, False, {"regret": episode.regrets[arm]}

    def render(self) -> Any:
        return self._scoreboard.render(self.render_mode) if self._scoreboard else None

    def _step_with_extras(self, episode: RunningEpisode, arm: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """With a context, arms that change, a last step, or rendering."""
        reward, regret = episode.pull(arm)
        if self._scoreboard:
            self._scoreboard.record(arm, reward)
        info = {} if self._reacts else {"regret": regret}
        return self._observation(episode), reward, self.one_pull, episode.step.number == self.max_steps, info

    def _observation(self, episode: RunningEpisode) -> int | Floats:
        return episode.context().copy() if self._has_context else 0


def check_has_regret(problem: Problem) -> None:
    if problem.reacts:
        raise ValueError(f"{problem.id} reacts to pulls, so the arm with the highest mean may not be the best to pull")


def check_run(options: dict[str, Any] | None) -> int | None:
    run = (options or {}).get("run")
    return None if run is None else checks.check_integer("run", run, 0, streams.LAST_RUN)
