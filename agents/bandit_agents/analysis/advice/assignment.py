"""Whether the arms have the visitors that they were meant to have. If not, rows were lost, and not at random."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bandit_agents.analysis.advice.samples import STANDARD_ERRORS
from bandit_agents.analysis.advice.visits import Visits
from bandit_gym.arrays import Floats
from bandit_gym.tables.choices import option
from bandit_gym.text import printable

# The chance that one look at a sound test is refused. It is a tenth of the usual 0.001, since a test has many looks.
_FALSE_ALARM = 1e-4
# A lesser mismatch only holds the verdict back, until more visitors show whether it was chance.
_SUSPICIOUS = 0.01
_CAUSE = "rows may have been lost or doubled, which would decide the test by itself; mend the data, or if"


def lost_rows_warning(names: Sequence[str], visits: Visits, split: Floats | None, new: Sequence[str]) -> str:
    """Why no verdict can be trusted yet, if there is a reason. A clear mismatch is refused."""
    of_split = "" if split is None else _check_split(names, visits.visitors, split, new)
    return _check_probabilities(names, visits) or of_split


def _check_split(names: Sequence[str], visitors: Floats, split: Floats, new: Sequence[str]) -> str:
    """An arm without visitors may have lost every row. It is never refused, since it may have just been added."""
    uneven = _check_shares(names, visitors, split, 0.0, "the split", "the split was another, give that")
    for name, count, share in zip(names, visitors, split, strict=True):
        if not count and name not in new and (1 - share) ** visitors.sum() < _SUSPICIOUS:
            return printable(
                f"Check for lost rows, since {name!r} has no visitors, and should have about "
                f"{share * visitors.sum():,.0f}; if it has just been added, use {option('new', name)}."
            )
    return uneven


def _check_probabilities(names: Sequence[str], visits: Visits) -> str:
    if visits.probabilities is None or not len(visits.arms):
        return ""
    way_out = f"the probabilities are wrong, leave them out with {option('probability', '')}"
    slack, shares = rounding(visits.probabilities), np.zeros(visits.n_arms)
    shares[visits.arms] = visits.probabilities
    if not visits.probabilities_vary and shares.sum() <= 1 + visits.n_arms * slack + 1e-9:
        # Equal probabilities are rounded alike.
        slack *= bool(np.ptp(visits.probabilities))
        return _check_shares(names, visits.visitors, shares, slack, "the probabilities", way_out)
    # Weighted by 1 / probability, an arm's rows stand for all the visitors who could be shown it. Too few may only mean
    # that it was added late. Too many means that another arm's rows are missing.
    least = np.bincount(visits.arms, 1 / (visits.probabilities + slack), visits.n_arms)
    most = np.bincount(visits.arms, 1 / np.maximum(visits.probabilities - slack, slack), visits.n_arms)
    variances = np.bincount(visits.arms, (1 - visits.probabilities) / visits.probabilities**2, visits.n_arms)
    for arm in np.flatnonzero(least - len(visits.arms) > STANDARD_ERRORS * np.sqrt(variances) + 1).tolist():
        short = (least[arm] - most > STANDARD_ERRORS * np.sqrt(variances[arm] + variances)) & (most > 0)
        if short.any():
            other = int(np.where(short, most, np.inf).argmin())
            raise ValueError(
                f"the rows do not match the probabilities, by which {names[other]!r} has only "
                f"{most[other] / least[arm]:.1%} of its due beside {names[arm]!r}; {_CAUSE} {way_out}"
            )
    return ""


def rounding(probabilities: Floats) -> float:
    """How far the logged probabilities may be from the true ones. 0.33 may be rounded, but 0.1 and 0.25 are meant."""
    if np.allclose(20 * probabilities, np.round(20 * probabilities), rtol=0, atol=1e-9):
        return 0.0
    decimals = (digits for digits in range(2, 7) if (np.abs(probabilities.round(digits) - probabilities) < 1e-9).all())
    return 0.5 * 10.0 ** -next(decimals, 7)


def _check_shares(
    names: Sequence[str], visitors: Floats, shares: Floats, slack: float, stated: str, way_out: str
) -> str:
    """Pearson's test for a sample ratio mismatch."""
    shown = np.flatnonzero(visitors)
    if len(shown) < 2:
        return ""
    visitors, shares = visitors[shown], shares[shown]
    expected = visitors.sum() * shares / shares.sum()
    terms = (np.abs(visitors - expected) - expected * slack / shares).clip(0) ** 2 / expected
    chance, arm = special.chdtrc(len(shown) - 1, terms.sum()), int((visitors / expected).argmin())
    mismatch = printable(
        f"{stated}: {names[shown[arm]]!r} has {visitors[arm]:,.0f} of {visitors.sum():,.0f}, and should have about "
        f"{expected[arm]:,.0f}"
    )
    if chance < _FALSE_ALARM:
        raise ValueError(f"the visitors do not match {mismatch}; {_CAUSE} {way_out}")
    return f"Check for lost rows, since the visitors stray from {mismatch}." if chance < _SUSPICIOUS else ""
