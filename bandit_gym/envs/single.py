"""The Gymnasium environment that every problem shares."""

from operator import index
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from bandit_gym import checks
from bandit_gym.envs.episodes import Episodes
from bandit_gym.envs.rendering import RENDER_MODES, Scoreboard, check_render_mode
from bandit_gym.problems import Floats, KArmedBandit, Problem, make_problem, optimal_arms
from bandit_gym.random import streams
from bandit_gym.rewards import means_of, payout


class BanditEnv(gymnasium.Env[Any, Any]):
    """A multi-armed bandit.

    Action: the arm to pull, `Discrete(n_arms)`.
    Observation: always 0, `Discrete(1)`.
    Reward: what the arm paid. `info["regret"]` is the best arm's mean minus the pulled arm's mean.
    Episode end: never by itself; `gym.make` truncates it at `max_episode_steps`.

    Args:
        problem: A problem, or the id of one that `parameters` describe.
        one_pull: Terminate after every pull. A reset without a seed then goes on with the same arms.
        render_mode: "ansi" or "rgb_array".
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        problem: Problem | str = KArmedBandit.id,
        *,
        one_pull: bool = False,
        render_mode: str | None = None,
        **parameters: Any,
    ) -> None:
        self.problem = make_problem(problem, **parameters)
        self.one_pull = checks.check_flag("one_pull", one_pull)
        self.render_mode = check_render_mode(render_mode)
        self.n_arms = self.problem.n_arms
        self.names = self.problem.names
        self.reward_range = self.problem.reward_range
        self.action_space = Discrete(self.n_arms)
        self.observation_space = Discrete(1)
        self._generator_in_use: np.random.Generator | None = None
        self._episodes: Episodes | None = None
        self._scoreboard = Scoreboard(self.names) if render_mode else None
        self._drifts = bool(self.problem.drift)
        self._run = self._taken = self._length = 0
        self._tables: Floats | None = None

    @property
    def expected_rewards(self) -> Floats:
        """The mean reward of each arm at the next pull."""
        if self._episodes is None:
            return self.problem.expected_rewards
        means: Floats = means_of(self._episodes.table(self._taken))[:, 0]
        return means

    @property
    def optimal_arms(self) -> NDArray[np.intp]:
        """Every arm whose expected reward is the highest."""
        return optimal_arms(self.expected_rewards)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """Start the next episode. Episode i after a seed is run i of `simulate`; options={"run": i} jumps there."""
        run = (options or {}).get("run")
        if run is not None:
            run = checks.check_integer("run", run, 0, streams.LAST_RUN)
        super().reset(seed=seed)
        if self.np_random is not self._generator_in_use:
            self._generator_in_use = self.np_random
            self._root, self._run = streams.root_key(self.np_random), -1
        elif self.one_pull and run is None:
            return 0, {}
        self._run = self._run + 1 if run is None else run
        self._episodes = Episodes(self.problem, streams.run_keys(self._root, streams.EPISODES, self._run))
        self._read_stretch(self._episodes)
        if self._scoreboard:
            self._scoreboard = Scoreboard(self.names)
        return 0, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        try:
            arm = index(action)
        except TypeError:
            arm = -1
        if not 0 <= arm < self.n_arms:
            raise checks.not_an_arm("action", action, self.n_arms)
        episodes, taken = self._episodes, self._taken
        if episodes is None:
            raise ResetNeeded("call reset() before step()")
        row = episodes.tables[taken, :, arm, 0].tolist() if self._drifts else self._rows[arm]
        probability, value, deviation, regret = row
        reward = payout(probability, value, deviation, self._uniform[taken], self._normal[taken])
        self._taken = taken = taken + 1
        if taken == self._length:
            episodes.advance(taken)
            self._read_stretch(episodes)
        if self._scoreboard:
            self._scoreboard.record(arm, reward)
        return 0, reward, self.one_pull, False, {"regret": regret}

    def render(self) -> Any:
        return self._scoreboard.render(self.render_mode) if self._scoreboard else None

    def _read_stretch(self, episodes: Episodes) -> None:
        # Python floats are several times quicker to read one by one than array elements.
        self._taken, self._length = 0, episodes.length
        self._uniform: list[float] = episodes.uniform[:, 0].tolist()
        self._normal: list[float] = episodes.normal[:, 0].tolist()
        if not self._drifts and self._tables is not episodes.tables:
            self._tables = episodes.tables
            self._rows: list[list[float]] = episodes.tables[0, :, :, 0].T.tolist()
