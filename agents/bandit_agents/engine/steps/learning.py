"""What changes a lane's state: a choice that awaits its reward, and the reward."""

import numpy as np

from bandit_agents.engine.errors import RuleError
from bandit_agents.engine.steps.kept_weights import reweigh
from bandit_agents.engine.steps.restarting import prediction, restart_if_changed
from bandit_agents.engine.steps.scoring import hasten_fit, rescore
from bandit_agents.engine.steps.scratch import local_array, local_copy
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
    header_of,
    key_of,
    policy_of,
    return_arms,
    run_of,
    take_arms,
    taken_arm,
)
from bandit_agents.rules.action_values import updated_mean
from bandit_agents.rules.rule import Rule
from bandit_gym.arrays import Floats, Integers
from bandit_gym.random.streams import draw

# Pending pulls are halved each time that the rewards seen have grown by this share, or by this many if that is sooner.
# A batch is over before that matters, a short delay hardly feels it, and a pull that never reports is soon forgotten.
_FADE, LONGEST_FADE = 1 / 32, 256.0


def await_reward(state: Floats, chosen: Integers, count: float) -> None:
    """Note a choice whose reward will not come before the next one. A count of -1 takes it back."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    taken, failed = local_array(LAYOUT.arm_stride, np.float64), False
    _add_to_pending(state, chosen[0], count)
    take_arms(state, chosen, taken)
    for lane in range(LANES):
        arm = taken_arm(state, chosen, taken, lane)
        arm.chosen += count
        if LAYOUT.has_pending:
            arm.pending = max(arm.pending + count, 0.0)
        if LAYOUT.keeps_scores and NEEDS.scores_choices:
            failed |= rescore(state, policy_of(parameters, state), arm, run_of(header, state, lane))
    return_arms(state, chosen, taken)
    header_of(state).scores_are_stale |= failed


def learn(state: Floats, pulled: Integers, rewards: Floats, probabilities: Floats, count: float) -> None:
    """Show each lane `count` equal rewards. A pull that was not awaited counts as chosen now."""
    header_of(state).pulls += count
    _add_to_pending(state, pulled[0], -count)
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    policy, seen = policy_of(parameters, state), header_of(state).pulls
    if NEEDS.restarts:
        seen += header_of(state).pulls_before_restart
        predicted = prediction(policy, arm_of(state, pulled[0], 0), run_of(header, state, 0))
    position = np.uint64(2 * seen - 1)
    taken, failed = local_array(LAYOUT.arm_stride, np.float64), False
    take_arms(state, pulled, taken)
    for lane in range(LANES):
        arm, run = taken_arm(state, pulled, taken, lane), run_of(header, state, lane)
        run.key, run.probability = draw(key_of(state, lane), position), probabilities[lane]
        if LAYOUT.counts_choices:
            arm.chosen = max(arm.chosen, arm.pulls + count)
        if LAYOUT.has_pending:
            arm.pending = max(arm.pending - count, 0.0)
        _show_reward(policy, arm, run, rewards[lane], count)
        if LAYOUT.keeps_scores:
            failed |= rescore(state, policy, arm, run)
        if LAYOUT.keeps_weights:
            reweigh(policy, arm, run)
    return_arms(state, pulled, taken)
    header_of(state).scores_are_stale |= failed

    if NEEDS.learns_every_arm:
        # In the state itself, the runs' fields might overlap the arms for all LLVM knows, which stops vector code.
        fields = local_copy(LAYOUT.arms_start, state, 0) if LANES > 1 else state
        for number in range(header_of(state).all_arms):
            for lane in range(LANES):
                run = run_of(header, fields, lane)
                run.key = draw(draw(key_of(fields, lane), position), np.uint64(number + 3))
                run.probability = probabilities[lane]
                HOOKS.learn_every_arm(policy, arm_of(state, number, lane), run, rewards[lane], pulled[lane] == number)
        if LANES > 1:
            for word in range(LAYOUT.keys_start + LANES, LAYOUT.arms_start):
                state[word] = fields[word]
    if NEEDS.forgets:
        _slide_window(state, header, policy, position, pulled, rewards)
    if LAYOUT.has_pending:
        _fade_pending(state)
    if NEEDS.restarts:
        restart_if_changed(state, pulled[0], rewards[0], predicted)


def amend(state: Floats, number: int, old_reward: float, new_reward: float) -> None:
    """For one lane, and a rule that is order-free. The new reward comes first, so that the arm never has no pulls."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    policy, arm, run = policy_of(parameters, state), arm_of(state, number, 0), run_of(header, state, 0)
    for reward, count in (new_reward, 1.0), (old_reward, -1.0):
        run.pulls += count
        _show_reward(policy, arm, run, reward, count)
    if NEEDS.fits_prior:
        hasten_fit(run)
    if LAYOUT.keeps_scores:
        header_of(state).scores_are_stale |= rescore(state, policy, arm, run)


def decide(state: Floats, available: Available) -> int:
    """For one lane of a stopping rule: the winner, or -1."""
    header, parameters = local_copy(HEADER_LENGTH, state, 0), local_copy(PARAMETERS_LENGTH, state, HEADER_LENGTH)
    run = run_of(header, state, 0)
    run.key = draw(key_of(state, 0), np.uint64(2 * run.pulls))
    winner = HOOKS.decide(policy_of(parameters, state), arms_of(state, available, 0), run)
    if not -1 <= winner < run.all_arms:
        raise RuleError("decide must return an arm's number, or -1")
    return int(winner)


def _show_reward(policy: Rule, arm: StoredArm, run: Header, reward: float, count: float) -> None:
    run.count = count
    arm.pulls += count
    arm.mean = updated_mean(arm.mean, reward, HOOKS.mean_step(policy, arm, run), count)
    HOOKS.learn(policy, arm, run, reward)


def _add_to_pending(state: Floats, number: int, count: float) -> None:
    """Lanes are played in whole batches, so at a choice they all have as many pending pulls as the first."""
    if LAYOUT.has_pending:
        header_of(state).pending += max(count, -arm_of(state, number, 0).pending)


def _fade_pending(state: Floats) -> None:
    header = header_of(state)
    if header.pulls >= header.next_fade:
        # Halving visits every arm, so with many of them it waits longer.
        header.next_fade = min(header.pulls * (1 + _FADE), header.pulls + max(LONGEST_FADE, header.all_arms / 4))
        if header.pending > 0:
            header.pending, header.scores_are_stale = 0.0, True
            for number in range(header.all_arms):
                for lane in range(LANES):
                    arm = arm_of(state, number, lane)
                    arm.pending = float(int(arm.pending / 2))
                header.pending += arm_of(state, number, 0).pending


def _slide_window(
    state: Floats, header: Floats, policy: Rule, position: np.uint64, pulled: Integers, rewards: Floats
) -> None:
    shared = header_of(state)
    oldest = shared.window_start + 2 * LANES * shared.oldest
    for lane in range(LANES):
        run = run_of(header, state, lane)
        if run.pulls > run.window:
            run.key = draw(draw(key_of(state, lane), position), np.uint64(0))
            HOOKS.forget(policy, arm_of(state, int(state[oldest + lane]), lane), run, state[oldest + LANES + lane])
        state[oldest + lane], state[oldest + LANES + lane] = pulled[lane], rewards[lane]
    shared.oldest = shared.oldest + 1 if shared.oldest + 1 < shared.window else 0
