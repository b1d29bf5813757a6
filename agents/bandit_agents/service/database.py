"""One connection, which outlasts threads, forks and restarts of the server."""

import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from sqlalchemy import ClauseElement, Connection
from sqlalchemy.exc import DBAPIError

from bandit_agents.service.backends import Backend, is_busy

Result = TypeVar("Result")


class Database:
    """Outside `transaction`, each statement is a transaction of its own."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.lock = backend, threading.RLock()
        self._connections: list[Connection] = []
        self._running = False
        weakref.finalize(self, _close, self._connections, self.lock)
        with _registry_lock:
            _databases.add(self)

    @property
    def connection(self) -> Connection:
        if not self._connections:
            self._connections.append(self.backend.engine.connect())
            try:
                self.backend.set_up(self._connections[0])
            except BaseException:
                self.close()
                raise
        return self._connections[0]

    def compiled(self, statement: ClauseElement) -> str:
        return str(statement.compile(dialect=self.backend.engine.dialect))

    def execute(self, compiled: str, values: Mapping[str, object]) -> tuple[Sequence[Any], int]:
        """The rows that it gives, and how many it changed.

        This goes straight to the driver, since SQLAlchemy's own way takes ten times as long as a small statement.
        """
        driver, dialect = self.connection.connection, self.backend.engine.dialect
        try:
            cursor = driver.cursor()
            cursor.execute(compiled, values)
            return cursor.fetchall() if cursor.description else (), cursor.rowcount
        except dialect.loaded_dbapi.Error as error:
            lost = dialect.is_disconnect(error, driver, None)
            raise DBAPIError(None, None, error, connection_invalidated=lost) from None

    def run(self, work: Callable[[], Result]) -> Result:
        """One thread at a time. The work is done again if it met a lock or lost its connection, so must allow that."""
        called = time.monotonic()
        with self.lock:
            # Part of a transaction cannot be repeated alone.
            if self._running:
                return work()
            # The wait behind other threads counts, but the work's own time before it met the lock does not.
            patience, deadline, may_reconnect = self.backend.timeout - (time.monotonic() - called), math.inf, True
            while True:
                try:
                    self._running = True
                    return work()
                except DBAPIError as error:
                    deadline = min(deadline, time.monotonic() + patience)
                    if is_busy(error.orig) and time.monotonic() < deadline:
                        continue
                    self.close()
                    if not (error.connection_invalidated and may_reconnect):
                        cause = " ".join(str(error.orig).split())
                        break
                    may_reconnect = False
                except BaseException as error:
                    # Bad input leaves the connection as it was. An interruption may not.
                    if not isinstance(error, ValueError):
                        self.close()
                    raise
                finally:
                    self._running = False
        # Raised out here, so that it keeps no link to the driver's error, which holds the password.
        raise OSError(f"{self.backend.name}: {cause}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Writers queue for it."""
        for statement in self.backend.begin:
            self.execute(statement, {})
        try:
            yield
            self.execute("COMMIT", {})
        except BaseException:
            # Whatever state the connection is in, this rolls back.
            self.close()
            raise

    def close(self) -> None:
        """The next use connects again."""
        _close(self._connections, self.lock)


def _close(connections: list[Connection], lock: AbstractContextManager[bool]) -> None:
    with lock:
        if connections:
            connection = connections.pop()
            connection.invalidate()
            connection.close()


_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_registry_lock = threading.RLock()
_held: list[Database] = []


def _before_fork() -> None:
    """A child must inherit no call in progress, and no connection: with SQLite, even an unused one loses writes."""
    _registry_lock.acquire()
    for database in list(_databases):
        database.lock.acquire()
        _held.append(database)
        database.close()


def _after_fork() -> None:
    while _held:
        _held.pop().lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
