"""Passes over the available arms' scores and weights, in every lane."""

import math

import numpy as np

from bandit_agents.engine.steps.scratch import local_array
from bandit_agents.engine.steps.slots import HOOKS, LANES, LAYOUT, NEEDS
from bandit_agents.engine.steps.state import (
    Available,
    arm_of,
    count_of,
    header_of,
    number_at,
)
from bandit_gym.arrays import Floats, Integers
from bandit_gym.rewards import ROUNDING

# Up to this many arms, one run finds its leader sooner by branching. It changes no result.
_SHORT_SCAN = 16
# Each leader adds this and its position to a sum. One leaves just its position, and a tie more than any position.
_A_LEADER = 2**32


def tie_level(best: float) -> float:
    """The lowest score that only rounding parts from the best."""
    return best * (1 - ROUNDING if best > 0 else 1 + ROUNDING)


def weight_of(score: float, best: float, inverse_temperature: float) -> float:
    """Arms are drawn in proportion to their weights, so ties for the best score are broken at random."""
    if NEEDS.boltzmann:
        return HOOKS.boltzmann_weight(score, best, inverse_temperature)
    return 1.0 if score >= tie_level(best) else 0.0


def find_best_scores(state: Floats, available: Available, best: Floats) -> None:
    for lane in range(LANES):
        best[lane] = -math.inf
    for position in range(count_of(state, available)):
        for lane in range(LANES):
            score = arm_of(state, number_at(available, position), lane).score
            best[lane] = score if score > best[lane] else best[lane]


def find_only_leaders(state: Floats, available: Available, positions: Integers) -> bool:
    """The common case, done quickly: find the position of the best score, unless some lane has a tie."""
    levels = local_array(LANES, np.float64)
    find_best_scores(state, available, levels)
    for lane in range(LANES):
        levels[lane], positions[lane] = tie_level(levels[lane]), -_A_LEADER
    count = count_of(state, available)
    # With a context the leader changes at random, and branches would be mispredicted.
    if LANES == 1 and count <= _SHORT_SCAN and not LAYOUT.n_features:
        return _find_only_leader_by_branching(state, available, levels[0], positions)
    for position in range(count):
        for lane in range(LANES):
            leads = arm_of(state, number_at(available, position), lane).score >= levels[lane]
            positions[lane] = positions[lane] + (_A_LEADER + position) if leads else positions[lane]
    highest = 0
    for lane in range(LANES):
        highest = max(highest, positions[lane])
    return highest < _A_LEADER


def _find_only_leader_by_branching(state: Floats, available: Available, level: float, positions: Integers) -> bool:
    """The processor predicts branches, and so starts on the pull before the scores are in."""
    leader = 0
    while arm_of(state, number_at(available, leader), 0).score < level:
        leader += 1
    positions[0], rival, count = leader, leader + 1, count_of(state, available)
    while rival < count and arm_of(state, number_at(available, rival), 0).score < level:
        rival += 1
    return rival == count


def weigh(state: Floats, available: Available, best: Floats, totals: Floats) -> None:
    """Store each arm's weight in its `probability`."""
    inverse_temperature, count = header_of(state).inverse_temperature, count_of(state, available)
    for lane in range(LANES):
        totals[lane] = 0.0
    for position in range(count):
        for lane in range(LANES):
            arm = arm_of(state, number_at(available, position), lane)
            arm.probability = weight_of(arm.score, best[lane], inverse_temperature)
            if LANES > 1 or not NEEDS.boltzmann:
                totals[lane] += arm.probability
    if LANES == 1 and NEEDS.boltzmann:
        # Apart, because a running sum would stop the exponentials from taking several arms at once.
        for position in range(count):
            totals[0] += arm_of(state, number_at(available, position), 0).probability


def find_by_weight(state: Floats, available: Available, targets: Floats, positions: Integers) -> None:
    """Find the first position at which the weights add up to the target."""
    so_far = local_array(LANES, np.float64)
    for lane in range(LANES):
        so_far[lane], positions[lane] = 0.0, 0
    for position in range(count_of(state, available) - 1):
        for lane in range(LANES):
            so_far[lane] += arm_of(state, number_at(available, position), lane).probability
            positions[lane] += so_far[lane] < targets[lane]


def normalise(state: Floats, available: Available, totals: Floats, exploration: Floats) -> None:
    """Turn the weights into probabilities, with the exploration in them. If learning may ask, the others get 0."""
    count = count_of(state, available)
    scales, floors = local_array(LANES, np.float64), local_array(LANES, np.float64)
    for lane in range(LANES):
        scales[lane], floors[lane] = (1 - exploration[lane]) / totals[lane], exploration[lane] / count
    for position in range(count):
        for lane in range(LANES):
            arm = arm_of(state, number_at(available, position), lane)
            arm.probability = arm.probability * scales[lane] + floors[lane]
    if NEEDS.probability and available is not None:
        position = 0
        for number in range(header_of(state).all_arms):
            if position < count and number_at(available, position) == number:
                position += 1
            else:
                arm_of(state, number, 0).probability = 0.0
