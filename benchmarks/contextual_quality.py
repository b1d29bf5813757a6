"""How much LinUCB and LinearThompson earn by default, and as the textbook has them. Needs the extra `benchmark`."""

from collections.abc import Iterator

import numpy as np
from river import datasets as river_datasets
from sklearn import datasets as sklearn_datasets
from timing import print_header, print_row

from bandit_agents import LinearThompson, LinUCB, Policy, simulate
from bandit_agents.results.statistics import mean_and_margin
from bandit_gym import LinearBandit, Problem, SegmentBandit, TableBandit

POLICIES: dict[str, Policy] = {
    "LinUCB": LinUCB(),
    "LinUCB, textbook": LinUCB(textbook=True),
    "LinearThompson": LinearThompson(),
    "LinearThompson, textbook": LinearThompson(textbook=True),
}
RATES = [[0.05, 0.03, 0.02], [0.02, 0.04, 0.03], [0.01, 0.02, 0.03], [0.03, 0.03, 0.05]]
PROBLEMS: dict[str, tuple[Problem, int]] = {
    **{f"5 arms, 10 features, noise {noise:g}": (LinearBandit(noise=noise), 5000) for noise in (0.1, 0.5, 1, 3)},
    "2 arms, 3 features, noise 1": (LinearBandit(2, 3), 5000),
    "20 arms, 20 features, noise 1": (LinearBandit(20, 20), 5000),
    "3 segments, values 1, 2 and 4": (SegmentBandit(), 5000),
    "4 segments, rates of 1% to 5%": (SegmentBandit(RATES), 50_000),
}


def data_sets() -> Iterator[tuple[str, TableBandit]]:
    """Those that come inside the two packages, with their features as they are."""
    for name in "digits", "breast_cancer", "wine", "iris":
        yield (
            name.replace("_", " "),
            TableBandit.from_labels(*getattr(sklearn_datasets, f"load_{name}")(return_X_y=True)),
        )
    for name in "ImageSegments", "Phishing", "Bananas":
        rows, labels = zip(*getattr(river_datasets, name)(), strict=True)
        yield name, TableBandit.from_labels([list(row.values()) for row in rows], labels)


def main() -> None:
    print_header("Mean reward", *POLICIES)
    for name, table in data_sets():
        results = simulate(table, POLICIES, runs=100, progress=False)
        print_row(name, *(f"{results[label].total_reward.mean() / table.max_steps:.3f}" for label in POLICIES))
    print()
    print_header("Mean regret (worst run)", "Steps", *POLICIES)
    for name, (problem, steps) in PROBLEMS.items():
        results = simulate(problem, POLICIES, steps, runs=200, progress=False)
        regrets = [results[label].regret for label in POLICIES]
        cells = ["{:.0f} ± {:.0f} ({:.0f})".format(*mean_and_margin(regret), np.max(regret)) for regret in regrets]
        print_row(name, f"{steps:,}", *cells)


if __name__ == "__main__":
    main()
