"""How much LinUCB and LinearThompson earn by default, and as the textbook has them. Needs the extra `benchmark`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from river import datasets as river_datasets
from sklearn import datasets as sklearn_datasets
from timing import print_header, print_row

from bandit_agents import LinearThompson, LinUCB, simulate
from bandit_agents.results.statistics import mean_and_margin
from bandit_gym import Episode, LinearBandit, Problem, SegmentBandit, Step, TableBandit
from bandit_gym.arrays import Floats


class FixedArms(Problem):
    """Each episode draws the arms' features and one set of weights, as LinearBandit does, and keeps them."""

    n_arms, n_features, varies = 50, 5, False

    def arms(self, episode: Episode) -> dict[str, Floats]:
        features, weights = episode.normal(5), episode.normal(5)[0] / 5**0.5
        return {"features": features, "mean": (features * weights).sum(axis=1)}

    def arm_context(self, arm: Any, step: Step) -> None:
        for feature in range(self.n_features):
            step.context[feature] = arm.features[feature]

    def mean(self, arm: Any, step: Step) -> float:
        return float(arm.mean)

    def reward(self, arm: Any, step: Step) -> float:
        return self.mean(arm, step) + step.normal()


class OneHotArms(FixedArms):
    """The features only tell the arms apart, and rewards are rare."""

    n_arms = n_features = 10

    def arms(self, episode: Episode) -> dict[str, Floats]:
        return {"features": np.eye(10), "mean": 0.02 + 0.06 * episode.uniform()}

    def reward(self, arm: Any, step: Step) -> float:
        return step.uniform() < self.mean(arm, step)


class RareJackpot(OneHotArms):
    """Nine arms nearly always pay a little. The best one pays 20 once in ten pulls."""

    def arms(self, episode: Episode) -> dict[str, Floats]:
        means = np.append(np.linspace(0.5, 1, 9), 2)
        return {"features": np.eye(10), "mean": means, "chance": np.append(np.full(9, 0.9), 0.1)}

    def reward(self, arm: Any, step: Step) -> float:
        return float(arm.mean / arm.chance if step.uniform() < arm.chance else 0.0)


POLICIES: dict[str, LinUCB | LinearThompson] = {
    "LinUCB": LinUCB(),
    "LinUCB, textbook": LinUCB(textbook=True),
    "LinearThompson": LinearThompson(),
    "LinearThompson, textbook": LinearThompson(textbook=True),
}
NOISES = (0.1, 0.5, 1, 3)
RATES = [[0.05, 0.03, 0.02], [0.02, 0.04, 0.03], [0.01, 0.02, 0.03], [0.03, 0.03, 0.05]]
PROBLEMS: dict[str, tuple[Problem, int]] = {
    **{f"5 arms, 10 features, noise {noise:g}": (LinearBandit(noise=noise), 5000) for noise in NOISES},
    "2 arms, 3 features, noise 1": (LinearBandit(2, 3), 5000),
    "20 arms, 20 features, noise 1": (LinearBandit(20, 20), 5000),
    "3 segments, values 1, 2 and 4": (SegmentBandit(), 5000),
    "4 segments, rates of 1% to 5%": (SegmentBandit(RATES), 50_000),
}
SHARED: dict[str, tuple[Problem, int]] = {
    **{f"5 arms, 10 features, noise {noise:g}": (LinearBandit(noise=noise, shared=True), 5000) for noise in NOISES},
    "2 arms, 3 features, noise 1": (LinearBandit(2, 3, shared=True), 5000),
    "20 arms, 20 features, noise 1": (LinearBandit(20, 20, shared=True), 3000),
    "50 fixed arms, 5 features, noise 1": (FixedArms(), 5000),
    "10 one-hot arms, rates of 2% to 8%": (OneHotArms(), 30_000),
    "10 one-hot arms, the best with a rare jackpot": (RareJackpot(), 10_000),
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


def print_regrets(problems: dict[str, tuple[Problem, int]], shared: bool) -> None:
    print_header("Mean regret (worst run)" + ", shared" * shared, "Steps", *POLICIES)
    policies = {label: replace(policy, shared=shared) for label, policy in POLICIES.items()}
    for name, (problem, steps) in problems.items():
        results = simulate(problem, policies, steps, runs=200, progress=False)
        regrets = [results[label].regret for label in POLICIES]
        cells = ["{:.0f} ± {:.0f} ({:.0f})".format(*mean_and_margin(regret), np.max(regret)) for regret in regrets]
        print_row(name, f"{steps:,}", *cells)


def main() -> None:
    print_header("Mean reward", *POLICIES)
    for name, table in data_sets():
        results = simulate(table, POLICIES, runs=100, progress=False)
        print_row(name, *(f"{results[label].total_reward.mean() / table.max_steps:.3f}" for label in POLICIES))
    for problems, shared in (PROBLEMS, False), (SHARED, True):
        print()
        print_regrets(problems, shared)


if __name__ == "__main__":
    main()
