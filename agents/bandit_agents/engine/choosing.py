"""From scores to a chosen arm, in every lane. Each loop over lanes is meant to become vector code.

`available` lists the arms that may be chosen, or is None for all. A place is a position in that list.
"""

import math
from typing import Any

import numpy as np

from bandit_agents.engine.memory import local_array, local_copy
from bandit_agents.engine.state import ARMS_ABREAST, LANES, arm_of, header_of, key_of, parameters_of, slot
from bandit_gym.random.streams import draw, to_uniform
from bandit_gym.rewards import ROUNDING

_score = slot("score")
_exploration = slot("exploration")
_exp = slot("exp")
_BOLTZMANN: bool = slot("boltzmann")
_USES_BEST_MEAN: bool = slot("uses_best_mean")
_SAMPLES: bool = slot("samples")
_COSTLY_SCORE: bool = slot("costly_score")
_ONE_PASS: bool = slot("one_pass")
USES_PROBABILITY: bool = slot("uses_probability")
# Each leading arm adds this and its place to one sum, which then holds both the count and the place.
_LEADER = 2**32


class NaNError(ValueError):
    pass


def choose(state: Any, available: Any, chosen: Any) -> None:
    """Put each lane's next arm into `chosen`."""
    run, policy = local_copy(header_of(state)), local_copy(parameters_of(state))
    count = _count(run, available)
    keys = local_array(LANES, np.uint64)
    best, total = local_array(LANES, np.float64), local_array(LANES, np.float64)
    places = local_array(LANES, np.int64)
    _draw_keys(state, run.choices, keys)
    _score_arms(state, available, keys, best)

    exploration = _chance_to_explore(policy, run)
    if _BOLTZMANN or USES_PROBABILITY or not _find_only_leader(state, available, best, places):
        _weigh(state, available, best, total)
        for lane in range(LANES):
            # What is left of the uniform draw, after the share that explores, is uniform again.
            best[lane] = (to_uniform(keys[lane]) - exploration) / (1.0 - exploration) * total[lane]
        _find_by_weight(state, available, best, places)
        if USES_PROBABILITY:
            _normalise(state, available, total, exploration)

    places_per_chance = count / exploration
    for lane in range(LANES):
        uniform = to_uniform(keys[lane])
        place = int(uniform * places_per_chance) if uniform <= exploration else places[lane]
        chosen[lane] = _arm_at(available, min(place, count - 1))
    header_of(state).choices += np.uint64(1)


def assess(state: Any, draw_number: int) -> None:
    """Work out every arm's `score` and `probability` without choosing."""
    run, policy = local_copy(header_of(state)), local_copy(parameters_of(state))
    keys = local_array(LANES, np.uint64)
    best, total = local_array(LANES, np.float64), local_array(LANES, np.float64)
    _draw_keys(state, run.choices + np.uint64(draw_number), keys)
    _score_arms(state, None, keys, best)
    _weigh(state, None, best, total)
    _normalise(state, None, total, _chance_to_explore(policy, run))


def _draw_keys(state: Any, choice: Any, keys: Any) -> None:
    """Each lane's key for its choice of this number."""
    for lane in range(LANES):
        keys[lane] = draw(key_of(state, lane), np.uint64(2) * choice)


def _chance_to_explore(policy: Any, run: Any) -> float:
    """Within [0, 1], since schedules such as c / t start above 1."""
    chance = float(_exploration(policy, run))
    if math.isnan(chance):
        raise NaNError("the policy's exploration is NaN; does it divide by run.pulls, which starts at 0?")
    return min(max(chance, 0.0), 1.0)


def _count(run: Any, available: Any) -> int:
    return int(run.n_arms) if available is None else len(available)


def _arm_at(available: Any, place: int) -> int:
    return place if available is None else int(available[place])


def _tie_level(best: float) -> float:
    """The lowest score that only rounding parts from the best."""
    return best * (1 - ROUNDING if best > 0 else 1 + ROUNDING)


def _score_arms(state: Any, available: Any, keys: Any, best: Any) -> None:
    """Store every arm's score, and find the highest."""
    run, policy = local_copy(header_of(state)), local_copy(parameters_of(state))
    count = _count(run, available)
    best_means = local_array(LANES, np.float64)
    for lane in range(LANES):
        best_means[lane] = best[lane] = -math.inf
    if _USES_BEST_MEAN:
        for place in range(count):
            for lane in range(LANES):
                arm = arm_of(state, _arm_at(available, place), lane)
                mean = arm.mean if arm.pulls > 0 else -math.inf
                best_means[lane] = mean if mean > best_means[lane] else best_means[lane]

    failed = False
    # For one lane, a costly score takes several arms at once, even if some of them do not exist.
    abreast = ARMS_ABREAST if LANES == 1 and _COSTLY_SCORE and available is None else 1
    for row in range((count + abreast - 1) // abreast):
        for cell in range(LANES * abreast):
            place, lane = (row * abreast + cell, 0) if LANES == 1 else (row, cell)
            number = _arm_at(available, place)
            score = _score_one(state, policy, run, number, lane, keys[lane], best_means[lane], True)
            failed |= math.isnan(score) & (place < count)
            if _ONE_PASS:
                best[lane] = score if score > best[lane] else best[lane]
    if failed:
        _score_again(state, available, keys, best_means)
    if not _ONE_PASS:
        for place in range(count):
            for lane in range(LANES):
                score = arm_of(state, _arm_at(available, place), lane).score
                best[lane] = score if score > best[lane] else best[lane]


def _find_only_leader(state: Any, available: Any, best: Any, places: Any) -> bool:
    """The common case, done quickly: find the place of the best score, unless some lane has a tie."""
    level = local_array(LANES, np.float64)
    for lane in range(LANES):
        level[lane], places[lane] = _tie_level(best[lane]), -_LEADER
    count = _count(header_of(state), available)
    if LANES == 1 and count <= 16:
        return _find_only_leader_by_branching(state, available, level[0], places)
    for place in range(count):
        for lane in range(LANES):
            leads = arm_of(state, _arm_at(available, place), lane).score >= level[lane]
            places[lane] += _LEADER + place if leads else 0
    ties = 0
    for lane in range(LANES):
        ties += not 0 <= places[lane] < count
    return ties == 0


def _find_only_leader_by_branching(state: Any, available: Any, level: float, places: Any) -> bool:
    """For one lane and few arms. The processor predicts branches, and starts on the pull before the scores are in."""
    leader = 0
    while arm_of(state, _arm_at(available, leader), 0).score < level:
        leader += 1
    places[0], rival, count = leader, leader + 1, _count(header_of(state), available)
    while rival < count and arm_of(state, _arm_at(available, rival), 0).score < level:
        rival += 1
    return rival == count


def _score_one(
    state: Any, policy: Any, run: Any, number: int, lane: int, key: Any, best_mean: float, single_try: bool
) -> float:
    """The score, or NaN if a sampler was given a single try and rejected it."""
    run.key, run.best_mean = draw(key, np.uint64(number + 2)), best_mean
    run.single_try, run.rejected = single_try, False
    arm = arm_of(state, number, lane)
    score = _score(policy, arm, run)
    arm.score = math.nan if run.rejected else score
    return float(arm.score)


def _score_again(state: Any, available: Any, keys: Any, best_means: Any) -> None:
    if _SAMPLES:
        run, policy = local_copy(header_of(state)), local_copy(parameters_of(state))
        failed = False
        for place in range(_count(run, available)):
            number = _arm_at(available, place)
            for lane in range(LANES):
                if math.isnan(arm_of(state, number, lane).score):
                    score = _score_one(state, policy, run, number, lane, keys[lane], best_means[lane], False)
                    failed |= math.isnan(score)
        if not failed:
            return
    raise NaNError("the policy's score is NaN; does it divide by the pulls of an arm that has none?")


def _weigh(state: Any, available: Any, best: Any, total: Any) -> None:
    """Store each arm's weight in its `probability`. Measured from the best score, none can overflow."""
    coldness = 1 / parameters_of(state).temperature
    for lane in range(LANES):
        total[lane] = 0.0
    for place in range(_count(header_of(state), available)):
        for lane in range(LANES):
            arm = arm_of(state, _arm_at(available, place), lane)
            if _BOLTZMANN:
                weight = _exp((arm.score - best[lane]) * coldness) if arm.score < best[lane] else 1.0
            else:
                weight = 1.0 if arm.score >= _tie_level(best[lane]) else 0.0
            arm.probability = weight
            if LANES > 1 or not _BOLTZMANN:
                total[lane] += weight
    if LANES == 1 and _BOLTZMANN:
        # Apart, because a running sum would stop the exponentials from taking several arms at once.
        for place in range(_count(header_of(state), available)):
            total[0] += arm_of(state, _arm_at(available, place), 0).probability


def _find_by_weight(state: Any, available: Any, target: Any, places: Any) -> None:
    """Find the first place at which the weights add up to the target."""
    so_far = local_array(LANES, np.float64)
    for lane in range(LANES):
        so_far[lane], places[lane] = 0.0, 0
    for place in range(_count(header_of(state), available) - 1):
        for lane in range(LANES):
            so_far[lane] += arm_of(state, _arm_at(available, place), lane).probability
            places[lane] += so_far[lane] < target[lane]


def _normalise(state: Any, available: Any, total: Any, exploration: float) -> None:
    count = _count(header_of(state), available)
    if available is not None:
        place = 0
        for number in range(int(header_of(state).n_arms)):
            if place < count and available[place] == number:
                place += 1
            else:
                for lane in range(LANES):
                    arm_of(state, number, lane).probability = 0.0
    for lane in range(LANES):
        total[lane] = (1 - exploration) / total[lane]
    for place in range(count):
        for lane in range(LANES):
            arm = arm_of(state, _arm_at(available, place), lane)
            arm.probability = arm.probability * total[lane] + exploration / count
