from dataclasses import dataclass

from bandit_agents.policies.maths import unit
from bandit_agents.rules.beta_prior import BetaPriorPolicy
from bandit_agents.rules.policy import FLOOR_OF_SAMPLING, Arm, Run


@dataclass(frozen=True)
class BetaThompson(BetaPriorPolicy):
    """Pulls the arm with the highest draw from Beta(a + successes, b + failures).

    It needs bounded rewards. One that lies a share x up the range counts as x successes and 1 - x failures.
    Agrawal and Goyal toss a coin with the chance x instead.
    Source: Thompson, "On the likelihood that one unknown probability exceeds another", 1933.

    Args:
        prior: The pair (a, b), or a list with a pair for each arm. (3, 97) says "about 3%, as if from 100 pulls".
            By default, and for an arm added to such a list, it is (1, 1): all rates are equally likely.

    >>> agent = Agent(BetaThompson(), n_arms=2, reward_range=(0, 10), seed=0)
    >>> agent.update(0, 10.0)  # Beta(2, 1) beats Beta(1, 1) two times in three
    >>> agent.probabilities.round(1).tolist()
    [0.7, 0.3]
    """

    logging_floor = FLOOR_OF_SAMPLING

    def score(self, arm: Arm, run: Run) -> float:
        a, b = self.given_or(arm, 1.0, 1.0)
        return run.low + run.width * self.posterior_draw(arm, run, unit(arm.mean, run), a, b)
