"""Handing blocks to threads or to an executor, and putting their numbers together in a fixed order."""

import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from bandit_agents.results.experiment import Block
from bandit_agents.simulation.runner import Runner
from bandit_agents.simulation.threads import DaemonThreads
from bandit_agents.simulation.workers import Workers

# Blocks under way at once: enough to keep every worker busy, and few enough to bound memory.
_AHEAD_FOR_A_THREAD, _AHEAD_FOR_AN_EXECUTOR = 4, 512
_SECONDS_BETWEEN_UPDATES = 0.1


class Store(Protocol):
    def kept(self, runner: int, /) -> list[range]: ...
    def find(self, runner: int, runs: range, /) -> Block | None: ...
    def keep(self, runner: int, runs: range, block: Block, /) -> None: ...


@dataclass
class _Job:
    runner: int
    runs: range
    future: Future[Block]
    stored: bool
    counted: bool  # whether it reports its own pulls as it goes


class Scheduler:
    """Plays every run of every runner once. `progress` is told the pulls made so far, in the caller's thread."""

    def __init__(
        self, threads: int, executor: Executor | None, store: Store | None, progress: Callable[[int], None]
    ) -> None:
        self._threads, self._store, self._progress = threads, store, progress
        self._workers = Workers(executor) if executor else None
        self._ahead = _AHEAD_FOR_AN_EXECUTOR if executor else _AHEAD_FOR_A_THREAD * threads
        self._stopped, self._lock, self._pulls = threading.Event(), threading.Lock(), 0
        self._jobs: deque[_Job] = deque()

    def play(self, runners: Sequence[Runner]) -> list[Block]:
        experiment = runners[0].experiment
        wholes = [experiment.empty_block(experiment.runs) for _ in runners]
        with closing(DaemonThreads(self._threads)) as pool:
            try:
                for _ in self._submit(runners, pool):
                    while self._jobs and (len(self._jobs) >= self._ahead or self._jobs[0].future.done()):
                        self._merge_next(wholes, experiment.steps)
                while self._jobs:
                    self._merge_next(wholes, experiment.steps)
            finally:
                self._stopped.set()
                for job in self._jobs:
                    job.future.cancel()
        return wholes

    def _submit(self, runners: Sequence[Runner], pool: DaemonThreads) -> Iterator[None]:
        """Start one more job at each turn. The slowest policy goes first, so that it plays while the rest compile."""
        for number, runner in sorted(enumerate(runners), key=lambda pair: -pair[1].work_in_a_pull):
            submit = self._workers.submitter(runner) if self._workers else None
            kept = set(self._store.kept(number) if self._store else ())
            for runs in _around(kept, runner.blocks()):
                stored = self._store.find(number, runs) if self._store and runs in kept else None
                if stored:
                    future = _finished(stored)
                elif submit:
                    future = submit(runs)
                elif runner.thread_safe:
                    # Here rather than in a worker, where Ctrl-C would have to wait for the compiler.
                    runner.prepare()
                    future = pool.submit(partial(runner.play, runs, self._count))
                else:
                    future = _finished(runner.play(runs, self._count_and_show))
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
            block = job.future.result()
        self._jobs.popleft()
        wholes[job.runner].add(job.runs, block)
        self._count_and_show(0 if job.counted else len(job.runs) * steps)

    def _store_finished(self) -> None:
        """Without waiting for their turn to be merged, or a kill would lose all that is behind a slow block."""
        if self._store:
            for job in self._jobs:
                if not job.stored and _succeeded(job.future):
                    self._store.keep(job.runner, job.runs, job.future.result())
                    job.stored = True

    def _count(self, pulls: int) -> None:
        if self._stopped.is_set():
            raise CancelledError
        with self._lock:
            self._pulls += pulls

    def _count_and_show(self, pulls: int) -> None:
        self._count(pulls)
        self._progress(self._pulls)


def _around(kept: set[range], planned: list[range]) -> Iterator[range]:
    """All runs in order: the kept blocks, which another release may have cut otherwise, and the rest as planned."""
    starts = {runs.start: runs for runs in kept if 0 < len(runs) <= planned[-1].stop - runs.start}
    cuts = sorted({*starts, *(runs.stop for runs in planned)})
    done = 0
    while done < planned[-1].stop:
        yield (runs := starts.get(done) or range(done, cuts[bisect_right(cuts, done)]))
        done = runs.stop


def _finished(block: Block) -> Future[Block]:
    future: Future[Block] = Future()
    future.set_result(block)
    return future


def _succeeded(future: Future[Block]) -> bool:
    return future.done() and not future.cancelled() and future.exception() is None
