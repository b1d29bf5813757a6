"""The payout policies' regret on the reference problem and on random ones, and the coverage of intervals."""

from collections.abc import Callable

import numpy as np
from timing import print_header, print_row

from bandit_agents import IMED, UCB1, BetaThompson, EpsilonGreedy, Greedy, PayoutIMED, PayoutThompson, Softmax, simulate
from bandit_agents.results.statistics import mean_and_margin
from bandit_gym import KArmedBandit

PROBLEMS_IN_A_FAMILY, PROBLEMS_PLAYED_LONG, RUNS, STEPS = 100, 15, 64, 50_000


def prices(generator: np.random.Generator) -> KArmedBandit:
    """Eight prices, with conversion falling exponentially."""
    values = generator.uniform(5, 100, 8)
    return KArmedBandit(
        (generator.uniform(0.1, 0.6) * np.exp(-values / generator.uniform(15, 60))).tolist(), values.tolist()
    )


def ad_bids(generator: np.random.Generator) -> KArmedBandit:
    """Ten bids for a slot worth 1: a higher one wins more often, and keeps less."""
    bids = generator.random(10)
    return KArmedBandit((bids ** generator.uniform(0.5, 3)).tolist(), (1 - bids).tolist())


def jackpots(generator: np.random.Generator) -> KArmedBandit:
    """Six prizes from 1 to 316, each about as rare as it is large."""
    values = 10 ** generator.uniform(0, 2.5, 6)
    return KArmedBandit((generator.uniform(0.3, 1, 6) / values).tolist(), values.tolist())


FAMILIES: list[Callable[[np.random.Generator], KArmedBandit]] = [prices, ad_bids, jackpots]


def reference_problem() -> None:
    policies = [EpsilonGreedy(1, decay=0.5), IMED(), BetaThompson(), PayoutThompson(), PayoutIMED()]
    short, long = (simulate(KArmedBandit(), policies, *size, seed=1) for size in ((10**4, 20_000), (10**6, 2048)))
    print_header("Policy", "10⁴ steps", "10⁶ steps", "Median at 10⁶", "Runs mostly on a worse arm at 10⁶")
    for label in short:
        rows = [results.summary().loc[label] for results in (short, long)]
        means = [f"{row['regret']:,.0f} ± {row['regret_margin']:,.0f}" for row in rows]
        print_row(label, *means, f"{rows[1]['regret_median']:,.0f}", (long[label].optimal_share < 0.5).sum())


def random_families() -> None:
    print_header("Family", "PayoutIMED / IMED", "PayoutThompson / IMED", "Stuck runs: IMED", "PayoutIMED")
    for family in FAMILIES:
        generator, totals, stuck = np.random.default_rng(2), np.zeros(3), np.zeros(2, int)
        for seed in range(PROBLEMS_IN_A_FAMILY):
            problem = family(generator)
            means = problem.expected_rewards
            results = simulate(problem, [IMED(), PayoutIMED(), PayoutThompson()], STEPS, RUNS, seed)
            # In units of random play's regret, so that no problem weighs more for its larger values.
            totals += [result.regret.mean() / (means.max() - means.mean()) for result in results.values()]
            if seed < PROBLEMS_PLAYED_LONG:
                long = simulate(problem, [IMED(), PayoutIMED()], 10**6, RUNS, seed)
                stuck += [np.sum(means[result.pulls.argmax(axis=1)] < 0.9 * means.max()) for result in long.values()]
        ratios = (f"{ratio:.2f}" for ratio in totals[1:] / totals[0])
        print_row(family.__name__, *ratios, *(f"{count} of {PROBLEMS_PLAYED_LONG * RUNS:,}" for count in stuck))


def coverage() -> None:
    """How often the interval from a sample of runs holds the mean of 100,000."""
    sizes, generator = (20, 100, 1000), np.random.default_rng(3)
    policies = [Greedy(), Softmax(), EpsilonGreedy(1, decay=0.5), UCB1(), PayoutIMED()]
    print_header("Policy", *(f"{size:,} runs" for size in sizes))
    for label, result in simulate(KArmedBandit(), policies, 10**4, 100_000).items():
        shares = []
        for size in sizes:
            means, margins = np.transpose([mean_and_margin(generator.choice(result.regret, size)) for _ in range(4000)])
            shares.append(f"{np.mean(abs(means - result.regret.mean()) <= margins):.0%}")
        print_row(label, *shares)


if __name__ == "__main__":
    for table in reference_problem, random_families, coverage:
        table()
        print()
