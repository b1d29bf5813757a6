"""The kernels of a live agent, which has one lane. `available` and `context` may be None."""

import numpy as np

from bandit_agents.engine.steps import learning, ledger
from bandit_agents.engine.steps.backup import back_up
from bandit_agents.engine.steps.choosing import assess, choose, recommend
from bandit_agents.engine.steps.scoring import fit_prior_if_due
from bandit_agents.engine.steps.scratch import local_array
from bandit_agents.engine.steps.slots import LAYOUT, NEEDS, Header, StoredArm
from bandit_agents.engine.steps.state import (
    Available,
    arm_of,
    count_of,
    header_of,
    number_at,
    set_context,
    set_context_of_pull,
)
from bandit_gym.arrays import Floats, Integers
from bandit_gym.checks import MAX_MAGNITUDE

# What a kernel returns when it has done nothing, since a context holds NaN, some arm rests or the memory is full.
LEFT_TO_PYTHON = -1
# What stands for a probability that the caller did not give.
UNKNOWN = 0.0
# After this many choices without a reward, an arm is silent. Until some other arm has reported since, it may be in a
# large batch, so if it has never reported it gives up only this many choices in all.
PATIENCE, _SHARE_IN_A_BATCH = 100.0, 0.99


def act(state: Floats, available: Available, context: Floats | None) -> int:
    header, chosen = header_of(state), local_array(1, np.int64)
    if header.choices < header.resting_until:
        return LEFT_TO_PYTHON
    back_up(state, 0)
    if context is not None and not show_context(state, context):
        return LEFT_TO_PYTHON
    choose(state, available, chosen)
    arm = arm_of(state, chosen[0], 0)
    if NEEDS.probability:
        _remember_probability(arm)
    learning.await_reward(state, chosen, 1.0)
    _count_silence(header, arm)
    return int(chosen[0])


def update(
    state: Floats, live: Available, count: float, number: int, reward: float, probability: float, context: Floats | None
) -> int:
    if header_of(state).pulls + count > header_of(state).room_for_pulls:
        return LEFT_TO_PYTHON
    back_up(state, number)
    if context is not None and not _show_context_of_pull(state, number, context):
        return LEFT_TO_PYTHON
    arm = arm_of(state, number, 0)
    if NEEDS.probability:
        probability = _probability_of_pull(state, live, arm, probability)
    _learn_one(state, number, reward, probability, count)
    arm.unanswered, arm.rests_until_choice = 0.0, 0.0
    if LAYOUT.has_ledger:
        ledger.record(arm.reward_ledger, reward, count)
    return 0


def update_many(
    state: Floats,
    live: Available,
    arms: Integers,
    rewards: Floats,
    probabilities: Floats,
    counts: Floats,
    contexts: Floats | None,
) -> None:
    for row in range(len(arms)):
        if contexts is not None:
            set_context_of_pull(state, arms[row], contexts[row], 0)
        update(state, live, counts[row], arms[row], rewards[row], probabilities[row], None)


def await_reward(state: Floats, live: Available, number: int) -> None:
    """For a choice that was made elsewhere."""
    back_up(state, number)
    if NEEDS.fits_prior:
        fit_prior_if_due(state)
    if NEEDS.probability:
        assess(state, live, 0, False)
        _remember_probability(arm_of(state, number, 0))
    _add_choices(state, number, 1.0)


def cancel(state: Floats, number: int) -> None:
    arm = arm_of(state, number, 0)
    _add_choices(state, number, -1.0)
    arm.unanswered, arm.rests_until_choice = max(arm.unanswered - 1, 0.0), 0.0
    if NEEDS.probability:
        arm.latest_probability = UNKNOWN


def amend(state: Floats, number: int, old_reward: float, new_reward: float, context: Floats | None) -> None:
    back_up(state, number)
    if context is not None:
        set_context_of_pull(state, number, context, 0)
    learning.amend(state, number, old_reward, new_reward)


def best_arm(state: Floats, live: Available, context: Floats | None) -> int:
    back_up(state, 0)
    if context is not None:
        show_context(state, context)
    return recommend(state, live, 0)


def watch(state: Floats, live: Available, number: int, reward: float) -> int:
    """Show a stopping rule a reward. Returns the winner, or -1."""
    back_up(state, number)
    _learn_one(state, number, reward, 1.0, 1.0)
    return learning.decide(state, live)


def watch_many(state: Floats, arms: Integers, rewards: Floats, counts: Floats) -> None:
    """Without asking for a winner: part of a sorted log, or of some counts, can look nothing like the whole."""
    for row in range(len(arms)):
        _learn_one(state, arms[row], rewards[row], 1.0, counts[row])


def add_probabilities(
    state: Floats, original: Floats, available: Available, trials: int, first: int, end: int, sums: Floats
) -> None:
    """Add up each arm's probability over trials of the next choice. Each starts from the `original`, if there is one.

    It makes those from `first` up to `end`. The last has the very draws of the next choice, and leaves its scores.
    """
    for made in range(first, end):
        _go_back(state, original)
        assess(state, available, trials - 1 - made, made > 0 and not len(original))
        for position in range(count_of(state, available)):
            number = number_at(available, position)
            sums[number] += arm_of(state, number, 0).probability


def count_choices(
    state: Floats, original: Floats, available: Available, batches: int, choices: int, counts: Floats
) -> None:
    """Make batches of choices, each from the `original`, if there is one, and with new draws."""
    chosen = local_array(1, np.int64)
    for _ in range(batches):
        drawn = header_of(state).choices
        _go_back(state, original)
        header_of(state).choices = drawn
        for _ in range(choices):
            choose(state, available, chosen)
            learning.await_reward(state, chosen, 1.0)
            counts[chosen[0]] += 1


def show_context(state: Floats, context: Floats) -> bool:
    """Returns False, and changes nothing, if a number in it is NaN or too large."""
    usable = _is_usable(context)
    if usable:
        set_context(state, context, 0)
    return usable


def _show_context_of_pull(state: Floats, number: int, context: Floats) -> bool:
    usable = _is_usable(context)
    if usable:
        set_context_of_pull(state, number, context, 0)
    return usable


def _is_usable(context: Floats) -> bool:
    bad = False
    for feature in range(len(context)):
        bad |= not abs(context[feature]) <= MAX_MAGNITUDE
    return not bad


def _go_back(state: Floats, original: Floats) -> None:
    for word in range(len(original)):
        state[word] = original[word]


def _add_choices(state: Floats, number: int, count: float) -> None:
    chosen = local_array(1, np.int64)
    chosen[0] = number
    learning.await_reward(state, chosen, count)


def _learn_one(state: Floats, number: int, reward: float, probability: float, count: float) -> None:
    pulled, rewards, probabilities = local_array(1, np.int64), local_array(1, np.float64), local_array(1, np.float64)
    pulled[0], rewards[0], probabilities[0] = number, reward, probability
    learning.learn(state, pulled, rewards, probabilities, count)


def _count_silence(run: Header, arm: StoredArm) -> None:
    """A silent arm rests whenever it has had more than an even share of the choices since it fell silent."""
    if arm.unanswered == 0:
        arm.silent_since_choice, arm.silent_since_pull = run.choices - 1.0, run.pulls
    arm.unanswered += 1
    overtaken = run.pulls > arm.silent_since_pull
    if arm.unanswered >= run.choices_to_silence and (overtaken or arm.pulls == 0 < run.pulls):
        due = arm.unanswered * run.n_arms if overtaken else arm.unanswered / _SHARE_IN_A_BATCH
        arm.rests_until_choice = arm.silent_since_choice + due
        run.resting_until = max(run.resting_until, arm.rests_until_choice)


def _remember_probability(arm: StoredArm) -> None:
    """Keep this choice's probability, and fold that of the choice before into the mean of the earlier ones."""
    latest, mean, others = arm.latest_probability, arm.earlier_probability, arm.chosen - arm.pulls - 1
    if latest != UNKNOWN:
        arm.earlier_probability = mean + mean * (latest - mean) / (others * latest + mean) if others > 0 else latest
    arm.latest_probability = arm.probability


def _probability_of_pull(state: Floats, live: Available, arm: StoredArm, given: float) -> float:
    """A reward that comes without its probability belongs to the arm's latest choice, if that one has not reported."""
    logged = arm.chosen == arm.pulls
    if logged or arm.probability == 0:
        # No choice has left probabilities that suit this pull, so it gets the present ones.
        assess(state, live, 0, False)
    latest = arm.latest_probability
    if given in (UNKNOWN, latest) or arm.chosen - arm.pulls <= 1:
        arm.latest_probability = UNKNOWN
    if given != UNKNOWN:
        return given
    if logged:
        return arm.probability if arm.probability > 0 else 1.0
    return latest if latest != UNKNOWN else arm.earlier_probability
