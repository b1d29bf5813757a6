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


def in_bulk() -> None:
    reference, many = KArmedBandit(), interfaces.random_arms(1000)
    for name, policy in POLICIES.items():
        # JAX's Beta sampler would take minutes at the full size.
        size = (256, 500) if name == "Thompson" else (2048, 5000)
        ours, theirs = interfaces.simulator(policy, reference, 2048, 5000), peers.jax_scan(name, reference, *size)
        report(f"`simulate`, 2,048 runs × 5,000 steps, {name}", "JAX scan", ours, theirs)
    for name in "ε-greedy", "softmax", "UCB1":
        ours, theirs = interfaces.simulator(POLICIES[name], many, 256, 2000), peers.jax_scan(name, many, 256, 2000)
        report(f"`simulate`, 1,000 arms, 256 runs × 2,000 steps, {name}", "JAX scan", ours, theirs)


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
            interfaces.vector_environment(reference.id, num_envs, 1001, vectorization_mode=mode)
            for mode in ("vector_entry_point", "sync")
        )
        report(f"`gym.make_vec`, {num_envs:,} environments", "`SyncVectorEnv`", ours, theirs)


def main(bulk_only: bool = False) -> None:
    print_header("Interface", "Peer", "Ours, ns", "Peer, ns", "Ratio")
    in_bulk()
    if not bulk_only:
        step_by_step()


if __name__ == "__main__":
    typer.run(main)
