"""How many more visitors would show that one arm is better than another by a stated lift."""

import math
from dataclasses import dataclass, replace

from scipy import special

from bandit_agents.analysis.advice.question import Question
from bandit_agents.analysis.advice.samples import Moments, Sample
from bandit_agents.analysis.advice.verdict import Verdict
from bandit_gym.checks import MAX_STEPS

# The conventions of planning a test: the chance to show a lift that is there, and a lift that is worth showing.
POWER, _USUAL_LIFT = 0.8, 0.1
# The lift seen so far gets a forecast too, if it is between these multiples of the usual one.
_LARGER, _HARD_TO_BELIEVE = 1.5, 20


@dataclass(frozen=True)
class Forecast:
    """If `arm` is better than `rival` by `lift`, then `visitors` more will show it with the chance POWER."""

    arm: int
    rival: int
    lift: float
    visitors: float


def forecasts(verdict: Verdict, question: Question) -> list[Forecast]:
    """For the control and its best challenger, or else the two leaders: at the stated lift, and perhaps that seen."""
    left = [arm for arm in verdict.ranked if not verdict.beaten[arm]]
    if question.control is not None and question.control in left and len(left) > 1:
        left = [next(arm for arm in left if arm != question.control), question.control]
    if len(left) < 2:
        return []
    arm, rival = left[:2]
    own, other = verdict.comparison.pair(arm, rival)
    base = abs(_padded(other).mean)
    if not (own.moments.count and other.moments.count and base and verdict.lowest < verdict.highest):
        return []
    usual = _significant(_USUAL_LIFT * verdict.scale(replace(other, moments=_padded(other))) / base, 1)
    lifts = [question.lift or usual]
    if question.lift is None and other.moments.mean:
        seen = _significant(verdict.sign * (own.moments.mean - other.moments.mean) / abs(other.moments.mean), 2)
        lifts += [seen] if _LARGER * usual <= seen <= _HARD_TO_BELIEVE * usual else []
    even = 1 / verdict.beaten.count(False)
    shares = (even, even) if question.split is None else (float(question.split[arm]), float(question.split[rival]))
    return [Forecast(arm, rival, lift, _visitors(verdict, own, other, lift * base, shares)) for lift in lifts if lift]


def _visitors(verdict: Verdict, own: Sample, other: Sample, gap: float, shares: tuple[float, float]) -> float:
    """The fewest after which the test would pass, even with the luck that is worse than POWER of all luck."""
    truths = _at(own, _padded(other).mean + verdict.sign * gap), _padded(other)
    if truths[0] is None:
        return math.nan
    futures = list(zip((own, other), (truths[0], truths[1]), shares, (-verdict.sign, verdict.sign), strict=True))

    def is_shown(visitors: float) -> bool:
        counts = [sample.moments.count + visitors * share for sample, _, share, _ in futures]
        noises = [
            visitors * share * truth.variance / n**2 for (_, truth, share, _), n in zip(futures, counts, strict=True)
        ]
        luck = float(special.ndtri(POWER)) / (math.sqrt(sum(noises)) or math.inf)
        ends = []
        for (sample, truth, share, way), count, noise in zip(futures, counts, noises, strict=True):
            mean = (sample.moments.count * sample.moments.mean + visitors * share * truth.mean) / count
            mean += way * luck * noise
            shape = _at(sample, mean) or truth
            scale = count / shape.count
            ends.append(replace(sample, moments=Moments(count, mean, scale * shape.squares, scale * shape.cubes)))
        high, low = ends[:: verdict.sign]
        return verdict.is_above(high, low)

    few, many = 1.0, float(MAX_STEPS)
    if is_shown(few):
        return 0.0
    if not is_shown(many):
        return math.inf
    while many > 1.002 * few:
        middle = math.sqrt(few * many)
        few, many = (few, middle) if is_shown(middle) else (middle, many)
    return _significant(many, 3 if many >= 100 else 1)


def _padded(sample: Sample) -> Moments:
    """With two imagined rewards, so that an arm which has not paid yet has a mean and a variance."""
    return sample.moments.plus(sample.bottom, 0.5).plus(sample.top, 0.5)


def _at(sample: Sample, mean: float) -> Moments | None:
    """Rewards like the sample's, but with this mean. None if a fixed price cannot give it."""
    if sample.varied:
        return replace(_padded(sample), mean=mean)
    if not sample.bottom < mean < sample.top:
        return None
    rate = (mean - sample.bottom) / (sample.top - sample.bottom)
    return Moments().plus(sample.top, rate).plus(sample.bottom, 1 - rate)


def _significant(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")
