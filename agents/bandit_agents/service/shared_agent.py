"""An agent that any number of threads, processes and machines share through a database."""

import json
import logging
import math
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self, SupportsFloat

from bandit_agents.agent.agent import Agent
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_agents.service import contexts, inputs
from bandit_agents.service.address import Address
from bandit_agents.service.backends import TIMEOUT, backend_of
from bandit_agents.service.contexts import ByArm, Context, Features
from bandit_agents.service.copies import Copy
from bandit_agents.service.database import Database
from bandit_agents.service.inputs import Id, Time
from bandit_agents.service.journal import Journal
from bandit_agents.service.replica import Replica, snapshot_of
from bandit_agents.service.schema import Event
from bandit_agents.service.settings import Settings, classes_of, differences, values_by_name
from bandit_agents.service.store import News, Store
from bandit_gym import checks
from bandit_gym.arrays import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

# The default share of uniform choices: so much for each arm, within these bounds. benchmarks/service_regret.py
# measures what it costs.
_EXPLORE_AN_ARM, _LEAST_EXPLORE, _MOST_EXPLORE = 1 / 300, 0.01, 0.05
# Looking for windows that have closed takes several statements, so it is done this often in a window's length.
_LOOKS_A_WINDOW = 64
_LOGGER = logging.getLogger(__name__)


class Decision(NamedTuple):
    """What `SharedAgent.choose` returns.

    Args:
        id: The decision's id, as text.
        arm: The name of the arm to show.
        probability: The chance with which that arm was drawn.
    """

    id: str
    arm: str
    probability: float


class SharedAgent:
    """An agent that lives in a database, for any number of threads, processes and machines.

    A call that returns has been stored, and any call may be repeated. Bad input raises a ValueError, and a database
    that cannot be used an OSError.

    Args:
        database: The path of an SQLite file, or a PostgreSQL URL. The first worker to open it makes the tables.
        policy: The rule and its parameters.
        names: The arms to start with.
        values: What each arm pays if it pays, such as its price.
        window: How long a reward may take, such as "3d", a timedelta or seconds. No reward by then means 0.
        reward_range: As for `Agent`. It must hold 0.
        horizon: As for `Agent`.
        stop: As for `Agent`. The winner is `agent.winner`.
        n_features: For a policy that reads a context: the room for its numbers and categories, one each.
        explore: The share of choices that are uniformly random, so that the log can judge other policies. By
            default it is 1% for up to 3 arms, and rises to 5% at 15; or half that if it learns as windows close.
        seed: Makes one worker's choices repeatable.
        timeout: The seconds to wait for a lock or a connection.
    """

    def __init__(
        self,
        database: Address,
        policy: Policy,
        names: Sequence[str],
        *,
        values: Sequence[float | None] | Mapping[str, float | None] | None = None,
        window: str | timedelta | float = "1d",
        reward_range: tuple[float, float] | None = None,
        horizon: int | None = None,
        stop: StoppingRule | None = None,
        n_features: int = 64,
        explore: float | None = None,
        seed: int | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        arms = inputs.names(names)
        n_features = checks.check_integer("n_features", n_features, 1, checks.MAX_FEATURES)
        given = Agent(
            policy,
            len(arms),
            reward_range,
            names=arms,
            values=values,
            horizon=horizon,
            stop=stop,
            n_features=n_features,
        )
        if not given.reward_range[0] <= 0 <= given.reward_range[1]:
            raise ValueError(f"reward_range must hold 0, which is what no reward means, got {given.reward_range}")
        self._explore = None if explore is None else checks.check_number("explore", explore, 0, 1)
        self._seed = None if seed is None else checks.check_seed(seed)
        self._window, self._last_look = inputs.window(window), -math.inf
        self._warned, self._uses_arm_features = False, policy.uses_arm_features
        asked = Settings.of(given, self._window, has_range=reward_range is not None)
        self._database = Database(backend_of(database, checks.check_positive("timeout", timeout, 1e6), create=True))
        self._store = Store(self._database)
        try:
            stored = self._database.run(partial(self._stored_settings, given, asked))
            self._restore = partial(Replica, classes=classes_of(given), amends=stored.amends)
            self._journal, self._label = Journal(self._store, self._restore), given.policy.label
            self._database.run(partial(self._check_is_same_agent, given, asked, stored))
        finally:
            # Some servers fork their workers without telling Python.
            self.close()

    def choose(
        self,
        id: Id,
        *,
        available: Collection[str] | None = None,
        context: Context | ByArm | None = None,
        time: Time | None = None,
    ) -> Decision:
        """The arm for this id. Asked again, by any worker, it gives the same decision.

        Args:
            id: Text, a whole number or a UUID, such as the visitor's.
            available: The names of the arms to choose from.
            context: The visitor's numbers and categories by name. Every context has the same names. For a
                policy with `shared=True`, such a dict for each available arm, by the arm's name.
            time: When the visitor came. By default it is now, by the database's clock.
        """
        key, moment = inputs.text("id", id), None if time is None else inputs.unix_time(time)
        by_arm = contexts.checked_by_arm(context) if self._uses_arm_features else {}
        described = None if by_arm or context is None else contexts.checked(context)
        arms = None if available is None else inputs.available(available)
        without_room: list[str] = []

        def propose(replica: Replica, news: News) -> Event:
            if news.history:
                return news.history[0]
            now, features = news.now if moment is None else moment, replica.features
            row = features.rows_shown_to_policy(by_arm) if by_arm else features.shown_to_policy(described)
            if settlement := self._settlement(replica, now):
                return settlement
            name, probability = self._draw(replica, arms, row)
            if row is not None and not self._warned:
                without_room[:] = features.without_room(described or by_arm[name])
            kept = {name: by_arm[name]} if by_arm else described
            context = json.dumps(kept) if kept else None
            return Event(replica.last.number + 1, now, "choice", key, name, probability, context=context)

        # Closed windows are settled first. A step of their own would cost each choice another trip to the database.
        while (event := self._database.run(partial(self._journal.record, propose, key))).kind == "settle":
            pass
        if without_room and not self._warned:
            self._warned = True
            _LOGGER.warning("%r has no room to learn about %r; its n_features is too small", self, without_room[0])
        assert event.arm is not None
        assert event.probability is not None
        return Decision(key, event.arm, event.probability)

    def reward(self, id: Id, reward: SupportsFloat, *, time: Time | None = None) -> None:
        """Report what a decision paid in all. It replaces any earlier reward. After the window it is only logged.

        Args:
            id: That of an earlier `choose`.
            reward: An amount. True stands for the arm's value, or for 1 if that is unknown.
            time: When it was paid. By default it is now, by the database's clock.
        """
        key, moment = inputs.text("id", id), None if time is None else inputs.unix_time(time)

        def propose(replica: Replica, news: News) -> Event:
            if not news.history:
                raise ValueError(f"no decision has the id {checks.shown(key)}; a reward needs an earlier choose")
            choice, *rewards = news.history
            amount = replica.agent.check_reward(choice.arm or "", reward)
            if replica.amends:
                checks.check_number("reward", amount, *replica.agent.reward_range)
            if rewards and rewards[-1].amount == amount:
                return rewards[-1]
            now = max(news.now if moment is None else moment, choice.time)
            counted = [0.0, *(each.amount for each in rewards if each.replaces is not None)]
            in_time = choice.time >= now - self._window and choice.number > replica.settled
            context = choice.context if replica.amends and replica.features.length else None
            number, replaces = replica.last.number + 1, counted[-1] if in_time else None
            return Event(number, now, "reward", key, choice.arm, amount=amount, replaces=replaces, context=context)

        self._database.run(partial(self._journal.record, propose, key))

    def add_arm(self, name: str, *, value: float | None = None) -> None:
        """Add an arm for all workers, or restore a retired one with what it had learned.

        Args:
            name: The arm's name. If that arm is being served already, nothing changes.
            value: What it pays if it pays. An arm keeps its value for good.
        """
        arm, amount = inputs.text("name", name), None if value is None else checks.check_number("value", value)

        def propose(replica: Replica, news: News) -> Event:
            values = values_by_name(replica.agent)
            if arm in values:
                if amount not in (None, values[arm]):
                    raise ValueError(f"the arm {arm!r} has the value {values[arm]}; another value needs another name")
                if not replica.agent.retired[list(values).index(arm)]:
                    return replica.last
            elif amount is None and None not in values.values():
                raise ValueError(f"every arm has a value, so {arm!r} needs value= too")
            return self._tried(replica, Event(replica.last.number + 1, news.now, "add arm", arm=arm, amount=amount))

        self._database.run(partial(self._journal.record, propose))

    def retire_arm(self, name: str) -> None:
        """No worker chooses this arm for a new id again. Its late rewards are still taken.

        Args:
            name: The arm's name.
        """
        arm = inputs.text("name", name)

        def propose(replica: Replica, news: News) -> Event:
            return self._tried(replica, Event(replica.last.number + 1, news.now, "retire arm", arm=arm))

        self._database.run(partial(self._journal.record, propose))

    @property
    def agent(self) -> Agent:
        """An up-to-date copy, to look at. Nothing that is done to it is shared."""

        def copy() -> Agent:
            replica, news = self._journal.catch_up()
            twin = self._restore(replica.last, replica.snapshot(), Copy)
            if through := twin.due(max(news.now, twin.last.time), self._window, self._store):
                twin.settle(through, self._store)
            assert isinstance(twin.agent, Copy)
            twin.agent.encoding = twin.features
            return twin.agent

        return self._database.run(copy)

    def log(self) -> "DataFrame":
        """A row for each decision: id, time, arm, probability, reward, reward_time, its context and window_seconds."""
        # Imported late, so that a worker does not carry pandas.
        from bandit_agents.service import log

        return log.of(self._store)

    def close(self) -> None:
        """Give up the connection. The next call makes a new one."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"SharedAgent({self._database.backend.name!r}, {self._label})"

    def _stored_settings(self, given: Agent, asked: Settings) -> Settings:
        if not self._store.exists():
            self._store.create(asked.to_json(), snapshot_of(given, Features(given.n_features), 0))
        return Settings.from_json(self._store.settings())

    def _check_is_same_agent(self, given: Agent, asked: Settings, stored: Settings) -> None:
        if stored.rules != asked.rules:
            found = [f"it has {stored.rules}, not {asked.rules}"]
        else:
            found = differences(stored, asked, given, self._journal.catch_up()[0].agent)
        if found:
            raise ValueError(f"{self._database.backend.name} holds another agent: {'; '.join(found)}")

    def _settlement(self, replica: Replica, now: float) -> Event | None:
        """The event that closes the windows that are due. After finding none, it does not look for a while."""
        if abs(now - self._last_look) >= self._window / _LOOKS_A_WINDOW:
            if through := replica.due(now, self._window, self._store):
                return Event(replica.last.number + 1, now, "settle", through=through)
            self._last_look = now
        return None

    def _draw(
        self, replica: Replica, arms: list[str] | list[bool] | None, row: Floats | dict[str, Floats] | None
    ) -> tuple[str, float]:
        agent = replica.agent
        if self._seed is not None:
            # Workers with one seed must not draw the same numbers.
            agent.reseed(self._seed, replica.last.number + 1)
        explore = _usual_explore(replica) if self._explore is None else self._explore
        arm, probability = agent.choose(arms, row, explore=explore)
        # The replica learns of the choice as every other does: from the database.
        agent.cancel(arm)
        return (agent.names or ())[arm], probability

    def _tried(self, replica: Replica, event: Event) -> Event:
        """On a copy first, since a stored event that the agent refused would stop every worker."""
        self._restore(replica.last, replica.snapshot()).apply(event, self._store)
        return event


def _usual_explore(replica: Replica) -> float:
    share = min(max(_EXPLORE_AN_ARM * replica.live_arms, _LEAST_EXPLORE), _MOST_EXPLORE)
    # One that waits for its rewards has tried every arm all through its first window.
    return share if replica.amends else share / 2
