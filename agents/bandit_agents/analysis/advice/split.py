"""Each arm's share of the next batch of visitors."""

import numpy as np

from bandit_gym.problems import Floats


def to_learn(chances: Floats, variances: Floats) -> Floats:
    """Top-two Thompson sampling (Russo, 2016), with the chances to be best and the variances of the means.

    A leader is drawn by its chance to be best, and a challenger likewise from the rest. Of the two, each gets
    the visitor in proportion to how uncertain its mean is. That is the split which closes their gap soonest.
    """
    challengers = np.maximum(chances, 1e-300) * (1 - np.eye(len(chances)))
    pairs = chances[:, None] * challengers / np.maximum(challengers.sum(axis=1, keepdims=True), 1e-300)
    shares: Floats = ((pairs + pairs.T) * variances[:, None] / (variances[:, None] + variances)).sum(axis=1)
    return shares if len(chances) > 1 else chances


def with_floor(shares: Floats, floor: float) -> Floats:
    return floor + (1 - floor * len(shares)) * shares
