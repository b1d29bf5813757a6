"""A prior that is learned from all the arms (empirical Bayes), for the payout policies and for `advise`.

It is the arms' mean rewards that are taken to be alike, and not their chances to pay. So the prior is the mean and
the precision (1 / variance) of a new arm's mean reward, with rewards moved to [0, 1]. Each arm, as a coin between
two outcomes of its own, gets the Beta that has those two moments.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from typing_extensions import TypeVar

from bandit_agents.rules.beta_prior import BetaPriorPolicy
from bandit_agents.rules.moments import MomentsArm
from bandit_agents.rules.payout import PayoutPolicy, PayoutRun, outcomes

# The fit ends once a round moves the variance by less than this share, and the mean by less than this share of a
# standard deviation. Both are far less certain than that.
_SETTLED, _MOST_ROUNDS = 0.05, 30
# No prior is worth fewer pulls than the uniform one, Beta(1, 1).
_LEAST_STRENGTH = 2.0


class LearnedPriorRun(PayoutRun):
    # At first, those of the uniform distribution.
    prior_mean: float = 1 / 2
    prior_precision: float = 12.0
    typical_noise: float = 1 / 4  # the variance of a typical arm's rewards, were its mean the prior's


LearnedRunType = TypeVar("LearnedRunType", bound=LearnedPriorRun, default=LearnedPriorRun)


@dataclass(frozen=True)
class LearnedPriorPolicy(PayoutPolicy[LearnedRunType], BetaPriorPolicy[MomentsArm, LearnedRunType]):
    """A payout policy that learns its prior, unless it is given one."""

    def fit_prior(self, arms: Sequence[MomentsArm], run: LearnedPriorRun) -> None:
        # Two arms have too little to teach each other: on the hidden payouts of benchmarks/regret.py it did harm.
        if self.prior is None and run.pulls > 0 and len(arms) > 2:
            fit(arms, run)

    def prior_of_coin(self, arm: MomentsArm, run: LearnedPriorRun, low: float, high: float) -> tuple[float, float]:
        """The Beta(a, b) of the arm's chance to pay `high` rather than `low`."""
        a, b = beta_parameters(run, low, high)
        # Below 1, a Beta would rule out chances near an end, on evidence that came from other arms.
        return self.given_or(arm, max(a, 1.0), max(b, 1.0))


def beta_parameters(run: LearnedPriorRun, low: float, high: float) -> tuple[float, float]:
    """The Beta(a, b) under which a coin's mean has the prior's moments. If there is none, it is the uniform one.

    >>> run = LearnedPriorRun(low=0, high=8, width=8, prior_mean=1 / 8, prior_precision=128)  # 1 ± √½
    >>> [float(x) for high in (8, 4, 1) for x in beta_parameters(run, 0, high)]
    [1.625, 11.375, 1.25, 3.75, 1.0, 1.0]
    """
    below, above = _distances(run.prior_mean, run, low, high)
    # An arm that pays far more than the others may do so just as often, so it is not held to the prior more firmly.
    strength = _strength(min(below * above, run.typical_noise), run.prior_precision)
    a = strength * below / (below + above)
    return (a, strength - a) if strength > _LEAST_STRENGTH else (1.0, 1.0)


def fit(arms: Sequence[MomentsArm], run: LearnedPriorRun) -> None:
    """Set the run's prior.

    Under the right prior, the arms' posteriors average to that prior, however the pulls were chosen. Each round
    solves this for the first two moments, with an arm weighted by the share of its posterior that its own pulls
    decide. One imagined arm keeps the fit vague while the real ones say little.
    """
    pulls, paid = _LEAST_STRENGTH, _LEAST_STRENGTH / 2
    for arm in arms:
        pulls += arm.pulls
        paid += arm.pulls * _unit(arm.mean, run)
    mean = paid / pulls
    variance, weights, noises = _vague_variance(mean), 0.0, 0.0

    for _ in range(_MOST_ROUNDS):
        weights, moves, squares, widening, skews, noises = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for arm in arms:
            if arm.pulls > 0:
                low, high, _doubt = outcomes(arm, run)
                below, above = _distances(mean, run, low, high)
                strength = _strength(below * above, 1 / variance)
                weight = arm.pulls / (arm.pulls + strength)
                move = weight * (_unit(arm.mean, run) - mean)
                weights, moves, squares = weights + weight, moves + move, squares + move * move
                noises += weight * max(below * above, 0.0)
                # A coin's posterior widens as it moves towards even odds.
                skew = (above - below) / (arm.pulls + strength + 1) if strength > _LEAST_STRENGTH else 0.0
                widening, skews = widening + skew * move, skews + skew * weight

        # The imagined arm has paid each end of the range once, and adds the freedom that the mean takes.
        imagined = 2 / (2 + _strength(mean * (1 - mean), 1 / variance))
        step, before = (moves + imagined * (1 / 2 - mean)) / (weights + imagined), variance
        mean, widening = mean + step, widening - step * skews
        # weights · variance = squares + widening + vague. A narrowing divides, or the rounds could swing for ever.
        variance = squares + max(widening, 0.0) + _vague_variance(mean)
        variance /= max(weights, 1.0) + max(-widening, 0.0) / before
        if step * step < _SETTLED**2 * before and abs(variance - before) < _SETTLED * before:
            break
    # The mean and the variance are uncertain too, and a single arm says nothing of how arms differ.
    run.prior_mean, run.prior_precision = mean, max(weights - 1, 0.0) / ((weights + 1) * variance)
    run.typical_noise = noises / max(weights, 1.0)


def _vague_variance(mean: float) -> float:
    """Of the Beta with this mean whose lesser parameter is ½, as in Jeffreys' prior."""
    nearer = min(mean, 1 - mean)
    return nearer * nearer * (1 - nearer) / (1 / 2 + nearer)


def _strength(noise: float, precision: float) -> float:
    """How many pulls the prior is worth, a + b, to an arm whose rewards have this variance."""
    return max(noise * precision - 1, _LEAST_STRENGTH)


def _distances(mean: float, run: PayoutRun, low: float, high: float) -> tuple[float, float]:
    """From the low outcome up to the prior's mean, and from there to the high one."""
    return mean - _unit(low, run), _unit(high, run) - mean


def _unit(reward: float, run: PayoutRun) -> float:
    return (reward - run.low) * (1 / run.width)
