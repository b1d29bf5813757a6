"""Whether to stop, by the rule `Confident`, and if not, how far off that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bandit_agents.analysis.advice.posteriors import Posteriors
from bandit_agents.analysis.advice.samples import Floats, Moments, Sample
from bandit_agents.analysis.advice.split import with_floor
from bandit_agents.stopping.confident import Confident
from bandit_gym.checks import MAX_STEPS

# Unless a tolerance is given, arms are as good as equal when they are within this share of the best mean.
_USUAL_TOLERANCE = 0.05
_FUTURES, _HALVINGS = 41, 10


@dataclass(frozen=True)
class Judge:
    """The stopping rule, as `advise` applies it to arms that were tested together."""

    delta: float
    tolerance: float | None
    n_arms: int  # with those left out, since they may have been left out for their results

    def margin(self, samples: Sequence[Sample]) -> float:
        if self.tolerance is not None:
            return self.tolerance
        return _USUAL_TOLERANCE * abs(max((s.moments.mean for s in samples if s.moments.count), default=0.0))

    def finalists(self, samples: Sequence[Sample]) -> list[int]:
        """The winner alone; or several arms that are each within the tolerance of the best; or none yet."""
        strict, lenient = Confident(self.delta), Confident(self.delta, self.margin(samples))
        arms = [
            strict.new_arm(
                number=number,
                pulls=sample.moments.count,
                mean=sample.moments.mean,
                squares=sample.moments.squares,
                cubes=sample.moments.cubes,
                value=sample.price,
            )
            for number, sample in enumerate(samples)
        ]
        lowest, highest = min(s.lowest for s in samples), max(s.highest for s in samples)
        run = strict.new_run(n_arms=self.n_arms, lowest=lowest, highest=highest)
        if lenient.decide(arms, run) < 0:
            return []
        if (winner := strict.decide(arms, run)) >= 0:
            return [winner]
        arms.sort(key=lambda arm: -arm.mean)
        good_enough = [arm.number for arm in arms if lenient.beats_all(arm, arms, run)]
        return good_enough if len(good_enough) > 1 else []

    def more_visitors(self, samples: Sequence[Sample], shares: Floats, floor: float, *, earning: bool) -> float:
        """The median of the visitors still needed, over futures whose true means are drawn from the posteriors."""
        futures = _Futures(samples, shares, floor, earning)
        few, many = 10.0, float(MAX_STEPS)
        for _ in range(_HALVINGS):
            middle = math.sqrt(few * many)
            ended = sum(bool(self.finalists(futures.after(middle, number))) for number in range(_FUTURES))
            few, many = (few, middle) if ended > _FUTURES / 2 else (middle, many)
        return math.inf if many == MAX_STEPS else round(many, 1 - math.floor(math.log10(many)))


class _Futures:
    def __init__(self, samples: Sequence[Sample], shares: Floats, floor: float, earning: bool) -> None:
        # A new arm is taken to be like the best so far.
        leader = max(samples, key=lambda sample: (sample.moments.count > 0, sample.moments.mean))
        self.samples = samples
        self.posteriors = Posteriors.of([sample if sample.moments.count else leader for sample in samples])
        # The futures come in mirrored pairs, which steadies their median. The seed is fixed, and so is the answer.
        half = np.random.default_rng(0).random((_FUTURES // 2, len(samples)))
        means = self.posteriors.quantiles(np.vstack([half, 1 - half, np.full(len(samples), 0.5)]))
        self.rates = (means - self.posteriors.low) / self.posteriors.width
        self.shares = np.tile(shares, (_FUTURES, 1))
        if earning:
            # A split that earns will drift from today's towards the best arm.
            best = means == means.max(axis=1, keepdims=True)
            self.shares = (self.shares + [with_floor(row / row.sum(), floor) for row in best]) / 2

    def after(self, visitors: float, future: int) -> list[Sample]:
        low, high = self.posteriors.low.tolist(), (self.posteriors.low + self.posteriors.width).tolist()
        counts, rates = (visitors * self.shares[future]).tolist(), self.rates[future].tolist()
        return [
            replace(sample, moments=_grown(sample.moments, *arm))
            for sample, *arm in zip(self.samples, low, high, counts, rates, strict=True)
        ]


def _grown(moments: Moments, low: float, high: float, count: float, rate: float) -> Moments:
    return moments.plus(high, count * rate).plus(low, count * (1 - rate))
