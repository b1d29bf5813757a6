"""Many environments stepped at once with NumPy. It gives exactly what `SyncVectorEnv` would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_gym import checks
from bandit_gym.arrays import Mask
from bandit_gym.envs.plain_spec import PlainSpec, ProblemArgument, problem_from
from bandit_gym.envs.rendering import RENDER_MODES, Scoreboards
from bandit_gym.envs.seeds import EpisodeKeys, Seeds
from bandit_gym.envs.single import BanditEnv, check_has_regret, check_run
from bandit_gym.envs.spaces import observation_space
from bandit_gym.problems import Floats, KArmedBandit
from bandit_gym.rewards import optimal_arms
from bandit_gym.rules.side_by_side import Episodes, start_episodes

MAX_ENVS = 1_000_000
_SHARED_ATTRIBUTES = ("problem", "n_arms", "names", "reward_range", "one_pull", "render_mode")

Outcome = tuple[NDArray[Any], Floats, Mask, Mask, dict[str, Any]]


class BanditVectorEnv(VectorEnv[Any, Any, Any]):
    """What `gym.make_vec` returns.

    Args:
        num_envs: The number of environments.
        problem: A problem, or the id of one that `parameters` describe.
        max_episode_steps: As in `gym.make`: None is the registered time limit, if there is one, and -1 is no limit.
        autoreset_mode: When an ended episode is reset: "NextStep", "SameStep" or "Disabled".
        one_pull: Terminate after every pull. A reset without a seed then goes on with the same arms.
        render_mode: "ansi" or "rgb_array", or either with "_list" for a frame of each step.
        parameters: The arguments of the problem's class.
    """

    metadata = BanditEnv.metadata
    spec = PlainSpec()

    def __init__(
        self,
        num_envs: int = 1,
        problem: ProblemArgument = KArmedBandit.id,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        one_pull: bool = False,
        render_mode: str | None = None,
        **parameters: object,
    ) -> None:
        self.problem = problem = problem_from(problem, parameters)
        self.n_arms, self.names, self.reward_range = problem.n_arms, problem.names, problem.reward_range
        own_numbers = (1 + problem.n_features) * (1 if problem.fixed and not problem.has_arm_features else self.n_arms)
        most_envs = max(1, min(MAX_ENVS, checks.MAX_TABLE_SIZE // own_numbers))
        self.num_envs = checks.check_integer("num_envs", num_envs, 1, most_envs)
        self.one_pull = checks.check_flag("one_pull", one_pull)
        modes = [*RENDER_MODES, *(f"{mode}_list" for mode in RENDER_MODES)]
        self.render_mode = None if render_mode is None else checks.check_choice("render_mode", render_mode, modes)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**BanditEnv.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_action_space = Discrete(self.n_arms)
        self.single_observation_space = observation_space(self.problem)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

        if max_episode_steps is not None:
            limit = checks.MAX_STEPS if max_episode_steps == -1 else max_episode_steps
            max_episode_steps = checks.check_integer("max_episode_steps", limit, 1, checks.MAX_STEPS)
        self._step_limit = max_episode_steps
        self._all = np.ones(self.num_envs, np.bool_)
        self._keys = EpisodeKeys(self.num_envs)
        self._episodes: Episodes | None = None
        self._ended: Mask | None = None
        self._scoreboards = Scoreboards(self.names, self.num_envs, render_mode) if render_mode else None
        # One clock and a deadline for each episode, so that an ordinary step counts no arrays.
        self._clock = self._next_deadline = 0
        self._deadlines = np.zeros(self.num_envs, np.int64)

    @property
    def expected_rewards(self) -> Floats:
        """The mean reward of each arm at the next pull, in the shape (num_envs, n_arms)."""
        means = self._episodes.expected_rewards() if self._episodes else self.problem.expected_rewards
        return np.broadcast_to(means, (self.num_envs, self.n_arms)).copy()

    @property
    def optimal_arms(self) -> tuple[NDArray[np.intp], ...]:
        """For each environment, every arm whose expected reward is the highest."""
        check_has_regret(self.problem)
        return tuple(map(optimal_arms, self.expected_rewards))

    @property  # type: ignore[override]
    def np_random(self) -> tuple[Generator, ...]:
        """Each environment's generator. One that is assigned gives the episodes from the next reset on."""
        return self._keys.generators()

    @np_random.setter
    def np_random(self, generators: Generator | Sequence[Generator]) -> None:
        self._keys.assign(generators)

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        """Each environment's seed, or -1 if it was assigned a generator."""
        return tuple(self._keys.seeds)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each environment.

        Args:
            name: The attribute of `BanditEnv`, such as "expected_rewards".
        """
        if name in _SHARED_ATTRIBUTES:
            return (getattr(self, name),) * self.num_envs
        if name in ("expected_rewards", "optimal_arms", "np_random", "np_random_seed"):
            return tuple(getattr(self, name))
        raise AttributeError(f"the environments have no attribute {name!r}")

    def set_attr(self, name: str, values: Generator | Sequence[Generator]) -> None:
        """Set an attribute of each environment.

        Args:
            name: Only "np_random" can be set.
            values: One value for all environments, or a list with one for each.
        """
        checks.check_choice("attribute to set", name, ["np_random"])
        self.np_random = values

    def reset(
        self, *, seed: int | Seeds | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start the next episodes.

        Args:
            seed: A seed for each environment. An integer s gives environment i the seed s + i.
            options: {"run": i} jumps to episode i, and {"reset_mask": mask} resets only some environments.
        """
        which = self._check_reset_mask((options or {}).get("reset_mask", self._all))
        seeds, run = self._keys.check(seed), check_run(options)
        if seeds is not None:
            self._keys.seed(seeds, which)
        self._start_episodes(which, run)
        if self._ended is not None:
            self._ended = self._ended & ~which if (self._ended & ~which).any() else None
        return self._observations(), {}

    def step(self, actions: Any) -> Outcome:
        """Pull an arm in each environment.

        Args:
            actions: An arm's number for each environment.
        """
        arms = self._check_actions(actions)
        episodes, size = self._episodes, self.num_envs
        if episodes is None:
            raise ResetNeeded("call reset() before step()")
        if self._ended is not None:
            return self._step_after_an_end(episodes, arms, self._ended)
        rewards, regrets = episodes.pull(arms)
        if self._scoreboards:
            self._scoreboards.record(self._all, arms, rewards)
        self._clock += 1
        info = {} if self.problem.reacts else {"regret": regrets, "_regret": self._all.copy()}
        if self.one_pull or self._clock == self._next_deadline:
            return self._end_episodes(rewards, info, self._all)
        return self._observations(), rewards, np.zeros(size, np.bool_), np.zeros(size, np.bool_), info

    def render(self) -> tuple[Any, ...]:
        return self._scoreboards.render() if self._scoreboards else (None,) * self.num_envs

    def _observations(self) -> NDArray[Any]:
        if self.problem.n_features and self._episodes:
            return self._episodes.contexts()
        return np.zeros(self.num_envs, np.int64)

    def _exhausted(self) -> Mask:
        """Which episodes have played the last row of their table."""
        if self._episodes is None or self.problem.max_steps == checks.MAX_STEPS:
            return ~self._all
        return self._episodes.taken() >= self.problem.max_steps

    def _step_after_an_end(self, episodes: Episodes, arms: NDArray[np.int64], resting: Mask) -> Outcome:
        """The environments that have ended spend this step on their reset: it is not a pull."""
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"environments {checks.shown(np.flatnonzero(resting))} have ended: reset them")
        pulling, rewards, info = ~resting, np.zeros(self.num_envs), {}
        self._start_episodes(resting)
        if pulling.any():
            rewards, regrets = episodes.pull(arms, pulling)
            if self._scoreboards:
                self._scoreboards.record(pulling, arms, rewards)
            info = {} if self.problem.reacts else {"regret": regrets, "_regret": pulling}
        self._clock += 1
        self._deadlines += resting
        self._next_deadline = int(self._deadlines.min())
        return self._end_episodes(rewards, info, pulling)

    def _end_episodes(self, rewards: Floats, info: dict[str, Any], pulled: Mask) -> Outcome:
        terminated = pulled & self.one_pull
        truncated = self._deadlines == self._clock
        if self.one_pull:
            truncated |= self._exhausted()
        ended = terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = _with_final_info(self._observations(), info.get("regret"), ended)
            self._start_episodes(ended)
        else:
            self._ended = ended if ended.any() else None
        return self._observations(), rewards, terminated, truncated, info

    def _start_episodes(self, which: Mask, run: int | None = None) -> None:
        limit = self._step_limit or (self.spec and self.spec.max_episode_steps) or checks.MAX_STEPS
        self._deadlines[which] = self._clock + min(limit, self.problem.max_steps)
        self._next_deadline = int(self._deadlines.min())
        goes_on = self.one_pull and run is None
        restarted = which & (self._keys.unstarted | self._exhausted()) if goes_on else which
        if restarted.any():
            keys = self._keys.next_keys(restarted, run)
            if self._episodes:
                self._episodes.restart(restarted, keys, same_arms=self.problem.fixed)
            else:
                self._episodes = start_episodes(self.problem, keys)
        if self._scoreboards:
            self._scoreboards.reset(which, restarted)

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

    def _check_reset_mask(self, mask: Any) -> Mask:
        which = np.asarray(mask)
        if which.shape != self._all.shape or which.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, got {checks.shown(mask)}")
        if self._episodes is None and not which.all():
            raise ResetNeeded("the first reset must cover every environment")
        return which


def _with_final_info(observations: NDArray[Any], regrets: Floats | None, ended: Mask) -> dict[str, Any]:
    """In same-step mode, the last step of an episode reports under "final_info"."""
    final = np.array(0, object) if observations.ndim == 1 else np.fromiter(observations, object, len(ended))
    info: dict[str, Any] = {
        "final_obs": np.where(ended, final, np.array(None)),
        "_final_obs": ended.copy(),
        "final_info": {} if regrets is None else {"regret": np.where(ended, regrets, 0.0), "_regret": ended.copy()},
        "_final_info": ended.copy(),
    }
    if regrets is not None and not ended.all():
        info |= {"regret": np.where(ended, 0.0, regrets), "_regret": ~ended}
    return info
