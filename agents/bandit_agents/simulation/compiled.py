"""A block of runs of a policy, on the compiled path."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from bandit_agents.engine.choosing import NaNError
from bandit_agents.engine.rule import Rule, aligned_zeros
from bandit_agents.policies import Policy
from bandit_agents.results.experiment import Block, Experiment, Report
from bandit_agents.simulation import kernel
from bandit_gym.problems import Floats
from bandit_gym.random import streams

_LANES = 64
# Fewer runs than this are quicker one at a time than in a group of lanes that is mostly empty.
_FEWEST_RUNS_ABREAST = 16
_MOST_COSTLY_ARMS_ABREAST = 4000
_MOST_BYTES_IN_A_GROUP, _MOST_BYTES_IN_A_BLOCK = 64 * 2**20, 4 * 2**20
# Work is counted in arms scored. The rest of a pull costs about as much as scoring this many.
_WORK_IN_A_PULL = 20
_WORK_IN_A_BLOCK = 2 * 10**8
# Between calls Python can show progress and stop. This is a fifth of a second for the slowest policy.
_WORK_IN_A_CALL = 2 * 10**7
_FEWEST_BLOCKS = 4


class CompiledEntrant:
    """How `simulate` plays a Policy."""

    thread_safe = True

    def __init__(self, experiment: Experiment, policy: Policy) -> None:
        self.experiment, self.player = experiment, policy
        problem = experiment.problem
        self._batch_size = min(experiment.batch_size, experiment.steps)
        rule_for = partial(Rule, policy, problem.n_arms, problem.reward_range, most_pulls=experiment.steps)
        self._rule = rule_for(lanes=_LANES if experiment.runs >= _FEWEST_RUNS_ABREAST else 1)
        # With thousands of arms, one lane takes a costly score as many arms at once, and stays in the cache.
        crowded = self._rule.definition.costly_score and problem.n_arms > _MOST_COSTLY_ARMS_ABREAST
        if crowded or self._group_bytes() > _MOST_BYTES_IN_A_GROUP:
            self._rule = rule_for(lanes=1)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.experiment, self.player)

    def describe(self) -> dict[str, object]:
        policy = self.player
        return {
            "name": type(policy).__name__,
            "built_in": policy.built_in,
            "parameters": policy.parameters,
            "code": self._rule.definition.identity,
        }

    def prepare(self) -> None:
        self._rule.kernel(kernel.play, kernel.SIGNATURE, nogil=True)

    def blocks(self) -> list[range]:
        """The runs of each block. They never depend on the machine, so neither does the rounding of curves."""
        runs, lanes = self.experiment.runs, self._rule.lanes
        groups = min(
            _WORK_IN_A_BLOCK // (self._work(lanes) * self.experiment.steps),
            _MOST_BYTES_IN_A_BLOCK // self._group_bytes(),
            math.ceil(runs / lanes / _FEWEST_BLOCKS),
        )
        return self.experiment.split(max(groups, 1) * lanes)

    def play(self, runs: range, report: Report) -> Block:
        try:
            return self._play(runs, report)
        except NaNError as error:
            raise NaNError(f"{self.player.label}: {error}") from None

    def _play(self, runs: range, report: Report) -> Block:
        experiment, rule, lanes = self.experiment, self._rule, self._rule.lanes
        problem, checkpoints = experiment.problem, experiment.checkpoints
        play = rule.kernel(kernel.play, kernel.SIGNATURE, nogil=True)
        groups = math.ceil(len(runs) / lanes)
        filled = range(runs.start, runs.start + groups * lanes)
        states = rule.new_states(experiment.keys(streams.AGENTS, filled))
        keys = experiment.keys(streams.EPISODES, filled).reshape(groups, lanes)
        queues = np.empty((groups, self._batch_size, 2, lanes))
        totals, curves = aligned_zeros((groups, 3, lanes)), aligned_zeros((len(checkpoints), 4, lanes))

        for phase_start, phase_end in self._phases():
            tables = self._tables(keys, phase_start)
            stride = max(1, _WORK_IN_A_CALL // self._work(len(filled)))
            for first in range(phase_start, phase_end, stride):
                end, due = min(first + stride, phase_end), np.searchsorted(checkpoints, first, side="right")
                play(
                    *(states, tables, keys, queues, totals, curves[due:], checkpoints[due:]),
                    *(len(runs), first, end, problem.gaussian, problem.drift),
                )
                report(len(runs) * (end - first))

        pulls = rule.field(states, "chosen").transpose(0, 2, 1).astype(np.int64, order="C")
        return Block(
            totals.transpose(1, 0, 2).reshape(3, -1)[:, : len(runs)],
            pulls.reshape(-1, problem.n_arms)[: len(runs)],
            curves.sum(axis=2),
        )

    def _phases(self) -> Iterator[tuple[int, int]]:
        steps = self.experiment.steps
        switches = [step for step in self.experiment.problem.switch_steps if step < steps]
        return zip([0, *switches], [*switches, steps], strict=True)

    def _tables(self, keys: streams.Keys, step: int) -> Floats:
        """A table of arms for each group, or one for all if the kernel will find them alike and leave them so."""
        problem, (groups, lanes) = self.experiment.problem, keys.shape
        arms = problem.arms(keys.ravel(), step)
        tables = aligned_zeros((groups if problem.redrawn or problem.drift else 1, problem.n_arms, 3, lanes))
        tables[:] = arms.reshape(3, -1, groups, lanes).transpose(2, 1, 0, 3) if problem.redrawn else arms.swapaxes(0, 1)
        return tables.reshape(len(tables), -1)

    def _work(self, runs: int) -> int:
        return runs * (self.experiment.problem.n_arms + _WORK_IN_A_PULL)

    def _group_bytes(self) -> int:
        rule = self._rule
        return 8 * (rule.size + rule.lanes * (3 * rule.n_arms + 2 * self._batch_size))
