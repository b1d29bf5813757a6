"""Replay of ε-greedy on a uniform log, beside River's. Needs the extra `benchmark`."""

from functools import partial

import numpy as np
import pandas as pd
from river import bandit
from timing import nanoseconds_a_pull, print_header, print_row

from bandit_agents import EpsilonGreedy, replay

ROWS, RIVER_ROWS = 1_000_000, 20_000
# By default `replay` makes 16 runs for the mean and 16 for the interval. River makes one, and gives no interval.
RUNS = 32


def uniform_log(n_arms: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    arms = rng.integers(n_arms, size=ROWS)
    return pd.DataFrame({"arm": arms, "reward": (rng.random(ROWS) < np.linspace(0.1, 0.5, n_arms)[arms]) * 1.0})


def river(log: pd.DataFrame, n_arms: int) -> float:
    arms, head = list(range(n_arms)), log.head(RIVER_ROWS)
    history = [(arms, None, arm, reward) for arm, reward in zip(head["arm"], head["reward"], strict=True)]
    return nanoseconds_a_pull(lambda: bandit.evaluate_offline(bandit.EpsilonGreedy(0.1, seed=0), history), RIVER_ROWS)


def main() -> None:
    print_header("Arms", "River, ns a row", "`replay`, ns a row", "Ratio", "Ratio for each run")
    for n_arms in 2, 5, 10:
        log = uniform_log(n_arms)
        theirs, ours = river(log, n_arms), nanoseconds_a_pull(partial(replay, log, EpsilonGreedy(0.1)), ROWS)
        print_row(n_arms, f"{theirs:,.0f}", f"{ours:.0f}", f"{theirs / ours:.0f}×", f"{RUNS * theirs / ours:,.0f}×")


if __name__ == "__main__":
    main()
