"""Measures what docs/validation.md quotes of clean tests. Name the parts to run, or none for all.

Every test is simulated, with a known truth, and put through `advise` or `simulate` as a user would.
"""

import argparse
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bandit_agents import Confident, ExploreThenCommit, SuccessiveRejects, TopTwo, UniformRandom, simulate
from bandit_agents.analysis.advice import Advice, advise
from bandit_gym import GaussianBandit, KArmedBandit, Problem
from bandit_gym.tables import Counts, Log


@dataclass(frozen=True)
class Shop:
    rates: Sequence[float]
    prices: Sequence[float] | None = None
    sigma: float = 0.0  # of the lognormal that multiplies each price
    batch: int = 1000  # visitors between looks
    as_log: bool = False  # which does not tell the prices

    def looks(self, split: str, generator: np.random.Generator, tolerance: float | None = None) -> Iterator[Advice]:
        names, n_arms = tuple(map(str, range(len(self.rates)))), len(self.rates)
        prices = np.ones(n_arms) if self.prices is None else np.array(self.prices, np.float64)
        shares, visitors, sales = np.full(n_arms, 1 / n_arms), np.zeros(n_arms), np.zeros(n_arms)
        arms, rewards = np.zeros(0, np.intp), np.zeros(0)
        while True:
            shown = generator.multinomial(self.batch, shares / shares.sum())
            data: Counts | Log
            if self.as_log:
                new = np.repeat(np.arange(n_arms), shown)
                values = prices[new] * generator.lognormal(0, self.sigma, self.batch)
                arms = np.append(arms, new)
                rewards = np.append(rewards, values * (generator.random(self.batch) < np.take(self.rates, new)))
                data = Log(names, arms, rewards)
            else:
                visitors, sales = visitors + shown, sales + generator.binomial(shown, self.rates)
                data = Counts(names, visitors, sales, prices)
            advice = advise(data, "earn" if split == "even" else split, tolerance=tolerance)
            yield advice
            shares = shares if split == "even" else advice.columns["share"]


def share(hits: Sequence[bool]) -> str:
    return f"{np.mean(hits):.1%}"


def mean(values: Sequence[float] | NDArray[np.float64 | np.int64]) -> str:
    return f"{np.mean(values):,.0f} ± {1.96 * np.std(values) / math.sqrt(len(values)):,.0f}"


def equal_arms(tests: int) -> None:
    print(f"Tests that name a winner between equal arms in 50 looks: even (of {4 * tests}), earn, learn ({tests})")
    shops = {
        "2 arms at 4%": Shop([0.04] * 2),
        "5 arms at 4%": Shop([0.04] * 5),
        "2 arms at 0.01%, 100,000 between looks": Shop([1e-4] * 2, batch=100_000),
        "$9 at 11%, $99 at 1%": Shop([0.11, 0.01], [9, 99]),
        "The same as a log without prices, 200 between looks": Shop([0.11, 0.01], [9, 99], batch=200, as_log=True),
        "Lognormal orders at 10%, σ = 1.5, 200 between looks": Shop([0.1] * 2, None, 1.5, 200, as_log=True),
    }
    for name, shop in shops.items():
        cells = []
        for split in "even", "earn", "learn":
            generator = np.random.default_rng(1)
            # An even split needs no integrals, so it can afford more tests.
            looks = (islice(shop.looks(split, generator), 50) for _ in range(tests * (4 if split == "even" else 1)))
            cells.append(share([any(advice.winner for advice in test) for test in looks]))
        print(f"  {name}: {', '.join(cells)}", flush=True)


def unequal_arms(tests: int) -> None:
    print(f"4% against 5%, {tests} tests: visitors until a verdict, wrong verdicts, and conversions lost")
    for goal in "learn", "earn":
        generator, shop = np.random.default_rng(2), Shop([0.04, 0.05])
        ends = [next(each for each in shop.looks(goal, generator) if each.verdict != "go on") for _ in range(tests)]
        visitors = np.array([advice.columns["visitors"] for advice in ends])
        wrong = share([advice.winner != "1" for advice in ends])
        print(f"  {goal}: {mean(visitors.sum(axis=1))}, {wrong}, {mean(0.01 * visitors[:, 0])}", flush=True)


def visitors_needed(tests: int) -> None:
    print(f"Mean visitors until a winner, with an even split and no tolerance, in {4 * tests} tests; wrong winners")
    cases = (0.04, 0.25, 500), (0.04, 0.1, 4000), (0.04, 0.05, 16_000), (0.3, 0.05, 1500), (0.002, 0.2, 16_000)
    for rate, lift, batch in cases:
        generator, shop = np.random.default_rng(8), Shop([rate, rate * (1 + lift)], batch=batch)
        ends, wrong = [], []
        for _ in range(4 * tests):
            looks = enumerate(shop.looks("even", generator, tolerance=0), 1)
            number, winner = next((number, advice.winner) for number, advice in looks if advice.winner)
            ends.append(number * batch)
            wrong.append(winner != "1")
        print(f"  {rate:.1%}, {lift:+.0%}, a look every {batch:,}: {mean(ends)}; {share(wrong)}", flush=True)


def forecasts(tests: int) -> None:
    print(f"Asked at 4,000 visitors, {4 * tests} tests: lifts shown at the forecast, and in ten looks up to it")
    for rate, lift in (0.04, 0.1), (0.04, 0.25), (0.3, 0.05):
        generator, rates, shown = np.random.default_rng(6), [rate, rate * (1 + lift)], []
        for _ in range(4 * tests):
            first = generator.binomial(2000, rates).astype(np.float64)
            ask = partial(advise, control="0", lift=lift, tolerance=0)
            if step := round(ask(Counts(("0", "1"), np.full(2, 2000.0), first)).more_visitors / 20):
                sales = first + generator.binomial(step, rates, (10, 2)).cumsum(axis=0)
                looks = (Counts(("0", "1"), np.full(2, 2000.0 + step * n), own) for n, own in enumerate(sales, 1))
                shown.append([ask(counts).winner == "1" for counts in looks])
        print(f"  {rate:.0%}, {lift:+.0%}: {share([s[-1] for s in shown])}, {share(list(map(any, shown)))}", flush=True)


def heavy_tails(tests: int) -> None:
    print(f"Two equal arms, 3% lognormal orders, {tests} tests: intervals that cover; a chance best above 95%")
    for sigma in 0.6, 1.5, 2.0:
        for visitors in 1000, 10_000:
            generator, truth = np.random.default_rng(3), 0.03 * math.exp(sigma**2 / 2)
            shop = Shop([0.03] * 2, None, sigma, 2 * visitors, as_log=True)
            tables = [next(shop.looks("even", generator)).columns for _ in range(tests)]
            covered = [low <= truth <= high for t in tables for low, high in zip(t["low"], t["high"], strict=True)]
            sure = [t["chance_best"].max() > 0.95 for t in tables]
            print(f"  σ = {sigma}, {visitors:,} visitors each: {share(covered)}; {share(sure)}", flush=True)


def bernoulli(*rates: float) -> KArmedBandit:
    return KArmedBandit(rates, [1] * len(rates))


def best_arm(tests: int) -> None:
    runs = 10 * tests
    print(f"Confident(0.1), {runs} runs: pulls, wrong arms, and CPU nanoseconds a pull")
    for problem in bernoulli(0.5, 0.45, 0.43, 0.4), bernoulli(0.3, 0.21, 0.2, 0.19, 0.18):
        for policy in TopTwo(), TopTwo(0.5), UniformRandom():
            simulate(problem, policy, 10**6, 1, stop=Confident(0.1))
            start = time.process_time()
            (result,) = simulate(problem, policy, 10**6, runs, stop=Confident(0.1), threads=1).values()
            cost = 1e9 * (time.process_time() - start) / result.steps.sum()
            print(
                f"  {problem.probabilities}, {policy.label}: {mean(result.steps)}, {result.error_rate:.2%}, {cost:.0f}"
            )
    print(f"TopTwo with Confident(0.05) on equal arms, {runs // 2} runs: those that stop within 50,000 pulls")
    equal: dict[str, Problem] = {
        "2 arms at 50%": bernoulli(0.5, 0.5),
        "10 arms at 50%": bernoulli(*[0.5] * 10),
        "1 at 50%, 100 at 0.5%": KArmedBandit([0.5, 0.005], [1, 100]),
        "Normal, deviations 1 and 5": GaussianBandit([0, 0], [1, 5]),
    }
    for name, arms in equal.items():
        (result,) = simulate(arms, TopTwo(), 50_000, runs // 2, stop=Confident()).values()
        print(f"  {name}: {np.mean(result.steps < 50_000):.1%}", flush=True)


def fixed_budget(tests: int) -> None:
    runs = 50 * tests
    print(f"Wrong arms on a fixed budget, {runs} runs")
    for problem, budget in (bernoulli(0.5, *[0.4] * 19), 2000), (bernoulli(0.5, 0.42, 0.4, 0.4, 0.35, 0.35), 600):
        results = simulate(problem, [SuccessiveRejects(), TopTwo(), ExploreThenCommit(budget)], budget, runs)
        errors = ", ".join(f"{label} {result.error_rate:.1%}" for label, result in results.items())
        print(f"  {problem.n_arms} arms, {budget} pulls: {errors}", flush=True)


def first_answer(_: int) -> None:
    sheet = Path(__file__).parents[1] / "examples" / "counts.csv"
    command = [sys.executable, "-c", "from bandit_agents.cli import main; main()", "advise", str(sheet)]
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    _, _, user, system, elapsed = np.subtract(os.times(), before)
    print(f"bandit-gym advise on a small sheet: {elapsed:.2f} s, of which {user + system:.2f} s of CPU time")


PARTS: dict[str, Callable[[int], None]] = {
    part.__name__: part
    for part in (
        equal_arms,
        unequal_arms,
        visitors_needed,
        forecasts,
        heavy_tails,
        best_arm,
        fixed_budget,
        first_answer,
    )
}


def run(parts: dict[str, Callable[[int], None]], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--tests", type=int, default=200, help="simulated tests for each figure")
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](options.tests)


if __name__ == "__main__":
    run(PARTS, __doc__)
