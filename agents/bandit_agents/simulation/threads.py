"""Threads that cannot keep a program from ending."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from bandit_agents.results.experiment import Block

# Compiled play returns to Python several times a second, unless a rule loops for ever.
_SECONDS_TO_STOP = 1.0


class DaemonThreads:
    """A ThreadPoolExecutor waits for its threads, even at exit, and nothing can interrupt compiled code."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._threads: list[threading.Thread] = []
        self._tasks: SimpleQueue[tuple[Future[Block], Callable[[], Block]] | None] = SimpleQueue()

    def submit(self, task: Callable[[], Block]) -> Future[Block]:
        future: Future[Block] = Future()
        self._tasks.put((future, task))
        if len(self._threads) < self._most:
            thread = threading.Thread(target=self._work, daemon=True)
            try:
                thread.start()
                self._threads.append(thread)
            except RuntimeError as error:
                # Each thread reserves a stack, which counts against `ulimit -v`.
                if not self._threads:
                    raise MemoryError("the limit on memory or processes leaves no room for a thread") from error
        return future

    def close(self) -> None:
        for _ in self._threads:
            self._tasks.put(None)
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def _work(self) -> None:
        for future, task in iter(self._tasks.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except BaseException as error:
                    future.set_exception(error)
