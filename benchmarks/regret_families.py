"""Families of random problems for the regret benchmarks, and how a policy is measured on one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from bandit_agents import PayoutGittins, Policy, simulate
from bandit_agents.policies.payout_gittins import GittinsRun, signed_pulls_left
from bandit_gym import Arm, EmpiricalBandit, Episode, GaussianBandit, KArmedBandit, Problem, Step, SwitchingBandit
from bandit_gym.problems import Floats

Family = Callable[[Generator], Problem]


@dataclass(frozen=True)
class GittinsWithNoHorizon(PayoutGittins):
    """As a live agent plays when it is told none. `simulate` always tells it."""

    def clock(self, run: GittinsRun) -> float:
        return signed_pulls_left(run, math.inf)


def prices(generator: Generator) -> Problem:
    """Eight prices, with conversion falling exponentially."""
    values = generator.uniform(5, 100, 8)
    chances = generator.uniform(0.1, 0.6) * np.exp(-values / generator.uniform(15, 60))
    return KArmedBandit(chances.tolist(), values.tolist())


def ad_bids(generator: Generator) -> Problem:
    """Ten bids for a slot worth 1: a higher one wins more often, and keeps less."""
    bids = generator.random(10)
    return KArmedBandit((bids ** generator.uniform(0.5, 3)).tolist(), (1 - bids).tolist())


def jackpots(generator: Generator) -> Problem:
    """Six prizes from 1 to 316, each about as rare as it is large."""
    values = 10 ** generator.uniform(0, 2.5, 6)
    return KArmedBandit((generator.uniform(0.3, 1, 6) / values).tolist(), values.tolist())


def clicks(generator: Generator) -> Problem:
    """Six rates near 4%."""
    return KArmedBandit(generator.beta(4, 96, 6).tolist())


def adverts(n_arms: int, a: float, b: float) -> Family:
    """Rates from Beta(a, b)."""
    return lambda generator: KArmedBandit(generator.beta(a, b, n_arms).tolist())


def one_good_arm(generator: Generator) -> Problem:
    """49 rates of 2%, and one of 20%."""
    return KArmedBandit(generator.permutation([0.02] * 49 + [0.2]).tolist())


def products(generator: Generator) -> Problem:
    """Twelve arms whose values have nothing to do with their chances."""
    return KArmedBandit(generator.beta(2, 5, 12).tolist(), generator.lognormal(0, 0.5, 12).tolist())


def catalogue(generator: Generator) -> Problem:
    """Thirty arms with rates near 5%, whose values differ widely: the rates are alike, and the means are not."""
    return KArmedBandit(generator.beta(20, 380, 30).tolist(), generator.lognormal(0, 1, 30).tolist())


def near_ties(generator: Generator) -> Problem:
    """Three arms with different values, and means within a fifth of each other."""
    values = generator.uniform(1, 5, 3)
    return KArmedBandit((generator.uniform(0.8, 1, 3) / values).tolist(), values.tolist())


def ratings(generator: Generator) -> Problem:
    """Six arms that get one to five stars."""
    return EmpiricalBandit([generator.choice(5, 200, p=shares) + 1 for shares in generator.dirichlet([2] * 5, 6)])


def orders(generator: Generator) -> Problem:
    """Four arms on which about one visitor in ten buys, for a lognormal amount."""
    rates = generator.uniform(0.06, 0.14, 4)
    return EmpiricalBandit([(generator.random(2000) < rate) * generator.lognormal(4, 0.6, 2000) for rate in rates])


def normal(generator: Generator) -> Problem:
    """Six arms with unequal noise, on a scale that the policy is not told."""
    scale = 10 ** generator.uniform(-2, 2)
    return GaussianBandit((scale * generator.normal(size=6)).tolist(), (scale * generator.uniform(1, 3, 6)).tolist())


class MeanArm(Arm):
    mean: float


@dataclass(frozen=True)
class Exponential(Problem[MeanArm]):
    means: tuple[float, ...] = (1.0,) * 6
    n_arms: int = 6
    reward_range = (0, math.inf)

    def arms(self, episode: Episode) -> dict[str, ArrayLike]:
        return {"mean": self.means}

    def mean(self, arm: MeanArm, step: Step) -> float:
        return arm.mean

    def reward(self, arm: MeanArm, step: Step) -> float:
        return -arm.mean * math.log(step.uniform())


def skewed(generator: Generator) -> Problem:
    """Six arms with exponential rewards, on a scale that the policy is not told."""
    return Exponential(tuple(10 ** generator.uniform(-2, 2) * generator.uniform(1, 3, 6)))


def changing(generator: Generator) -> Problem:
    """Four rates that are drawn anew every 5,000 steps."""
    return SwitchingBandit(generator.random((4, 4)).tolist(), switch_steps=[5000, 10_000, 15_000])


def regrets(
    family: Family, policy: Policy, problems: int, steps: int, runs: int, batch_size: int = 1, delay: float = 0
) -> Floats:
    """The mean regret on each problem, as a share of random play's, so that none weighs more for its larger values."""
    generator, shares = np.random.default_rng(2), []
    for seed in range(problems):
        problem = family(generator)
        results = simulate(problem, {"it": policy}, steps, runs, seed, batch_size=batch_size, delay=delay)
        means = np.array(problem.probabilities if isinstance(problem, SwitchingBandit) else [problem.expected_rewards])
        shares.append(results["it"].regret.mean() / (steps * np.mean(means.max(axis=1) - means.mean(axis=1))))
    return np.array(shares)
