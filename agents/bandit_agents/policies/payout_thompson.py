from dataclasses import dataclass

from bandit_agents.policies.base import Run
from bandit_agents.policies.beta_thompson import posterior_draw
from bandit_agents.policies.maths import exp, log, uniform
from bandit_agents.policies.payout import PayoutArm, PayoutPolicy, outcomes, share

# The prior chance that an arm whose payouts have all been equal has a second, larger one.
_DOUBT = 0.01


@dataclass(frozen=True)
class PayoutThompson(PayoutPolicy):
    """Thompson sampling for arms that pay nothing or one fixed amount: payout · Beta(1 + paid, 1 + unpaid).

    Until an arm has paid, its payout is the top of the range. One that pays two amounts, or a negative one,
    is learned on the whole range instead.
    Source: this library; it builds on Thompson (1933).

    >>> agent = Agent(PayoutThompson(), n_arms=2, reward_range=(0, 4), seed=0)
    >>> agent.update(0, 1.0)  # 1 · Beta(2, 1) beats 4 · Beta(1, 1) one time in six
    >>> agent.probabilities.round(1).tolist()
    [0.2, 0.8]
    """

    def score(self, arm: PayoutArm, run: Run) -> float:
        low, high = outcomes(arm, run)
        chance = share(arm.mean, low, high)
        # Now and then, suppose that a Beta(1, payouts) share of payouts is the top of the range. Otherwise an
        # arm that pays 1 or 10 and happens to pay 1 first would be written off for ever.
        hidden_share = 1 - exp(log(min(uniform(run) / _DOUBT, 1.0)) / max(chance * arm.pulls, 1.0))
        high += hidden_share * (run.high - high)
        return low + (high - low) * posterior_draw(run, chance, arm.pulls)
