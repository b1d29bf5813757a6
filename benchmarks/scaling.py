"""How time and memory grow, and how long the commands take from start to finish."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
from timing import print_header, print_row, seconds

from bandit_agents import EpsilonGreedy, PayoutIMED, Policy, simulate

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "scripts" / "train_agent.py")]


def wall_time(policy: Policy, steps: int, runs: int, threads: int = 2) -> float:
    work = partial(simulate, "KArmedBandit-v0", policy, steps, runs, threads=threads, progress=False)
    return seconds(work, time.perf_counter, repeats=2)


def run_command(arguments: str, **environment: str) -> tuple[float, float]:
    """Seconds, and the most memory in MB that was seen in use."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *arguments.split()], stdout=subprocess.DEVNULL, env=os.environ | environment)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"this failed: {arguments}")
    return time.perf_counter() - started, peak / 1e6


def cells(elapsed: float, peak: float) -> tuple[str, str]:
    return f"{elapsed:.2f}", f"{peak:.0f}"


def main() -> None:
    print_header("Policy", "Two cores against one", "10× the steps", "10× the runs")
    for policy, steps in (EpsilonGreedy(), 50_000), (PayoutIMED(), 5000):
        base = wall_time(policy, steps, 1024)
        ratios = (
            wall_time(policy, steps, 1024, threads=1),
            wall_time(policy, 10 * steps, 1024),
            wall_time(policy, steps, 10_240),
        )
        print_row(policy.label, *(f"{ratio / base:.2f}×" for ratio in ratios))

    print()
    print_header("`bandit-gym` with", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as empty_cache:
        print_row("no arguments, first run", *cells(*run_command("", NUMBA_CACHE_DIR=empty_cache)))
    for arguments, repeats in (
        ("", 2),
        ("--help", 3),
        ("--steps 1000", 3),
        ("-a epsilon-greedy --runs 1 --steps 1e8", 1),
        ("advise examples/signups.csv", 2),
        ("-a epsilon-greedy --runs 1e6 --steps 100", 2),
        ("-a epsilon-greedy --runs 100 --steps 1e5 --problem random-bernoulli:n_arms=10000", 2),
    ):
        best = min(run_command(arguments) for _ in range(repeats))
        print_row(f"`{arguments}`" if arguments else "no arguments", *cells(*best))


if __name__ == "__main__":
    main()
