"""Which arms are beaten, and so whether to stop. Every claim is one test of the rule `Confident`, on two arms."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from bandit_agents.analysis.advice.comparison import Comparison
from bandit_agents.analysis.advice.question import Question
from bandit_agents.analysis.advice.samples import Sample, samples_of
from bandit_agents.analysis.advice.visits import Visits
from bandit_agents.stopping.confident import Confident

# Unless a tolerance is given, it is this share of the leader's `scale`: a convention, which --tolerance replaces.
_USUAL_TOLERANCE = 0.05
# For speed, only as many leaders are tried against the rest as make this many pairs. That can only delay a verdict.
_MOST_PAIRS = 20_000
# An end of a lift's interval is sought up to 2^this times as far off as the first step, and then to 2^-this of that.
_DOUBLINGS = 24


class Verdict:
    """The evidence in some visits. If it is `withheld`, no arm counts as beaten."""

    def __init__(self, visits: Visits, question: Question, withheld: bool) -> None:
        self.visits, self._question = visits, question
        self.sign = -1 if question.lower_is_better else 1
        self.comparison = Comparison(visits, samples_of(visits, question.reward_range))
        lowest, highest = (float(visits.rewards.min()), float(visits.rewards.max())) if len(visits.arms) else (0.0, 0.0)
        if lowest == highest:
            # Rewards that have all been one amount are sales, and a visitor may yet not buy.
            lowest, highest = min(lowest, 0.0), max(highest, 0.0)
        self.lowest, self.highest = lowest, highest
        low, high = question.reward_range or (-math.inf, math.inf)
        self._rule = Confident(question.delta)
        self._run = self._rule.new_run(n_arms=question.tested, lowest=lowest, highest=highest, low=low, high=high)
        # Making an arm takes longer than testing it, so the same two serve for every test.
        self._two_arms = self._rule.new_arm(), self._rule.new_arm()
        # An arm and a rival that it would beat, but for the recent data.
        self.reversals: list[tuple[int, int]] = []
        self.beaten = [False] * visits.n_arms if withheld else self._find_beaten(self.reversals)
        self.finalists = [] if withheld else self._find_finalists(self.reversals)

    @cached_property
    def ranked(self) -> list[int]:
        """The arms that have data, from the best mean to the worst."""
        samples = self.comparison.samples
        known = [arm for arm, sample in enumerate(self.comparison.plain) if sample.moments.count]
        return sorted(known, key=lambda arm: (not samples[arm].moments.count, -self.sign * samples[arm].moments.mean))

    @cached_property
    def tolerance(self) -> float:
        if self._question.tolerance is not None or not self.ranked:
            return self._question.tolerance or 0.0
        return _USUAL_TOLERANCE * self.scale(self.comparison.samples[self.ranked[0]])

    def scale(self, sample: Sample) -> float:
        """The size beside which a gap is large or small. For a rate of 99%, it is the 1% that do not convert."""
        mean = sample.moments.mean
        top = self.highest if math.isnan(sample.price) else sample.top
        return max(min(abs(mean), math.sqrt(sample.moments.variance), top - mean if mean > 0 else math.inf), 0.0)

    def is_above(self, high: Sample, low: Sample, tolerance: float = 0.0) -> bool:
        """Whether the first mean is surely above the second, less the tolerance."""
        if not (high.moments.count and low.moments.count and high.moments.mean + tolerance > low.moments.mean):
            return False
        rule = Confident(self._question.delta, tolerance) if tolerance else self._rule
        own, other = self._two_arms
        for arm, sample in (own, high), (other, low):
            arm.pulls, arm.mean, arm.value = sample.moments.count, sample.moments.mean, sample.price
            arm.squares, arm.cubes = sample.moments.squares, sample.moments.cubes
        return rule.beats(own, other, self._run)

    def lift_interval(self, arm: int, control: int) -> tuple[float, float]:
        """The lifts that the test does not rule out. So it leaves out 0 just when one arm is above the other."""
        base, own = self.comparison.pair(control, arm)
        if base.moments.mean <= 0 or not own.moments.count:
            return math.nan, math.nan
        ratio = own.moments.mean / base.moments.mean
        step = 1 / (own.moments.count + base.moments.count)
        low = _first(lambda factor: self.is_above(own, base.scaled(factor)), ratio, -step)
        high = _first(lambda factor: self.is_above(base.scaled(factor), own), ratio, step)
        return (max(low, 0.0) if own.bottom >= 0 else low) - 1, high - 1

    @cached_property
    def _leaders(self) -> list[int]:
        def cautious_mean(arm: int) -> float:
            # Two standard errors back, so that arms with a lucky handful of visitors do not fill the list.
            moments = self.comparison.plain[arm].moments.plus(self.lowest).plus(self.highest)
            return self.sign * moments.mean - 2 * math.sqrt(moments.variance / moments.count)

        return sorted(self.ranked, key=cautious_mean, reverse=True)[: _MOST_PAIRS // self.visits.n_arms]

    def _find_beaten(self, reversals: list[tuple[int, int]]) -> list[bool]:
        arms = range(self.visits.n_arms)
        beaten = [any(self._beats(leader, arm, 0.0, reversals) for leader in self._leaders) for arm in arms]
        # Arms that ran at different times can beat one another in a ring.
        return [False] * len(arms) if all(beaten) else beaten

    def _find_finalists(self, reversals: list[tuple[int, int]]) -> list[int]:
        """The one arm that is not beaten; or several that are each within the tolerance of the best; or none yet."""
        left = [arm for arm, beaten in enumerate(self.beaten) if not beaten]
        if len(left) == 1:
            return left
        tried = [arm for arm in self.ranked if arm in self._leaders and not self.beaten[arm]]
        good = [a for a in tried if all(a == b or self._beats(a, b, self.tolerance, reversals) for b in left)]
        return good if len(good) > 1 else []

    def _beats(self, arm: int, rival: int, tolerance: float, reversals: list[tuple[int, int]]) -> bool:
        """A lead that the recent data reverse does not count, and is added to `reversals`."""
        high, low = self.comparison.pair(arm, rival)[:: self.sign]
        if arm == rival or not self.is_above(high, low, tolerance):
            return False
        # A test that is over cannot wait to see whether its last few days were only its weekend.
        first, second = (arm, rival)[:: self.sign]
        if self.comparison.has_lately_fallen(first, second, tolerance, whole_week=self._question.finished):
            reversals.append((arm, rival))
            return False
        return True


def _first(holds: Callable[[float], bool], start: float, step: float) -> float:
    """The nearest number to the start at which something holds, in the direction of the step. It may be infinite."""
    near = start
    for far in (start + step * 2.0 ** np.arange(0, 2 * _DOUBLINGS, 2)).tolist():
        if holds(far):
            for _ in range(_DOUBLINGS):
                middle = (near + far) / 2
                near, far = (near, middle) if holds(middle) else (middle, far)
            return float(far)
        near = far
    return math.copysign(math.inf, step)
