"""Every statement that a shared agent runs."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from sqlalchemy import (
    Double,
    Executable,
    bindparam,
    func,
    insert,
    inspect,
    literal_column,
    null,
    select,
    union_all,
    update,
)

from bandit_agents.service.database import Database
from bandit_agents.service.schema import AGENT, EVENTS, TABLES, VERSION, Event

# The events that are read at once, which bounds a worker's memory.
PAGE = 4096


class News(NamedTuple):
    now: float
    events: list[Event]  # a page of them, in order
    history: list[Event]  # those of one id, in order


class Store:
    def __init__(self, database: Database) -> None:
        self.database, backend = database, database.backend
        self._clock = literal_column(backend.clock, Double)
        self._range = select(EVENTS).where(EVENTS.c.number.between(bindparam("first"), bindparam("last")))
        of_id = select(EVENTS, null()).where(EVENTS.c.id == bindparam("id"))
        self._news = database.compiled(union_all(self._range.add_columns(self._clock), of_id))
        self._append = database.compiled(backend.insert(EVENTS).inline().on_conflict_do_nothing())

    def exists(self) -> bool:
        return inspect(self.database.connection).has_table(AGENT.name)

    def create(self, settings: str, snapshot: str) -> None:
        """Unless another worker is first."""
        with self.database.transaction():
            if not self.exists():
                connection = self.database.connection
                TABLES.create_all(connection, checkfirst=False)
                connection.execute(
                    insert(AGENT).values(version=VERSION, settings=settings, number=0, snapshot=snapshot)
                )
                connection.execute(insert(EVENTS).values(number=0, time=self._clock, kind="start"))

    def settings(self) -> str:
        connection, name = self.database.connection, self.database.backend.name
        if not self.exists():
            raise ValueError(f"{name} holds no SharedAgent")
        if (version := connection.scalar(select(AGENT.c.version))) != VERSION:
            raise ValueError(f"{name} has tables of version {version}, and this release reads version {VERSION}")
        return str(connection.scalar(select(AGENT.c.settings)))

    def snapshot(self) -> tuple[Event, str]:
        """The latest, with the last event that is in it."""
        joined = select(EVENTS, AGENT.c.snapshot).where(EVENTS.c.number == AGENT.c.number)
        row = self.database.connection.execute(joined).first()
        if row is None:
            raise self.damage()
        return Event._make(row[:-1]), row[-1]

    def damage(self) -> ValueError:
        return ValueError(f"{self.database.backend.name} is damaged: some of its rows have been deleted")

    def save_snapshot(self, number: int, snapshot: str) -> None:
        self.database.connection.execute(
            update(AGENT).where(AGENT.c.number < number).values(number=number, snapshot=snapshot)
        )

    def news(self, first: int, id: str | None) -> News:
        """The events from this number on, and those of this id, as they were at one moment."""
        rows, _ = self.database.execute(self._news, {"first": first, "last": first + PAGE - 1, "id": id})
        now, events, history = 0.0, [], []
        for *fields, clock in rows:
            if clock is None:
                history.append(Event._make(fields))
            else:
                now = clock
                events.append(Event._make(fields))
        return News(now, sorted(events), sorted(history))

    def append(self, event: Event) -> bool:
        """False if another worker has taken its number. So each event was decided in the light of all before it."""
        return self.database.execute(self._append, event._asdict())[1] == 1

    def last_number(self) -> int:
        return int(self.database.connection.scalar(select(func.max(EVENTS.c.number))) or 0)

    def events(self, first: int, last: int) -> Iterator[Event]:
        return self._pages(self._range, first, last)

    def outcomes(self, first: int, last: int) -> Iterator[Event]:
        """The choices among these events. Each one's `amount` is its last reward within the window, or 0."""
        reward = EVENTS.alias("reward")
        counted = select(reward.c.amount).where(reward.c.id == EVENTS.c.id, reward.c.replaces.is_not(None))
        # With + 0, the planner does not walk through all numbers for the sake of their order.
        amount = func.coalesce(counted.order_by((reward.c.number + 0).desc()).limit(1).scalar_subquery(), 0.0)
        columns = [amount if column is EVENTS.c.amount else column for column in EVENTS.c]
        return self._pages(self._range.with_only_columns(*columns).where(EVENTS.c.kind == "choice"), first, last)

    def last_due(self, first: int, last: int, now: float, window: float) -> int | None:
        """Among these events, the last choice whose window has closed, short of the first whose window is open.

        A choice from the future has a wrong time. It holds nothing up, and closes with its neighbours.
        """
        number, time, scalar = EVENTS.c.number, EVENTS.c.time, self.database.connection.scalar
        choices = select(number).where(EVENTS.c.kind == "choice", number >= first).limit(1)
        still_open = scalar(choices.where(time.between(now - window, now), number <= last).order_by(number))
        due: int | None = scalar(
            choices.where(time < now - window, number < (still_open or last + 1)).order_by(number.desc())
        )
        return due

    def _pages(self, query: Executable, first: int, last: int) -> Iterator[Event]:
        def page(start: int) -> list[Event]:
            rows = self.database.connection.execute(query, {"first": start, "last": min(start + PAGE - 1, last)})
            return sorted(map(Event._make, rows.all()))

        for start in range(first, last + 1, PAGE):
            yield from self.database.run(partial(page, start))
