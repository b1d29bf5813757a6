"""The functions that rules call, compiled, against SciPy and the standard library."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import optimize, special, stats

from bandit_agents import KLUCB, Agent, BetaThompson, Policy
from bandit_agents.policies.maths import beta, exp, gamma, kl, log, normal, uniform
from bandit_gym.random import streams
from bandit_gym.random.elementary import inverse_sqrt


@dataclass(frozen=True)
class Sample(Policy):
    which: int
    a: float = 1.0
    b: float = 1.0

    def score(self, arm, run):
        return (uniform(run), normal(run), gamma(run, self.a), beta(run, self.a, self.b))[int(self.which)]


@dataclass(frozen=True)
class Evaluate(Policy):
    which: int

    def score(self, arm, run):
        return (log(arm.mean), exp(arm.mean), kl(arm.mean, 0.3), inverse_sqrt(arm.mean))[int(self.which)]


def scores(policy, means):
    agent = Agent(policy, len(means))
    agent.update(np.arange(len(means)), means)
    return agent.scores


def test_the_stream_is_splitmix64():
    # The first outputs of the reference implementation for the seed 0.
    bits = streams.draw(np.zeros(1, np.uint64), np.array([1, 2], np.uint64))
    assert bits.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_uniform_draws_never_reach_an_end():
    assert streams.to_uniform(np.array([0, 2**64 - 1], np.uint64)).tolist() == [2**-53, 1 - 2**-53]


@pytest.mark.parametrize(
    ("policy", "distribution"),
    [
        (Sample(0), stats.uniform()),
        (Sample(1), stats.norm()),
        *((Sample(2, shape), stats.gamma(shape)) for shape in (0.05, 1, 2.5, 1e9)),
        *((Sample(3, a, b), stats.beta(a, b)) for a, b in ((0.5, 0.5), (1, 1), (1.4, 30), (1e6, 1), (1e7, 2e7))),
    ],
)
def test_samplers(policy, distribution):
    assert stats.kstest(Agent(policy, 200_000, seed=0).scores, distribution.cdf).pvalue > 1e-4


@pytest.mark.parametrize(("successes", "failures"), [(0, 0), (0.4, 2.6), (3, 0)])
def test_thompsons_draws(successes, failures):
    agent, pulls = Agent(BetaThompson(), 200_000, (0, 1), seed=0), round(successes + failures)
    agent.update(np.repeat(np.arange(200_000), pulls), np.full(200_000 * pulls, successes / max(pulls, 1)))
    assert stats.kstest(agent.scores, stats.beta(1 + successes, 1 + failures).cdf).pvalue > 1e-4


def test_inverse_sqrt():
    x = np.concatenate([np.geomspace(1, 1e38, 100), np.arange(1.0, 101)])
    assert scores(Evaluate(3), x) == pytest.approx(x**-0.5, rel=5e-16, abs=0)
    assert [inverse_sqrt(number) for number in x] == pytest.approx(x**-0.5, rel=5e-16, abs=0)


def test_log():
    x = np.concatenate([np.geomspace(1e-300, 1e100, 100), np.linspace(0.5, 2, 100)])
    assert scores(Evaluate(0), [*x, 0]) == pytest.approx([*np.log(x), -math.inf], rel=1e-15, abs=0)


def test_exp():
    x = np.concatenate([np.linspace(-708, 709, 150), np.linspace(-1, 1, 50)])
    assert scores(Evaluate(1), [*x, -1e99, 1e99]) == pytest.approx([*np.exp(x), 0, math.inf], rel=2e-14, abs=0)


def test_kl():
    p = np.linspace(0, 1, 101)
    assert scores(Evaluate(2), p) == pytest.approx(special.rel_entr(p, 0.3) + special.rel_entr(1 - p, 0.7), abs=1e-14)


@pytest.mark.parametrize("pulls", [1, 3, 30, 1000])
def test_the_kl_bound_solves_its_equation(pulls):
    means = [0, 1e-9, 1e-4, *np.linspace(0.01, 0.99, 50), 1 - 1e-9]
    agent = Agent(KLUCB(), len(means), (0, 1))
    agent.update(np.repeat(np.arange(len(means)), pulls), np.repeat(means, pulls))
    budget, top = math.log(pulls * len(means)) / pulls, 1 - 1e-13

    def excess(q, p):
        return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - budget

    roots = [optimize.brentq(excess, p, top, args=(p,)) if excess(top, p) > 0 else 1 for p in means]
    assert agent.scores == pytest.approx(roots, abs=1e-9)
