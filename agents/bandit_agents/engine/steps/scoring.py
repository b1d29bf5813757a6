"""Working out the arms' scores, in every lane."""

import math

import numpy as np

from bandit_agents.engine.errors import RuleError
from bandit_agents.engine.steps.scratch import local_copy
from bandit_agents.engine.steps.slots import (
    HEADER_LENGTH,
    HOOKS,
    LANES,
    LAYOUT,
    NEEDS,
    PARAMETERS_LENGTH,
    Header,
    StoredArm,
)
from bandit_agents.engine.steps.state import (
    Available,
    arm_of,
    arms_of,
    count_of,
    header_of,
    number_at,
    policy_of,
    run_of,
)
from bandit_agents.engine.steps.tournament import place_in_tree, rebuild_tree
from bandit_agents.rules.rule import Rule
from bandit_gym.arrays import Floats
from bandit_gym.random.streams import Keys, draw

# A choice's key branches for each method that may draw. An arm's score takes its number plus 2.
EXPLORATION, SURVEY, SET_PROBABILITIES = (np.uint64(2**40 + branch) for branch in range(3))
# A prior is fitted again once the rewards have grown by half, and by 16. More often gains next to nothing on the
# problems of benchmarks/regret.py.
_GROWTH_FOR_A_FIT, _REWARDS_FOR_A_FIT = 0.5, 16.0
# A fit visits every arm, so it also waits for a reward for every four arms, or an amendment for every 64.
_ARMS_A_REWARD, _ARMS_AN_AMENDMENT = 4, 64


def score_arms(state: Floats, available: Available, keys: Keys, best_means: Floats, surveyed: bool) -> None:
    """Bring the available arms' scores up to date."""
    if NEEDS.fits_prior:
        fit_prior_if_due(state)
    ticked = _read_clock(state) if NEEDS.has_clock else False
    if not LAYOUT.keeps_scores:
        _find_best_means(state, available, best_means)
        if NEEDS.surveys and not surveyed:
            _survey_each_lane(state, available, keys, best_means)
        _score_each(state, available, keys, best_means)
    elif ticked or header_of(state).scores_are_stale:
        header_of(state).scores_are_stale = True
        _score_each(state, None, keys, best_means)
        if LAYOUT.has_tree:
            rebuild_tree(state)
        header_of(state).scores_are_stale = False


def fit_prior_if_due(state: Floats) -> None:
    """Only before a choice, since part of a sorted log looks nothing like the whole. All lanes are due together."""
    if header_of(state).pulls >= header_of(state).next_fit:
        header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
        for lane in range(LANES):
            run = run_of(header, state, lane)
            HOOKS.fit_prior(policy_of(parameters, state), arms_of(state, None, lane), run)
            wait = max(run.pulls * _GROWTH_FOR_A_FIT, run.all_arms / _ARMS_A_REWARD, _REWARDS_FOR_A_FIT)
            run.next_fit = run.pulls + wait
        header_of(state).scores_are_stale = True


def hasten_fit(run: Header) -> None:
    """After an amendment: a few can be all the sales that there are."""
    run.next_fit = min(run.next_fit, run.pulls + run.all_arms / _ARMS_AN_AMENDMENT) - 1


def _read_clock(state: Floats) -> bool:
    """Returns whether it has moved in any lane."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    ticked = False
    for lane in range(LANES):
        run = run_of(header, state, lane)
        now = HOOKS.clock(policy_of(parameters, state), run)
        ticked |= now != run.clock
        run.clock = now
    return ticked


def rescore(state: Floats, policy: Rule, arm: StoredArm, run: Header) -> bool:
    """Where scores are kept, after this arm has changed. Returns whether the score is NaN."""
    arm.score = HOOKS.score_or_nan(policy, arm, run)
    if LAYOUT.has_tree:
        place_in_tree(state, arm.true_number)
    return math.isnan(arm.score)


def show_best_mean(run: Header, best_mean: float) -> None:
    run.best_mean, run.assumed_mean = best_mean, best_mean if best_mean > -math.inf else 0.0


def _survey_each_lane(state: Floats, available: Available, keys: Keys, best_means: Floats) -> None:
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    for lane in range(LANES):
        run = run_of(header, state, lane)
        run.key = draw(keys[lane], SURVEY)
        show_best_mean(run, best_means[lane])
        HOOKS.survey(policy_of(parameters, state), arms_of(state, available, lane), run)


def _find_best_means(state: Floats, available: Available, best_means: Floats) -> None:
    for lane in range(LANES):
        best_means[lane] = -math.inf
    if NEEDS.best_mean or (NEEDS.assumed_mean and header_of(state).pending > 0):
        for position in range(count_of(state, available)):
            for lane in range(LANES):
                arm = arm_of(state, number_at(available, position), lane)
                mean = arm.mean
                mean = mean if arm.pulls > 0 else -math.inf
                best_means[lane] = mean if mean > best_means[lane] else best_means[lane]


def _score_each(state: Floats, available: Available, keys: Keys, best_means: Floats) -> None:
    # Vector code takes only neighbouring arms, but is quicker even if half of them are not available.
    if LAYOUT.arms_at_once > 1 and available is not None and 2 * len(available) > header_of(state).all_arms:
        failed = _score_in_one_try(state, None, keys, best_means)
    else:
        failed = _score_in_one_try(state, available, keys, best_means)
    if (NEEDS.may_retry or LAYOUT.arms_at_once > 1) and failed:
        failed = _score_again(state, available, keys, best_means)
    if failed:
        raise RuleError("the policy's score is NaN; does it divide by the pulls of an arm that has none?")


def _score_in_one_try(state: Floats, available: Available, keys: Keys, best_means: Floats) -> bool:
    """It has no way out and no inner loop, so that it can become vector code. Returns whether it left NaN for those."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    # From the state itself, LLVM would not read a run's fields for several arms at once.
    fields = local_copy(LAYOUT.run_numbers_end, state, 0) if LAYOUT.arms_at_once > 1 else state
    policy, count, failed = policy_of(parameters, state), count_of(state, available), False
    at_once = LAYOUT.arms_at_once if available is None else 1
    for row in range((count + at_once - 1) // at_once):
        for cell in range(LANES * at_once):
            position, lane = (row * at_once + cell, 0) if LANES == 1 else (row, cell)
            arm, run = arm_of(state, number_at(available, position), lane), run_of(header, fields, lane)
            _ready(run, arm, keys[lane], best_means[lane], True)
            score = _score(policy, arm, run, True)
            arm.score = math.nan if run.rejected else score
            failed |= math.isnan(arm.score) & (position < count)
    return failed


def _score_again(state: Floats, available: Available, keys: Keys, best_means: Floats) -> bool:
    """The available arms whose score is NaN, in full. Returns whether any still is."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    policy, failed = policy_of(parameters, state), False
    for position in range(count_of(state, available)):
        for lane in range(LANES):
            arm, run = arm_of(state, number_at(available, position), lane), run_of(header, state, lane)
            if math.isnan(arm.score):
                _ready(run, arm, keys[lane], best_means[lane], False)
                arm.score = _score(policy, arm, run, False)
                failed |= math.isnan(arm.score)
    return failed


def _ready(run: Header, arm: StoredArm, key: np.uint64, best_mean: float, single_try: bool) -> None:
    run.key, run.single_try, run.rejected = draw(key, np.uint64(arm.true_number + 2)), single_try, False
    show_best_mean(run, best_mean)


def _score(policy: Rule, arm: StoredArm, run: Header, or_nan: bool) -> float:
    """The rule's score. One that `counts_pending` is shown those pulls as if they had paid the arm's mean."""
    if NEEDS.counts_pending and LAYOUT.has_pending:
        known = arm.pulls, arm.mean, arm.pending, run.pulls, run.pending
        arm.mean = run.assumed_mean if (arm.pulls == 0) & (arm.pending > 0) else arm.mean
        arm.pulls, arm.pending, run.pulls, run.pending = arm.pulls + arm.pending, 0.0, run.pulls + run.pending, 0.0
    score = HOOKS.score_or_nan(policy, arm, run) if or_nan else HOOKS.score(policy, arm, run)
    if NEEDS.counts_pending and LAYOUT.has_pending:
        arm.pulls, arm.mean, arm.pending, run.pulls, run.pending = known
    return score
