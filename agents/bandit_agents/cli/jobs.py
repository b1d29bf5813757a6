"""What the commands play when they are not told, and where they play it."""

import importlib.util
import logging
import math
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from bandit_agents import policies
from bandit_agents.cli import specs
from bandit_agents.reporting.tables import Row, amount
from bandit_agents.results.experiment import Experiment
from bandit_agents.simulation.deep import DeepAgent
from bandit_agents.simulation.progress import progress_bar
from bandit_agents.simulation.stepwise import OneRun, label_of, step_by_step
from bandit_gym import KArmedBandit, Problem

_REFERENCE_STEPS, _RUNS = 1_000_000, 100
# A neural network learns a thousand times slower than a table.
_DEEP_STEPS, _DEEP_RUNS = 100_000, 3
_SECONDS_TO_CONNECT = 10


def default_policies(problem: Problem) -> list[policies.Policy]:
    """The textbook's four, an A/B test on a user's own arms, and last the one that suits the problem."""
    chosen = [
        policies.UniformRandom(),
        policies.Greedy(),
        policies.EpsilonGreedy(1, decay=0.5),
        policies.Softmax(),
    ]
    if isinstance(problem, KArmedBandit) and problem != KArmedBandit():
        chosen.append(policies.ExploreThenCommit(pulls_per_arm=1000))
    if problem.changes or problem.phase_starts:
        return [*chosen, policies.SlidingWindowUCB()]
    return [
        *chosen,
        policies.GaussianThompson() if math.inf in map(abs, problem.reward_range) else policies.PayoutIMED(),
    ]


def size(problem: Problem, players: list[Any], steps: str | None, runs: str | None) -> tuple[int, int]:
    deep = any(isinstance(player, DeepAgent) for player in players)
    usual_steps = (
        (_DEEP_STEPS if deep else _REFERENCE_STEPS) if isinstance(problem, KArmedBandit) else problem.default_steps
    )
    return (
        usual_steps if steps is None else specs.count("--steps", steps),
        (_DEEP_RUNS if deep else _RUNS) if runs is None else specs.count("--runs", runs),
    )


@contextmanager
def executor(scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is None:
        yield None
        return
    if importlib.util.find_spec("distributed") is None:
        raise ImportError('--scheduler needs Dask: run pip install ".[dask]" in this project')
    from distributed import Client

    # Dask would log pages about a failure that the command reports in one line.
    for name in "distributed", "distributed.client":
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    with Client(scheduler, timeout=_SECONDS_TO_CONNECT) as client:
        yield client.get_executor(pure=False)


def train_one(problem: Problem, player: Any, steps: int, seed: int, batch_size: int) -> tuple[list[Row], str]:
    """A row for each arm, and a heading."""
    experiment = Experiment(problem, steps, 1, seed, batch_size)
    entrant = step_by_step(experiment, player)
    with progress_bar(experiment.steps) as show:
        env = OneRun(experiment, 0, lambda _: show(sum(env.pulls)))
        trained = entrant.play_run(env, 0)
    learned = getattr(trained, "estimates", [math.nan] * problem.n_arms)
    columns = zip(problem.names, env.pulls, learned, env.get_wrapper_attr("expected_rewards"), strict=True)
    rows: list[Row] = [
        {"arm": name, "pulls": pulls, "learned_value": float(estimate), "true_value": float(mean)}
        for name, pulls, estimate, mean in columns
    ]
    regret, reward, *_ = env.curves[-1]
    outcome = f"total reward {amount(reward)}, regret {amount(regret)}"
    return rows, f"{label_of(player)}, one run of {experiment.steps:,} steps: {outcome}"
