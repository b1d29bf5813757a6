"""What a policy is: parameters, and a rule written for one arm of one run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bandit_agents.rules.fields import Arm as Arm
from bandit_agents.rules.fields import Run as Run
from bandit_agents.rules.rule import ArmType, Fields, Rule, RunType
from bandit_gym.checks import check_arm_features

MAX_WINDOW = 10**7
# A policy that samples may give an arm next to no chance, and then a log says nothing of that arm.
# benchmarks/replay_accuracy.py measures replays of logs with this floor.
FLOOR_OF_SAMPLING = 0.02


@dataclass(frozen=True)
class Policy(Rule[ArmType, RunType]):
    """Pulls the arm with the highest `score`, with ties broken at random.

    A subclass is a frozen dataclass of parameters. It writes `score` or `set_probabilities`, and any other method
    that it needs. It is compiled once in each process, and again after a change to it, its helpers or their constants.

    Attributes:
        counts_pending: If True, `score` is shown pending pulls as if they had paid the arm's mean, to spread a batch.
        logging_floor: The share of choices that `Agent.choose` makes at random. A policy that samples needs some.
    """

    counts_pending: ClassVar[bool] = False
    logging_floor: ClassVar[float] = 0.0
    # Whether the context has a row for each arm, which it reads as `arm.features`, in place of `run.context`.
    uses_arm_features: ClassVar[bool] = False

    def score(self, arm: ArmType, run: RunType) -> float:
        """How much the policy wants this arm now. It must not change the arm, or be NaN."""
        return arm.mean

    def survey(self, arms: Sequence[ArmType], run: RunType) -> None:
        """Look at all available arms before they are scored, and set fields of the run."""

    def fit_prior(self, arms: Sequence[ArmType], run: RunType) -> None:
        """Look at every arm, available or not, and set fields of the run. All scores are then worked out again.

        It is called before the first choice, and before a later one if the rewards have grown by half, an arm has
        been added or rewards have been amended. Unlike `survey`, it lets scores be kept in between: see `clock`.
        """

    def set_probabilities(self, arms: Sequence[ArmType], run: RunType) -> None:
        """Choose otherwise than by the highest score: give each available arm a weight, as its `probability`."""

    def exploration(self, run: RunType) -> float:
        """The probability of ignoring the scores, and choosing uniformly among the available arms."""
        return 0.0

    def clock(self, run: RunType) -> float:
        """Declares that an arm's score changes only when that arm learns or is chosen, or when this number does.
        A choice among K arms then takes time log K.
        """
        return 0.0

    def merit(self, arm: ArmType, run: RunType) -> float:
        """The arm with the highest merit is the one to recommend, if there is no more exploring to do."""
        return arm.mean if arm.pulls > 0 else -math.inf

    def arm_fields(self, run: Run) -> Fields:
        if not self.uses_arm_features:
            return super().arm_fields(run)
        check_arm_features(self.label, int(run.n_arms), run.n_features)
        return {**super().arm_fields(run), "features": np.zeros(run.n_features)}
