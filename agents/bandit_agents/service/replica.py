"""A worker's own copy of the shared agent: what the events so far add up to."""

import json
from itertools import islice

import numpy as np

from bandit_agents.agent.agent import Agent
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_agents.service.contexts import Context, Features
from bandit_agents.service.schema import Event
from bandit_agents.service.store import PAGE, Store
from bandit_gym.arrays import Floats


class Replica:
    """It changes only by `apply`, and reads no clock, so every worker's learns the same rewards in the same order."""

    def __init__(
        self,
        last: Event,
        snapshot: str,
        kind: type[Agent] = Agent,
        *,
        classes: tuple[type[Policy], type[StoppingRule] | None],
        amends: bool,
    ) -> None:
        saved = json.loads(snapshot)
        self.last, self.amends, self.snapshot_length = last, amends, len(snapshot)
        self.agent = kind.from_json(saved["agent"], *classes)
        self.features = Features(self.agent.n_features, saved["kinds"], saved["places"])
        self.live_arms = self._count_live_arms()
        self.settled: int = saved["settled"]  # choices up to this number have had their windows closed

    def snapshot(self) -> str:
        text = snapshot_of(self.agent, self.features, self.settled)
        self.snapshot_length = len(text)
        return text

    def apply(self, event: Event, store: Store) -> None:
        agent, arm = self.agent, event.arm or ""
        if event.kind == "choice":
            if event.context is not None:
                self.features = self.features.including(self._context(event.context, arm))
            # Even if its 0 follows at once: a choice is when a prior is fitted, here as in the worker that made it.
            agent.await_reward(arm)
            if self.amends:
                agent.update(arm, 0.0, event.probability, self._row(event))
        elif event.kind == "reward":
            if self.amends and event.replaces is not None and event.amount not in (None, event.replaces):
                agent.amend(arm, event.replaces, event.amount, context=self._row(event))
        elif event.kind == "settle":
            self.settle(event.through or 0, store)
        elif event.kind == "add arm":
            agent.add_arm(arm, value=event.amount)
            self.live_arms = self._count_live_arms()
        elif event.kind == "retire arm":
            agent.retire_arm(arm)
            self.live_arms = self._count_live_arms()
        self.last = event

    def due(self, now: float, window: float, store: Store) -> int | None:
        """The last of the choices that are waiting to be settled, if any."""
        return None if self.amends else store.last_due(self.settled + 1, self.last.number, now, window)

    def settle(self, through: int, store: Store) -> None:
        outcomes = store.outcomes(self.settled + 1, through)
        while page := list(islice(outcomes, PAGE)):
            self.agent.update(
                [choice.arm or "" for choice in page],
                np.array([choice.amount for choice in page], np.float64),
                np.array([choice.probability for choice in page]),
                np.array([self._row(choice) for choice in page]) if self.features.length else None,
            )
        self.settled = through

    def _count_live_arms(self) -> int:
        return int(np.count_nonzero(~self.agent.retired))

    def _context(self, text: str, arm: str) -> Context:
        """If each arm had its own, an event keeps the chosen arm's, under that arm's name."""
        context: Context = json.loads(text)[arm] if self.agent.policy.uses_arm_features else json.loads(text)
        return context

    def _row(self, event: Event) -> Floats | None:
        text, arm = event.context, event.arm or ""
        return self.features.row(self._context(text, arm)) if self.features.length and text else None


def snapshot_of(agent: Agent, features: Features, settled: int) -> str:
    parts = {"agent": agent.to_json(), "kinds": features.kinds, "places": features.places, "settled": settled}
    return json.dumps(parts)
