"""An agent that many processes share through a database, and the log that it keeps there.

A `Database` is the connection, and a `Store` has the statements. A `Replica` is a worker's copy of the agent, which its
`Journal` keeps up to date with the stored events, and adds to them.
"""

from typing import TYPE_CHECKING, TypeVar

from bandit_agents.service.address import Address, is_database

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["as_table", "is_database", "read_log"]

Table = TypeVar("Table")


def read_log(database: Address) -> "DataFrame":
    """The log of a `SharedAgent`, as its `log()` gives it. This needs no policy, and changes nothing.

    Args:
        database: The path of an SQLite file, or a PostgreSQL URL.
    """
    # Imported late, so that a command on a CSV file does not wait for SQLAlchemy.
    from bandit_agents.service import log

    return log.read(database)


def as_table(source: Table) -> "Table | DataFrame":
    """A database as its log, and any other table as it is."""
    return read_log(source) if is_database(source) else source
