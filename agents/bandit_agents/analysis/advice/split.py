"""Each arm's share of the next batch of visitors."""

import numpy as np

from bandit_gym.arrays import Floats, Mask


def next_shares(goal: str, chances: Floats, variances: Floats, beaten: Mask) -> Floats:
    """The shares before the floor, from the chances to be best. A beaten arm gets none."""
    left = ~beaten if not beaten.all() else beaten
    odds = np.maximum(chances[left], 1e-300)
    shares = np.zeros(len(chances))
    shares[left] = odds / odds.sum() if goal == "earn" else to_learn(odds / odds.sum(), variances[left])
    return shares


def to_learn(chances: Floats, variances: Floats) -> Floats:
    """Top-two Thompson sampling (Russo, 2016), with the chances to be best and the variances of the means.

    A leader is drawn by its chance to be best, and a challenger likewise from the rest. Of the two, each gets
    the visitor in proportion to how uncertain its mean is. That is the split which closes their gap soonest.
    """
    challengers = np.maximum(chances, 1e-300) * (1 - np.eye(len(chances)))
    pairs = chances[:, None] * challengers / np.maximum(challengers.sum(axis=1, keepdims=True), 1e-300)
    shares: Floats = ((pairs + pairs.T) * variances[:, None] / (variances[:, None] + variances)).sum(axis=1)
    return shares if len(chances) > 1 else chances
