from dataclasses import dataclass

from bandit_agents.policies.maths import exp, log, uniform
from bandit_agents.rules.learned_prior import LearnedPriorPolicy, LearnedPriorRun
from bandit_agents.rules.moments import MomentsArm
from bandit_agents.rules.payout import FULL_DOUBT, NO_DOUBT, outcomes, share
from bandit_agents.rules.policy import FLOOR_OF_SAMPLING

# The share of draws that suppose a hidden payout, with full doubt (even odds) and with some.
_OFTEN, _SELDOM = 0.5, 0.01


@dataclass(frozen=True)
class PayoutThompson(LearnedPriorPolicy[LearnedPriorRun]):
    """Thompson sampling for arms that pay nothing or one amount: amount · Beta(a + paid, b + unpaid).

    Until an arm has paid, its amount is the top of the range, unless the agent was told its value.
    Source: this library; it builds on Thompson (1933).

    Args:
        prior: The pair (a, b), or a list with a pair for each arm. (3, 97) says "pays about 3% of the time, as if from
            100 pulls". An arm added to a list gets (1, 1). By default the prior is learned from all the arms.

    >>> agent = Agent(PayoutThompson(prior=(1, 1)), n_arms=2, reward_range=(0, 4), values=[1, 4], seed=0)
    >>> agent.update(0, 1.0)  # 1 · Beta(2, 1) beats 4 · Beta(1, 1) one time in six
    >>> agent.probabilities.round(1).tolist()
    [0.2, 0.8]
    """

    logging_floor = FLOOR_OF_SAMPLING

    def score(self, arm: MomentsArm, run: LearnedPriorRun) -> float:
        low, high, doubt = outcomes(arm, run)
        chance = share(arm.mean, low, high)
        a, b = self.prior_of_coin(arm, run, low, high)
        # Now and then, suppose that a Beta(1, payouts) share of payouts is the top of the range. Otherwise an
        # arm that pays 1 or 10 and happens to pay 1 first would be written off for ever.
        luck = min(uniform(run) / (_OFTEN if doubt == FULL_DOUBT else _SELDOM), 1.0)
        hidden_share = 1 - exp(log(luck) / max(chance * arm.pulls, 1.0))
        high += 0.0 if doubt == NO_DOUBT else hidden_share * (run.high - high)
        return low + (high - low) * self.posterior_draw(arm, run, chance, a, b)
