"""One policy with live state, for the reset/step loop or for a system of your own.

`act` and `update` come first. `state.py` has the properties, seeds and files.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self, SupportsFloat

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from bandit_agents.agent import amending, inputs, kernels, learned, spaces
from bandit_agents.agent.contexts import Context
from bandit_agents.agent.counts import MOST_REPEATED, evenly_mixed, in_pieces
from bandit_agents.agent.inputs import ArmOrName, Available, ByArm
from bandit_agents.agent.kernels import LEFT_TO_PYTHON, UNKNOWN
from bandit_agents.agent.live_rule import FEW_TRIALS
from bandit_agents.agent.state import TRIALS, AgentState
from bandit_agents.agent.warming import compile_everything
from bandit_agents.engine.steps import learning
from bandit_agents.rules.change_points import RestartingPolicy
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_gym import checks
from bandit_gym.arrays import Floats, Integers

_LARGEST_BATCH = 10**8
_NUMBERS = (float, int, np.generic)


class Agent(AgentState):
    """Chooses arms with `act`, and learns from `update`. One thread may use it at a time, and any other may save it.

    Args:
        policy: The rule and its parameters.
        n_arms: Arms are numbered from 0.
        reward_range: The lowest and the highest reward, if they are known. By default, what `values` imply.
        seed: With `run`, it gives the choices of that run of `simulate(seed=seed)`.
        run: See `seed`.
        names: A name for each arm, which any method then takes in place of its number.
        values: What each arm pays if it pays, such as its price; None for an arm where that is unknown.
        horizon: How many pulls there will be in all, if that is known.
        n_features: The length of a context, or of each arm's row in it, for a policy that reads one.
        features: The features' names, by which a dict or a pandas row is matched. They give `n_features`.
        stop: A stopping rule, which sets `winner` once the rewards allow it.
        compiled: False runs the same steps as ordinary Python, slowly. A rule may then use any code.

    >>> agent = Agent(Greedy(), n_arms=2, names=["red", "blue"], seed=0)
    >>> agent.update("blue", 3.0)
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
        values: Sequence[float | None] | Mapping[str, float | None] | None = None,
        horizon: int | None = None,
        n_features: int = 0,
        features: Sequence[str] | None = None,
        stop: StoppingRule | None = None,
        compiled: bool = True,
    ) -> None:
        if not isinstance(policy, Policy):
            raise ValueError(f"policy must be a Policy such as EpsilonGreedy(0.1), got {checks.shown(policy)}")
        if not isinstance(stop, StoppingRule | None):
            raise ValueError(f"stop must be a stopping rule such as Confident(), got {checks.shown(stop)}")
        if stop and isinstance(policy, RestartingPolicy):
            raise ValueError(f"{policy.label} is for arms that change, where a stopping rule's winner would not last")
        super().__init__(seed, run)
        self._start(
            policy, stop, inputs.setting(n_arms, names, reward_range, values, n_features, features, horizon, compiled)
        )

    def act(self, available: Available | None = None, context: Context | None = None) -> int:
        """The number of the arm to pull next.

        Args:
            available: The arms to choose from: a list of names or numbers, or a mask with a boolean for each arm.
            context: The visitor's features, for a policy that reads them. With `shared=True`, a row for each arm.
        """
        if available is None:
            kernel, contexts = self._act, self._contexts
            features = None if context is None and not contexts.length else contexts.quick(context, self._policy.live)
            try:
                if (arm := kernel(features)) != LEFT_TO_PYTHON:
                    return arm
            except Exception as error:
                raise self._policy.failure(error) from None
        with self._lock:
            arms = self._available(available)
            return self._policy.act(arms, self._contexts.of_choice(context, arms))

    def update(
        self,
        arm: ArmOrName | Collection[ArmOrName],
        reward: SupportsFloat | ArrayLike,
        probability: ArrayLike | None = None,
        context: Context | None = None,
    ) -> None:
        """Learn from a pull, or from lists of them. They may come late, out of order, or from a log.

        `EXP3` and `TsallisINF` weigh a reward by its probability. Without one, it gets that of the arm's latest choice
        that has not reported, then the harmonic mean of the earlier ones, and then the arm's present probability.
        A stopping rule looks once, after the whole of a list.

        Args:
            arm: The arm's number or name.
            reward: What it paid. True stands for the arm's value, or for 1 if that is unknown.
            probability: The chance with which it was chosen, from `choose` or a log.
            context: The features that it was chosen for. With `shared=True`, the arm's own row is enough.
        """
        if type(arm) is not int or not 0 <= arm < self._n_arms:
            if not isinstance(reward, _NUMBERS) and checks.is_list(arm):
                return self._update_from_lists(arm, reward, probability, context)
            arm = self._arms.number("arm", arm)
        if type(reward) is not float or not self._lowest <= reward <= self._highest:
            reward = self._rewards.one("reward", arm, reward)
        chance = UNKNOWN if probability is None else inputs.probability(probability)
        features = None if context is None and not self._contexts.length else self._contexts.quick_of_pull(context, arm)
        kernel = self._update
        try:
            if kernel(arm, reward, chance, features) != LEFT_TO_PYTHON:
                return None
        except Exception as error:
            raise self._policy.failure(error) from None
        return self._update_all_rules(arm, reward, chance, self._contexts.of_pull(features, arm))

    def choose(
        self, available: Available | None = None, context: Context | None = None, *, explore: float | None = None
    ) -> tuple[int, float]:
        """As `act`, but with the probability of the choice, which a log should keep.

        For a policy that samples, it is the probability among 100 draws, of which the choice is one.

        Args:
            available: As for `act`.
            context: As for `act`.
            explore: At least this share of the choices is made at random, so that the log tells of every arm. By
                default it is the policy's `logging_floor`: 0.02 for Thompson sampling, and otherwise 0.
        """
        least = self.policy.logging_floor if explore is None else checks.check_number("explore", explore, 0, 1)
        policy = self._policy
        with self._lock:
            arms = self._available(available)
            features = self._contexts.of_choice(context, arms)
            if policy.draws_from_elsewhere(arms, features):
                raise ValueError(
                    f"{self.policy.label} draws numbers that are not the run's, so the probability of its choice is "
                    "unknown; draw with maths.generator(run)"
                )
            policy.header["least_exploration"][0] = least
            try:
                probabilities = policy.assess(arms, features, FEW_TRIALS)[1]
                arm = policy.act(arms, features)
            finally:
                policy.header["least_exploration"][0] = 0.0
        return arm, min(probabilities.item(arm), 1.0)

    def split(self, pulls: int, available: Available | None = None, *, context: Context | None = None) -> Floats:
        """Each arm's share of the next pulls, if no reward comes in between. The agent does not change.

        Args:
            pulls: The size of the batch.
            available: As for `act`.
            context: As for `act`.
        """
        pulls = checks.check_integer("pulls", pulls, 1, _LARGEST_BATCH)
        with self._lock:
            policy, arms = self._policy, self._offered(available)
            features = self._contexts.of_choice(context, arms)
            if pulls == 1:
                return policy.shares(self._available(available), features, 1, TRIALS)
            even = 1 / policy.header["n_arms"].item()
            shares = policy.shares(arms, features, pulls, TRIALS)
            # A silent arm gets an even share at most, as it does from `act`.
            silent = policy.silent()
            capped = silent & (shares > even)
            others = np.flatnonzero(~silent) if arms is None else arms[~silent[arms]]
            if not (capped.any() and len(others)):
                return shares
            kept = np.where(silent, np.minimum(shares, even), 0.0)
            return kept + (1 - float(kept.sum())) * policy.shares(others, features, pulls, TRIALS)

    def warm_start(self, pulls: ByArm, payouts: ByArm, values: ByArm | None = None) -> None:
        """Learn from counts, such as visitors and sales, without a row for each pull.

        An arm may have 10¹² pulls. A policy that cannot amend gets them one by one, evenly mixed, up to 10⁸ in all.

        Args:
            pulls: How often each arm was pulled: a list, or a dict or a pandas Series by name or by number.
            payouts: How many of those pulls paid.
            values: What each of them paid. By default the agent's `values`, or 1 if it has none.
        """
        tried, paid = self._arms.counts("pulls", pulls), self._arms.counts("payouts", payouts)
        for arm in np.flatnonzero(paid > tried)[:1]:
            name = repr(self.names[arm]) if self.names else arm
            raise ValueError(f"payouts[{name}] is {paid[arm]:,.0f}, more than its {tried[arm]:,.0f} pulls")
        if self.n_features:
            raise ValueError(f"counts have no contexts, which {self.policy.label} needs; pass a log to update")
        if values is None and self.values and None in self.values:
            raise ValueError("some arms have no known value, so pass values= with what each arm's payouts were worth")
        given = self._arms.one_for_each("values", (self.values or [1.0] * self._n_arms) if values is None else values)
        amounts = self._rewards.amounts("values", np.where(paid > 0, np.array(given), self._lowest))
        if (tried > paid).any():
            self._rewards.amount("the reward of a pull that did not pay", 0.0)
        arms, rewards = np.tile(np.arange(self._n_arms), 2), np.append(np.zeros(self._n_arms), amounts)
        self._update_many(
            arms, rewards, (tried / max(tried.sum(), 1))[arms], np.append(tried - paid, paid), None, tried
        )

    def check_reward(self, arm: ArmOrName, reward: SupportsFloat) -> float:
        """The amount that `update` would learn, or its error. The agent does not change.

        Args:
            arm: As for `update`.
            reward: As for `update`.
        """
        return self._rewards.one("reward", self._arms.number("arm", arm), reward)

    def await_reward(self, arm: ArmOrName) -> None:
        """Count a choice that was made elsewhere as pending, until its `update`.

        Args:
            arm: The arm that was chosen.
        """
        with self._lock:
            self._policy.call(kernels.await_reward, self._policy.live, self._arms.number("arm", arm))

    def cancel(self, arm: ArmOrName) -> None:
        """Take back a choice whose reward will never come.

        Args:
            arm: The arm that was chosen.
        """
        number, fields = self._arms.number("arm", arm), self._policy.fields
        if fields["chosen"][number] <= fields["pulls"][number]:
            raise ValueError(f"arm {arm!r} has no choice that awaits its reward")
        with self._lock:
            self._policy.call(kernels.cancel, number, undo=False)

    def amend(self, arm: ArmOrName, old_reward: float, new_reward: float, *, context: Context | None = None) -> None:
        """Correct a reward that was reported before, as for a late sale or a refund.

        Args:
            arm: The arm that was pulled.
            old_reward: What was reported.
            new_reward: What it should have been.
            context: The features that the pull was chosen for.
        """
        number = self._arms.number("arm", arm)
        old, new = (
            self._rewards.one("old_reward", number, old_reward),
            self._rewards.one("new_reward", number, new_reward),
        )
        for rule in self._rules:
            if not rule.definition.can_amend:
                raise ValueError(f"{rule.rule.label} cannot amend a reward: what it learns depends on their order")
        with self._lock:
            amending.amend(self._rules, number, repr(arm), old, new, self._contexts.of_pull(context, number))
            self._winner = None
            self._look_for_a_winner()

    def add_arm(
        self, name: str | None = None, *, value: float | None = None, reward_range: tuple[float, float] | None = None
    ) -> int:
        """Add an arm after the others, or bring back a retired one, and return its number. Nothing learned is lost.

        It starts as any arm does, except that `EXP3`, `TsallisINF` and `GradientBandit` put it level with their leader.

        Args:
            name: A name that no other arm has, or that of a retired arm.
            value: What it pays if it pays. The range widens to hold it.
            reward_range: What it can pay, if that is beyond the agent's range, which then widens.
        """
        with self._lock:
            if (number := inputs.retired_arm(self._told(), self.retired, name, value, reward_range)) is not None:
                self._retire(self.retired & (np.arange(self._n_arms) != number))
                self._winner = None
                return number
            setting = inputs.with_another_arm(self._told(), name, value, reward_range)
            leader = int(self.scores.argmax()) if any(rule.rule.inherited for rule in self._rules) else 0
            states = tuple(learned.with_another_arm(rule, setting.run, leader) for rule in self._rules)
            self._start(self.policy.with_another_arm(), self.stop and self.stop.with_another_arm(), setting, states)
            return self._n_arms - 1

    def retire_arm(self, arm: ArmOrName) -> None:
        """Stop choosing this arm. It keeps its number, and its late rewards are still taken.

        Args:
            arm: The arm's number or name.
        """
        number = self._arms.number("arm", arm)
        retired = self.retired | (np.arange(self._n_arms) == number)
        if retired.all():
            raise ValueError(f"arm {arm!r} is the last that is not retired; add another first")
        with self._lock:
            self._retire(retired)
            self._winner = None if self._winner == number else self._winner

    def prepare(self) -> None:
        """Compile now all that choosing and learning can need, for up to 272 arms, so that no later call waits."""
        compile_everything(self._rules, self.n_features)

    @classmethod
    def for_env(
        cls,
        policy: Policy,
        env: "gymnasium.Env[Any, Any] | gymnasium.vector.VectorEnv[Any, Any, Any]",
        **options: Any,
    ) -> Self:
        """An agent for any environment with discrete actions.

        Args:
            policy: The rule and its parameters.
            env: Gives the arms, their names, the range and the features. Its time limit is the horizon, until
                `train` tells a better one.
            options: Those of `Agent`.
        """
        n_arms, found = spaces.spaces_of(env)
        agent = cls(policy, n_arms, **spaces.options_of(policy, env, n_arms, options))
        agent._setting = replace(agent._setting, spaces=found, horizon_is_given="horizon" in options)
        return agent

    def predict(
        self, observation: object, state: object = None, episode_start: object = None, deterministic: bool = False
    ) -> tuple[Integers, None]:
        """Stable-Baselines3's interface, for `evaluate_policy`: an action for each observation, and no learning.

        Args:
            observation: One observation, or several.
            state: Not used.
            episode_start: Not used.
            deterministic: Gives the arm with the best estimate, in place of the policy's own choice.
        """
        policy = self._policy
        shape, contexts = self._contexts.of_observations(observation, self._setting.spaces, policy.live)
        arms = np.empty(shape, np.int64)
        with self._lock, self._without_probes():
            for index, context in enumerate(contexts):
                if deterministic:
                    arms.flat[index] = policy.call(
                        kernels.best_arm, policy.live, self._contexts.quick(context, policy.live)
                    )
                else:
                    arms.flat[index] = arm = self.act(context=context)
                    self.cancel(arm)
        arms += self._setting.spaces.first_action
        return arms, None

    def expect(self, pulls: int) -> None:
        """Tell an agent that was given no horizon how many more pulls there will be, as `train` does.

        Args:
            pulls: The pulls still to come.
        """
        horizon = min(
            int(self.pulls.sum()) + checks.check_integer("pulls", pulls, 1, checks.MAX_STEPS), checks.MAX_STEPS
        )
        if self._setting.horizon_is_given or horizon == self.horizon:
            return
        with self._lock:
            setting, states = replace(self._told(), horizon=horizon), self._states()
            for rule, state in zip(self._rules, states, strict=True):
                if not (state["choices"] or self.pulls.any()):
                    # The first values of a run's fields may depend on the horizon.
                    state["run"] |= rule.rule.run_fields(setting.run)
            self._start(self.policy, self.stop, setting, states, self._winner)

    @contextmanager
    def _without_probes(self) -> Iterator[None]:
        """For choices that teach it nothing, where one probe that is due would be repeated for all of them."""
        self._policy.header["skips_probes"][0] = True
        try:
            yield
        finally:
            self._policy.header["skips_probes"][0] = False

    @contextmanager
    def _sure_of_rewards(self) -> Iterator[None]:
        """Meanwhile no arm counts as silent, however long its rewards take."""
        self._patience = self._policy.header["choices_to_silence"][0] = math.inf
        try:
            yield
        finally:
            self._patience = self._policy.header["choices_to_silence"][0] = kernels.PATIENCE

    def _update_all_rules(self, arm: int, reward: float, probability: float, context: Floats | None) -> None:
        with self._lock:
            self._make_room(1)
            self._policy.call(kernels.update, self._policy.live, 1.0, arm, reward, probability, context)
            if self._stop:
                try:
                    self._declare(self._stop.call(kernels.watch, self._stop.live, arm, reward))
                except BaseException:
                    self._policy.undo()
                    raise

    def _update_from_lists(self, arms: object, rewards: object, probabilities: object, contexts: object) -> None:
        inputs.check_aligned(arms, reward=rewards, probability=probabilities, context=contexts)
        numbers = self._arms.numbers("arm", arms)
        amounts, rows = self._rewards.many("reward", numbers, rewards), len(numbers)
        chances = (
            np.zeros(rows) if probabilities is None else inputs.column("probability", probabilities, rows, 1e-100, 1)
        )
        if rows:
            self._update_many(numbers, amounts, chances, np.ones(rows), self._contexts.of_pulls(contexts, numbers))

    def _update_many(
        self,
        arms: Integers,
        rewards: Floats,
        probabilities: Floats,
        counts: Floats,
        contexts: Floats | None,
        sent: Floats | float = 0.0,
    ) -> None:
        """`sent` is for each arm: pulls to count as chosen before any of their rewards is seen."""
        at_once = all(rule.definition.order_free for rule in self._rules) or bool((counts == 1).all())
        if not at_once and counts.sum() > MOST_REPEATED:
            raise ValueError(
                f"{self.policy.label} learns one reward at a time, and takes counts of up to {MOST_REPEATED:,} in all; "
                f"got {counts.sum():,.0f}"
            )
        with self._lock:
            self._make_room(int(counts.sum()))
            most = min(rule.rewards_at_once for rule in self._rules)
            is_long = (len(counts) if at_once else counts.sum()) > most
            with self._policy.all_or_nothing(is_long), (self._stop or self._policy).all_or_nothing(is_long):
                self._policy.fields["chosen"][:] += sent
                for rows in in_pieces([np.flatnonzero(counts)] if at_once else evenly_mixed(counts), most):
                    pulls, repeats = (arms[rows], rewards[rows]), counts[rows] if at_once else np.ones(len(rows))
                    features = None if contexts is None else contexts[rows]
                    self._policy.call(
                        kernels.update_many, self._policy.live, *pulls, probabilities[rows], repeats, features
                    )
                    if self._stop:
                        self._stop.call(kernels.watch_many, *pulls, repeats, undo=False)
                self._look_for_a_winner()

    def _make_room(self, rewards: int) -> None:
        """For a rule that keeps every reward."""
        if any(rule.header["pulls"].item() + rewards > rule.capacity for rule in self._rules):
            self._start(self.policy, self.stop, self._told(), self._states(), self._winner, rewards)

    def _look_for_a_winner(self) -> None:
        if self._stop:
            self._declare(self._stop.call(learning.decide, self._stop.live, undo=False))

    def _declare(self, winner: int) -> None:
        if self._winner is None and winner >= 0:
            self._winner = winner
