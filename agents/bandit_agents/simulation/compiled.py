"""A block of runs of a policy, played by the engine."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bandit_agents.agent import feedback, kernels
from bandit_agents.agent.spaces import features_seen_by
from bandit_agents.engine import errors
from bandit_agents.engine.compiler.numba_internals import Kernel
from bandit_agents.engine.definition import Definition
from bandit_agents.engine.layout import aligned_zeros
from bandit_agents.engine.program import Program, run_like
from bandit_agents.limits import check_memory
from bandit_agents.results.described import Description
from bandit_agents.results.experiment import OPTIMAL, REGRET, STEPS, Block, CountPulls, Experiment
from bandit_agents.rules.policy import Policy
from bandit_agents.simulation import kernel, planning
from bandit_agents.simulation.copies import global_generators_seeded
from bandit_agents.simulation.problem_program import ProblemProgram
from bandit_agents.simulation.pulling import ProblemError
from bandit_agents.storage.description import describe_rule
from bandit_gym import checks
from bandit_gym.arrays import Integers
from bandit_gym.problems import Floats
from bandit_gym.random import streams

_descriptions: dict[object, Description] = {}


class CompiledRunner:
    """How `simulate` plays a Policy."""

    def __init__(self, experiment: Experiment, policy: Policy, compiled: bool = True) -> None:
        self.experiment, self.player = experiment, policy
        # Uncompiled code holds the interpreter's lock anyway, and may share a global random generator.
        self._compiled = self.thread_safe = compiled
        problem, steps = experiment.problem, experiment.steps
        n_features = features_seen_by(policy, problem.context_shape, problem.n_arms, problem.id)
        run = run_like(problem.n_arms, problem.reward_range, n_features, steps)
        definition, self._problem = Definition(policy, run, compiled), ProblemProgram(problem, compiled)
        self._stop = Program(Definition(experiment.stop, run, compiled), run, 1, steps) if experiment.stop else None
        self._delay_scale = feedback.delay_scale(experiment.delay)
        self._late = experiment.batch_size > 1 or experiment.delay > 0
        self._longest_wait = feedback.longest_wait(steps, experiment.batch_size, self._delay_scale)
        lanes = 1 if self._problem.needs_one_lane else planning.lanes_for(experiment, definition)
        self._program = Program(definition, run, lanes, steps, prompt=not self._late)
        if lanes > 1 and self._group_bytes() > planning.MOST_BYTES_IN_A_GROUP:
            self._program = Program(definition, run, 1, steps, prompt=not self._late)
        if self._group_bytes() > planning.MOST_BYTES_IN_A_GROUP:
            check_memory(self._group_bytes(), f"one run of {policy.label} for {steps:,} steps")
        self._lanes = self._program.layout.lanes
        self.work_in_a_pull = planning.work_in_a_pull(experiment, definition, self._lanes, self._problem.means_move)
        self._kernel: Kernel | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.experiment, self.player, self._compiled)

    def describe(self) -> Description:
        definition, policy = self._program.definition, self.player
        if not (policy.built_in and definition.built_in):
            return describe_rule(policy)
        # Reading a rule's source takes longer than a small job, and ours changes only with its compiled methods.
        key = type(policy), repr(policy.parameters), *(method.fingerprint for method in definition.methods.values())
        if key not in _descriptions:
            _descriptions[key] = describe_rule(policy)
        return dict(_descriptions[key])

    def prepare(self) -> Kernel:
        if self._kernel is None:
            watch: Any = self._stop and self._stop.for_another_kernel(kernels.watch)
            slots = self._problem.played(self._lanes), kernel.Feedback(self._late, bool(watch), watch)
            self._kernel = self._program.kernel(
                kernel.play, *kernel.ARGUMENTS, slots=slots, nogil=True, names=self._names()
            )
        return self._kernel

    def blocks(self) -> list[range]:
        return planning.blocks(
            self.experiment.runs, self._lanes, self.work_in_a_pull * self.experiment.steps, self._group_bytes()
        )

    def play(self, runs: range, count: CountPulls) -> Block:
        if self._compiled:
            return self._play_at_once(runs, count)
        whole = self.experiment.empty_block(len(runs))
        for index, key in enumerate(self.experiment.keys(streams.AGENTS, runs).tolist()):
            # An uncompiled rule may draw from these.
            with global_generators_seeded(key >> 32):
                whole.add(range(index, index + 1), self._play_at_once(runs[index : index + 1], count))
        return whole

    def _play_at_once(self, runs: range, count: CountPulls) -> Block:
        experiment, layout, lanes = self.experiment, self._program.layout, self._lanes
        problem, checkpoints, groups = experiment.problem, experiment.checkpoints, math.ceil(len(runs) / lanes)
        filled = range(runs.start, runs.start + groups * lanes)
        values = np.array(problem.known_values, np.float64) if experiment.known_values else None
        agent_keys = experiment.keys(streams.AGENTS, filled)
        states = layout.new_states(agent_keys, values)
        stop_states = self._stop.layout.new_states(~agent_keys, values) if self._stop else states
        keys = experiment.keys(streams.EPISODES, filled).reshape(groups, lanes)
        queues = np.empty((groups, self._longest_wait, self._queue_entry_length()))
        links = np.full((groups, self._longest_wait, 3), -1, np.int64)
        totals, ends = aligned_zeros((2, groups, 3 * lanes))
        if problem.reacts:
            totals.reshape(groups, 3, lanes)[:, [REGRET, OPTIMAL]] = math.nan
        contexts = np.zeros(math.prod(problem.context_shape))
        curves, tables, play = aligned_zeros((len(checkpoints), 4 * lanes)), None, self.prepare()
        settings = (
            experiment.steps,
            experiment.batch_size,
            self._delay_scale,
            *checks.finite_range(*problem.reward_range),
        )

        for phase, first, end in self._calls(len(filled)):
            if phase is not None:
                tables = self._problem.tables(keys, phase, tables)
            due = np.searchsorted(checkpoints, first, side="right")
            arrays = states, stop_states, tables, self._problem.parameters, contexts, keys, queues, links, totals, ends
            try:
                play(*arrays, curves[due:], checkpoints[due:], len(runs), first, end, *settings)
            except Exception as error:
                raise errors.while_running(self._names(error), error) from None
            finished = bool(self._stop and ends[:, STEPS].all())
            count(len(runs) * ((experiment.steps if finished else end) - first))
            if finished:
                break

        totals, ends = (
            each.reshape(groups, 3, lanes).swapaxes(0, 1).reshape(3, -1)[:, : len(runs)] for each in (totals, ends)
        )
        pulls, restarts = layout.arm_field(states, "chosen" if self._late else "pulls"), np.zeros(len(runs), np.int64)
        if layout.definition.restarts:
            pulls = pulls + layout.arm_field(states, "pulls_before_restart")
            restarts[:] = layout.run_field(states, "restarts")[:, 0]
        counts = pulls.transpose(0, 2, 1).astype(np.int64, order="C").reshape(-1, problem.n_arms)[: len(runs)]
        sums = curves.reshape(-1, 4, lanes).sum(axis=2)
        if self._stop:
            sums += _after_stopping(totals, ends[STEPS], checkpoints)
        return Block(totals, counts, sums, ends, restarts)

    def _calls(self, runs: int) -> Iterator[tuple[int | None, int, int]]:
        """For each call of the kernel: the phase that it starts, if any, and its first step and end."""
        steps, stride = self.experiment.steps, max(1, planning.WORK_IN_A_CALL // (self.work_in_a_pull * runs))
        starts = [0, *(step for step in self.experiment.problem.phase_starts if step < steps)]
        for phase, (start, end) in enumerate(zip(starts, [*starts[1:], steps], strict=True)):
            for first in range(start, end, stride):
                yield phase if first == start else None, first, min(first + stride, end)

    def _names(self, error: Exception | None = None) -> str:
        """Whose code an error can lie in."""
        experiment = self.experiment
        if isinstance(error, ProblemError):
            return experiment.problem.id
        own = [rule.label for rule in (self.player, experiment.stop) if rule and not rule.built_in]
        own += [] if experiment.problem.built_in else [experiment.problem.id]
        return " or ".join(own) or self.player.label

    def _queue_entry_length(self) -> int:
        definition, lanes = self._program.definition, self._program.layout.lanes
        return kernel.queue_entry_length(lanes, definition.uses_probability, self._program.layout.n_features)

    def _group_bytes(self) -> int:
        layout = self._program.layout
        table = layout.lanes * layout.n_arms * self._problem.words_in_an_arm
        queue = self._longest_wait * (self._queue_entry_length() + 3)
        return 8 * (layout.size + table + queue + (self._stop.layout.size if self._stop else 0))


def _after_stopping(totals: Floats, steps: Floats, checkpoints: Integers) -> Floats:
    """A run that has stopped keeps its totals at all later checkpoints."""
    first_missed = np.searchsorted(checkpoints, steps, side="right")
    columns = [np.bincount(first_missed, row, len(checkpoints) + 1) for row in (*totals, totals[REGRET] ** 2)]
    return np.cumsum(np.transpose(columns), axis=0, dtype=np.float64)[:-1]
