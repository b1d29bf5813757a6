"""The time to read a large table, beside pandas.read_csv. It writes about 1 GB to a temporary folder."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import print_header, print_row, seconds

from bandit_gym.tables import read_arms, read_data

ROWS, ARMS = 10_000_000, 1_000_000


def logs() -> Iterator[pd.DataFrame]:
    rng = np.random.default_rng(0)
    arm = pd.Categorical.from_codes(rng.integers(3, size=ROWS), pd.Index(["control", "blue", "green"]))
    paid = rng.random(ROWS) < 0.05
    revenue = (paid * rng.lognormal(4, 1, ROWS)).round(2)
    time = pd.Series(pd.to_datetime(1_700_000_000 + np.arange(ROWS) // 4, unit="s"))
    yield pd.DataFrame({"user_id": np.arange(ROWS), "group": arm, "converted": paid})
    yield pd.DataFrame({"arm": arm, "reward": revenue, "probability": rng.uniform(0.1, 0.8, ROWS)})
    yield pd.DataFrame({"arm": arm, "reward": revenue, "time": time, "reward_time": time.where(paid)})
    returning = "u" + pd.Series(rng.integers(ROWS // 3, size=ROWS)).astype(str)
    stamps = (time + pd.to_timedelta(np.arange(ROWS) % 4, unit="ms")).astype(str) + " UTC"
    yield pd.DataFrame({"user_id": returning, "group": arm, "converted": paid, "timestamp": stamps})


def main() -> None:
    print_header("Table", "Ours, s", "pandas, s", "Ratio")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for log in logs():
            log.to_csv(path, index=False)
            ours, theirs = seconds(partial(read_data, path), repeats=1), seconds(partial(pd.read_csv, path), repeats=1)
            print_row(
                f"{ROWS:,} rows of {', '.join(log.columns)}", f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.1f}×"
            )
        rng = np.random.default_rng(0)
        arms = {"name": [f"arm {arm}" for arm in range(ARMS)], "probability": rng.random(ARMS).round(6)}
        pd.DataFrame(arms).assign(value=rng.uniform(1, 1000, ARMS).round(2)).to_csv(path, index=False)
        print_row(f"{ARMS:,} arms", f"{seconds(partial(read_arms, path), repeats=1):.1f}", "", "")


if __name__ == "__main__":
    main()
