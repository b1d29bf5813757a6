"""Handing blocks to threads or to an executor, and putting their numbers together in a fixed order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from bandit_agents.limits import check_memory as check_memory
from bandit_agents.results.experiment import Block, Experiment, Report
from bandit_agents.simulation.threads import DaemonThreads
from bandit_agents.simulation.workers import Workers

# Blocks under way at once: enough to keep every worker busy, and few enough to bound memory.
_AHEAD_FOR_A_THREAD, _AHEAD_FOR_AN_EXECUTOR = 4, 512
_SECONDS_BETWEEN_UPDATES = 0.1


class Entrant(Protocol):
    """One of the players of an experiment."""

    experiment: Experiment
    player: Any
    thread_safe: bool

    def describe(self) -> dict[str, object]: ...
    def prepare(self) -> object: ...
    def blocks(self) -> list[range]: ...
    def play(self, runs: range, report: Report) -> Block: ...


class Store(Protocol):
    def find(self, entrant: int, runs: range) -> Block | None: ...
    def keep(self, entrant: int, runs: range, block: Block) -> None: ...


@dataclass
class _Job:
    entrant: int
    runs: range
    future: Future[Block]
    stored: bool
    counted: bool  # whether it reports its own pulls as it goes


class Scheduler:
    """Plays every run of every entrant once. `progress` is told the pulls made so far, in the caller's thread."""

    def __init__(
        self, threads: int, executor: Executor | None, store: Store | None, progress: Callable[[int], None]
    ) -> None:
        self._threads, self._store, self._progress = threads, store, progress
        self._workers = Workers(executor) if executor else None
        self._ahead = _AHEAD_FOR_AN_EXECUTOR if executor else _AHEAD_FOR_A_THREAD * threads
        self._stopped, self._lock, self._pulls = threading.Event(), threading.Lock(), 0
        self._jobs: deque[_Job] = deque()

    def play(self, entrants: Sequence[Entrant]) -> list[Block]:
        experiment = entrants[0].experiment
        totals, pulls, curves, ends = experiment.block_shapes
        wholes = [
            Block(np.empty(totals), np.empty(pulls, np.int64), np.zeros(curves), np.empty(ends)) for _ in entrants
        ]
        with closing(DaemonThreads(self._threads)) as pool:
            try:
                for _ in self._submit(entrants, pool):
                    while self._jobs and (len(self._jobs) >= self._ahead or self._jobs[0].future.done()):
                        self._merge_next(wholes, experiment.steps)
                while self._jobs:
                    self._merge_next(wholes, experiment.steps)
            finally:
                self._stopped.set()
                for job in self._jobs:
                    job.future.cancel()
        return wholes

    def _submit(self, entrants: Sequence[Entrant], pool: DaemonThreads) -> Iterator[None]:
        """Start one more job at each turn."""
        for number, entrant in enumerate(entrants):
            submit = self._workers.submitter(entrant) if self._workers else None
            for runs in entrant.blocks():
                stored = self._store.find(number, runs) if self._store else None
                if stored:
                    future = _finished(stored)
                elif submit:
                    future = submit(runs)
                elif entrant.thread_safe:
                    # Here rather than in a worker, where Ctrl-C would have to wait for the compiler.
                    entrant.prepare()
                    future = pool.submit(partial(entrant.play, runs, self._count))
                else:
                    future = _finished(entrant.play(runs, self._count_and_show))
                self._jobs.append(_Job(number, runs, future, stored is not None, not (stored or submit)))
                yield

    def _merge_next(self, wholes: list[Block], steps: int) -> None:
        job = self._jobs[0]
        while not job.future.done():
            with suppress(TimeoutError, CancelledError):
                job.future.exception(_SECONDS_BETWEEN_UPDATES)
            if self._workers:
                self._workers.watch()
            self._store_finished()
            self._progress(self._pulls)
        self._store_finished()
        with self._workers.explaining() if self._workers else nullcontext():
            block, whole = job.future.result(), wholes[job.entrant]
        self._jobs.popleft()
        whole.totals[:, job.runs.start : job.runs.stop] = block.totals
        whole.pulls[job.runs.start : job.runs.stop] = block.pulls
        whole.ends[:, job.runs.start : job.runs.stop] = block.ends
        whole.curves[:] += block.curves
        self._count_and_show(0 if job.counted else len(job.runs) * steps)

    def _store_finished(self) -> None:
        """Without waiting for their turn to be merged, or a kill would lose all that is behind a slow block."""
        if self._store:
            for job in self._jobs:
                if not job.stored and _succeeded(job.future):
                    self._store.keep(job.entrant, job.runs, job.future.result())
                    job.stored = True

    def _count(self, pulls: int) -> None:
        if self._stopped.is_set():
            raise CancelledError
        with self._lock:
            self._pulls += pulls

    def _count_and_show(self, pulls: int) -> None:
        self._count(pulls)
        self._progress(self._pulls)


def _finished(block: Block) -> Future[Block]:
    future: Future[Block] = Future()
    future.set_result(block)
    return future


def _succeeded(future: Future[Block]) -> bool:
    return future.done() and not future.cancelled() and future.exception() is None
