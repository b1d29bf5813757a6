"""For a policy that restarts another, in one lane: its probes, and the restart."""

import math

from bandit_agents.engine.steps.slots import HOOKS, LAYOUT, Header, StoredArm
from bandit_agents.engine.steps.state import Available, arm_of, arms_of, header_of, number_at, position_of
from bandit_agents.engine.views import view
from bandit_agents.rules.change_points import KEPT_RESTARTS, NO_ARM
from bandit_agents.rules.rule import Rule
from bandit_gym.arrays import Floats


def probed_position(state: Floats, available: Available) -> int:
    """Of the arm that must be pulled next, or NO_ARM."""
    if header_of(state).skips_probes:
        return NO_ARM
    number = int(HOOKS.probed_arm(_restarter(state), arms_of(state, None, 0), header_of(state)))
    position = position_of(available, number)
    return position if number != NO_ARM and number_at(available, position) == number else NO_ARM


def prediction(policy: Rule, arm: StoredArm, run: Header) -> float:
    """Of the reward in the present context, before it is learned. NaN if the policy reads no context."""
    if LAYOUT.n_features:
        merit = HOOKS.merit(policy, arm, run)
        return merit if math.isfinite(merit) else 0.0
    return math.nan


def restart_if_changed(state: Floats, number: int, reward: float, predicted: float) -> None:
    # One model for all arms has one stream of errors, which is kept with the first arm.
    arm = arm_of(state, 0 if LAYOUT.has_arm_features else number, 0)
    if HOOKS.has_changed(_restarter(state), arm, header_of(state), reward, predicted):
        _restart_arms(state)
        _restart_run(state)


def horizon_after(horizon: float, pulls: float) -> float:
    """The horizon for a policy that starts after so many pulls. One that has passed counts as unknown."""
    return horizon - pulls if horizon > pulls else math.inf


def _restarter(state: Floats) -> Rule:
    return view(LAYOUT.restarter, state, LAYOUT.restarter_start, state, 0, 0)


def _restart_arms(state: Floats) -> None:
    """The choices that await their rewards still do."""
    first_arrays = LAYOUT.first_values_start + LAYOUT.restarted_fields
    for number in range(header_of(state).all_arms):
        arm = arm_of(state, number, 0)
        arm.pulls_before_restart += arm.pulls
        if LAYOUT.counts_choices:
            arm.chosen -= arm.pulls
        if LAYOUT.is_live:
            arm.silent_since_pull -= header_of(state).pulls
        for field in range(LAYOUT.restarted_fields):
            state[LAYOUT.arms_start + field * LAYOUT.field_stride + number] = state[LAYOUT.first_values_start + field]
        for word in range(LAYOUT.array_stride):
            state[LAYOUT.arrays_start + number * LAYOUT.array_stride + word] = state[first_arrays + word]


def _restart_run(state: Floats) -> None:
    run, first_words = header_of(state), LAYOUT.first_values_start + LAYOUT.restarted_fields + LAYOUT.array_stride
    restarts = run.restarts
    for word in range(LAYOUT.restarted_run_words):
        state[LAYOUT.run_start + word] = state[first_words + word]
    for word in range(len(run.memory)):
        run.memory[word] = 0.0
    run.pulls_before_restart += run.pulls
    run.restarts, run.restart_times[int(restarts) % KEPT_RESTARTS] = restarts + 1, run.pulls_before_restart
    run.horizon, run.pulls, run.next_fade, run.scores_are_stale = horizon_after(run.horizon, run.pulls), 0.0, 0.0, True
