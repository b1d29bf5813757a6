"""The half of `Agent` that holds its state: what can be read from it, its random numbers, and its files."""

import math
import os
import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from bandit_agents.agent import inputs, kernels, learned
from bandit_agents.agent.contexts import ArmContexts, Contexts
from bandit_agents.agent.live_rule import LiveRule
from bandit_agents.agent.setting import Setting
from bandit_agents.agent.spaces import Spaces
from bandit_agents.engine.definition import Definition
from bandit_agents.engine.program import will_compile
from bandit_agents.files import FilePath
from bandit_agents.rules.policy import Arm, Policy, Run
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_agents.storage import agent_file
from bandit_agents.storage.agent_file import FilesSeen, Learned, Snapshot
from bandit_gym import checks
from bandit_gym.arrays import Floats, Integers, Mask
from bandit_gym.random import streams
from bandit_gym.text import table_lines

# A policy that draws has its probabilities estimated from this many trials, to within half a percentage point.
TRIALS = 10_000
_MOST_ROWS = 20

_agents: "weakref.WeakSet[AgentState]" = weakref.WeakSet()


class AgentState:
    def __init__(self, seed: int | None, run: int) -> None:
        # A single compiled kernel needs no lock, since it holds the interpreter's. What takes more holds this one.
        self._lock = threading.RLock()
        self._root, self._seeded, self._files = streams.root_key(None), False, FilesSeen()
        self._patience = kernels.PATIENCE
        self._move_to(seed, run)

    @property
    def policy(self) -> Policy:
        return self._policy.rule  # type: ignore[return-value]

    @property
    def stop(self) -> StoppingRule | None:
        return self._stop and self._stop.rule  # type: ignore[return-value]

    @property
    def winner(self) -> int | None:
        """The arm that the stopping rule has named, or None. It stands until an arm is added or a reward amended."""
        return self._winner

    @property
    def n_arms(self) -> int:
        """The number of arms, retired ones included."""
        return self._n_arms

    @property
    def names(self) -> tuple[str, ...] | None:
        return self._setting.names

    @property
    def values(self) -> tuple[float | None, ...] | None:
        return self._setting.values

    @property
    def reward_range(self) -> tuple[float, float]:
        return self._setting.reward_range

    @property
    def horizon(self) -> int | None:
        return self._setting.horizon

    @property
    def n_features(self) -> int:
        """The length of the context that the policy reads, or of each arm's row; 0 if it reads none."""
        return self._contexts.length

    @property
    def features(self) -> tuple[str, ...] | None:
        """The names of the features: those that it was given, or else those of the first context that had any."""
        return self._contexts.names

    @property
    def uses_probability(self) -> bool:
        """Whether the policy learns from the probability of a pull."""
        return self._policy.definition.uses_probability

    @property
    def can_amend(self) -> bool:
        """Whether a reward can be corrected: not where what is learned depends on the order of the rewards."""
        return all(rule.definition.can_amend for rule in self._rules)

    @property
    def retired(self) -> Mask:
        """Whether each arm is retired."""
        return np.not_equal(self._policy.fields["is_retired"], 0)

    @property
    def estimates(self) -> Floats:
        """Each arm's estimated mean reward."""
        return self._policy.fields["mean"].copy()

    @property
    def pulls(self) -> Integers:
        """How many rewards each arm has reported, before any restart too."""
        fields = self._policy.fields
        return (fields["pulls"] + fields.get("pulls_before_restart", 0)).astype(np.int64)

    @property
    def n_restarts(self) -> int:
        """How often a `Restarting` policy has started again."""
        return int(self._policy.run_field("restarts")[0]) if self._policy.definition.restarts else 0

    @property
    def restarts(self) -> list[int]:
        """For each of the latest 100 restarts, the number of rewards that had been reported by then."""
        return sorted(int(time) for time in self._policy.run_field("restart_times") if time) if self.n_restarts else []

    @property
    def scores(self) -> Floats:
        """What the next `act` will compare: means, bounds, preferences or posterior draws. -inf for a retired arm."""
        with self._lock:
            return np.where(self.retired, -math.inf, self._policy.assess(self._policy.live, None, 1)[0])

    @property
    def probabilities(self) -> Floats:
        """Each arm's chance at the next `act`. It is estimated from 10,000 draws if scores are random."""
        with self._lock:
            return self._policy.assess(self._available(None), None, TRIALS)[1]

    def fields(self) -> tuple[list[Arm], Run]:
        """Copies of the arms and the run as the policy sees them, for calling its methods in plain Python."""
        return learned.as_objects(self._policy)

    def reset(self, *, seed: int | None = None, run: int | None = None) -> None:
        """Forget everything but which arms there are.

        Args:
            seed: Gives a new agent's random numbers. Without it, the agent goes on to the next run's.
            run: The run to take them from.
        """
        with self._lock:
            retired = self.retired
            self._move_to(seed, (self._run + 1 if seed is None else 0) if run is None else run)
            self._start(self.policy, self.stop, self._told())
            self._retire(retired)

    def reseed(self, seed: int | None, run: int = 0) -> None:
        """Take other random numbers, and keep what has been learned.

        Args:
            seed: None makes the agent unseeded.
            run: The run of that seed.
        """
        self._move_to(seed, run)
        if seed is None:
            self._root, self._seeded = streams.root_key(None), False
        for rule, key in zip(self._rules, self._keys(), strict=False):
            rule.key[:] = key

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the agent as JSON. The file is replaced whole or not at all.

        Args:
            path: The file. It is refused if it has changed since this agent, or a deep copy of it, read or wrote it.
            overwrite: Replace it all the same, and lose what was saved there.
        """
        self._files.write(path, self.to_json, overwrite)

    @classmethod
    def load(cls, path: FilePath, policy: type[Policy] | None = None, stop: type[StoppingRule] | None = None) -> Self:
        """A saved agent. One with a seed goes on exactly as it would have; one without draws afresh.

        The same holds for `pickle`, `deepcopy` and a fork.

        Args:
            path: The file.
            policy: The policy's class, if it is your own.
            stop: The stopping rule's class, if it is your own.
        """
        files = FilesSeen()
        agent = agent_file.parse(files.read(path), f"from {path}", policy, stop, cls._restore)
        agent._files = files
        return agent

    def to_json(self) -> str:
        """The text that `save` writes."""
        with self._lock:
            rules, snapshot = (self.policy, self.stop), self._snapshot()
        return agent_file.as_text(*rules, snapshot)

    @classmethod
    def from_json(cls, text: str, policy: type[Policy] | None = None, stop: type[StoppingRule] | None = None) -> Self:
        """As `load`, from the text of `to_json`.

        Args:
            text: The JSON.
            policy: As for `load`.
            stop: As for `load`.
        """
        return agent_file.parse(text, "from this text", policy, stop, cls._restore)

    def __reduce__(self) -> tuple[object, ...]:
        with self._lock:
            return self._restore, (self.policy, self.stop, self._snapshot()), {"_files": self._files}

    def __repr__(self) -> str:
        pulls, estimates, retired = self.pulls, self.estimates, self.retired
        names = self.names or range(self._n_arms)
        shown = np.sort(np.argsort(-pulls, kind="stable")[:_MOST_ROWS])
        rows = [
            (f"{names[arm]}{' (retired)' if retired[arm] else ''}", f"{pulls[arm]:,}", f"{estimates[arm]:.4g}")
            for arm in shown
        ]
        title, hidden = f"Agent({self.policy.label}) after {pulls.sum():,} pulls", self._n_arms - len(shown)
        lines = [title, *table_lines([("arm", "pulls", "estimate"), *rows])]
        return "\n".join([*lines, f"and {hidden:,} more arms"] if hidden else lines)

    def _start(
        self,
        policy: Policy,
        stop: StoppingRule | None,
        setting: Setting,
        states: tuple[Learned | None, ...] = (None, None),
        winner: int | None = None,
        more_pulls: int = 0,
    ) -> None:
        """Take these rules, new or with what they have learned. If anything is refused, the agent stays as it was."""
        run, compiled = setting.run, will_compile(setting.compiled)
        definitions = [Definition(rule, run, compiled) for rule in (policy, stop) if rule]
        values = None if setting.values is None else np.array(setting.values, np.float64)
        pulls = more_pulls + (int(np.sum(states[0]["arms"]["pulls"])) if states[0] else 0)
        may_fail = not all(definition.built_in for definition in definitions)
        rules = [
            LiveRule(it, run, key, values, pulls, may_fail) for it, key in zip(definitions, self._keys(), strict=False)
        ]
        for rule, state in zip(rules, states, strict=False):
            if state:
                learned.write(rule, state)
        rules[0].header["choices_to_silence"][0] = self._patience
        arms = inputs.ArmNames(setting.n_arms, setting.names)
        contexts = Contexts(setting.n_features, setting.features, definitions[0].uses_context)
        if policy.uses_arm_features:
            contexts = ArmContexts(setting.n_features, setting.features, arms)
        shortcuts = self._shortcuts(rules, contexts)
        relying = [definition.name for definition in definitions if definition.rule.reward_range != "ignored"]
        with self._lock:
            self._rules, self._policy, self._stop = rules, rules[0], rules[1] if stop else None
            self._setting, self._winner, self._contexts = setting, winner, contexts
            self._act, self._update = shortcuts
            self._arms, self._n_arms = arms, setting.n_arms
            self._rewards = inputs.Rewards(setting.reward_range, values, relying[0] if relying else None)
            self._lowest, self._highest = self._rewards.lowest, self._rewards.highest
        _agents.add(self)

    def _shortcuts(
        self, rules: list[LiveRule], contexts: Contexts
    ) -> tuple[Callable[[Floats | None], int], Callable[[int, float, float, Floats | None], int]]:
        """The kernels of `act` and `update`, with their first arguments bound. If more is needed, they decline."""
        policy, context = rules[0], np.zeros(contexts.length) if contexts.length else None
        act = policy.kernel(kernels.act, policy.live, context)
        update = policy.kernel(kernels.update, policy.live, 1.0, 0, 0.0, 0.0, context)
        for stop in rules[1:]:
            stop.kernel(kernels.watch, policy.live, 0, 0.0)
        if not policy.definition.compiled:
            return _decline, _decline
        act = partial(act, policy.state, policy.live)
        if len(rules) > 1:
            return act, _decline
        return act, partial(update, policy.state, policy.live, 1.0)

    def _told(self) -> Setting:
        return replace(self._setting, features=self.features)

    def _states(self) -> tuple[Learned, ...]:
        return tuple(map(learned.read, self._rules))

    def _retire(self, retired: Mask) -> None:
        with self._lock:
            for rule in self._rules:
                rule.retire(retired)
            self._act, self._update = self._shortcuts(self._rules, self._contexts)

    def _offered(self, available: inputs.Available | None) -> Integers | None:
        """The caller's arms that are not retired, or None for all."""
        if available is None:
            return self._policy.live
        arms = self._arms.available(available)
        arms = arms if self._policy.live is None else arms[~self.retired[arms]]
        if not len(arms):
            raise ValueError(
                f"available must leave at least one arm that is not retired, got {checks.shown(available)}"
            )
        return arms

    def _available(self, available: inputs.Available | None) -> Integers | None:
        """The arms to choose from: not those that rest, if any others are left."""
        arms, resting = self._offered(available), self._policy.resting()
        if resting is None:
            return arms
        awake = np.flatnonzero(~resting) if arms is None else arms[~resting[arms]]
        return awake if len(awake) else arms

    def _snapshot(self) -> Snapshot:
        state, stop_state, *_ = *self._states(), None
        return {
            **vars(self._told()),  # type: ignore[typeddict-item]
            "spaces": tuple(self._setting.spaces),
            "root_key": str(self._root[0]) if self._seeded else None,
            "run": self._run,
            "state": state,
            "stop_state": stop_state,
            "winner": self._winner,
        }

    @classmethod
    def _restore(cls, policy: Policy, stop: StoppingRule | None, saved: Snapshot) -> Self:
        agent = cls.__new__(cls)
        AgentState.__init__(agent, None, saved["run"])
        if saved["root_key"] is not None:
            agent._root, agent._seeded = np.array([int(saved["root_key"])], np.uint64), True
        first_action, shape = saved["spaces"]
        told = inputs.setting(**{name: saved[name] for name in inputs.TOLD})  # type: ignore[literal-required]
        spaces = Spaces(int(first_action), None if shape is None else tuple(shape))
        setting = replace(told, horizon_is_given=saved["horizon_is_given"], spaces=spaces)
        agent._start(policy, stop, setting, (saved["state"], saved["stop_state"]), saved["winner"])
        return agent

    def _move_to(self, seed: int | None, run: int) -> None:
        run = checks.check_integer("run", run, 0, streams.LAST_RUN)
        if seed is not None:
            self._root, self._seeded = streams.root_key(checks.check_seed(seed)), True
        self._run: int = run

    def _keys(self) -> tuple[streams.Keys, streams.Keys]:
        """Of the policy and of the stopping rule."""
        key = streams.run_keys(self._root, streams.AGENTS, self._run)
        return key, ~key


def _decline(*arguments: object) -> int:
    return kernels.LEFT_TO_PYTHON


def _after_a_fork() -> None:
    """Otherwise all workers of a server would make the same choices."""
    for agent in list(_agents):
        agent._lock = threading.RLock()
        if not agent._seeded:
            agent.reseed(None, agent._run)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_a_fork)
