"""Where a group of runs keeps its state: one flat array of 8-byte words, which is cheap to hand to a kernel.

    header | parameters | keys | the runs' fields and arrays | context | first values | the arms' fields
    | the arms' arrays | tournament | the parameters' arrays | window | backup | memory

With many lanes the arms' fields have the shape (arms, fields, lanes), so that one vector instruction serves
neighbouring runs. With one lane it is (fields, capacity), and serves neighbouring arms.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bandit_agents.engine.compiler.numba_internals import has_avx512
from bandit_agents.engine.definition import Definition
from bandit_agents.engine.steps import backup, ledger
from bandit_agents.engine.steps.slots import Header, Places, StoredArm
from bandit_agents.engine.steps.tournament import NODE_LENGTH
from bandit_agents.engine.views import Member, View
from bandit_agents.rules.fields import Run
from bandit_agents.rules.policy import Policy
from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.random.streams import Keys

_CACHE_LINE = 8
# With room for this many, most rules have their fields in the same places, and so share compiled steps.
_USUAL_PARAMETERS = 12
# A single lane may score this many arms at once, so its capacity is a multiple of it.
_ARMS_AT_ONCE = 16
# The distance between an arm's fields is compiled in, so it comes in a few sizes. Powers of two collide in the cache.
_CAPACITIES = tuple(_ARMS_AT_ONCE * rows for rows in (1, 17, 257, 4097, math.ceil(checks.MAX_ARMS / _ARMS_AT_ONCE)))

# Up to this many arms, it is quicker to visit every arm with a vector of eight than one arm for each lane.
_FEW_ARMS = 10

_KINDS = {float: "float", int: "int", bool: "bool", np.uint64: "key"}
_SHARED = {
    name: _KINDS[type(value)]
    for name, value in (vars(Run) | vars(Header)).items()
    if type(value) in _KINDS and name != "clock" and name[0] != "_"
}
_HEADER = np.dtype(
    [(name, np.float64 if kind == "float" else np.int64) for name, kind in _SHARED.items()]
    + [("memory_start", np.int64), ("memory_length", np.int64)]
)
HEADER_LENGTH = _HEADER.itemsize // 8
_HIDDEN = frozenset({*vars(Header), *vars(StoredArm), "key", "single_try", "rejected"})
_SILENCE = ("unanswered", "silent_since_choice", "silent_since_pull", "rests_until_choice")


class Layout:
    """The state of `lanes` runs like this one, with room to learn from `pulls` rewards.

    Args:
        prompt: Each reward is learned before the next choice, so nothing is ever pending.
        live: It is an `Agent`'s, which also has what `agent/kernels.py` needs.
        may_fail: A live agent's call may fail halfway, so it keeps a backup.
    """

    def __init__(
        self,
        definition: Definition,
        run: Run,
        lanes: int,
        pulls: int,
        *,
        prompt: bool = False,
        live: bool = False,
        may_fail: bool = False,
    ) -> None:
        self.definition, self._run, self.lanes, self._prompt, self._live = definition, run, lanes, prompt, live
        self.n_arms = n_arms = int(run.n_arms)
        optional = {"chosen": definition.uses_chosen or not prompt, "pending": definition.uses_pending and not prompt}
        ticks = definition.overrides("clock") or definition.overrides("fit_prior")
        plain = not (ticks or definition.uses_probability or definition.remembers_choices)
        self._keeps_weights = lanes > 1 and definition.boltzmann and definition.keeps_scores and plain
        # With few arms, lanes would spend more on fetching a cheap score than on working it out again.
        worth_keeping = lanes == 1 or n_arms > _FEW_ARMS or definition.costly_score
        self._keeps_scores = definition.keeps_scores and worth_keeping and not self._keeps_weights
        learned = {"pulls": 0.0, "mean": 0.0, **definition.arm_fields}
        self._restarted_fields = list(learned)
        learned |= {name: 0.0 for name, needed in optional.items() if needed}
        learned |= {"value": math.nan} if definition.uses_value else {}
        learned |= {"score": 0.0} if self._keeps_scores or definition.uses_probability else {}
        learned |= {"probability": 0.0} if self._keeps_weights or definition.uses_probability else {}
        self.arm_fields, self.arm_arrays = learned | {"score": 0.0, "probability": 0.0}, dict(definition.arm_arrays)
        self._learned = len(learned)
        if lanes > 1 and not (self._keeps_scores or self._keeps_weights):
            # Lanes copy the pulled arm to learn from it, and need copy only the fields that this involves.
            involved = {"pulls", "mean", "chosen", "pending", *definition.mentioned_in_learning}
            first = {name: value for name, value in self.arm_fields.items() if name in involved}
            self.arm_fields, self._learned = first | self.arm_fields, len(first)
        self.arm_fields |= {"is_retired": 0.0} if lanes == 1 else {}
        self.arm_fields |= {"pulls_before_restart": 0.0} if definition.restarts else {}
        if live:
            self.arm_fields |= dict.fromkeys(_SILENCE, 0.0)
        if lanes == 1 and definition.uses_probability:
            self.arm_fields |= {"latest_probability": 0.0, "earlier_probability": 1.0}
        if live and definition.can_amend and isinstance(definition.rule, Policy):
            self.arm_arrays["reward_ledger"] = np.zeros(ledger.LENGTH)
        self.run_fields = {"clock": 0.0, **definition.run_fields} | (
            {"weights_anchor": 0.0} if self._keeps_weights else {}
        )
        # A live agent has room to spare, so that adding arms seldom needs new kernels.
        room = max(n_arms, _CAPACITIES[1] if live else 1)
        self._spacing = lanes if lanes > 1 else next(capacity for capacity in _CAPACITIES if capacity >= room)
        self.has_tree = self._keeps_scores and lanes == 1 and room > _ARMS_AT_ONCE and not definition.uses_probability
        # A run that is shorter than the window never forgets, and needs no room for the rest of it.
        self.window = min(definition.window, pulls)
        self._leaves = 1 << (n_arms - 1).bit_length() if self.has_tree and n_arms > _ARMS_AT_ONCE else 0
        self._memory = int(definition.method("memory")(definition.rule, n_arms, pulls))
        changes_all = definition.sees_all_arms or definition.window or definition.counts_pending
        self._backs_up = may_fail
        self._backs_up_all = may_fail and bool(changes_all or definition.overrides("learn_every_arm"))

        self.size = HEADER_LENGTH + max(definition.parameters.length, _USUAL_PARAMETERS)
        self._keys_start = self._reserve(lanes)
        self._run_start = self._reserve(len(self.run_fields) * lanes)
        self._run_arrays = {name: self._reserve(array.size) for name, array in definition.run_arrays.items()}
        self.n_features = run.n_features if definition.uses_context else 0
        self._context_start = self._reserve(self.n_features)
        self._arm_arrays, self._array_stride = {}, 0
        for name, array in self.arm_arrays.items():
            self._arm_arrays[name] = self._array_stride
            self._array_stride += _whole_cache_lines(array.size)
        # The record of restarts is the last of the run's arrays, and outlasts them.
        self._restarted_run_words = self._run_arrays["restart_times"] - self._run_start if definition.restarts else 0
        first_values = len(self._restarted_fields) + self._array_stride + self._restarted_run_words
        self._first_values_start = self._reserve(first_values if definition.restarts else 0)
        self._restarter_start = self._reserve(definition.restarter.length if definition.restarts else 0)
        self.arms_start = self._reserve((n_arms if lanes > 1 else 1) * len(self.arm_fields) * self._spacing)
        # A rule's own arrays may be too large to keep for arms that only fill a row.
        self._fills_rows = definition.arm_arrays.keys() <= ({"features"} if definition.uses_arm_features else set())
        self._arrays_start = self._reserve((n_arms + (_ARMS_AT_ONCE if self._fills_rows else 0)) * self._array_stride)
        self._tree_start = self._reserve(2 * self._leaves * NODE_LENGTH)
        self._parameter_arrays_start = self._reserve(definition.parameters.array_size)
        self.window_start = self._reserve(self.window * 2 * lanes)
        saved_arms = n_arms if self._backs_up_all else 1
        saved_words = self.arms_start + saved_arms * (len(self.arm_fields) + self._array_stride)
        self.backup_start = self._reserve(backup.NOTES + saved_words if may_fail else 0)
        self._memory_start = self._reserve(self._memory)
        self.size = _whole_cache_lines(self.size) + _CACHE_LINE

    def places(self) -> Places:
        """All that a kernel compiles in."""
        definition, lanes = self.definition, self.lanes
        arm = View("arm", self._arm_members(), definition.arm_class, _HIDDEN, numpy_floats=True)
        arm_stride = len(self.arm_fields) * lanes if lanes > 1 else 1
        # A costly score takes several arms at once, even if some of them do not exist. With a context, a few arms
        # are quicker one by one.
        few = definition.uses_context and self._spacing <= _ARMS_AT_ONCE
        together = lanes == 1 and self._fills_rows and definition.score_is_arithmetic and not few
        # To the steps, a View is a class.
        views: dict[str, Any] = {
            "policy": definition.parameters.view,
            "restarter": definition.restarter.view,
            "run": View("run", self._run_members(), definition.run_class, _HIDDEN, numpy_floats=True),
            "arm": arm,
            "arms": replace(arm, strides=(arm_stride, self._array_stride)),
        }
        return Places(
            **views,
            lanes=lanes,
            header_length=HEADER_LENGTH,
            parameters_length=definition.parameters.length,
            keys_start=self._keys_start,
            n_features=self.n_features,
            has_arm_features=definition.uses_arm_features,
            arms_start=self.arms_start,
            arm_stride=arm_stride,
            field_stride=self._spacing,
            arm_fields=len(self.arm_fields),
            learned_fields=self._learned,
            arrays_start=self._arrays_start if self._array_stride else 0,
            array_stride=self._array_stride,
            has_pending=definition.uses_pending and not self._prompt,
            counts_choices="chosen" in self.arm_fields,
            keeps_scores=self._keeps_scores,
            keeps_weights=self._keeps_weights,
            has_tree=self.has_tree,
            has_few_arms=lanes > 1 and self.n_arms <= _FEW_ARMS and has_avx512(),
            arms_at_once=_ARMS_AT_ONCE if together and definition.costly_score else 1,
            is_live=self._live,
            has_ledger="reward_ledger" in self.arm_arrays,
            backs_up=self._backs_up,
            backs_up_all_arms=self._backs_up_all,
            restarter_start=self._restarter_start,
            first_values_start=self._first_values_start,
            restarted_fields=len(self._restarted_fields),
            run_start=self._run_start,
            run_numbers_end=self._run_start + len(self.run_fields) * lanes,
            restarted_run_words=self._restarted_run_words,
        )

    def new_states(self, keys: Keys, values: Floats | None = None) -> Floats:
        """The states of new runs with these keys, a row for each group of `lanes` runs."""
        states = aligned_zeros((len(keys) // self.lanes, self.size))
        definition, header = self.definition, self.headers(states)
        for name in "n_arms", "horizon", "low", "high", "width", "n_features", "count", "probability":
            header[name] = getattr(self._run, name)
        header["all_arms"], header["inverse_temperature"] = self.n_arms, 1 / definition.temperature
        header["window"], header["window_start"] = self.window, self.window_start
        header["tree_start"], header["leaves"], header["scores_are_stale"] = self._tree_start, self._leaves, True
        header["backup_start"] = self.backup_start
        header["memory_start"], header["memory_length"] = self._memory_start, self._memory
        definition.parameters.pack(states, HEADER_LENGTH, self._parameter_arrays_start)
        self.keys(states)[:] = keys.reshape(-1, self.lanes)
        first: Mapping[str, float | Floats] = {**self.arm_fields, **self.arm_arrays}
        for name, value in first.items():
            if np.any(value):
                # The arms that only fill a row are scored too, so they must be like new ones.
                self.arm_field(states, name, -(-self.n_arms // _ARMS_AT_ONCE) * _ARMS_AT_ONCE)[:] = value
        first = {**self.run_fields, **definition.run_arrays}
        for name, value in first.items():
            self.run_field(states, name)[:] = value
        if values is not None and definition.uses_value:
            self.arm_field(states, "value")[:] = values[:, None]
        if definition.restarts:
            definition.restarter.pack(states, self._restarter_start, 0)
            self._keep_first_values(states)
        return states

    def headers(self, states: Floats) -> np.recarray[tuple[int], np.dtype[np.void]]:
        return states[:, :HEADER_LENGTH].view(_HEADER)[:, 0]  # type: ignore[return-value]

    def keys(self, states: Floats) -> Keys:
        return states[:, self._keys_start : self._keys_start + self.lanes].view(np.uint64)

    def arm_field(self, states: Floats, name: str, padded_to: int = 0) -> Floats:
        """A view of one field of every arm: (groups, arms, lanes), or (groups, arms, *shape) for an array."""
        if name in self._arm_arrays:
            blocks = states[:, self._arrays_start :][:, : self.n_arms * self._array_stride]
            first = self.arm_arrays[name]
            items = blocks.reshape(len(states), self.n_arms, -1)[:, :, self._arm_arrays[name] :][:, :, : first.size]
            return items.reshape(len(states), self.n_arms, *first.shape)
        rows = self.n_arms if self.lanes > 1 else 1
        arms = states[:, self.arms_start :][:, : rows * len(self.arm_fields) * self._spacing]
        field = arms.reshape(len(states), rows, -1, self._spacing)[:, :, list(self.arm_fields).index(name)]
        return field if self.lanes > 1 else field[:, 0, : padded_to or self.n_arms, None]

    def run_field(self, states: Floats, name: str) -> Floats:
        """A view of one field of every run: (groups, lanes), or (groups, *shape) for an array."""
        if name in self._run_arrays:
            first = self.definition.run_arrays[name]
            return states[:, self._run_arrays[name] :][:, : first.size].reshape(len(states), *first.shape)
        return states[:, self._run_start + list(self.run_fields).index(name) * self.lanes :][:, : self.lanes]

    def recent(self, states: Floats) -> Floats:
        """A view of the ring of recent arms and rewards, in the shape (groups, window, 2, lanes)."""
        ring = states[:, self.window_start :][:, : self.window * 2 * self.lanes]
        return ring.reshape(len(states), self.window, 2, self.lanes)

    def memory(self, states: Floats) -> Floats:
        return states[:, self._memory_start :][:, : self._memory]

    def _keep_first_values(self, states: Floats) -> None:
        arm = [self.arm_fields[name] for name in self._restarted_fields]
        arrays = states[0, self._arrays_start :][: self._array_stride]
        first = np.concatenate([arm, arrays, states[0, self._run_start :][: self._restarted_run_words]])
        states[:, self._first_values_start :][:, : len(first)] = first

    def _reserve(self, words: int) -> int:
        start = _whole_cache_lines(self.size)
        self.size = start + words
        return start

    def _arm_members(self) -> dict[str, Member]:
        members = dict.fromkeys(("number", "true_number"), Member("number"))
        members |= {"pending": Member("zero")} if self._prompt else {}
        members |= {name: Member("float", index * self._spacing) for index, name in enumerate(self.arm_fields)}
        for name, array in self.arm_arrays.items():
            members[name] = Member("array", self._arm_arrays[name], "second", array.shape)
        return members

    def _run_members(self) -> dict[str, Member]:
        members = {name: Member(kind, index) for index, (name, kind) in enumerate(_SHARED.items())}  # type: ignore[arg-type]
        members |= {"pending": Member("zero")} if self._prompt else {}
        members["memory"] = Member("table", len(_SHARED), shape=(0,))
        if self.definition.uses_context and not self.definition.uses_arm_features:
            members["context"] = Member("array", self._context_start, "second", (self.n_features,))
        for index, name in enumerate(self.run_fields):
            members[name] = Member("float", self._run_start + index * self.lanes, "second")
        for name, array in self.definition.run_arrays.items():
            members[name] = Member("array", self._run_arrays[name], "second", array.shape)
        return members


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    floats = np.zeros(size + _CACHE_LINE)
    skipped = -floats.ctypes.data // 8 % _CACHE_LINE
    return floats[skipped : skipped + size].reshape(shape)


def _whole_cache_lines(words: int) -> int:
    return -(-words // _CACHE_LINE) * _CACHE_LINE
