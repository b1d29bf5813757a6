"""From scores to a chosen arm, in every lane."""

import math

import numpy as np

from bandit_agents.engine.errors import RuleError
from bandit_agents.engine.steps.kept_weights import add_up_weights
from bandit_agents.engine.steps.restarting import probed_position
from bandit_agents.engine.steps.scanning import find_best_scores, find_by_weight, find_only_leaders, normalise, weigh
from bandit_agents.engine.steps.scoring import EXPLORATION, SET_PROBABILITIES, score_arms, show_best_mean
from bandit_agents.engine.steps.scratch import local_array, local_copy
from bandit_agents.engine.steps.slots import (
    HEADER_LENGTH,
    HOOKS,
    LANES,
    LAYOUT,
    NEEDS,
    PARAMETERS_LENGTH,
)
from bandit_agents.engine.steps.state import (
    Available,
    arm_of,
    arms_of,
    count_of,
    header_of,
    key_of,
    number_at,
    policy_of,
    position_of,
    run_of,
)
from bandit_agents.engine.steps.tournament import pick_from_tree, tree_can_pick
from bandit_agents.policies.epsilon_greedy import epsilon_greedy
from bandit_agents.rules.change_points import NO_ARM
from bandit_gym.arrays import Floats, Integers
from bandit_gym.random.streams import Keys, draw, to_uniform

# A position in the stream of a lane that no choice or reward reaches.
_RECOMMENDATION = np.uint64(2**62)
# More choices than a run makes, so that trials share no draws with them.
_TRIALS_APART = np.uint64(2**44)


def choose(state: Floats, available: Available, chosen: Integers) -> None:
    """Put each lane's next arm into `chosen`: score the arms, pick one by the scores, and toss the ε coin."""
    keys, picked, count = local_array(LANES, np.uint64), local_array(LANES, np.int64), count_of(state, available)
    best_means, exploration = local_array(LANES, np.float64), local_array(LANES, np.float64)
    _prepare(state, available, header_of(state).choices, keys, best_means, exploration, False)

    probed = probed_position(state, available) if NEEDS.restarts and not NEEDS.probability else NO_ARM
    if probed != NO_ARM:
        picked[0] = probed
    elif LAYOUT.has_tree and count == header_of(state).n_arms and tree_can_pick(state):
        picked[0] = position_of(available, pick_from_tree(state, _rest_of_draw(keys[0], exploration[0])))
    else:
        _scan(state, available, keys, best_means, exploration, picked)

    for lane in range(LANES):
        position = epsilon_greedy(to_uniform(keys[lane]), exploration[lane], count, picked[lane])
        chosen[lane] = number_at(available, position)
    header_of(state).choices += np.uint64(1)


def assess(state: Floats, available: Available, trial: int, surveyed: bool) -> None:
    """Work out every arm's `score` and `probability` without choosing. Trial 0 has the draws of the next choice."""
    keys, best_means = local_array(LANES, np.uint64), local_array(LANES, np.float64)
    exploration, totals = local_array(LANES, np.float64), local_array(LANES, np.float64)
    choice = header_of(state).choices + np.uint64(trial) * _TRIALS_APART
    _prepare(state, available, choice, keys, best_means, exploration, surveyed)
    _find_weights(state, available, keys, best_means, totals)
    normalise(state, available, totals, exploration)


def read_probabilities(state: Floats, chosen: Integers, probabilities: Floats) -> None:
    """The chance of each lane's latest choice, for `learn`. It is 1 for a rule that does not ask for it."""
    for lane in range(LANES):
        probabilities[lane] = arm_of(state, chosen[lane], lane).probability if NEEDS.probability else 1.0


def recommend(state: Floats, available: Available, lane: int) -> int:
    """The arm of the highest merit. Ties are broken at random, but in the same way all through a run."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    key = draw(key_of(state, lane), _RECOMMENDATION)
    leader, best, best_lot = number_at(available, 0), -math.inf, np.uint64(0)
    for position in range(count_of(state, available)):
        number = number_at(available, position)
        merit = HOOKS.merit(policy_of(parameters, state), arm_of(state, number, lane), run_of(header, state, lane))
        lot = draw(key, np.uint64(number))
        if merit > best or (merit == best and lot > best_lot):
            leader, best, best_lot = number, merit, lot
    return leader


def _prepare(
    state: Floats,
    available: Available,
    choice: np.uint64,
    keys: Keys,
    best_means: Floats,
    exploration: Floats,
    surveyed: bool,
) -> None:
    """Each lane's key for its choice of this number, its scores, and its chance to explore."""
    for lane in range(LANES):
        # Choices take the even positions of a lane's random stream, and rewards the odd ones.
        keys[lane] = draw(key_of(state, lane), np.uint64(2) * choice)
    if not LAYOUT.keeps_weights:
        score_arms(state, available, keys, best_means, surveyed)
    # Inside a loop, LLVM would work out every branch of a schedule, however costly.
    shared, failed = 0.0 if NEEDS.explores_by_lane else _chance_to_explore(state, keys, 0), False
    for lane in range(LANES):
        exploration[lane] = _chance_to_explore(state, keys, lane) if NEEDS.explores_by_lane else shared
        failed |= math.isnan(exploration[lane])
    if failed:
        raise RuleError("the policy's exploration is NaN; does it divide by run.pulls, which starts at 0?")


def _chance_to_explore(state: Floats, keys: Keys, lane: int) -> float:
    """Within [0, 1], since schedules such as c / t start above 1; or NaN."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    run = run_of(header, state, lane)
    run.key = draw(keys[lane], EXPLORATION)
    chance = HOOKS.exploration(policy_of(parameters, state), run)
    least = run.least_exploration if LAYOUT.is_live else 0.0
    return 1.0 if chance > 1 else least if chance < least else chance


def _rest_of_draw(key: np.uint64, exploration: float) -> float:
    """What is left of the uniform draw, after the share that explores, is uniform again."""
    rest: float = (to_uniform(key) - exploration) / (1.0 - exploration)
    return rest


def _scan(
    state: Floats, available: Available, keys: Keys, best_means: Floats, exploration: Floats, positions: Integers
) -> None:
    if (
        NEEDS.boltzmann
        or NEEDS.sets_probabilities
        or NEEDS.probability
        or not find_only_leaders(state, available, positions)
    ):
        totals, targets = local_array(LANES, np.float64), local_array(LANES, np.float64)
        _find_weights(state, available, keys, best_means, totals)
        for lane in range(LANES):
            targets[lane] = _rest_of_draw(keys[lane], exploration[lane]) * totals[lane]
        find_by_weight(state, available, targets, positions)
        if NEEDS.probability:
            normalise(state, available, totals, exploration)


def _find_weights(state: Floats, available: Available, keys: Keys, best_means: Floats, totals: Floats) -> None:
    """Leave each available arm's weight in its `probability`."""
    probed = probed_position(state, available) if NEEDS.restarts else NO_ARM
    if probed != NO_ARM:
        for position in range(count_of(state, available)):
            arm_of(state, number_at(available, position), 0).probability = 1.0 if position == probed else 0.0
        totals[0] = 1.0
        return
    if LAYOUT.keeps_weights:
        add_up_weights(state, keys, best_means, totals)
        return
    if not NEEDS.sets_probabilities:
        best = local_array(LANES, np.float64)
        find_best_scores(state, available, best)
        weigh(state, available, best, totals)
        return
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    run, arms = run_of(header, state, 0), arms_of(state, available, 0)
    run.key = draw(keys[0], SET_PROBABILITIES)
    show_best_mean(run, best_means[0])
    for arm in arms:
        arm.probability = 0.0
    HOOKS.set_probabilities(policy_of(parameters, state), arms, run)
    total = 0.0
    for arm in arms:
        total += arm.probability if arm.probability >= 0 else math.nan
    if not 0 < total < math.inf:
        raise RuleError("set_probabilities must leave finite numbers of 0 or more, and at least one above 0")
    totals[0] = total
