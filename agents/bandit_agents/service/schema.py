"""The two tables of a shared agent. docs/service.md describes them for users."""

from typing import Literal, NamedTuple

from sqlalchemy import BigInteger, Column, Double, Integer, MetaData, Table, Text

VERSION = 1

Kind = Literal["start", "choice", "reward", "settle", "add arm", "retire arm"]


class Event(NamedTuple):
    """One thing that happened. Events are numbered from 0 without gaps, and never change."""

    number: int
    time: float  # in Unix seconds
    kind: Kind
    id: str | None = None
    arm: str | None = None
    probability: float | None = None
    amount: float | None = None  # a reward, or the value of an added arm
    replaces: float | None = None  # for a reward within its window: the one that counted before it, at first 0
    context: str | None = None  # as JSON
    through: int | None = None  # for "settle": the last choice whose window has closed


TABLES = MetaData()
EVENTS = Table(
    "bandit_events",
    TABLES,
    # Only as an INTEGER is it the key of SQLite's own tree.
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("time", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("id", Text, index=True),
    Column("arm", Text),
    Column("probability", Double),
    Column("amount", Double),
    Column("replaces", Double),
    Column("context", Text),
    Column("through", BigInteger),
)
# It has one row. The snapshot is what the events up to `number` add up to, so that a worker can start from there.
AGENT = Table(
    "bandit_agent",
    TABLES,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("settings", Text, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("snapshot", Text, nullable=False),
)
