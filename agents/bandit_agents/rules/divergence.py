"""How easily one coin is told from another."""

import numpy as np

from bandit_gym.random.elementary import SMALLEST_NORMAL, log, quiet


@quiet
def kl(p: float, q: float) -> float:
    """The Kullback–Leibler divergence of Bernoulli(p) from Bernoulli(q)."""
    paid, unpaid = p * log(p / q), (1 - p) * log((1 - p) / (1 - q))
    return np.float64(max((paid if p >= SMALLEST_NORMAL else 0.0) + (unpaid if p < 1 else 0.0), 0.0))
