"""Stand-ins for the parts of an experiment whose code is not at hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_gym.problems import Arm, Episode, Floats, Problem, Step

# Plain data, as in JSON, but for arrays.
Description = dict[str, Any]
AnyEnv = gymnasium.Env[Any, Any]


class DescribedProblem(Problem[Arm]):
    """What tables and figures need of a problem: a user's own that was loaded, or that of any other environment."""

    description: Description
    env: AnyEnv | None

    @classmethod
    def of(cls, description: Description, env: AnyEnv | None = None) -> Self:
        # Without the checks of a new problem, which would play it.
        problem = object.__new__(cls)
        facts = description["facts"]
        vars(problem).update(
            description=description,
            env=env,
            id=description["id"],
            n_arms=len(facts["names"]),
            names=tuple(facts["names"]),
            reward_range=tuple(facts.get("reward_range", cls.reward_range)),
            n_features=facts.get("n_features", 0),
            max_steps=facts.get("max_steps", cls.max_steps),
            hindsight=facts.get("hindsight", False),
            reacts=facts.get("reacts", False),
            varies=facts.get("varies", False),
            phase_starts=tuple(facts.get("phase_starts", ())),
            redrawn="first_means" in facts,
        )
        return problem

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.description["parameters"])

    @property
    def changes(self) -> bool:
        """True where it is unknown."""
        return bool(self.description["facts"].get("changes", True))

    @property
    def context_shape(self) -> tuple[int, ...]:
        return tuple(self.description["facts"].get("context_shape", [self.n_features]))

    @property
    def fixed(self) -> bool:
        return bool(self.description["facts"].get("fixed"))

    @property
    def has_best_arm(self) -> bool:
        return super().has_best_arm and (self.redrawn or "expected_rewards" in self.description["facts"])

    @property
    def variances(self) -> ArrayLike | None:
        variances: ArrayLike | None = self.description["facts"].get("variances")
        return variances

    @property
    def known_values(self) -> tuple[float | None, ...]:
        return tuple(self.description["facts"].get("known_values") or super().known_values)

    @property
    def expected_rewards(self) -> Floats:
        if "expected_rewards" not in self.description["facts"]:
            raise ValueError(f"the expected rewards of {self.id} are not known")
        return np.array(self.description["facts"]["expected_rewards"])

    def arms(self, episode: Episode) -> Mapping[str, ArrayLike]:
        return {}

    def mean(self, arm: Arm, step: Step) -> float:
        raise ValueError(f"results do not hold the code of {self.id}: pass the problem itself")

    def divergence(self, arm: Arm, mean: float) -> float:
        """To the best mean, which is all that the lower bound asks for. 0 gives no bound."""
        kept = self.description["facts"].get("divergences")
        return 0.0 if kept is None else float(kept[arm.number])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DescribedProblem) and self.description["code"] == other.description["code"]

    def __repr__(self) -> str:
        return self.id


@dataclass(frozen=True)
class DescribedStop(StoppingRule):
    """A user's own stopping rule that was loaded."""

    description: Description

    @property
    def label(self) -> str:
        return str(self.description["label"])

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.description["parameters"])


def played_policy(description: Description) -> Description:
    """The description of a policy, or of the one inside it if it is a `Restarting`."""
    inner = description["parameters"].get("policy")
    return inner if description["name"] == "Restarting" and isinstance(inner, dict) else description
