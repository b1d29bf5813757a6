"""Writes the made-up logs that docs/deciding.md uses: a test of three sign-up pages that follows `advise` daily."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from bandit_agents import advise

RATES = pd.Series({"Old page": 0.10, "Video": 0.12, "Short form": 0.18})
VISITORS_A_DAY, MEAN_DELAY, FIRST_DAY = 200, pd.Timedelta(hours=5), pd.Timestamp("2025-03-03")


def a_day(start: pd.Timestamp, shares: "pd.Series[float]", generator: np.random.Generator) -> pd.DataFrame:
    shown = shares.sample(VISITORS_A_DAY, replace=True, weights=shares, random_state=generator)
    times = start + pd.to_timedelta(np.sort(generator.integers(24 * 60, size=VISITORS_A_DAY)), unit="min")
    delays = pd.to_timedelta(generator.exponential(MEAN_DELAY.total_seconds(), VISITORS_A_DAY), unit="s")
    signs_up = generator.random(VISITORS_A_DAY) < RATES[shown.index].to_numpy()
    arrivals = (times + delays.round("min")).where(signs_up)
    return pd.DataFrame({"time": times, "arm": shown.index, "probability": shown.to_numpy(), "reward_time": arrivals})


def main(folder: Path) -> None:
    generator, shares, days = np.random.default_rng(0), pd.Series(1 / 3, RATES.index), []
    for number, start in enumerate(pd.date_range(FIRST_DAY, periods=60), 1):
        days.append(a_day(start, shares, generator))
        log = pd.concat(days, ignore_index=True)
        log.insert(3, "reward", (log["reward_time"] < start + pd.Timedelta(days=1)).astype(int))
        log["reward_time"] = log["reward_time"].where(log["reward"] == 1)
        advice = advise(log, "learn")
        if number == 3 or advice.winner:
            path = folder / ("signups.csv" if advice.winner else "signups_day3.csv")
            log.to_csv(path, index=False, date_format="%Y-%m-%d %H:%M", float_format="%.4f", lineterminator="\n")
        if advice.winner:
            return
        shares = advice.table["share"]


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "examples"))
