"""Every policy that earns without a context, on each kind of problem: its regret as a percentage of random play's.

Name classes as arguments to print only their rows.
"""

import math
import sys
from typing import NamedTuple

import numpy as np
import regret_families as families
from timing import print_header, print_row

from bandit_agents import POLICIES, EpsilonGreedy, ExploreThenCommit, Policy

PROBLEMS, STEPS, RUNS = 30, 20_000, 16
# The yardstick itself, and the policies that have other tables: for contexts, the best arm and restarts.
LEFT_OUT = {"UniformRandom", "LinUCB", "LinearThompson", "TopTwo", "SuccessiveRejects", "Restarting", "GLRKLUCB"}
TUNED: dict[str, Policy] = {"EpsilonGreedy": EpsilonGreedy(1, decay=0.5), "ExploreThenCommit": ExploreThenCommit(500)}


class Kind(NamedTuple):
    family: families.Family
    batch_size: int = 1
    delay: float = 0


KINDS = {
    "Clicks": Kind(families.clicks),
    "Prices": Kind(families.prices),
    "Batches": Kind(families.prices, batch_size=2000),
    "Delays": Kind(families.prices, delay=1000),
    "Ratings": Kind(families.ratings),
    "Orders": Kind(families.orders),
    "Normal": Kind(families.normal),
    "Skewed": Kind(families.skewed),
    "Changing": Kind(families.changing),
}


def cell(policy: Policy, kind: Kind) -> str:
    if policy.reward_range == "required" and math.isinf(kind.family(np.random.default_rng(0)).reward_range[1]):
        return ""
    return f"{100 * families.regrets(kind.family, policy, PROBLEMS, STEPS, RUNS, *kind[1:]).mean():.1f}"


def main() -> None:
    print_header("Policy", *KINDS)
    policies = [TUNED.get(name) or kind() for name, kind in POLICIES.items() if name not in LEFT_OUT]
    for policy in *policies, families.GittinsWithNoHorizon():
        if (name := type(policy).__name__) in (sys.argv[1:] or [name]):
            print_row(name, *(cell(policy, kind) for kind in KINDS.values()))


if __name__ == "__main__":
    main()
