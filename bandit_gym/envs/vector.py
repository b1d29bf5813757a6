"""Many environments stepped at once with NumPy. It gives exactly what `SyncVectorEnv` would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from bandit_gym import checks
from bandit_gym.envs.episodes import Mask, Stretch
from bandit_gym.envs.rendering import Scoreboard, check_render_mode
from bandit_gym.envs.single import BanditEnv, check_run
from bandit_gym.envs.spaces import observation_space
from bandit_gym.problems import Floats, KArmedBandit, Problem, make_problem
from bandit_gym.random import streams

MAX_ENVS = 1_000_000
_MAX_OWN_ARMS = 10**8

Outcome = tuple[NDArray[Any], Floats, Mask, Mask, dict[str, Any]]


class BanditVectorEnv(VectorEnv[Any, Any, Any]):
    """What `gym.make_vec` returns. It takes `BanditEnv`'s arguments, and `autoreset_mode`."""

    metadata = BanditEnv.metadata

    def __init__(
        self,
        num_envs: int = 1,
        problem: Problem | str = KArmedBandit.id,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        one_pull: bool = False,
        render_mode: str | None = None,
        **parameters: object,
    ) -> None:
        self.problem = make_problem(problem, **parameters)
        self.n_arms = self.problem.n_arms
        most_envs = MAX_ENVS if self.problem.fixed else min(MAX_ENVS, _MAX_OWN_ARMS // self.n_arms)
        self.num_envs = checks.check_integer("num_envs", num_envs, 1, most_envs)
        self.one_pull = checks.check_flag("one_pull", one_pull)
        self.render_mode = check_render_mode(render_mode)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**BanditEnv.metadata, "autoreset_mode": self.autoreset_mode}
        self.reward_range = self.problem.reward_range
        self.single_action_space = Discrete(self.n_arms)
        self.single_observation_space = observation_space(self.problem)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

        # As in `gym.make`, None means the registered limit and -1 means no limit.
        limit = {None: self.problem.default_steps, -1: checks.MAX_STEPS}.get(max_episode_steps, max_episode_steps)
        self._step_limit = checks.check_integer("max_episode_steps", limit, 1, checks.MAX_STEPS)
        self._all = np.ones(self.num_envs, np.bool_)
        self._roots = np.random.default_rng().integers(2**64, size=self.num_envs, dtype=np.uint64)
        self._runs = np.full(self.num_envs, -1)
        self._stretch: Stretch | None = None
        self._ended: Mask | None = None
        self._scoreboards = [Scoreboard(self.problem.names) for _ in range(self.num_envs if render_mode else 0)]
        # One clock and a deadline for each episode, so that an ordinary step counts no arrays.
        self._clock = self._next_deadline = self._taken = 0
        self._deadlines = np.zeros(self.num_envs, np.int64)

    @property
    def expected_rewards(self) -> Floats:
        """The mean reward of each arm at the next pull, in the shape (num_envs, n_arms)."""
        means = self.problem.expected_rewards if self._stretch is None else self._stretch.expected_rewards(self._taken)
        return np.broadcast_to(means, (self.num_envs, self.n_arms)).copy()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """An integer seed s gives environment i the seed s + i. options={"reset_mask": mask} resets only some."""
        which = self._check_reset_mask((options or {}).get("reset_mask", self._all))
        seeds, run = self._check_seeds(seed), check_run(options)
        super().reset(seed=seeds[0])
        for env, env_seed in enumerate(seeds):
            if env_seed is not None and which[env]:
                self._roots[env], self._runs[env] = streams.root_key(env_seed)[0], -1
        self._start_episodes(which, run)
        if self._ended is not None:
            self._ended = self._ended & ~which if (self._ended & ~which).any() else None
        return self._observations(), {}

    def step(self, actions: Any) -> Outcome:
        arms = self._check_actions(actions)
        stretch, size = self._stretch, self.num_envs
        if stretch is None:
            raise ResetNeeded("call reset() before step()")
        if self._ended is not None:
            return self._step_after_an_end(arms, self._ended)
        if self._taken == stretch.length:
            stretch = self._current_stretch()
        rewards, regrets = stretch.pull(self._taken, arms)
        if self._scoreboards:
            self._record(arms, rewards, self._all)
        self._taken += 1
        self._clock += 1
        info = {"regret": regrets, "_regret": self._all.copy()}
        if self.one_pull or self._clock == self._next_deadline:
            return self._end_episodes(rewards, info, self._all)
        return self._observations(), rewards, np.zeros(size, np.bool_), np.zeros(size, np.bool_), info

    def render(self) -> tuple[Any, ...] | None:
        return tuple(scoreboard.render(self.render_mode) for scoreboard in self._scoreboards) or None

    def _observations(self) -> NDArray[Any]:
        if self.problem.n_features and self._stretch:
            return np.array(self._stretch.contexts[self._taken], order="C")
        return np.zeros(self.num_envs, np.int64)

    def _current_stretch(self) -> Stretch:
        """The stretch that has the next step."""
        assert self._stretch is not None
        if self._taken == self._stretch.length:
            self._stretch, self._taken = self._stretch.after(self._taken), 0
        return self._stretch

    def _exhausted(self) -> Mask:
        """Which episodes have played the last row of their table."""
        if self._stretch is None:
            return ~self._all
        return self._stretch.first >= self.problem.max_steps - self._taken

    def _record(self, arms: NDArray[np.int64], rewards: Floats, pulling: Mask) -> None:
        for env in np.flatnonzero(pulling):
            self._scoreboards[env].record(int(arms[env]), float(rewards[env]))

    def _step_after_an_end(self, arms: NDArray[np.int64], resting: Mask) -> Outcome:
        """The environments that have ended spend this step on their reset: it is not a pull."""
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"environments {checks.shown(np.flatnonzero(resting))} have ended: reset them")
        pulling, rewards, info = ~resting, np.zeros(self.num_envs), {}
        self._start_episodes(resting)
        if pulling.any():
            stretch = self._current_stretch()
            rewards, regrets = np.where(pulling, stretch.pull(self._taken, arms), 0.0)
            self._stretch, self._taken = stretch.after(self._taken + pulling), 0
            if self._scoreboards:
                self._record(arms, rewards, pulling)
            info = {"regret": regrets, "_regret": pulling}
        self._clock += 1
        self._deadlines += resting
        self._next_deadline = int(self._deadlines.min())
        return self._end_episodes(rewards, info, pulling)

    def _end_episodes(self, rewards: Floats, info: dict[str, Any], pulled: Mask) -> Outcome:
        terminated = pulled & self.one_pull
        truncated = self._deadlines == self._clock
        if self.one_pull and self.problem.max_steps < checks.MAX_STEPS:
            truncated |= self._exhausted()
        ended = terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = _with_final_info(self._observations(), info["regret"], ended)
            self._start_episodes(ended)
        else:
            self._ended = ended if ended.any() else None
        return self._observations(), rewards, terminated, truncated, info

    def _start_episodes(self, which: Mask, run: int | None = None) -> None:
        self._deadlines[which] = self._clock + min(self._step_limit, self.problem.max_steps)
        self._next_deadline = int(self._deadlines.min())
        if self.one_pull and run is None:
            which = which & ((self._runs < 0) | self._exhausted())
            if not which.any():
                return
        self._runs = self._runs + which if run is None else np.where(which, run, self._runs)
        keys = streams.run_keys(self._roots, streams.EPISODES, self._runs)
        if self._stretch is None or which.all():
            self._stretch = Stretch.start(self.problem, keys, self._stretch)
        else:
            self._stretch = self._stretch.restarted(self._taken, which, keys)
        self._taken = 0
        if self._scoreboards:
            for env in np.flatnonzero(which):
                self._scoreboards[env] = Scoreboard(self.problem.names)

    def _check_actions(self, actions: Any) -> NDArray[np.int64]:
        given = np.asarray(actions)
        if given.shape != self._all.shape or given.dtype.kind not in "iu":
            raise ValueError(f"actions must be {self.num_envs} integers, got {checks.shown(actions)}")
        arms = given.astype(np.int64, copy=False)
        # Read as unsigned, a negative action is the largest: one quick pass finds either fault.
        env = arms.view(np.uint64).argmax()
        if not 0 <= arms.item(env) < self.n_arms:
            raise checks.not_an_arm(f"actions[{env}]", given[env], self.n_arms)
        return arms

    def _check_seeds(self, seed: Any) -> list[int | None]:
        if not checks.is_list(seed):
            first = None if seed is None else checks.check_seed(seed)
            return [None if first is None else first + env for env in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise ValueError(f"seed must list {self.num_envs} seeds, got {checks.shown(seed)}")
        return [None if each is None else checks.check_seed(each) for each in seed]

    def _check_reset_mask(self, mask: Any) -> Mask:
        which = np.asarray(mask)
        if which.shape != self._all.shape or which.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, got {checks.shown(mask)}")
        if self._stretch is None and not which.all():
            raise ResetNeeded("the first reset must cover every environment")
        return which


def _with_final_info(observations: NDArray[Any], regrets: Floats, ended: Mask) -> dict[str, Any]:
    """In same-step mode, the last step of an episode reports under "final_info"."""
    final = np.array(0, object) if observations.ndim == 1 else np.fromiter(observations, object, len(ended))
    info: dict[str, Any] = {
        "final_obs": np.where(ended, final, np.array(None)),
        "_final_obs": ended.copy(),
        "final_info": {"regret": np.where(ended, regrets, 0.0), "_regret": ended.copy()},
        "_final_info": ended.copy(),
    }
    if not ended.all():
        info |= {"regret": np.where(ended, 0.0, regrets), "_regret": ~ended}
    return info
