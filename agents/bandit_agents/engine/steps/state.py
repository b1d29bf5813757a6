"""How the steps reach the state of a group of runs, which is one flat array. `layout.py` says where things lie."""

from collections.abc import Sequence

import numpy as np

from bandit_agents.engine.steps.scratch import blend, copy_lanes
from bandit_agents.engine.steps.slots import LANES, LAYOUT, Header, StoredArm
from bandit_agents.engine.views import view, views
from bandit_agents.rules.rule import Rule
from bandit_gym.arrays import Floats, Integers

# The arms that may be chosen, in rising order, or None for all. A position is an index into that list.
Available = Integers | None


def header_of(state: Floats) -> Header:
    return view(LAYOUT.run, state, 0, state, 0, 0)


def run_of(header: Floats, state: Floats, lane: int) -> Header:
    """A lane's run, on a local copy of the header."""
    return view(LAYOUT.run, header, 0, state, lane, 0)


def policy_of(parameters: Floats, state: Floats) -> Rule:
    """The rule's `self`, on a local copy of its parameters."""
    return view(LAYOUT.policy, parameters, 0, state, 0, 0)


def key_of(state: Floats, lane: int) -> np.uint64:
    return np.float64(state[LAYOUT.keys_start + lane]).view(np.uint64)


def arm_of(state: Floats, number: int, lane: int) -> StoredArm:
    fields = LAYOUT.arms_start + number * LAYOUT.arm_stride + lane
    return view(LAYOUT.arm, state, fields, state, LAYOUT.arrays_start + number * LAYOUT.array_stride, number)


def arms_of(state: Floats, available: Available, lane: int) -> Sequence[StoredArm]:
    count = count_of(state, available)
    return views(LAYOUT.arms, state, LAYOUT.arms_start + lane, state, LAYOUT.arrays_start, count, available)


def count_of(state: Floats, available: Available) -> int:
    return header_of(state).all_arms if available is None else len(available)


def number_at(available: Available, position: int) -> int:
    return position if available is None else int(available[position])


def position_of(available: Available, number: int) -> int:
    if available is None:
        return number
    low, high = 0, len(available) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if available[middle] < number else (low, middle)
    return low


def set_context(state: Floats, numbers: Floats, start: int) -> None:
    """Show one lane the features at numbers[start:], if its rule reads any: the run's, or a row for each arm."""
    for number in range(header_of(state).all_arms if LAYOUT.has_arm_features else 1):
        set_context_of_pull(state, number, numbers, start + number * LAYOUT.n_features)


def set_context_of_pull(state: Floats, number: int, numbers: Floats, start: int) -> None:
    """As `set_context`, with only the features that learning from this arm needs."""
    if LAYOUT.has_arm_features:
        for feature in range(LAYOUT.n_features):
            # An unsigned index needs no test for a negative one.
            arm_of(state, number, 0).features[feature] = numbers[np.uint64(start + feature)]
    elif LAYOUT.n_features:
        for feature in range(LAYOUT.n_features):
            header_of(state).context[feature] = numbers[start + feature]


def take_arms(state: Floats, numbers: Integers, taken: Floats) -> None:
    """Copy one arm of each lane to `taken`, where they lie side by side. A single lane needs no copy."""
    if LANES > 1:
        n_arms = header_of(state).all_arms
        gather(state, LAYOUT.arms_start, LAYOUT.arm_stride, n_arms, LAYOUT.learned_fields, numbers, taken)


def taken_arm(state: Floats, numbers: Integers, taken: Floats, lane: int) -> StoredArm:
    if LANES > 1:
        return view(LAYOUT.arm, taken, lane, taken, 0, numbers[lane])
    return arm_of(state, numbers[0], 0)


def return_arms(state: Floats, numbers: Integers, taken: Floats) -> None:
    if LANES > 1 and LAYOUT.has_few_arms:
        for number in range(header_of(state).all_arms):
            at = LAYOUT.arms_start + number * LAYOUT.arm_stride
            blend(LAYOUT.learned_fields, LANES, state, at, taken, 0, numbers, number)
    elif LANES > 1:
        copy_lanes(LAYOUT.learned_fields, LANES, state, LAYOUT.arms_start, taken, 0, numbers, (LAYOUT.arm_stride, 0))


def gather(source: Floats, start: int, stride: int, n_arms: int, fields: int, numbers: Integers, taken: Floats) -> None:
    """Copy the first fields of each lane's numbered arm, from arms in the shape (arms, fields, lanes)."""
    if LAYOUT.has_few_arms:
        for word in range(fields * LANES):
            taken[word] = source[start + word]
        for number in range(1, n_arms):
            blend(fields, LANES, taken, 0, source, start + number * stride, numbers, number)
    else:
        copy_lanes(fields, LANES, taken, 0, source, start, numbers, (0, stride))
