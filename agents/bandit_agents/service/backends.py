"""All that differs between SQLite and PostgreSQL."""

import os
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from math import ceil
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, Table, create_engine, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from bandit_agents.service.address import Address, is_url

# The seconds for which a call waits for a lock or a connection.
TIMEOUT = 10.0
# SQLite tries a lock ever more seldom, so busy workers can starve one that waits. It gives up soon, and we ask again.
_PATIENCE = 0.003
_URL_FORM = "postgresql://user:password@host/database, with %40 for any @ in the user or the password"
_OPTIONS = {"isolation_level": "AUTOCOMMIT", "poolclass": NullPool, "hide_parameters": True}


@dataclass(frozen=True)
class Backend:
    name: str  # for messages, so without a user or a password
    engine: Engine
    timeout: float
    set_up: Callable[[Connection], None]  # for each new connection
    insert: Callable[[Table], sqlite.Insert | postgresql.Insert]
    clock: str  # the database's own time, in Unix seconds
    begin: tuple[str, ...]  # begins a transaction, once no other writer is in one


def backend_of(address: Address, timeout: float, *, create: bool) -> Backend:
    if not isinstance(address, str | os.PathLike):
        raise ValueError(f"database must be a path or a URL in a string, got a {type(address).__name__}")
    if not is_url(address):
        return _sqlite(os.fspath(address), timeout, create)
    url = _parsed(os.fspath(address).strip())
    if url.get_backend_name() == "sqlite":
        return _sqlite(url.database or "", timeout, create)
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise ValueError(f"a database must be SQLite or PostgreSQL, got a URL for {url.get_backend_name()}")
    return _postgresql(url, timeout)


def _parsed(text: str) -> URL:
    """The parser's own errors quote the URL. After a second @, it would take part of the password for the host."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or (url.password is not None and text.count("@") > 1):
        raise ValueError(f"the database's URL cannot be read; write it as a string, {_URL_FORM}")
    return url


def _sqlite(name: str, timeout: float, create: bool) -> Backend:
    if name in ("", ":memory:"):
        raise ValueError("the database must be a file, so that workers can share it")
    path = Path(name).resolve()
    if not (path.parent if create else path).exists():
        raise FileNotFoundError(f"{name}: there is no such {'folder' if create else 'file'}")
    mode = "rwc" if create else "rw"

    def connect() -> sqlite3.Connection:
        nonlocal mode
        connection = sqlite3.connect(f"{path.as_uri()}?mode={mode}", _PATIENCE, check_same_thread=False, uri=True)
        # If the file is deleted later, an empty one must not take its place.
        mode = "rw"
        return connection

    def set_up(connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA synchronous = FULL")
        if create:
            # With a write-ahead log, readers never wait.
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()

    engine = create_engine("sqlite://", creator=connect, paramstyle="named", **_OPTIONS)
    return Backend(
        name, engine, timeout, set_up, sqlite.insert, "(julianday('now') - 2440587.5) * 86400", ("BEGIN IMMEDIATE",)
    )


def is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _postgresql(url: URL, timeout: float) -> Backend:
    if find_spec("psycopg") is None:
        raise ImportError('PostgreSQL needs the extra "postgres": pip install "psycopg[binary]"')
    milliseconds = ceil(1000 * timeout)

    def set_up(connection: Connection) -> None:
        # A worker that hangs loses its lock. And a plan made while the table was small must still use its index.
        connection.exec_driver_sql(
            f"SET lock_timeout = {milliseconds}; SET idle_in_transaction_session_timeout = {ceil(milliseconds / 2)}; "
            "SET enable_seqscan = off; SET jit = off"
        )

    defaults = {"connect_timeout": ceil(timeout), "tcp_user_timeout": milliseconds, "client_encoding": "utf8"}
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    return Backend(
        f"postgresql://{url.host or ''}/{url.database or ''}",
        create_engine(url.set(drivername="postgresql+psycopg"), connect_args=arguments, **_OPTIONS),
        timeout,
        set_up,
        postgresql.insert,
        "date_part('epoch', clock_timestamp())",
        (
            "BEGIN ISOLATION LEVEL READ COMMITTED",
            "SELECT pg_advisory_xact_lock(hashtext('bandit ' || current_schema()))",
        ),
    )
