"""Reproduce published results, and print them beside ours as a Markdown table.

A result agrees if it is within four combined standard errors, plus the published rounding.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import typer

from bandit_agents import (
    GLRKLUCB,
    IMED,
    MOSS,
    RBSDA,
    UCB1,
    Arm,
    BetaThompson,
    DiscountedUCB,
    EpsilonGreedy,
    GaussianThompson,
    GradientBandit,
    Policy,
    Run,
    SlidingWindowUCB,
    TsallisINF,
    simulate,
)
from bandit_gym import GaussianBandit, KArmedBandit, Problem, RandomBernoulliBandit, SwitchingBandit
from bandit_gym.problems import Floats


@dataclass(frozen=True)
class ThompsonAfterOnePullEach(BetaThompson):
    """Baudry et al. pull each arm once before they sample."""

    def score(self, arm: Arm, run: Run) -> float:
        return super().score(arm, run) if arm.pulls > 0 else math.inf


class Case(NamedTuple):
    name: str
    published: str  # as printed, since its last digit gives the rounding
    ours: Floats  # one value for each run
    their_runs: int
    their_deviation: float | None = None  # taken to be ours where none is published

    def allowed(self) -> float:
        deviation = float(self.ours.std(ddof=1))
        variance = deviation**2 / len(self.ours) + (self.their_deviation or deviation) ** 2 / self.their_runs
        return 4 * math.sqrt(variance) + 0.5 / float(10 ** len(self.published.partition(".")[2]))


def play(problem: Problem, policy: Policy, steps: int, runs: int, measure: str = "regret") -> Floats:
    values: Floats = getattr(simulate(problem, {"only": policy}, steps, runs)["only"], measure)
    return values


def last_100_steps(problem: Problem, policy: Policy, steps: int, runs: int, measure: str) -> Floats:
    """A shorter simulation is the start of a longer one, so their difference is the end."""
    whole, start = (
        play(problem, policy, length, runs, measure) * (length if measure == "optimal_share" else 1)
        for length in (steps, steps - 100)
    )
    return (whole - start) / (1 if measure == "optimal_share" else 100)


def baudry(runs: int) -> Iterator[Case]:
    for arms, published, deviation in ([0.8, 0.9], "11.2", 10.0), ([0.5, 0.6], "22.9", 29.2):
        ours = play(KArmedBandit(arms), ThompsonAfterOnePullEach(), 20_000, runs)
        yield Case(f"Thompson, Bernoulli {arms}: regret", published, ours, 5000, deviation)
    ours = play(GaussianBandit([1.5, 1, 0.5, 0]), GaussianThompson(noise_variance=1), 20_000, runs)
    yield Case("Thompson, four Gaussian arms: regret", "49.7", ours, 5000, 26.9)
    for name, problem, published, deviation in (
        ("Bernoulli [0.8, 0.9]", KArmedBandit([0.8, 0.9]), "11.5", 10.1),
        ("Bernoulli [0.5, 0.6]", KArmedBandit([0.5, 0.6]), "22.0", 34.5),
        ("Gaussian [0.5, 0]", GaussianBandit([0.5, 0]), "25.6", 62.8),
    ):
        yield Case(f"RB-SDA, {name}: regret", published, play(problem, RBSDA(), 20_000, runs), 5000, deviation)
    for name, policy, regrets in (
        ("Thompson", ThompsonAfterOnePullEach(), ("13.8", "27.8", "45.8")),
        ("IMED", IMED(), ("15.1", "31.9", "51.2")),
        ("RB-SDA", RBSDA(), ("14.8", "31.8", "51.1")),
    ):
        for steps, published in zip((100, 1000, 10_000), regrets, strict=True):
            ours = play(RandomBernoulliBandit(10), policy, steps, runs)
            yield Case(f"{name}, ten random arms, {steps:,} steps: regret", published, ours, 10_000)


def smpybandits(runs: int) -> Iterator[Case]:
    ours = play(KArmedBandit([tenths / 10 for tenths in range(1, 10)]), UCB1(), 10_000, runs)
    yield Case("UCB1, nine arms: regret", "330.67", ours, 100, 27)


def duan(runs: int) -> Iterator[Case]:
    for steps, arms, published in (100, 5, "74.7"), (100, 10, "76.7"), (500, 5, "402.0"), (500, 50, "427.2"):
        ours = play(RandomBernoulliBandit(arms), BetaThompson(), steps, runs, "total_reward")
        yield Case(f"Thompson, {arms} arms, {steps} steps: total reward", published, ours, 1000)


def sutton_and_barto(runs: int) -> Iterator[Case]:
    testbed, shifted, walking = GaussianBandit(), GaussianBandit(offset=4), GaussianBandit([0] * 10, drift=0.01)
    for figure, problem, policy, steps, reward, optimal in (
        ("2.2", testbed, EpsilonGreedy(0), 1000, "1.03", "36"),
        ("2.2", testbed, EpsilonGreedy(0.01), 1000, "1.31", "60"),
        ("2.2", testbed, EpsilonGreedy(0.1), 1000, "1.37", "80"),
        ("2.3", testbed, EpsilonGreedy(0, initial_value=5, step_size=0.1), 1000, "1.51", "86"),
        ("2.3", testbed, EpsilonGreedy(0.1, step_size=0.1), 1000, "1.35", "75"),
        ("2.4", testbed, UCB1(c=2), 1000, "1.48", "86"),
        ("2.5", shifted, GradientBandit(0.1), 1000, None, "86"),
        ("2.5", shifted, GradientBandit(0.4), 1000, None, "72"),
        ("2.5", shifted, GradientBandit(0.1, baseline=False), 1000, None, "50"),
        ("2.5", shifted, GradientBandit(0.4, baseline=False), 1000, None, "26"),
        ("Ex. 2.5", walking, EpsilonGreedy(0.1), 10_000, "1.08", "45"),
        ("Ex. 2.5", walking, EpsilonGreedy(0.1, step_size=0.1), 10_000, "1.35", "75"),
    ):
        for what, measure, published in ("reward", "total_reward", reward), ("% optimal", "optimal_share", optimal):
            if published:
                ours = last_100_steps(problem, policy, steps, runs, measure)
                yield Case(f"{figure} {policy.label}: {what}", published, ours, 2000)
    for policy, published in (
        (EpsilonGreedy(1 / 16), "1.30"),
        (GradientBandit(1 / 4), "1.38"),
        (EpsilonGreedy(0, initial_value=1, step_size=0.1), "1.43"),
        (UCB1(c=1), "1.47"),
    ):
        ours = play(testbed, policy, 1000, runs, "total_reward") / 1000
        yield Case(f"2.6 {policy.label}: reward over all steps", published, ours, 2000)


def garivier_and_moulines(runs: int) -> Iterator[Case]:
    for name, policy, published in (
        ("Plain UCB", UCB1(c=math.sqrt(0.5)), "835"),
        ("Discount 0.9975", DiscountedUCB(0.9975), "381"),
        ("Window 1,214", SlidingWindowUCB(1214), "338"),
    ):
        yield Case(f"{name}: regret", published, play(SwitchingBandit(), policy, 10_000, runs), 2000)


def independent_scripts(runs: int) -> Iterator[Case]:
    """The scripts' own errors are taken to be those of 2,000 runs, or 400 for GLR-klUCB."""
    for policy, expected in (MOSS(), "48.1"), (TsallisINF(reduced_variance=False), "84.8"), (TsallisINF(), "57.4"):
        ours = play(RandomBernoulliBandit(10), policy, 1000, runs)
        yield Case(f"{policy.label}, ten random arms, 1,000 steps: regret", expected, ours, 2000)
    # The first two problems of Besson et al. The script kept every reward, and tried splits as their program does.
    for number, rates, expected in (
        (1, [[0.9, 0.5, 0.3], [0.9, 0.2, 0.3], [0.1, 0.2, 0.3], [0.1, 0.7, 0.3], [0.1, 0.7, 0.5]], "199.5"),
        (2, [[0.9, 0.5, 0.4], [0.7, 0.4, 0.5], [0.5, 0.3, 0.6], [0.3, 0.2, 0.7], [0.1, 0.1, 0.8]], "208.9"),
    ):
        ours = play(SwitchingBandit(rates, switch_steps=[1000, 2000, 3000, 4000]), GLRKLUCB(), 5000, runs // 10)
        yield Case(f"GLR-klUCB, problem {number} of its paper, 5,000 steps: regret", expected, ours, 400)


SOURCES = {
    "Baudry": baudry,
    "SMPyBandits": smpybandits,
    "Duan": duan,
    "Sutton and Barto": sutton_and_barto,
    "Garivier": garivier_and_moulines,
    "Independent": independent_scripts,
}


def main(runs: int = 10_000) -> None:
    print("| Source | Case | Published | Ours | Error | Allowed |\n|---|---|--:|--:|--:|--:|")
    misses = []
    for source, cases in SOURCES.items():
        for case in cases(runs):
            ours, digits = float(np.mean(case.ours)), len(case.published.partition(".")[2]) + 1
            error, allowed = ours - float(case.published), case.allowed()
            numbers = f"{ours:.{digits}f} | {error:+.{digits}f} | {allowed:.{digits}f}"
            print(f"| {source} | {case.name} | {case.published} | {numbers} |", flush=True)
            if abs(error) > allowed:
                misses.append(case.name)
    if misses:
        raise SystemExit(f"These disagree: {'; '.join(misses)}")


if __name__ == "__main__":
    typer.run(main)
