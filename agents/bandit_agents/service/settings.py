"""What a shared agent was started with, which every worker must agree on."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Self

from bandit_agents.agent.agent import Agent
from bandit_agents.policies import Restarting
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_gym import checks


@dataclass(frozen=True)
class Settings:
    window: float
    amends: bool  # it learns 0 at once and amends it; otherwise it learns when the window closes
    has_range: bool  # the reward range was given, and not implied by the values
    rules: str  # the names of the policy's class and the stopping rule's
    origin: str  # the agent before its first choice

    @classmethod
    def of(cls, agent: Agent, window: float, *, has_range: bool) -> Self:
        # A stopping rule would name its winner on zeros that were still to be amended.
        # And without bounds, a wild reward could not be taken back.
        amends = agent.can_amend and agent.stop is None and all(map(math.isfinite, agent.reward_range))
        rules = " with ".join(kind.__name__ for kind in classes_of(agent) if kind is not None)
        rules = f"Restarting({rules})" if isinstance(agent.policy, Restarting) else rules
        return cls(window, amends, has_range, rules, agent.to_json())

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def differences(stored: Settings, asked: Settings, given: Agent, present: Agent) -> list[str]:
    """Between a database's agent as it is at `present`, and the one with the same rules that a worker was `given`."""
    origin = Agent.from_json(stored.origin, *classes_of(given))
    found = [
        f"it has {theirs.label}, not {ours.label}"
        for theirs, ours in ((origin.policy, given.policy), (origin.stop, given.stop))
        if theirs and ours and theirs.parameters != ours.parameters
    ]
    pairs: dict[str, tuple[object, object]] = {
        "window in seconds": (stored.window, asked.window),
        "horizon": (origin.horizon, given.horizon),
        "n_features": (origin.n_features, given.n_features),
    }
    if (stored.has_range or asked.has_range) and given.reward_range != origin.reward_range:
        pairs["reward_range"] = present.reward_range, given.reward_range
    found += [f"its {name} is {theirs}, not {ours}" for name, (theirs, ours) in pairs.items() if theirs != ours]
    return found + _arm_differences(given, origin, present)


def _arm_differences(given: Agent, origin: Agent, present: Agent) -> list[str]:
    """A worker may leave out arms that were added or retired since the start, and list its arms in any order."""
    ours, theirs = values_by_name(given), values_by_name(present)
    retired = {name for name, is_retired in zip(theirs, present.retired, strict=True) if is_retired}
    found = []
    if unknown := [name for name in ours if name not in theirs]:
        found.append(f"it lacks the arms {checks.shown(unknown)}, which add_arm would add")
    if missing := [name for name in values_by_name(origin) if name not in ours and name not in retired]:
        found.append(f"it also has the arms {checks.shown(missing)}, which retire_arm would end")
    other = [name for name, value in ours.items() if theirs.get(name, value) != value]
    return found + [f"its arm {name!r} has the value {theirs[name]}, not {ours[name]}" for name in other[:3]]


def classes_of(agent: Agent) -> tuple[type[Policy], type[StoppingRule] | None]:
    """A database never names code to import, so each worker supplies them."""
    policy = agent.policy.policy if isinstance(agent.policy, Restarting) else agent.policy
    return type(policy), None if agent.stop is None else type(agent.stop)


def values_by_name(agent: Agent) -> dict[str, float | None]:
    return dict(zip(agent.names or (), agent.values or [None] * agent.n_arms, strict=True))
