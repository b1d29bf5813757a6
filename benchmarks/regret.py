"""The payout policies against their strongest rivals. Name tables or policies to print only those."""

import argparse
from collections.abc import Callable, Sequence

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


# Each with its steps, and how many problems are drawn.
MANY_ARMS = {
    "100 from Beta(3, 600)": (families.adverts(100, 3, 600), 100_000, 64),
    "1,000 from Beta(2, 100)": (families.adverts(1000, 2, 100), 50_000, 64),
    "30 from Beta(10, 240)": (families.adverts(30, 10, 240), 20_000, 128),
    "49 of 2% and one of 20%": (families.one_good_arm, 20_000, 128),
}
Wanted = Callable[[Policy], bool]


def regret_of(problem: Problem, policy: Policy, steps: int, runs: int, known_values: bool = False) -> Floats:
    return simulate(problem, policy, steps, runs, seed=1, known_values=known_values)[policy.label].regret


def with_margin(values: Floats, digits: int = 0) -> str:
    return " ± ".join(f"{number:,.{digits}f}" for number in mean_and_margin(values))


def short(wanted: Wanted) -> None:
    print_header("Policy", "Reference, 10⁴ pulls", "The same, values known", "Ten random arms, 1,000 pulls")
    for policy in filter(wanted, [PAYOUT_POLICIES[0], families.GittinsWithNoHorizon(), *PAYOUT_POLICIES[1:], *RIVALS]):
        told = with_margin(regret_of(KArmedBandit(), policy, 10**4, 10_000, True)) if policy in PAYOUT_POLICIES else ""
        ten_arms = with_margin(regret_of(RandomBernoulliBandit(10), policy, 1000, 10_000), 1)
        print_row(policy.label, with_margin(regret_of(KArmedBandit(), policy, 10**4, 10_000)), told, ten_arms)


def long(wanted: Wanted) -> None:
    print_header("Policy", "Runs", "Mean regret", "Median", "Stuck runs")
    for policy in filter(wanted, LONG_RUNS):
        runs = LONG_RUNS[policy]
        result = simulate(KArmedBandit(), policy, 10**6, runs, seed=1)[policy.label]
        regret, stuck = result.regret, np.sum(result.optimal_share < 0.1)
        print_row(policy.label, f"{runs:,}", with_margin(regret), f"{np.median(regret):,.0f}", stuck)


def many_arms(wanted: Wanted) -> None:
    print_header("Policy", *MANY_ARMS)
    policies: list[Policy] = [PayoutGittins(), PayoutThompson(), BetaThompson()]
    for policy in filter(wanted, policies):
        print_row(policy.label, *(with_margin(regret_by_problem(policy, *case)) for case in MANY_ARMS.values()))


def regret_by_problem(policy: Policy, family: families.Family, steps: int, problems: int) -> Floats:
    # Thompson sampling draws for every arm at every pull, so it gets fewer runs.
    problems, runs = (problems, 16) if isinstance(policy, PayoutGittins) else (problems // 4, 1)
    generator = np.random.default_rng(2)
    played = (simulate(family(generator), policy, steps, runs, seed) for seed in range(problems))
    return np.array([results[policy.label].regret.mean() for results in played])


def random_problems(wanted: Wanted) -> None:
    policies = list(filter(wanted, PAYOUT_POLICIES))
    print_header("Family", *(policy.label for policy in policies))
    seen = families.prices, families.ad_bids, families.jackpots
    for family in *seen, families.clicks, families.products, families.near_ties, families.catalogue:
        imed, *others = (families.regrets(family, each, 100, 50_000, 16).sum() for each in (IMED(), *policies))
        print_row(family.__name__, *(f"{other / imed:.2f}" for other in others))


def hidden(wanted: Wanted) -> None:
    policies = list(filter(wanted, [IMED(), *PAYOUT_POLICIES]))
    print_header("The best arm pays", *(policy.label for policy in policies))
    for name, samples in HIDDEN.items():
        print_row(name, *(with_margin(regret_of(EmpiricalBandit(samples), each, 20_000, 2048)) for each in policies))


TABLES = {table.__name__: table for table in (short, long, many_arms, random_problems, hidden)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, help=", ".join(TABLES))
    parser.add_argument("--policies", nargs="+", metavar="CLASS")
    asked = parser.parse_args()
    for name in asked.tables:
        TABLES[name](lambda policy: not asked.policies or type(policy).__name__ in asked.policies)
        print()


if __name__ == "__main__":
    main()
