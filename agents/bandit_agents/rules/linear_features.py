"""Frees a linear model from the units and offsets of its features.

A feature is measured from its first value, in units of its first change. That map never moves, so all that was
learned stays exact. What follows the data is the ridge penalty on each feature's weight.
"""

import math

import numpy as np

from bandit_agents.rules.fields import Floats, Run
from bandit_agents.rules.linear_algebra import padded, standardise

# The penalty on a weight is this × (the features that change between two rows) × (this feature's mean change)².
# Before any data, the context is then expected to explain about three quarters of a reward's variance.
_PENALTY = 0.25
# Moving a penalty costs an update of every arm, so it waits until it is off by this factor.
_SLACK = math.e
_NEXT_PENALTY = 64
# Taking more of a penalty away at once would lose digits.
LEAST_KEPT = 0.1
# Beyond this many units a feature is cut off, so that nothing overflows.
FARTHEST = 1e30


class FeatureRun(Run):
    point: Floats  # the context in the model's units, then 1 for the intercept
    origin: Floats
    unit: Floats  # infinite until the feature changes
    previous: Floats  # the last point that was learned from
    centre: Floats  # the mean of those points
    changes: Floats  # how often each feature differed from the previous point's
    distance: Floats  # and by how much in all
    penalty: Floats
    varying: float = 0.0  # how many features have changed
    column: float = -1.0  # the feature whose penalty the latest reward moved, or -1
    added_penalty: float = 0.0


def feature_fields(n_features: int, ridge: float, raw: bool) -> dict[str, Floats]:
    size = padded(n_features + 1)
    fields = {name: np.zeros(size) for name in ("point", "origin", "previous", "centre", "changes", "distance")}
    fields |= {"unit": np.full(size, 1.0 if raw else math.inf), "penalty": np.full(size, ridge)}
    if not raw or not n_features:
        # The 0 that follows the context becomes the intercept's 1.
        fields["origin"][n_features], fields["unit"][n_features] = -1.0, 1.0
    return fields


def set_point(run: FeatureRun, context: Floats) -> None:
    standardise(run.point, context, run.origin, run.unit, FARTHEST)


def set_units(run: FeatureRun, context: Floats) -> None:
    """A feature that has not changed has been 0 in any unit, so its unit can wait until it does."""
    if run.pulls == 1:
        for i in range(len(context)):
            run.origin[i] = context[i]
    if run.varying < len(context):
        for i in range(len(context)):
            if run.unit[i] == math.inf and context[i] != run.origin[i]:
                run.unit[i] = context[i] - run.origin[i]
                run.varying += 1


def record_point(run: FeatureRun) -> None:
    step = 1 / run.pulls
    for i in range(len(run.point)):
        change = abs(run.point[i] - run.previous[i])
        run.changes[i] += 1.0 if change > 0 else 0.0
        run.distance[i] += change
        run.centre[i] += (run.point[i] - run.centre[i]) * step
        run.previous[i] = run.point[i]


def move_a_penalty(run: FeatureRun, n_features: int, ridge: float) -> None:
    """Moves the penalty that is furthest from its aim, if any is far, and leaves its number in `run.column`.

    The mean change between rows stands in for a standard deviation. It is 1 for a one-hot column however rare, and
    an outlier soon fades from it.
    """
    # Once the penalties have settled, a look now and then will do.
    if run.column < 0 and run.pulls >= _NEXT_PENALTY and int(run.pulls) % _NEXT_PENALTY:
        return
    changing = 0.0
    for i in range(n_features):
        changing += run.changes[i] / run.pulls
    run.column, worst = -1.0, _SLACK
    for i in range(n_features):
        if run.changes[i] > 0:
            ratio = ridge * _PENALTY * changing * (run.distance[i] / run.changes[i]) ** 2 / run.penalty[i]
            # The margin keeps rounding from choosing between a column and its copy.
            if max(ratio, 1 / ratio) > 1.001 * worst:
                run.column, worst = i, max(ratio, 1 / ratio)
                run.added_penalty = run.penalty[i] * (max(ratio, LEAST_KEPT) - 1)
    if run.column >= 0:
        run.penalty[int(run.column)] += run.added_penalty
