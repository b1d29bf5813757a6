"""What the steps are told about their rule. Compiled, each is a constant, so unused work leaves no code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from bandit_agents.rules.fields import Arm, Run
from bandit_agents.rules.rule import Rule
from bandit_gym.arrays import Floats

Value = TypeVar("Value")


@dataclass(frozen=True)
class Slot:
    """A global that gets its value, an instance of `kind` or one field of it, when a kernel is made."""

    kind: type
    field: str = ""

    def __getattr__(self, name: str) -> "Slot":
        if name not in self.kind.__annotations__:
            raise AttributeError(name)
        return Slot(self.kind, name)


def slot(kind: type[Value]) -> Value:
    return cast(Value, Slot(kind))


class Header(Run):
    """A run, with what only the engine needs. All lanes share it."""

    all_arms: int = 0  # the retired ones too
    choices: np.uint64 = np.uint64(0)
    inverse_temperature: float = 1.0
    next_fade: float = 0.0
    next_fit: float  # the pulls at which `fit_prior` is due; it is kept with the rule's own fields
    scores_are_stale: bool = True
    window: int = 0
    window_start: int = 0
    oldest: int = 0  # the place of the oldest reward in the window
    tree_start: int = 0
    leaves: int = 0  # none if there are so few arms that a scan is quicker
    weights_anchor: float  # each lane has its own, if it keeps its weights
    pulls_before_restart: float = 0.0
    restarts: float  # this and the next are fields of a policy that restarts another
    restart_times: Floats
    # The others serve a live agent.
    least_exploration: float = 0.0
    skips_probes: bool = False
    choices_to_silence: float = 0.0  # the choices after which an arm that has not reported is silent
    resting_until: float = 0.0  # the choice up to which some silent arm rests
    backup_start: int = 0
    room_for_pulls: float = 0.0  # in `memory`


class StoredArm(Arm):
    """An arm, with what only the engine needs."""

    true_number: int = 0  # a rule may have a field of its own that is called `number`
    pulls_before_restart: float = 0.0
    # The others serve a live agent.
    is_retired: float = 0.0
    latest_probability: float = 0.0  # of its latest choice, until that one reports
    earlier_probability: float = 1.0  # the harmonic mean over its other choices that have not reported
    unanswered: float = 0.0  # its choices since its latest reward
    silent_since_choice: float = 0.0  # the run's choices and pulls before the first of those
    silent_since_pull: float = 0.0
    rests_until_choice: float = 0.0
    reward_ledger: Floats = np.zeros(0)


@dataclass(frozen=True)
class Hooks:
    """The rule's methods, which `rules/rule.py`, `policy.py` and `stopping_rule.py` describe."""

    score: Callable[[Rule, Arm, Run], float]
    score_or_nan: Callable[[Rule, Arm, Run], float]
    survey: Callable[[Rule, Sequence[Arm], Run], None]
    fit_prior: Callable[[Rule, Sequence[Arm], Run], None]
    set_probabilities: Callable[[Rule, Sequence[Arm], Run], None]
    exploration: Callable[[Rule, Run], float]
    clock: Callable[[Rule, Run], float]
    merit: Callable[[Rule, Arm, Run], float]
    mean_step: Callable[[Rule, Arm, Run], float]
    learn: Callable[[Rule, Arm, Run, float], None]
    learn_every_arm: Callable[[Rule, Arm, Run, float, bool], None]
    forget: Callable[[Rule, Arm, Run, float], None]
    decide: Callable[[Rule, Sequence[Arm], Run], float]
    boltzmann_weight: Callable[[float, float, float], float]
    # Of a policy that restarts the rule: see `rules/change_points.py`.
    has_changed: Callable[[Rule, Arm, Run, float, float], float]
    probed_arm: Callable[[Rule, Sequence[Arm], Run], float]


@dataclass(frozen=True)
class Needs:
    """The work that the rule needs."""

    boltzmann: bool  # scores give Boltzmann weights; otherwise the highest wins
    sets_probabilities: bool
    surveys: bool
    fits_prior: bool
    learns_every_arm: bool
    forgets: bool
    has_clock: bool
    counts_pending: bool
    restarts: bool
    # The others follow from what the rule mentions. Doing such work for a rule that does not would change no pull.
    may_retry: bool  # a score that came out as NaN may only need its draw, or its error, made in full
    explores_by_lane: bool
    best_mean: bool
    assumed_mean: bool
    probability: bool
    scores_choices: bool  # a score changes when its arm is chosen


@dataclass(frozen=True)
class Places:
    """Where things lie in a state, and what it holds. `layout.py` works it out."""

    lanes: int
    policy: type[Rule]
    run: type[Header]
    arm: type[StoredArm]
    arms: type[StoredArm]
    header_length: int
    parameters_length: int
    keys_start: int
    n_features: int  # of those that the rule reads
    has_arm_features: bool  # each arm has so many; otherwise the run has
    run_numbers_end: int  # its arrays come after
    arms_start: int
    arm_stride: int
    field_stride: int
    arm_fields: int
    learned_fields: int  # the first so many of an arm's fields are those that learning may change
    arrays_start: int
    array_stride: int
    has_pending: bool
    counts_choices: bool
    keeps_scores: bool
    keeps_weights: bool  # see `kept_weights.py`
    has_tree: bool
    has_few_arms: bool
    arms_at_once: int
    is_live: bool
    has_ledger: bool
    backs_up: bool  # before a call that may fail: the run, and the arm that the call is about
    backs_up_all_arms: bool
    # For restarts: the policy that orders them, and the first values of an arm's fields, of its arrays, and of the run.
    restarter: type[Rule]
    restarter_start: int
    first_values_start: int
    restarted_fields: int
    run_start: int
    restarted_run_words: int


HOOKS, NEEDS, LAYOUT = slot(Hooks), slot(Needs), slot(Places)
# A lane is one run. Every loop over lanes is meant to become vector code.
LANES = LAYOUT.lanes
# Steps read these two parts from local copies, which can stay in registers while the arms are written.
HEADER_LENGTH, PARAMETERS_LENGTH = LAYOUT.header_length, LAYOUT.parameters_length
