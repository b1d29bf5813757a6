import math
from dataclasses import dataclass

import numpy as np

from bandit_agents.rules.linear_model import LinearArm, LinearRun
from bandit_agents.rules.linear_shared import Shareable
from bandit_gym.checks import check_number
from bandit_gym.random.elementary import LN2, MANTISSA_BITS

_BITS_OF_ONE = 1023 << MANTISSA_BITS
_LOG_OF_A_BIT: float = LN2 / 2**MANTISSA_BITS


@dataclass(frozen=True)
class LinUCB(Shareable):
    """Pulls the arm with the highest predicted reward in this context, plus α standard errors of that prediction.

    With `textbook`, the index is x · w + α √(x · A⁻¹x), where A = λI + Σ x xᵀ and w = A⁻¹ Σ r x over the arm's pulls.
    With `shared`, A and w are over all pulls, and x is the arm's own row of the context.
    By default the model has an intercept and finds its scales in the data, and the bonus grows slowly for an arm
    that is neglected: see docs/contexts.md.
    Source: Li, Chu, Langford and Schapire, "A contextual-bandit approach to personalized news article
    recommendation", 2010, algorithm 1.

    Args:
        alpha: Multiplies the bonus for exploring.
        ridge: Multiplies the penalty that holds the weights near 0. With `textbook` it is the penalty, λ.
        textbook: Take features and rewards as they are, with no intercept and a noise variance of 1.
        shared: One model for all arms. The context then has a row of features for each arm.

    >>> agent = Agent(LinUCB(textbook=True), n_arms=2, n_features=1)
    >>> agent.update(0, 10.0, context=[2.0])  # A = 5 and w = 4, so at x = -1 the index is -4 + √0.2, against 0 + 1
    >>> agent.act(context=[-1.0]), agent.act(context=[1.0])
    (1, 0)
    >>> agent = Agent(LinUCB(textbook=True, shared=True), n_arms=2, n_features=1)
    >>> agent.update(0, 10.0, context=[2.0])  # now w = 4 holds for arm 1 too
    >>> agent.act(context=[[1.0], [3.0]]), agent.act(context=[[1.0], [-3.0]])
    (1, 0)
    """

    alpha: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("alpha", self.alpha, 0)

    def score(self, arm: LinearArm, run: LinearRun) -> float:
        mean, variance, neglect = self.predict(arm, run)
        if arm.pending > 0 and not self.textbook:
            # The rewards to come will narrow the bound. Counting them now spreads a batch over the arms.
            variance *= max(arm.pulls, 1.0) / (arm.pulls + arm.pending)
        return mean + self.alpha * math.sqrt(variance * (1 + _rough_log(neglect)))


def _rough_log(x: float) -> float:
    """ln x at each power of 2, with straight lines between. It is read off the bits, which is far quicker."""
    return float(np.float64(x).view(np.int64) - _BITS_OF_ONE) * _LOG_OF_A_BIT
