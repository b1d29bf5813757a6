"""Restarting against its rivals, on changing and on steady arms. Name policies to print only their columns."""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import regret_families as families
from numpy.random import Generator
from timing import print_header, print_row

from bandit_agents import GLRKLUCB, GaussianThompson, PayoutGittins, Policy, Restarting, SlidingWindowUCB, simulate
from bandit_agents.results.statistics import mean_and_margin
from bandit_gym import GaussianBandit, KArmedBandit, Problem, SwitchingBandit

POLICIES: list[Policy] = [Restarting(), PayoutGittins(), GLRKLUCB(), SlidingWindowUCB()]
UNBOUNDED: list[Policy] = [Restarting(GaussianThompson()), GaussianThompson(), SlidingWindowUCB()]


class Case(NamedTuple):
    family: Callable[[Generator], Problem]
    steps: int
    runs: int = 1000


def changing_clicks(generator: Generator) -> Problem:
    return SwitchingBandit(generator.beta(4, 96, (4, 6)).tolist(), switch_steps=[50_000, 100_000, 150_000])


def one_rises(generator: Generator) -> Problem:
    """SwitchingBandit-v0, with the arms in any order and the change at any time, so that no probe is just in time."""
    start, rates = int(generator.integers(2000, 6000)), np.array(SwitchingBandit().probabilities)
    return SwitchingBandit(rates[:, generator.permutation(3)].tolist(), switch_steps=[start, start + 2000])


def changing_prices(generator: Generator) -> Problem:
    """Eight prices, whose demand is drawn anew twice."""
    values = generator.uniform(5, 100, 8)
    chances = generator.uniform(0.1, 0.6, (3, 1)) * np.exp(-values / generator.uniform(15, 60, (3, 1)))
    return SwitchingBandit(chances.tolist(), values.tolist(), [20_000, 40_000])


def exponential(generator: Generator) -> Problem:
    return families.Exponential(tuple(generator.uniform(1, 3, 6)))


CASES = {
    "4 rates from U[0, 1], anew every 5,000": Case(families.changing, 20_000),
    "6 rates from Beta(4, 96), anew every 50,000": Case(changing_clicks, 200_000, 600),
    "`SwitchingBandit-v0`": Case(lambda _: SwitchingBandit(), 10_000),
    "6 steady rates from Beta(4, 96)": Case(families.clicks, 20_000),
    "10 steady rates from U[0, 1]": Case(lambda generator: KArmedBandit(generator.random(10).tolist()), 20_000),
    "`SwitchingBandit-v0`, changing at a random time": Case(one_rises, 10_000),
    "8 prices, with new demand every 20,000": Case(changing_prices, 60_000, 300),
    "The reference problem, which is steady": Case(lambda _: KArmedBandit(), 20_000),
    "The same, for longer": Case(lambda _: KArmedBandit(), 10**6, 100),
}
UNBOUNDED_CASES = {
    "5 normal arms that drift": Case(lambda _: GaussianBandit([0] * 5, drift=0.01), 20_000, 300),
    "6 steady normal arms": Case(lambda generator: GaussianBandit(generator.normal(size=6).tolist()), 20_000, 300),
    "6 steady exponential arms": Case(exponential, 20_000, 300),
}


def cell(case: Case, policy: Policy) -> str:
    """The mean regret, and in brackets the mean number of restarts. Each run has a problem of its own."""
    generator, regrets, restarts = np.random.default_rng(3), np.zeros(case.runs), np.zeros(case.runs)
    for run in range(case.runs):
        problem = case.family(generator)
        result = simulate(problem, {"it": policy}, case.steps, 1, run, progress=False)["it"]
        regrets[run], restarts[run] = result.regret[0], result.restarts[0]
    mean, margin = mean_and_margin(regrets)
    return f"{mean:,.0f} ± {margin:,.0f}" + f" ({restarts.mean():.2f})" * isinstance(policy, Restarting | GLRKLUCB)


def table(cases: dict[str, Case], policies: list[Policy]) -> None:
    policies = [policy for policy in policies if type(policy).__name__ in sys.argv[1:] or not sys.argv[1:]]
    print_header("Problem", "Pulls", *(policy.label for policy in policies))
    for name, case in cases.items():
        print_row(name, f"{case.steps:,}", *(cell(case, policy) for policy in policies))
    print()


if __name__ == "__main__":
    table(CASES, POLICIES)
    table(UNBOUNDED_CASES, UNBOUNDED)
