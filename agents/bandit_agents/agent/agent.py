"""One policy with live state, for the reset/step loop or for a loop of your own."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import index
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike, NDArray

from bandit_agents.engine import live
from bandit_agents.engine.rule import Rule
from bandit_agents.policies import Policy
from bandit_agents.storage import agent_file
from bandit_agents.storage.files import FilePath
from bandit_gym import checks
from bandit_gym.problems import Floats
from bandit_gym.random import streams
from bandit_gym.text import table_lines

_PROBABILITY_DRAWS = 10_000
_MOST_ROWS = 20
_FLOAT32_ROUNDING = 2.0**-23


class Agent:
    """Chooses arms with `act`, and learns from `update`. Use it from one thread at a time.

    Args:
        policy: The rule and its parameters.
        n_arms: Arms are numbered from 0.
        reward_range: The lowest and the highest reward, if they are known.
        seed: With `run`, it gives the choices of that run of `simulate(seed=seed)`.
        names: For the repr.

    >>> agent = Agent(Greedy(), n_arms=2, names=["red", "blue"], seed=0)
    >>> agent.update(1, 3.0)
    >>> agent
    Agent(Greedy) after 1 pulls
    arm   pulls  estimate
    red       0         0
    blue      1         3
    """

    def __init__(
        self,
        policy: Policy,
        n_arms: int,
        reward_range: tuple[float, float] | None = None,
        *,
        seed: int | None = None,
        run: int = 0,
        names: Sequence[str] | None = None,
    ) -> None:
        self._n_arms = checks.check_integer("n_arms", n_arms, 1, checks.MAX_ARMS)
        self.names = None if names is None else tuple(map(str, checks.check_list("names", names, self._n_arms)))
        self._rule = Rule(policy, self._n_arms, _check_range(reward_range))
        low, high = (-math.inf, math.inf) if policy.reward_range == "ignored" else self.reward_range
        # A float32 copy of an extreme reward, as Stable-Baselines3 makes, can lie just outside the range.
        self._lowest = max(low - _FLOAT32_ROUNDING * abs(low), -checks.MAX_MAGNITUDE)
        self._highest = min(high + _FLOAT32_ROUNDING * abs(high), checks.MAX_MAGNITUDE)
        self._act, self._update = self._kernel(live.act), self._kernel(live.update)
        self._root = streams.root_key(None)
        self.reset(seed=seed, run=run)

    @classmethod
    def for_env(cls, policy: Policy, env: Any, **options: Any) -> Self:
        """An agent for any environment with discrete actions. `options` are those of `Agent`."""
        space = getattr(env, "single_action_space", None) or getattr(env, "action_space", None)
        if not isinstance(space, Discrete):
            raise ValueError(f"env must have a Discrete action space, got {space}")
        if hasattr(getattr(env, "unwrapped", env), "get_attr") and "reward_range" not in options:
            raise ValueError("env hides the reward range of its environments: pass one of them, or reward_range=")
        for name in "reward_range", "names":
            with suppress(AttributeError):
                own = env.get_wrapper_attr(name) if hasattr(env, "get_wrapper_attr") else getattr(env.unwrapped, name)
                if name == "reward_range" or (checks.is_list(own) and len(own) == space.n):
                    options.setdefault(name, own)
        return cls(policy, int(space.n), **options)

    def reset(self, *, seed: int | None = None, run: int | None = None) -> None:
        """Forget everything. Like an environment, it goes on to the next run unless it is given a seed."""
        if run is None:
            run = self._run + 1 if seed is None else 0
        self._state = self._rule.new_states(self._move_to(seed, run))[0]

    def reseed(self, seed: int, run: int = 0) -> None:
        """Take another run's random numbers, and keep what has been learned."""
        self._rule.keys(self._state[None])[:] = self._move_to(seed, run)

    def act(self, available: ArrayLike | None = None) -> int:
        """The arm to pull next. `available` is a mask with one boolean for each arm."""
        if available is None:
            return self._act(self._state)  # type: ignore[no-any-return]
        return int(self._kernel(live.act_among)(self._state, self._available_arms(available)))

    def update(self, arm: Any, reward: Any) -> None:
        """Learn from a pull, or from arrays of them. They may come late, out of order, or from a log."""
        if type(arm) is not int or type(reward) is not float:
            if not isinstance(reward, float | int | np.number) and checks.is_list(arm):
                return self._update_many(arm, reward)
            arm, reward = self._check_pull("arm", arm, "reward", reward)
        if not (0 <= arm < self._n_arms and self._lowest <= reward <= self._highest):
            self._check_pull("arm", arm, "reward", reward)
        self._update(self._state, arm, reward)
        return None

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[NDArray[np.int64], None]:
        """Stable-Baselines3's interface, for `evaluate_policy`: an arm for each observation, and no learning.

        With `deterministic` it is the arm with the best estimate; otherwise the policy's own choice.
        """
        arms = np.empty(np.shape(observation)[:1], np.int64)
        if deterministic:
            arms.fill(np.argmax(np.where(self.pulls > 0, self.estimates, -np.inf)))
        else:
            for place in np.ndindex(arms.shape):
                arms[place] = self.act()
                # No reward will come for this choice.
                self._field("chosen")[arms[place]] -= 1
        return arms, None

    @property
    def policy(self) -> Policy:
        return self._rule.policy

    @property
    def n_arms(self) -> int:
        return self._n_arms

    @property
    def reward_range(self) -> tuple[float, float]:
        return self._rule.reward_range

    @property
    def estimates(self) -> Floats:
        """Each arm's estimated mean reward."""
        return self._field("mean").copy()

    @property
    def pulls(self) -> NDArray[np.int64]:
        """How many rewards each arm has reported."""
        return self._field("pulls").astype(np.int64)

    @property
    def scores(self) -> Floats:
        """What the next `act` will compare: means, bounds, preferences or posterior draws."""
        return self._assess(draws=1)[0]

    @property
    def probabilities(self) -> Floats:
        """Each arm's chance at the next `act`. It is estimated from 10,000 draws if scores are random."""
        return self._assess(draws=_PROBABILITY_DRAWS if self._rule.definition.samples else 1)[1]

    def save(self, path: FilePath) -> None:
        """Write the agent as JSON. The file is replaced whole or not at all."""
        agent_file.write(path, self.policy, self._snapshot())

    @classmethod
    def load(cls, path: FilePath, policy: type[Policy] | None = None) -> Self:
        """An agent that goes on exactly as the saved one would. For a policy of your own, pass its class."""
        return agent_file.read(path, policy, cls._restore)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, (self.policy, self._snapshot())

    def __repr__(self) -> str:
        pulls, estimates = self.pulls, self.estimates
        shown = np.sort(np.argsort(-pulls, kind="stable")[:_MOST_ROWS])
        rows = [
            (self.names[arm] if self.names else str(arm), f"{pulls[arm]:,}", f"{estimates[arm]:.4g}") for arm in shown
        ]
        lines = [
            f"Agent({self.policy.label}) after {pulls.sum():,} pulls",
            *table_lines([("arm", "pulls", "estimate"), *rows]),
        ]
        hidden = self._n_arms - len(shown)
        return "\n".join([*lines, f"and {hidden:,} more arms"] if hidden else lines)

    def _snapshot(self) -> dict[str, Any]:
        return {
            "n_arms": self._n_arms,
            "names": self.names,
            "reward_range": [None if math.isinf(end) else end for end in self.reward_range],
            "root_key": str(self._root[0]),
            "run": self._run,
            "state": agent_file.describe_state(self._rule, self._state),
        }

    @classmethod
    def _restore(cls, policy: Policy, snapshot: dict[str, Any]) -> Self:
        low, high = snapshot["reward_range"]
        reward_range = (-math.inf if low is None else low, math.inf if high is None else high)
        agent = cls(policy, snapshot["n_arms"], reward_range, names=snapshot["names"])
        agent._root = np.array([int(snapshot["root_key"])], np.uint64)
        agent.reset(run=snapshot["run"])
        agent_file.restore_state(agent._rule, agent._state, snapshot["state"])
        return agent

    def _move_to(self, seed: int | None, run: int) -> streams.Keys:
        run = checks.check_integer("run", run, 0, streams.LAST_RUN)
        if seed is not None:
            self._root = streams.root_key(checks.check_seed(seed))
        self._run: int = run
        return streams.run_keys(self._root, streams.AGENTS, run)

    def _kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self._rule.kernel(function, live.SIGNATURES[function])

    def _field(self, name: str) -> Floats:
        return self._rule.field(self._state[None], name)[0, :, 0]

    def _assess(self, draws: int) -> tuple[Floats, Floats]:
        # On a copy, because looking must not change the probabilities that late rewards are weighed by.
        state, sums = self._state.copy(), np.zeros(self._n_arms)
        self._kernel(live.add_probabilities)(state, draws, sums)
        return self._rule.field(state[None], "score")[0, :, 0].copy(), sums / draws

    def _available_arms(self, available: ArrayLike) -> NDArray[np.int64]:
        mask = np.asarray(available)
        binary = mask.dtype == np.bool_ or (mask.dtype.kind in "iuf" and ((mask == 0) | (mask == 1)).all())
        if mask.shape != (self._n_arms,) or not binary:
            raise ValueError(f"available must be a mask of {self._n_arms} booleans, got {checks.shown(available)}")
        arms = mask.nonzero()[0].astype(np.int64)
        if not len(arms):
            raise ValueError(f"available must leave at least one arm, got {checks.shown(available)}")
        return arms

    def _check_pull(self, arm_name: str, arm: Any, reward_name: str, reward: Any) -> tuple[int, float]:
        try:
            number = index(arm)
        except TypeError:
            number = -1
        if not 0 <= number < self._n_arms:
            raise checks.not_an_arm(arm_name, arm, self._n_arms)
        if isinstance(reward, float) and self._lowest <= reward <= self._highest:
            return number, reward
        amount = checks.check_number(reward_name, reward)
        if not self._lowest <= amount <= self._highest:
            raise ValueError(
                f"{reward_name} must lie in the reward_range {self.reward_range} that "
                f"{type(self.policy).__name__} relies on, got {amount}"
            )
        return number, amount

    def _update_many(self, given_arms: Any, given_rewards: Any) -> None:
        arms, rewards = np.asarray(given_arms), np.asarray(given_rewards)
        if arms.ndim != 1 or arms.shape != rewards.shape:
            raise ValueError(f"arm and reward must be lists of one length, got shapes {arms.shape} and {rewards.shape}")
        suspects = np.ones(len(arms), np.bool_)
        if arms.dtype.kind in "iu" and rewards.dtype.kind in "biuf":
            rewards = rewards.astype(np.float64)
            suspects = ~((arms >= 0) & (arms < self._n_arms) & (rewards >= self._lowest) & (rewards <= self._highest))
        for place in np.flatnonzero(suspects):
            self._check_pull(f"arm[{place}]", arms[place], f"reward[{place}]", rewards[place])
        self._kernel(live.update_many)(self._state, arms.astype(np.int64), rewards.astype(np.float64))


def _check_range(reward_range: Any) -> tuple[float, float]:
    if reward_range is None:
        return -math.inf, math.inf
    if not checks.is_list(reward_range) or len(reward_range) != 2:
        raise ValueError(f"reward_range must be (lowest, highest), got {checks.shown(reward_range)}")
    low, high = reward_range
    low = low if low == -math.inf else checks.check_number("reward_range[0]", low)
    high = high if high == math.inf else checks.check_number("reward_range[1]", high)
    if low > high:
        raise ValueError(f"reward_range must be (lowest, highest), got {checks.shown(reward_range)}")
    return float(low), float(high)
