"""Arms compared on like visitors.

An arm that was shown most on good days, or to keen visitors, has a flattering mean (Simpson's paradox). So two
arms are always compared within periods, which count alike for both (Mantel and Haenszel), and within a period
each row counts as 1 ÷ its probability. Without times there is one period.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from bandit_agents.analysis.advice.assignment import rounding
from bandit_agents.analysis.advice.samples import STANDARD_ERRORS, Moments, Sample
from bandit_agents.analysis.advice.visits import Visits
from bandit_gym.arrays import Floats
from bandit_gym.tables.durations import DAY, WEEK
from bandit_gym.tables.periods import split_moved, tally

# A gap has changed if it has moved by this many standard errors, which chance does once in a thousand tries.
_CHANGE = 3.1
# Less than these shares of the terms that have cancelled is rounding, and counts as 0.
_VARIANCE_ROUNDING, _MEAN_ROUNDING = 1e-9, 1e-12


class Comparison:
    def __init__(self, visits: Visits, samples: Sequence[Sample]) -> None:
        self._visits, self.plain = visits, samples
        self._means = np.array([sample.moments.mean for sample in samples])
        probabilities = visits.probabilities if visits.probabilities_vary else None
        weights = np.ones(len(visits.arms)) if probabilities is None else 1 / probabilities
        # Σ w·dᵏ and Σ w²·dᵏ by [k, arm, period], for a row's weight w and its deviation d from its arm's mean.
        deviations, sums, square_sums = visits.rewards - self._means[visits.arms], [], []
        for terms in accumulate([visits.counts * weights, deviations, deviations, deviations], np.multiply):
            sums.append(self._tally(terms))
            square_sums.append(sums[-1] if probabilities is None else self._tally(terms * weights))
        self._sums, self._square_sums = np.array(sums), np.array(square_sums[:3])
        self._shown = self._tally(visits.counts)
        # How many equally weighted visitors each arm has in each period: Kish's (Σ w)² ÷ Σ w².
        self._visitors = _ratio(self._sums[0] ** 2, self._square_sums[0])
        if probabilities is not None:
            # Weights make up for a rare arm, but not for one that some of a period's visitors could not be shown.
            most = self._tally(1 / (probabilities - rounding(probabilities)).clip(probabilities / 2))
            self._visitors[most + STANDARD_ERRORS * np.sqrt(self._square_sums[0]) < self._shown.sum(axis=0)] = 0
        self._period_weights = self._by_period(_week_weights(visits))
        self._pairs: dict[int, list[tuple[Sample, Sample]]] = {}

    def pair(self, arm: int, rival: int) -> tuple[Sample, Sample]:
        """Two arms' samples over like visitors. They are empty if the two were never shown side by side."""
        if arm not in self._pairs and rival in self._pairs:
            return self._pairs[rival][arm][::-1]
        if arm not in self._pairs:
            overlaps, everyone = self._overlaps(arm), range(len(self.plain))
            own, others = self._weighted([arm] * len(everyone), overlaps), self._weighted(everyone, overlaps)
            self._pairs[arm] = list(zip(own, others, strict=True))
        return self._pairs[arm][rival]

    @cached_property
    def split_moved(self) -> bool:
        return self._visits.probabilities_vary or split_moved(self._shown)

    @cached_property
    def samples(self) -> Sequence[Sample]:
        """Each arm's sample. If the split moved, it is as the arm compares with the one that ran the longest."""
        if not self.split_moved:
            return self.plain
        arms = range(len(self.plain))
        anchor = max(arms, key=lambda arm: (np.count_nonzero(self._visitors[arm]), self._visitors[arm].sum()))
        overlaps = np.delete(self._overlaps(anchor), anchor, axis=0).sum(axis=0, keepdims=True)
        base = self._weighted([anchor], overlaps)[0] if overlaps.any() else self.plain[anchor]
        return [base if arm == anchor else _at_level(*self.pair(anchor, arm), base.moments.mean) for arm in arms]

    def has_lately_fallen(self, high: int, low: int, tolerance: float, whole_week: bool) -> bool:
        """Whether, since some period, one arm's mean has been below the other's, and clearly by more than before."""
        times, overlaps = self._visits.times, self._overlaps(high, [low])[0]
        shared = np.flatnonzero(overlaps)
        if times is None or len(shared) < 2:
            return False
        weights, means = overlaps[shared], self._means[:, None] + _ratio(self._sums[1], self._sums[0])
        noise = sum(self.plain[arm].moments.variance / self._visitors[arm, shared] for arm in (high, low))
        terms = np.array([weights, weights * (means[high, shared] - means[low, shared]), weights**2 * noise])
        before, since = terms.cumsum(axis=1)[:, :-1], terms[:, ::-1].cumsum(axis=1)[:, -2::-1]
        earlier, recent = before[1] / before[0], since[1] / since[0]
        errors = np.sqrt(before[2] / before[0] ** 2 + since[2] / since[0] ** 2)
        fallen = (recent + tolerance < 0) & (earlier - recent > _CHANGE * errors)
        if whole_week and self._visits.dated:
            fallen &= self._by_period(times)[shared[1:]] <= times.max() - WEEK + DAY
        return bool(fallen.any())

    def _tally(self, terms: Floats) -> Floats:
        return tally(self._visits.arms, self._visits.periods, len(self.plain), terms)

    def _by_period(self, values: Floats) -> Floats:
        """Each period's mean of a value that each row has."""
        return _ratio(self._tally(self._visits.counts * values).sum(axis=0), self._shown.sum(axis=0))

    def _overlaps(self, arm: int, rivals: Sequence[int] | None = None) -> Floats:
        """For each rival, the weight of each period: more, the more it shows of both arms."""
        own, others = self._visitors[arm], self._visitors if rivals is None else self._visitors[list(rivals)]
        overlaps: Floats = _ratio(own * others, own + others) * self._period_weights
        return overlaps

    def _weighted(self, arms: Sequence[int], overlaps: Floats) -> list[Sample]:
        """The samples that these arms would have if their periods had these weights, a row for each.

        The rows' weights w are scaled to sum to 1, and d is a deviation from the arm's plain mean. The mean moves by
        shift = Σ w·d, and its squared error is Σ w²·(d - shift)².
        """
        rows = list(arms)
        scales = _ratio(_ratio(overlaps, overlaps.sum(axis=1, keepdims=True)), self._sums[0, rows])
        _, shift, w_d2, w_d3 = (self._sums[:, rows] * scales).sum(axis=2)
        w2, w2_d, w2_d2 = (self._square_sums[:, rows] * scales**2).sum(axis=2)
        mean, variance = self._means[rows] + shift, w_d2 - shift**2
        mean = np.where(np.abs(mean) > _MEAN_ROUNDING * np.abs(shift), mean, 0.0)
        variance = np.where(variance > _VARIANCE_ROUNDING * w_d2, variance, 0.0)
        third = np.where(variance > 0, w_d3 - 3 * shift * w_d2 + 2 * shift**3, 0.0)
        squared_error = w2_d2 - 2 * shift * w2_d + shift**2 * w2
        # The count is 1 ÷ Σ w², or variance ÷ squared error if that is less: heavy rows may also vary most.
        count = _ratio(np.ones(len(rows)), np.maximum(w2, _ratio(squared_error, variance)))
        moments = np.array([count, mean * (count > 0), count * variance, count * third]).T.tolist()
        return [replace(self.plain[arm], moments=Moments(*own)) for arm, own in zip(rows, moments, strict=True)]


def _week_weights(visits: Visits) -> Floats:
    """For each row, 1 ÷ how often its time of the week came round. A test of nine days then has one weekend."""
    if visits.times is None or not visits.dated or not len(visits.times):
        return np.ones(len(visits.arms))
    start, end = visits.span
    times = visits.times.clip(start, end)
    rounds: Floats = 1 + (times - start) // WEEK + (end - times) // WEEK
    return 1 / rounds


def _at_level(anchor: Sample, sample: Sample, level: float) -> Sample:
    """The sample as it would be in times when the anchor's mean is at this level.

    Its mean moves as the anchor's does: the share move ÷ room of its rewards go to its extreme on that side.
    """
    moments, then = sample.moments, anchor.moments.mean
    # A fall is taken in proportion, which keeps a rate above 0.
    move = moments.mean * (level / then - 1) if 0 <= level < then and moments.mean >= 0 else level - then
    room = (sample.top if move > 0 else sample.bottom) - moments.mean
    if not moments.count or move * room <= 0:
        return sample
    share = min(move / room, 1.0)
    kept = 1 - share
    rest = Moments(kept * moments.count, moments.mean, kept * moments.squares, kept * moments.cubes)
    return replace(sample, moments=rest.plus(moments.mean + room, share * moments.count))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where the bottom is."""
    ratios: Floats = np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)
    return ratios
