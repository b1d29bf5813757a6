"""How a worker keeps its replica up to date, and adds an event in the light of all before it."""

from collections.abc import Callable

from bandit_agents.service.replica import Replica
from bandit_agents.service.schema import Event
from bandit_agents.service.store import PAGE, News, Store

# From the replica and the news: the next event, or an earlier one if there is nothing to add.
Proposal = Callable[[Replica, News], Event]

# A snapshot takes about a tenth of a microsecond a letter, and an event ten microseconds to read. So it costs a call
# a few microseconds, and opening takes about as long for the events as for the snapshot: benchmarks/service.py.
_FEWEST_EVENTS_A_SNAPSHOT, _LETTERS_AN_EVENT = 200, 100


class Journal:
    """Call its methods within `Database.run`."""

    def __init__(self, store: Store, restore: Callable[[Event, str], Replica]) -> None:
        self._store, self._restore = store, restore
        self._replica: Replica | None = None

    def catch_up(self, id: str | None = None) -> tuple[Replica, News]:
        # It is put back only when it is whole, so an interruption costs no more than a reload.
        replica, self._replica = self._replica, None
        news = self._store.news(replica.last.number, id) if replica else None
        # It also starts afresh if it is far behind, or the database has been put back to a backup.
        if not replica or not news or len(news.events) == PAGE or news.events[:1] != [replica.last]:
            replica = self._load()
            news = self._store.news(replica.last.number, id)
        while True:
            for event in news.events[1:]:
                if event.number != replica.last.number + 1:
                    raise self._store.damage()
                replica.apply(event, self._store)
            if len(news.events) < PAGE:
                self._replica = replica
                return replica, news
            news = self._store.news(replica.last.number, id)

    def record(self, propose: Proposal, id: str | None = None) -> Event:
        """The first try takes no lock. A worker that loses the race queues, so that it is not always outrun."""
        event = self._attempt(propose, id)
        if event is None:
            with self._store.database.transaction():
                while event is None:
                    event = self._attempt(propose, id)
        return event

    def _attempt(self, propose: Proposal, id: str | None) -> Event | None:
        settled = self._replica.settled if self._replica else None
        replica, news = self.catch_up(id)
        event = propose(replica, news)
        if event.number <= replica.last.number:
            return event
        # Before the event, so that a snapshot that fails does not fail a call that has been stored.
        interval = max(_FEWEST_EVENTS_A_SNAPSHOT, replica.snapshot_length // _LETTERS_AN_EVENT)
        settled_many = settled is not None and replica.last.kind == "settle" and replica.settled - settled > interval
        if event.number % interval == 0 or settled_many:
            self._store.save_snapshot(replica.last.number, replica.snapshot())
        return event if self._store.append(event) else None

    def _load(self) -> Replica:
        replica = self._restore(*self._store.snapshot())
        replica.agent.prepare()
        return replica
