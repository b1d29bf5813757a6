"""Calls whose cost could leap with the number of arms, with the history, or in mid-service."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import interfaces
import numpy as np
import pandas as pd
from timing import print_header, print_row, seconds

from bandit_agents import (
    UCB1,
    Agent,
    Arm,
    BetaThompson,
    Confident,
    LinearThompson,
    Policy,
    Run,
    SuccessiveRejects,
    TopTwo,
    TsallisINF,
    off_policy_value,
    simulate,
)

# A case, and its seconds.
Rows = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class Remembering(Policy):
    """A user's policy that keeps every reward."""

    def memory(self, n_arms: int, pulls: int) -> int:
        return pulls

    def score(self, arm: Arm, run: Run) -> float:
        return arm.mean

    def learn(self, arm: Arm, run: Run, reward: float) -> None:
        run.memory[int(run.pulls) - 1] = reward


def a_call(call: Callable[[], object], calls: int) -> float:
    return seconds(lambda: [call() for _ in range(calls)]) / calls


def with_history(policy: Policy, n_arms: int, pulls: int) -> Agent:
    agent = Agent(policy, n_arms, (0, 1), seed=0)
    agent.update(np.arange(pulls) % n_arms, np.random.default_rng(0).integers(2, size=pulls).astype(float))
    return agent


def pull(agent: Agent, choose: Callable[[], int]) -> None:
    agent.update(choose(), 0.5)


def thompson() -> Rows:
    for live, retired in (3, 0), (40, 0), (40, 1), (1000, 0), (3, 3000):
        agent = with_history(BetaThompson(), live + retired, 100 * (live + retired))
        for arm in range(live, live + retired):
            agent.retire_arm(arm)
        arms = f"{live:,} arms" + f" and {retired:,} retired" * bool(retired)
        yield f"Thompson's `act` + `update`, {arms}", a_call(partial(pull, agent, agent.act), 1000)
        yield f"Thompson's `choose` + `update`, {arms}", a_call(partial(pull, agent, partial(chosen, agent)), 30)


def chosen(agent: Agent) -> int:
    return agent.choose()[0]


def long_history() -> Rows:
    for pulls in 10**3, 10**6:
        agent = with_history(Remembering(), 5, pulls)
        yield (
            f"A pull of a user's policy with {pulls:,} rewards in memory",
            a_call(partial(pull, agent, agent.act), 200),
        )


def contextual_target() -> Rows:
    generator, agent = np.random.default_rng(0), Agent(LinearThompson(), 5, n_features=3, seed=0)
    yield "`split(1)` of `LinearThompson`, 5 arms", a_call(partial(agent.split, 1, context=np.ones(3)), 3)
    for rows in 100, 1000:
        log = pd.DataFrame(generator.normal(size=(rows, 3)), columns=["x", "y", "z"])
        log = log.assign(arm=np.arange(rows) % 5, reward=generator.integers(2, size=rows), probability=0.2)
        work = partial(off_policy_value, log, agent, features=["x", "y", "z"])
        yield f"`off_policy_value` of that agent, {rows:,} rows", seconds(work, repeats=1)


def mid_service() -> Rows:
    agent = Agent(UCB1(), 16, (0, 1))
    agent.prepare()
    for name, call in ("The 17th arm", agent.add_arm), ("The first `retire_arm`", partial(agent.retire_arm, 0)):
        started = time.process_time()
        call()
        pull(agent, agent.act)
        yield f"{name}, after `prepare`", time.process_time() - started


def many_arms() -> Rows:
    problem, steps = interfaces.random_arms(10_000), 12_000
    for policy, stop in (UCB1(), None), (TopTwo(), Confident()), (SuccessiveRejects(), None), (TsallisINF(), None):
        work = partial(simulate, problem, policy, steps, 1, stop=stop, progress=False)
        name = f"`{policy.label}`" + " with `Confident`" * bool(stop)
        yield f"A pull of {name} in `simulate`, 10,000 arms", seconds(work, repeats=1) / steps


def main() -> None:
    print_header("Call", "µs")
    for cases in thompson, long_history, contextual_target, mid_service, many_arms:
        for case, spent in cases():
            print_row(case, f"{1e6 * spent:,.{1 if spent < 1e-4 else 0}f}")


if __name__ == "__main__":
    main()
