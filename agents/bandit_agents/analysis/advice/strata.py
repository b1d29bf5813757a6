"""Fair comparisons where the split moved.

An arm that was shown most on good days, or to keen visitors, has a flattering mean (Simpson's paradox). So two
arms are compared within periods, which count alike for both (Mantel and Haenszel), and within a period each row
counts as 1 / its probability.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from bandit_agents.analysis import logged
from bandit_agents.analysis.advice.delays import shares_arrived
from bandit_agents.analysis.advice.samples import Moments, Sample
from bandit_gym.problems import Floats
from bandit_gym.tables import Counts, Log
from bandit_gym.tables.data import Integers
from bandit_gym.tables.periods import split_moved, tally

# The chance that steady rates pass for moving ones.
_FALSE_ALARM = 0.001


@dataclass(frozen=True)
class Cells:
    """One arm's rewards by period. Rows are powers of their deviations from the arm's mean, from the power 0."""

    sample: Sample
    sums: Floats  # (4, periods), with the rows' weights
    square_sums: Floats  # (3, periods), with the squares of those weights
    rows: float

    @property
    def visitors(self) -> Floats:
        """How many equally weighted visitors each period is worth."""
        return _ratio(self.sums[0] ** 2, self.square_sums[0])

    def weighted(self, periods: Floats) -> Sample:
        """The sample that the arm would have if its periods had these weights."""
        if not periods.any():
            return replace(self.sample, moments=Moments())
        weights = _ratio(periods / periods.sum(), self.sums[0])
        _, shift, second, third = (self.sums @ weights).tolist()
        inverse_count, linear, quadratic = (self.square_sums @ weights**2).tolist()
        variance = max(second - shift**2, 0.0)
        # Heavy rows may also be those that vary most.
        error = quadratic - 2 * shift * linear + shift**2 * inverse_count
        count = 1 / max(inverse_count, error / variance if variance > 1e-9 * second else 0.0)
        # The doubt about conversions that are still to come remains.
        count *= min(self.sample.moments.count / self.rows, 1.0)
        skew = third - 3 * shift * second + 2 * shift**3 if variance else 0.0
        mean = min(max(self.sample.moments.mean + shift, min(self.sample.bottom, 0.0)), max(self.sample.top, 0.0))
        return replace(self.sample, moments=Moments(count, mean, count * variance, count * skew))


@dataclass(frozen=True)
class Strata:
    """The cells of the arms that are being compared."""

    arms: Sequence[Cells]

    @classmethod
    def of(cls, table: Counts | Log, samples: Sequence[Sample], names: Sequence[str]) -> Self | None:
        """For these names, from a sample for each of the table's arms. None unless the split moved."""
        cells = _of_counts(table, samples) if isinstance(table, Counts) else _of_log(table, samples)
        if not cells:
            return None
        by_name = dict(zip(table.names, cells, strict=True))
        new = Cells(Sample(), np.zeros_like(cells[0].sums), np.zeros_like(cells[0].square_sums), 0.0)
        return cls([by_name.get(name, new) for name in names])

    def pair(self, arm: int, rival: int) -> tuple[Sample, Sample]:
        """Two arms' samples, over like visitors. They are empty if the two were never shown side by side."""
        overlap = self._overlap(arm, rival)
        return self.arms[arm].weighted(overlap), self.arms[rival].weighted(overlap)

    def samples(self) -> list[Sample]:
        """Each arm's sample, as it compares with the arm that was shown in the most periods."""
        arms = range(len(self.arms))
        anchor = max(arms, key=lambda arm: (np.count_nonzero(self.arms[arm].visitors), self.arms[arm].rows))
        overlaps = np.sum([self._overlap(arm, anchor) for arm in arms if arm != anchor], axis=0)
        base = self.arms[anchor].weighted(overlaps) if overlaps.any() else self.arms[anchor].sample
        return [base if arm == anchor else _levelled(*self.pair(arm, anchor), base.moments.mean) for arm in arms]

    def mislead(self, fair: Sequence[Sample]) -> bool:
        """Whether some arm's plain mean is further from its fair one than chance allows (Hausman's test)."""
        limit = float(special.ndtri(_FALSE_ALARM / 2 / len(fair))) ** 2
        for cells, sample in zip(self.arms, fair, strict=True):
            plain, weighted = cells.sample.moments, sample.moments
            if plain.count and not weighted.count:
                return True
            if 0 < weighted.count < plain.count:
                variance = max(plain.squares / plain.count, weighted.squares / weighted.count)
                if (plain.mean - weighted.mean) ** 2 > limit * variance * (1 / weighted.count - 1 / plain.count) > 0:
                    return True
        return False

    def _overlap(self, arm: int, rival: int) -> Floats:
        own, other = self.arms[arm].visitors, self.arms[rival].visitors
        return _ratio(own * other, own + other)


def _levelled(sample: Sample, anchor: Sample, level: float) -> Sample:
    """The sample as it would be in times when the anchor's mean is at this level."""
    moments, then = sample.moments, anchor.moments.mean
    # A fall is taken in proportion, which keeps a rate above 0.
    move = moments.mean * (level / then - 1) if 0 <= level < then and moments.mean >= 0 else level - then
    room = (sample.top if move > 0 else sample.bottom) - moments.mean
    if not moments.count or move * room <= 0:
        return sample
    share = min(move / room, 1.0)
    rest = Moments(
        (1 - share) * moments.count, moments.mean, (1 - share) * moments.squares, (1 - share) * moments.cubes
    )
    return replace(sample, moments=rest.plus(moments.mean + room, share * moments.count))


def _of_counts(counts: Counts, samples: Sequence[Sample]) -> list[Cells]:
    if counts.by_period is None or not split_moved(counts.by_period[0]):
        return []
    cells = []
    for sample, visitors, sales in zip(samples, *counts.by_period, strict=True):
        paid, unpaid = np.vander([sample.price - sample.moments.mean, -sample.moments.mean], 4, increasing=True)
        sums = np.outer(paid, sales) + np.outer(unpaid, visitors - sales)
        cells.append(Cells(sample, sums, sums[:3], sample.visitors))
    return cells


def _of_log(log: Log, samples: Sequence[Sample]) -> list[Cells]:
    if log.periods is None and not log.probabilities_vary:
        return []
    n_arms = len(samples)
    periods = np.zeros(len(log.arms), np.intp) if log.periods is None else log.periods
    weights = np.ones(len(log.arms)) if log.probabilities is None else log.probabilities.min() / log.probabilities
    counted = _settled(log, samples, periods)
    deviations = log.rewards - np.array([sample.moments.mean for sample in samples])[log.arms]
    terms, sums, square_sums = counted * weights, [], []
    for _ in range(4):
        sums.append(tally(log.arms, periods, n_arms, terms))
        square_sums.append(tally(log.arms, periods, n_arms, terms * weights))
        terms = terms * deviations
    if log.times is None:
        # Weights make up for a rare arm, but not for one that some visitors could not be shown at all.
        totals, errors = sums[0], logged.STANDARD_ERRORS * np.sqrt(square_sums[0])
        totals[totals + errors < (1 - logged.ROUNDING) * (totals - errors).max()] = 0
    rows = np.bincount(log.arms, counted, n_arms).tolist()
    return list(map(Cells, samples, np.stack(sums, axis=1), np.stack(square_sums[:3], axis=1), rows))


def _settled(log: Log, samples: Sequence[Sample], periods: Integers) -> Floats:
    """What each row counts for. Visitors who may yet convert count for less than one."""
    if log.times is None or log.reward_times is None:
        return np.ones(len(log.arms))
    paid, n_arms = log.rewards != 0, len(samples)
    arrived = shares_arrived(log.arms, paid, log.times, log.reward_times, [sample.still_to_come for sample in samples])
    heard, sales, others = (tally(log.arms, periods, n_arms, each) for each in (arrived, 1.0 * paid, 1.0 * ~paid))
    return np.where(paid, 1.0, _ratio(np.maximum(heard - sales, 0.0), others)[log.arms, periods])


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where the bottom is."""
    ratios: Floats = np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)
    return ratios
