"""One rule with its live state: what an agent keeps for its policy, and for its stopping rule."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numba
import numpy as np

from bandit_agents.agent import kernels
from bandit_agents.engine import errors
from bandit_agents.engine.compiler.numba_internals import Kernel
from bandit_agents.engine.definition import Definition
from bandit_agents.engine.program import Program
from bandit_agents.engine.steps import backup
from bandit_agents.limits import check_memory
from bandit_agents.rules.fields import Run
from bandit_gym.arrays import Floats, Integers, Mask
from bandit_gym.random.streams import Keys

MOST_PULLS = 2**53
# `Agent.choose` picks one of this many draws of a policy that samples, so its probability is exact.
FEW_TRIALS = 100
_FIRST_CAPACITY = 1024
# Between calls of a kernel that look at about this many words, Python can answer Ctrl-C.
_WORK_IN_A_CALL = 10**7
_NO_STATE = np.zeros(0)


class LiveRule:
    """Its layout never changes: for more arms or more memory, `learned.py` carries its state over to another.

    Args:
        pulls: A rule that keeps its rewards gets the memory for so many at least.
        may_fail: Whether it, or the agent's other rule, is a user's own, so that a call may have to be undone.
    """

    def __init__(
        self, definition: Definition, run: Run, key: Keys, values: Floats | None, pulls: int, may_fail: bool
    ) -> None:
        self.definition, self.rule, self.run, self._may_fail = definition, definition.given, run, may_fail
        self.capacity = max(2 * pulls, _FIRST_CAPACITY) if definition.overrides("memory") else MOST_PULLS
        self._program = Program(definition, run, 1, self.capacity, live=True, may_fail=may_fail)
        self.layout = self._program.layout
        check_memory(8 * self.layout.size, f"{self.rule.label} with {self.layout.n_arms:,} arms")
        self.state = self.layout.new_states(key, values)[0]
        self.key = self.layout.keys(self.state[None])[0, :]
        header = self.layout.headers(self.state[None])
        # Each is a view of one number.
        self.header: dict[str, Floats] = {name: header[name] for name in header.dtype.names or ()}
        self.fields = {
            name: self.field_in(self.state, name) for name in (*self.layout.arm_fields, *self.layout.arm_arrays)
        }
        self.header["room_for_pulls"][0] = self.capacity if definition.overrides("memory") else math.inf
        self._kernels: dict[object, Kernel] = {}
        # The arms that are not retired, or None if that is all of them.
        self.live: Integers | None = None
        self._choices_at_once = 1 + _WORK_IN_A_CALL // self.layout.size
        one_arm = sum(field[0].size for field in self.fields.values()) + sum(
            map(np.size, definition.run_arrays.values())
        )
        learns_all = definition.uses_probability or definition.overrides("learn_every_arm")
        self.rewards_at_once = self._choices_at_once if learns_all else 1 + _WORK_IN_A_CALL // one_arm

    def field_in(self, state: Floats, name: str) -> Floats:
        """A view of one field of every arm."""
        field = self.layout.arm_field(state[None], name)[0, :]
        return field if name in self.layout.arm_arrays else field[:, 0]

    def run_field(self, name: str) -> Floats:
        """A view of one field of the run. A number is an array of one."""
        return self.layout.run_field(self.state[None], name)[0, :]

    def kernel(self, function: Callable[..., object], *arguments: object) -> Kernel:
        """The function, for a state followed by arguments of these types. It checks none of them."""
        key = function, *map(type, arguments)
        if key not in self._kernels:
            self._kernels[key] = self._program.kernel(function, *map(numba.typeof, (self.state, *arguments)))
        return self._kernels[key]

    def call(self, function: Callable[..., object], *arguments: object, undo: bool = True) -> int:
        """Run a kernel on the state. One that fails is undone, if it has made a backup."""
        kernel = self.kernel(function, *arguments)
        try:
            result: int = kernel(self.state, *arguments)
        except BaseException as error:
            raise self.failure(error, undo) from None
        return result

    def failure(self, error: BaseException, undo: bool = True) -> BaseException:
        """The error to raise for one that came from a kernel."""
        if not isinstance(error, Exception) and self.definition.compiled:
            # Compiled code finishes its call before Python sees Ctrl-C.
            return error
        if undo:
            self.undo()
        return errors.while_running(self.rule.label, error) if isinstance(error, Exception) else error

    def undo(self) -> None:
        """Take back the latest call."""
        if self._may_fail:
            self._program.kernel(backup.undo, compiled=False)(self.state)

    def act(self, available: Integers | None, context: Floats | None) -> int:
        """The caller has left out the arms that rest."""
        resting_until = self.header["resting_until"]
        some_rested, resting_until[0] = resting_until.item(), 0
        try:
            return self.call(kernels.act, available, context)
        finally:
            if some_rested:
                resting_until[0] = self.fields["rests_until_choice"].max()

    def resting(self) -> Mask | None:
        """The silent arms that have had their share for now, if there may be any."""
        choices = self.header["choices"].item()
        return self.fields["rests_until_choice"] > choices if choices < self.header["resting_until"].item() else None

    def silent(self) -> Mask:
        """The arms that have stopped reporting while others have gone on."""
        overtaken = self.fields["silent_since_pull"] < self.header["pulls"].item()
        return (self.fields["rests_until_choice"] > 0) & overtaken

    def assess(self, available: Integers | None, context: Floats | None, trials: int) -> tuple[Floats, Floats]:
        """The scores of the next choice, and its probabilities: from so many trials, if the rule draws."""
        definition, sums = self.definition, np.zeros(self.layout.n_arms)
        if not definition.samples and definition.all_in_sight:
            trials = 1
        elif trials > FEW_TRIALS and not (definition.samples or self.draws_from_elsewhere(available, context)):
            # Uncompiled code is slow, and this shows no sign of drawing.
            trials = FEW_TRIALS
        with self._tried_out(context, only_scoring=True) as original:
            # A rule that sees all arms may change its fields as it chooses. A survey that draws nothing is made once.
            changes = trials > 1 and (
                definition.sets_probabilities or definition.draws("survey") or not definition.all_in_sight
            )
            start = original if changes else _NO_STATE
            for first in range(0, trials, self._choices_at_once):
                end = min(first + self._choices_at_once, trials)
                self.call(kernels.add_probabilities, start, available, trials, first, end, sums, undo=False)
            return self.fields["score"].copy(), sums / trials

    def draws_from_elsewhere(self, available: Integers | None, context: Floats | None) -> bool:
        """Whether uncompiled code gives two answers for one state and one set of the run's random numbers."""
        if self.definition.all_in_sight:
            return False
        return not np.array_equal(self.assess(available, context, 1), self.assess(available, context, 1))

    def shares(self, available: Integers | None, context: Floats | None, choices: int, trials: int) -> Floats:
        """Each arm's share of the next so many choices."""
        if choices == 1 or not self.definition.remembers_choices:
            return self.assess(available, context, trials)[1]
        counts = self._count_choices(available, context, choices, trials)
        return counts / float(counts.sum())

    def retire(self, retired: Mask) -> None:
        self.fields["is_retired"][:] = retired
        self.live = np.flatnonzero(~retired) if retired.any() else None
        self.header["n_arms"][0], self.header["scores_are_stale"][0] = len(retired) - retired.sum(), True

    @contextmanager
    def all_or_nothing(self, may_be_interrupted: bool) -> Iterator[None]:
        """Undoes several calls, if one fails or Ctrl-C comes between them."""
        words = len(self.state) if may_be_interrupted else self.layout.backup_start if self._may_fail else 0
        before = self.state[:words].copy()
        try:
            yield
        except BaseException:
            self.state[: len(before)] = before
            raise

    def _count_choices(self, available: Integers | None, context: Floats | None, choices: int, trials: int) -> Floats:
        """How often each arm is chosen in the next batch, tried until there are about so many choices in all."""
        counts, at_once = np.zeros(self.layout.n_arms), self._choices_at_once
        with self._tried_out(context) as original:
            if choices <= at_once:
                batches = min(math.ceil(trials / choices), math.ceil(10 * at_once / choices))
                self.call(kernels.count_choices, original, available, batches, choices, counts, undo=False)
            else:
                for done in range(0, choices, at_once):
                    more = min(at_once, choices - done)
                    self.call(kernels.count_choices, _NO_STATE, available, 1, more, counts, undo=False)
        return counts

    @contextmanager
    def _tried_out(self, context: Floats | None, only_scoring: bool = False) -> Iterator[Floats]:
        """Yields the state as it is with this context, and in the end puts back what it was."""
        definition, probabilities = self.definition, self.fields["probability"]
        if definition.sees_all_arms and not definition.built_in:
            # Only such a rule might write to the memory, which may be large, as it chooses.
            part = self.state
        elif only_scoring and definition.built_in and not (definition.sees_all_arms or definition.keeps_scores):
            # Nothing that lasts changes in an arm but its probability, or its features.
            part = self.state[: self.layout.backup_start if definition.uses_arm_features else self.layout.arms_start]
        else:
            part = self.state[: self.layout.backup_start]
        before, probabilities_before = part.copy(), probabilities.copy()
        try:
            if context is not None:
                self.call(kernels.show_context, context, undo=False)
            yield before if context is None else part.copy()
        finally:
            part[:], probabilities[:] = before, probabilities_before
