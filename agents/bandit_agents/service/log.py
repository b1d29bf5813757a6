"""A shared agent's events as a table with a row for each decision."""

import json
import math
from contextlib import closing

import numpy as np
import pandas as pd

from bandit_agents.service.address import Address
from bandit_agents.service.backends import TIMEOUT, backend_of
from bandit_agents.service.database import Database
from bandit_agents.service.store import Store
from bandit_gym.tables.choices import LOG_COLUMNS, WINDOW_COLUMN


def read(address: Address) -> pd.DataFrame:
    with closing(Database(backend_of(address, TIMEOUT, create=False))) as database:
        return of(Store(database))


def of(store: Store) -> pd.DataFrame:
    """Events never change, so it reads a page at a time, and other threads can serve in between."""
    run = store.database.run
    settings, last = json.loads(run(store.settings)), run(store.last_number)
    choices, contexts = [], []
    rewards: dict[str | None, tuple[float | None, float]] = {}
    for event in store.events(0, last):
        if event.kind == "choice":
            choices.append((event.id, event.time, event.arm, event.probability))
            contexts.append(event.context or "{}")
        elif event.kind == "reward":
            # A sale keeps its time when its total changes. Otherwise a change after the window would undo the sale.
            earlier, since = rewards.get(event.id, (0.0, math.nan))
            rewards[event.id] = event.amount, since if earlier else event.time
    paid = [rewards.get(choice[0], (0.0, math.nan)) for choice in choices]
    log = pd.DataFrame([choice + reward for choice, reward in zip(choices, paid, strict=True)], columns=LOG_COLUMNS)
    log = log.astype({"probability": float, "reward": float})
    for name in "time", "reward_time":
        log[name] = pd.to_datetime(np.round(1e6 * log[name].astype(float)).astype("Int64"), unit="us", utc=True)
    rows = json.loads(f"[{','.join(contexts)}]")
    # With no policy at hand, only the shape shows this. A visitor's context can never hold a dict.
    by_arm = bool(rows) and isinstance(rows[0].get(choices[0][2]), dict)
    rows = [row[arm] for row, arm in zip(rows, log["arm"], strict=True)] if by_arm else rows
    described = pd.DataFrame(rows, log.index)
    # As a category, a postcode stays text.
    log = log.join(described.astype(dict.fromkeys(described.select_dtypes(exclude="number"), "category")))
    # In a column, it is saved with the log. A context of the same name steps aside.
    return log.rename(columns={WINDOW_COLUMN: f"context {WINDOW_COLUMN}"}).assign(**{WINDOW_COLUMN: settings["window"]})
