"""Conversions that have not arrived yet.

Each arm's delays are its own. Up to a late delay, the chance to convert at each age is counted from the
visitors who reached that age (Kaplan and Meier). Beyond it that chance decays exponentially, and the answer is
averaged over the decay times that the data allow.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bandit_gym.problems import Floats

# The decay times that are considered, as multiples of the longest delay seen: a day allows for a month.
_DECAY_TIMES = np.geomspace(1e-6, 30, 600)
_BINS_PER_DOUBLING = 16
# Where the delays leave an arm's total open, it is taken to be within a factor of about e^this of the others'.
_LIKENESS = 0.35


@dataclass(frozen=True)
class _Outlook:
    """An arm's conversions to come, for each decay time."""

    visitors: int
    conversions: int
    log_weights: Floats
    to_come: Floats
    variances: Floats
    unwatched: Floats  # those that would come at ages which no visitor has reached

    def weights(self, log_prior: Floats | float = 0.0) -> Floats:
        logarithms = self.log_weights + log_prior
        weights: Floats = np.exp(logarithms - logarithms.max())
        return weights / float(weights.sum())

    @property
    def log_rates(self) -> Floats:
        return np.asarray(np.log((self.conversions + self.to_come) / self.visitors), np.float64)

    def settled(self, log_prior: Floats) -> tuple[float, float, float]:
        weights = self.weights(log_prior)
        to_come = float(weights @ self.to_come)
        # The decay is only a model, so what it says of ages that nobody has reached is in doubt by half its size.
        variance = float(
            weights @ (self.variances + (self.to_come - to_come) ** 2) + (weights @ self.unwatched / 2) ** 2
        )
        # Rubin's rule: the variance of complete counts, plus that of the part which is guessed.
        rate = (self.conversions + to_come) / self.visitors
        complete = self.visitors * rate * (1 - rate)
        visitors = self.visitors * (complete / (complete + variance) if complete > 0 else 1.0)
        return visitors, visitors * rate, to_come


def allow_for_delays(
    times: Floats, reward_times: Floats, rewards: Floats, rows: list[NDArray[np.intp]]
) -> list[tuple[float, float, float]]:
    """For each arm: the settled visitors and conversions that would tell as much, and the conversions to come.

    The present is the latest time in the log.
    """
    now = _present(times, reward_times)
    paid = rewards != 0
    sold = [own[paid[own]] for own in rows]
    delays = [np.sort(reward_times[own] - times[own]) for own in sold]
    ages = [np.sort(now - times[own[~paid[own]]]) for own in rows]
    decay_times = _DECAY_TIMES * max(float(own.max(initial=0.0)) for own in delays)
    if decay_times[0] == 0:
        return [(float(len(own)), float(len(sales)), 0.0) for own, sales in zip(rows, sold, strict=True)]

    outlooks = {arm: _outlook(own, ages[arm], decay_times) for arm, own in enumerate(delays) if len(own)}
    log_means = {arm: own.log_rates + math.log(np.abs(rewards[sold[arm]]).mean()) for arm, own in outlooks.items()}
    centres, precisions = [], []
    for arm, outlook in outlooks.items():
        centres.append(outlook.weights() @ log_means[arm])
        doubt = outlook.weights() @ (log_means[arm] - centres[-1]) ** 2 + 1 / outlook.conversions
        precisions.append(1 / (doubt + _LIKENESS**2))
    typical = np.average(centres, weights=precisions)
    # Student's t with four degrees of freedom, which gives way to data that disagree.
    totals = {
        arm: outlook.settled(-2.5 * np.log1p(((log_means[arm] - typical) / _LIKENESS) ** 2 / 4))
        for arm, outlook in outlooks.items()
    }
    visitors_per_sale = max(visitors / sales for visitors, sales, _ in totals.values())
    for arm in set(range(len(rows))) - set(totals):
        # An arm with no conversion may be the slowest that is considered. That is no reason to think it the best.
        heard = float(-np.expm1(-ages[arm] / decay_times[-1]).sum())
        totals[arm] = max(heard, min(len(ages[arm]), visitors_per_sale)), 0.0, 0.0
    return [totals[arm] for arm in range(len(rows))]


def shares_arrived(
    arms: NDArray[np.intp], paid: NDArray[np.bool_], times: Floats, reward_times: Floats, to_come: list[float]
) -> Floats:
    """For each row, the chance that a conversion would have come by now.

    Long delays are the ones not seen yet, so each arm's are stretched until they leave its conversions to come.
    """
    ages, shares = _present(times, reward_times) - times, np.ones(len(times))
    for arm in np.flatnonzero(to_come).tolist():
        own = np.flatnonzero(arms == arm)
        delays, ordered = np.sort((reward_times[own] - times[own])[paid[own]]), np.sort(ages[own])
        too_young = len(own) * to_come[arm] / (to_come[arm] + len(delays))
        low, high = 0.25, 256.0
        for _ in range(16):
            middle = math.sqrt(low * high)
            low, high = (
                (middle, high) if np.searchsorted(ordered, middle * delays).mean() < too_young else (low, middle)
            )
        shares[own] = np.searchsorted(low * delays, ages[own], side="right") / len(delays)
    return shares


def _present(times: Floats, reward_times: Floats) -> float:
    return max(float(times.max()), float(np.fmax.reduce(reward_times, initial=-math.inf)))


def _outlook(delays: Floats, ages: Floats, decay_times: Floats) -> _Outlook:
    """From the sorted delays of an arm's conversions, and the sorted ages of its other visitors."""
    # The tail's share shrinks as conversions accrue, so that delays of any shape are right in the end.
    early = len(delays) - math.ceil(3 * len(delays) ** (2 / 3))
    cut = delays[early - 1] if early > 0 else 0.0
    head, tail = delays[delays <= cut], delays[delays > cut] - cut

    younger = np.searchsorted(ages, head)
    hazards = 1 / (len(ages) - younger + len(delays) - np.arange(len(head)) - 0.5)
    hazards_left = np.append(np.cumsum(hazards[::-1])[::-1], 0.0)
    reach_tail = np.exp(-hazards_left[np.searchsorted(head, ages, side="right")])
    to_come = np.array([(1 - reach_tail).sum()])
    variances = np.array([((hazards * np.append(0.0, np.cumsum(reach_tail))[younger]) ** 2).sum()])
    log_weights, unwatched = np.zeros((2, 1))

    if len(tail) and len(ages):
        decay = decay_times[:, None]
        tail_ages, counts, reaching = _binned(np.maximum(ages - cut, 0.0), reach_tail, decay_times[0])
        tail_delays, sales, _ = _binned(tail, tail, decay_times[0])
        exposure = -np.expm1(-tail_ages / decay) @ counts - np.expm1(-tail_delays / decay) @ sales
        # Before the data, all scales are alike up to the longest delay, and beyond it twice as long is half as likely.
        log_prior = -np.log1p(_DECAY_TIMES)
        log_weights = log_prior - len(tail) * np.log(decay_times * exposure) - tail.sum() / decay_times
        hazard_left = (len(tail) / exposure)[:, None] * np.exp(-tail_ages / decay)
        to_come = to_come - np.expm1(-hazard_left) @ reaching
        variances = variances + ((hazard_left * np.exp(-hazard_left)) @ reaching) ** 2 / len(tail)
        unwatched = -np.expm1(-hazard_left[:, -1]) * reaching.sum()
    variances = variances + to_come * (1 - to_come / max(len(ages), 1))
    return _Outlook(len(delays) + len(ages), len(delays), log_weights, to_come, variances, unwatched)


def _binned(times: Floats, weights: Floats, shortest: float) -> tuple[Floats, Floats, Floats]:
    """The mean time, the count and the total weight in each bin of a log scale."""
    bins = (np.log2(1 + times / shortest) * _BINS_PER_DOUBLING).astype(np.intp)
    counts = np.bincount(bins)
    totals = np.array([np.bincount(bins, times), counts, np.bincount(bins, weights)], np.float64)[:, counts > 0]
    return totals[0] / totals[1], totals[1], totals[2]
