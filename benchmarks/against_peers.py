"""Each interface beside its peer, in one process. Needs the extra `benchmark`."""

import interfaces
import peers
import typer
from timing import print_header, print_row

from bandit_agents import UCB1, BetaThompson, EpsilonGreedy, Softmax
from bandit_gym import KArmedBandit

POLICIES = {"ε-greedy": EpsilonGreedy(0.1), "softmax": Softmax(0.1), "UCB1": UCB1(), "Thompson": BetaThompson()}


def report(interface: str, peer: str, ours: float, theirs: float) -> None:
    print_row(interface, peer, f"{ours:,.1f}", f"{theirs:,.1f}", f"{theirs / ours:.1f}×")


def beside_jax(name: str, problem: KArmedBandit, runs: int, steps: int, pulls: int, tries: tuple[int, ...]) -> None:
    """JAX makes so many `pulls`, at each number of runs in `tries`."""
    ours = interfaces.simulator(POLICIES[name], problem, runs, steps)
    theirs, its_runs = peers.jax_at_its_quickest(name, problem, pulls, tries)
    size = f"{problem.n_arms:,} arms, {runs:,} runs × {steps:,} steps"
    report(f"`simulate`, {size}, {name}", f"JAX scan, {its_runs:,} runs", ours, theirs)


def in_bulk() -> None:
    reference, many = KArmedBandit(), interfaces.random_arms(1000)
    for name in "ε-greedy", "softmax", "UCB1":
        beside_jax(name, reference, 2048, 5000, 2**21, (64, 256, 512, 1024, 2048))
    beside_jax("Thompson", reference, 2048, 5000, 2**14, (16, 64, 256))
    for name in "ε-greedy", "softmax", "UCB1":
        beside_jax(name, many, 256, 2000, 2**15, (4, 64, 256))


def step_by_step() -> None:
    reference = KArmedBandit()
    ours = interfaces.simulator(EpsilonGreedy(1, decay=0.5), reference, 1, 10**6)
    report("`simulate`, one run of 10⁶ steps, ε = 1/√t", "Python loop", ours, peers.tutorial_loop(reference, 200_000))
    for name in "ε-greedy", "UCB1", "Thompson":
        ours, theirs = (
            interfaces.live_agent(POLICIES[name], reference, 50_000),
            peers.river_agent(name, reference, 50_000),
        )
        report(f"`act` + `update`, {name}", "River", ours, theirs)
    ours, theirs = (interfaces.environment(env_id, 200_000) for env_id in (reference.id, peers.RIVER_TESTBED))
    report("`env.step` through `gym.make`", "River's testbed", ours, theirs)
    for num_envs in 64, 1024:
        ours, theirs = (
            interfaces.vector_environment(reference.id, num_envs, steps, vectorization_mode=mode)
            for mode, steps in (("vector_entry_point", 1001), ("sync", 2**16 // num_envs))
        )
        report(f"`gym.make_vec`, {num_envs:,} environments", "`SyncVectorEnv`", ours, theirs)


def main(bulk_only: bool = False) -> None:
    print_header("Interface", "Peer", "Ours, ns", "Peer, ns", "Ratio")
    in_bulk()
    if not bulk_only:
        step_by_step()


if __name__ == "__main__":
    typer.run(main)
