"""The agent that `SharedAgent.agent` hands out."""

from typing import Any

from bandit_agents.agent.agent import Agent
from bandit_agents.service import contexts
from bandit_agents.service.contexts import Features
from bandit_gym.arrays import Floats


class Copy(Agent):
    """Its `act`, `choose` and `split` take the dicts that the shared agent takes, as well as rows."""

    encoding = Features(0)

    def act(self, available: Any = None, context: Any = None) -> int:
        return super().act(available, self._as_row(context))

    def choose(self, available: Any = None, context: Any = None, **options: Any) -> tuple[int, float]:
        return super().choose(available, self._as_row(context), **options)

    def split(self, pulls: int, available: Any = None, *, context: Any = None) -> Floats:
        return super().split(pulls, available, context=self._as_row(context))

    def __reduce__(self) -> tuple[object, ...]:
        restore, arguments, *_ = super().__reduce__()
        return restore, arguments, {"encoding": self.encoding}

    def _as_row(self, context: Any) -> Any:
        if self.policy.uses_arm_features and hasattr(context, "items"):
            return self.encoding.rows_shown_to_policy(contexts.checked_by_arm(context))
        return self.encoding.shown_to_policy(contexts.checked(context)) if hasattr(context, "items") else context
