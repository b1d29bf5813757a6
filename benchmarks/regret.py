"""The payout policies against their strongest rivals. Name tables as arguments to print only those."""

import sys
from collections.abc import Sequence

import numpy as np
import regret_families as families
from numpy.typing import ArrayLike
from timing import print_header, print_row

from bandit_agents import (
    IMED,
    KLUCB,
    MOSS,
    BetaThompson,
    EpsilonGreedy,
    PayoutGittins,
    PayoutIMED,
    PayoutThompson,
    Policy,
    simulate,
)
from bandit_agents.results.statistics import mean_and_margin
from bandit_gym import EmpiricalBandit, KArmedBandit, Problem, RandomBernoulliBandit
from bandit_gym.problems import Floats

PAYOUT_POLICIES: list[Policy] = [PayoutGittins(), PayoutIMED(), PayoutThompson()]
RIVALS: list[Policy] = [IMED(), BetaThompson(), KLUCB(), MOSS(), EpsilonGreedy(1, decay=0.5)]
# A few stuck runs in ten thousand decide a mean at a million steps. Too few runs tend to miss them, and understate it.
LONG_RUNS: dict[Policy, int] = {
    PayoutGittins(): 20_000,
    PayoutIMED(): 1024,
    PayoutThompson(): 512,
    IMED(): 512,
    BetaThompson(): 128,
    MOSS(): 512,
    EpsilonGreedy(1, decay=0.5): 512,
}
HIDDEN: dict[str, Sequence[ArrayLike]] = {
    "1, or 10 in 10%, against a sure 1.5": [[1] * 9 + [10], [1.5]],
    "1, or 100 in 2%, against a sure 2": [[1] * 49 + [100], [2]],
    "The first, with a third arm that pays 10 in 5%": [[1] * 9 + [10], [1.5], [0] * 19 + [10]],
    "0, 1, or 10 in 10%, against 0 or 2": [[0] * 9 + [1] * 9 + [10] * 2, [0, 2]],
    "The same, with a third arm that pays 10 in 5%": [[0] * 9 + [1] * 9 + [10] * 2, [0, 2], [0] * 19 + [10]],
}


def regret_of(problem: Problem, policy: Policy, steps: int, runs: int, known_values: bool = False) -> Floats:
    return simulate(problem, policy, steps, runs, seed=1, known_values=known_values)[policy.label].regret


def with_margin(values: Floats, digits: int = 0) -> str:
    return " ± ".join(f"{number:,.{digits}f}" for number in mean_and_margin(values))


def short() -> None:
    print_header("Policy", "Reference, 10⁴ pulls", "The same, values known", "Ten random arms, 1,000 pulls")
    for policy in PAYOUT_POLICIES[0], families.GittinsWithNoHorizon(), *PAYOUT_POLICIES[1:], *RIVALS:
        told = with_margin(regret_of(KArmedBandit(), policy, 10**4, 10_000, True)) if policy in PAYOUT_POLICIES else ""
        ten_arms = with_margin(regret_of(RandomBernoulliBandit(10), policy, 1000, 10_000), 1)
        print_row(policy.label, with_margin(regret_of(KArmedBandit(), policy, 10**4, 10_000)), told, ten_arms)


def long() -> None:
    print_header("Policy", "Runs", "Mean regret", "Median", "Stuck runs")
    for policy, runs in LONG_RUNS.items():
        result = simulate(KArmedBandit(), policy, 10**6, runs, seed=1)[policy.label]
        regret, stuck = result.regret, np.sum(result.optimal_share < 0.1)
        print_row(policy.label, f"{runs:,}", with_margin(regret), f"{np.median(regret):,.0f}", stuck)


def random_problems() -> None:
    print_header("Family", *(policy.label for policy in PAYOUT_POLICIES))
    seen = families.prices, families.ad_bids, families.jackpots
    for family in *seen, families.clicks, families.products, families.near_ties:
        imed, *others = (families.regrets(family, each, 100, 50_000, 16).sum() for each in (IMED(), *PAYOUT_POLICIES))
        print_row(family.__name__, *(f"{other / imed:.2f}" for other in others))


def hidden() -> None:
    policies = [IMED(), *PAYOUT_POLICIES]
    print_header("The best arm pays", *(policy.label for policy in policies))
    for name, samples in HIDDEN.items():
        print_row(name, *(with_margin(regret_of(EmpiricalBandit(samples), each, 20_000, 2048)) for each in policies))


TABLES = {table.__name__: table for table in (short, long, random_problems, hidden)}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
        print()
