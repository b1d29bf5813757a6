"""Every policy on every problem, through each interface, from small to large. It looks for the worst gap."""

import contextlib
import io
from collections.abc import Iterator

import interfaces
import typer
from timing import nanoseconds_a_pull, print_header, print_row

from bandit_agents import POLICIES, Policy, cli
from bandit_gym import GaussianBandit, KArmedBandit, Problem, RandomBernoulliBandit, SwitchingBandit

ARMS = (2, 5, 10, 100, 10_000)
RUNS = (1, 100, 100_000)
# A long horizon scores about this many arms in all. A short one is a tenth as long, and at most 100 steps.
WORK = 2 * 10**7


def problems(n_arms: int) -> dict[str, Problem]:
    arms = interfaces.random_arms(n_arms)
    return {
        "k-armed": arms,
        "gaussian": GaussianBandit(n_arms=n_arms),
        "drifting": GaussianBandit(n_arms=n_arms, drift=0.01),
        "random-bernoulli": RandomBernoulliBandit(n_arms),
        "switching": SwitchingBandit([arms.probabilities, arms.probabilities[::-1]], arms.values, [50]),
    }


def sizes() -> Iterator[tuple[int, int, int]]:
    """Arms, runs and steps. 100,000 runs of 10,000 arms would keep 8 GB of pulls, and is left out."""
    for n_arms in ARMS:
        for runs in RUNS:
            if n_arms * runs < 10**8:
                long = max(WORK // (runs * (n_arms + 20)), 20)
                yield from ((n_arms, runs, steps) for steps in (min(long // 10, 100), long))


def time_simulator(policy: Policy, problem: Problem, runs: int, steps: int) -> str:
    if policy.reward_range == "required" and isinstance(problem, GaussianBandit):
        return "-"
    return f"{interfaces.simulator(policy, problem, runs, steps, repeats=2):,.1f}"


def time_command(name: str, n_arms: int, steps: int) -> float:
    arguments = ["-a", name, "--problem", f"random-bernoulli:n_arms={n_arms}", "--steps", str(steps)]
    with contextlib.redirect_stdout(io.StringIO()):
        return nanoseconds_a_pull(lambda: cli.main(arguments), 100 * steps, repeats=1)


def main(brief: bool = False) -> None:
    """CPU nanoseconds a pull. --brief prints only the first two tables."""
    policies, reference = {name: kind() for name, kind in POLICIES.items()}, KArmedBandit()
    print_header("Policy", "`simulate`, 2,048 runs", "`simulate`, one run", "`act` + `update`")
    for name, policy in policies.items():
        many, one = time_simulator(policy, reference, 2048, 2000), time_simulator(policy, reference, 1, 200_000)
        print_row(name, many, one, f"{interfaces.live_agent(policy, reference, 20_000):,.0f}")
    print()
    print_header("`act` + `update`", "10 arms", "100,000 arms", "Ratio")
    for name in "EpsilonGreedy", "Greedy", "Softmax", "PayoutGittins":
        small, large = (
            interfaces.live_agent(policies[name], interfaces.random_arms(arms), 200_000) for arms in (10, 10**5)
        )
        print_row(name, f"{small:,.0f}", f"{large:,.0f}", f"{large / small:.1f}×")
    if brief:
        return

    for kind in problems(2):
        print(f"\n`simulate` on {kind}\n")
        print_header("Arms × runs × steps", *policies)
        for n_arms, runs, steps in sizes():
            problem = problems(n_arms)[kind]
            times = (time_simulator(policy, problem, runs, steps) for policy in policies.values())
            print_row(f"{n_arms:,} × {runs:,} × {steps:,}", *times)

    print("\n`act` + `update`, and the command line at 100 runs\n")
    print_header("Interface and arms", *policies)
    for n_arms in ARMS:
        arms, steps = interfaces.random_arms(n_arms), WORK // 100 // (n_arms + 20)
        print_row(
            f"Agent, {n_arms:,}",
            *(f"{interfaces.live_agent(each, arms, 10 * steps):,.0f}" for each in policies.values()),
        )
        print_row(f"command, {n_arms:,}", *(f"{time_command(name, n_arms, steps):,.1f}" for name in policies))

    print("\nEnvironments\n")
    print_header("Problem and arms", "`gym.make`", *(f"`gym.make_vec`, {size:,}" for size in RUNS))
    for n_arms in ARMS:
        for kind, problem in problems(n_arms).items():
            cells = [f"{interfaces.environment(problem.id, 2000, problem=problem):,.0f}"]
            for size in RUNS:
                steps = min(WORK // (size * (n_arms if problem.changes else 10)), 2002)
                fits = steps > 0 and n_arms * size < 10**8
                cells.append(
                    f"{interfaces.vector_environment(problem.id, size, steps, problem=problem):,.1f}" if fits else "-"
                )
            print_row(f"{kind}, {n_arms:,}", *cells)


if __name__ == "__main__":
    typer.run(main)
