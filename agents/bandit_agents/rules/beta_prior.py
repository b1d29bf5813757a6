"""A Beta prior on each arm's chance, which the user may give, and a draw from its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bandit_agents.rules.fields import Floats
from bandit_agents.rules.policy import Arm, Policy, Run
from bandit_agents.rules.rule import ArmType, RunType
from bandit_gym import checks
from bandit_gym.random.distributions import beta, gamma_from_one

_UNIFORM = (1.0, 1.0)


@dataclass(frozen=True)
class BetaPriorPolicy(Policy[ArmType, RunType]):
    reward_range = "required"

    prior: Sequence[float] | Sequence[Sequence[float]] | None = None

    def __post_init__(self) -> None:
        if self.prior is None:
            return
        given = checks.check_list("prior", self.prior) if checks.is_list(self.prior) else _pair("prior", self.prior)
        if any(map(checks.is_list, given)):
            object.__setattr__(self, "prior", tuple(_pair(f"prior[{arm}]", pair) for arm, pair in enumerate(given)))
        else:
            object.__setattr__(self, "prior", _pair("prior", given))

    @property
    def prior_rows(self) -> Floats | None:
        """A row for each arm, unless they share one prior. Looking up a row costs lanes their vector code."""
        return np.array(self.prior, np.float64) if self.prior and checks.is_list(self.prior[0]) else None

    @property
    def shared_a(self) -> float:
        return float(np.ravel(self.prior or _UNIFORM)[0])

    @property
    def shared_b(self) -> float:
        return float(np.ravel(self.prior or _UNIFORM)[1])

    def check(self, run: Run) -> None:
        super().check(run)
        if self.prior_rows is not None and (pairs := len(self.prior_rows)) != run.n_arms:
            raise ValueError(f"prior must have one pair for each of the {run.n_arms:,.0f} arms, got {pairs:,}")

    def with_another_arm(self) -> Self:
        rows = self.prior_rows
        return self if rows is None else replace(self, prior=np.vstack([rows, _UNIFORM]).tolist())

    def given_or(self, arm: Arm, a: float, b: float) -> tuple[float, float]:
        """The prior that the user gave this arm, or else Beta(a, b), where both are at least 1."""
        if self.prior is None:
            return a, b
        if self.prior_rows is None:
            return self.shared_a, self.shared_b
        row = min(arm.number, len(self.prior_rows) - 1)
        return self.prior_rows[row, 0], self.prior_rows[row, 1]

    def posterior_draw(self, arm: Arm, run: Run, chance: float, a: float, b: float) -> float:
        """A draw from Beta(a + successes, b + failures), for an arm that has succeeded with this frequency."""
        a, b = a + arm.pulls * chance, b + arm.pulls * (1 - chance)
        if self.prior is None:
            # The first of two gamma draws over their sum. Shapes of 1 or more allow the quicker sampler.
            success = gamma_from_one(run, a)
            return success / (success + gamma_from_one(run, b))
        return beta(run, a, b)


def _pair(name: str, pair: object) -> tuple[float, ...]:
    numbers = checks.check_list(name, pair) if checks.is_list(pair) else []
    if len(numbers) != 2:
        raise ValueError(f"{name} must be a pair (successes, failures), got {checks.shown(pair)}")
    return tuple(checks.check_number(name, checks.check_positive(name, number), 1e-100) for number in numbers)
