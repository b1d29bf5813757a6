"""`simulate`: from an environment and some policies to their results."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import gymnasium
import numba
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from bandit_agents.policies import Policy
from bandit_agents.results.experiment import Experiment
from bandit_agents.results.results import PolicyResults, Results, describe
from bandit_agents.simulation.compiled import CompiledEntrant
from bandit_agents.simulation.progress import progress_bar
from bandit_agents.simulation.scheduling import Entrant, Scheduler, check_memory
from bandit_agents.simulation.stepwise import label_of, step_by_step
from bandit_agents.stopping.base import StoppingRule
from bandit_agents.storage.files import FilePath
from bandit_agents.storage.folder import OutputFolder
from bandit_gym import BanditEnv, Problem, checks

_HARMLESS_WRAPPERS = (TimeLimit, OrderEnforcing, PassiveEnvChecker)
_MAX_THREADS = 1024


def simulate(
    env: gymnasium.Env[Any, Any] | Problem | str,
    policies: Any,
    steps: int | None = None,
    runs: int = 100,
    seed: int | None = 0,
    *,
    batch_size: int = 1,
    delay: float = 0.0,
    known_values: bool = False,
    stop: StoppingRule | None = None,
    output: FilePath | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Results:
    """Play many independent runs of each policy. All policies meet the same random outcomes.

    Args:
        env: One of this library's environments, its id, or a problem.
        policies: A policy, a list of them, or a dict from labels to them. A `DeepAgent`, or any object with
            `act` and `update`, can stand in for a policy and is played step by step.
        steps: Pulls in a run, which is one episode. By default, the environment's time limit.
        runs: Run i is episode i after `env.reset(seed=seed)`.
        seed: None draws one, which the results record.
        batch_size: The policy sees its rewards only after every this many pulls.
        delay: Each reward is first held back for a random number of pulls, with this mean.
        known_values: Policies are told each arm's value, as a seller knows a price.
        stop: A stopping rule, such as `Confident()`. A run ends when it names a winner, or after `steps`.
        output: A folder for the results. The same call goes on from the work that it finds there.
        threads: By default, one for each core.
        executor: Plays the runs in place of the threads, with the same results.
        progress: Whether long work shows a bar.

    >>> results = simulate("KArmedBandit-v0", [UniformRandom()], steps=1000, runs=1000)
    >>> int(results["UniformRandom"].regret.mean().round(-1))  # 1000 · (2.8 - 1.54)
    1260
    """
    problem, time_limit = _problem_of(env)
    if seed is None:
        seed = int(np.random.default_rng().integers(2**53))
    experiment = Experiment(
        problem, time_limit if steps is None else steps, runs, seed, batch_size, delay, known_values, stop
    )
    threads = checks.check_integer(
        "threads", numba.config.NUMBA_NUM_THREADS if threads is None else threads, 1, _MAX_THREADS
    )
    if executor is not None and not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures.Executor, got {checks.shown(executor)}")
    entrants: dict[str, Entrant] = {
        label: (CompiledEntrant if isinstance(player, Policy) else step_by_step)(experiment, player)
        for label, player in by_label(policies).items()
    }
    # Each run keeps its pulls of each arm and three totals, and a summary needs room for three more numbers.
    all_runs = len(entrants) * experiment.runs
    check_memory(8 * all_runs * (problem.n_arms + 6), f"the results of {all_runs:,} runs of {problem.n_arms:,} arms")

    descriptions = {label: entrant.describe() for label, entrant in entrants.items()}
    folder = None if output is None else OutputFolder(output, describe(experiment, descriptions))
    blocks = folder.finished_blocks() if folder else None
    if blocks is None:
        with progress_bar(all_runs * experiment.steps, progress) as show:
            blocks = Scheduler(threads, executor, folder, show).play(list(entrants.values()))
    results = Results(
        experiment,
        {
            label: PolicyResults(experiment, block, descriptions[label], entrant.player)
            for (label, entrant), block in zip(entrants.items(), blocks, strict=True)
        },
    )
    if folder:
        folder.finish(results)
    return results


def _problem_of(env: Any) -> tuple[Problem, int]:
    """The problem and its time limit. It refuses an environment that would pay anything else."""
    if isinstance(env, Problem):
        return env, env.default_steps
    if isinstance(env, str):
        try:
            env = gymnasium.make(env)
        except gymnasium.error.Error as error:
            raise ValueError(f"env {env!r} is not registered: {error}") from None
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if type(env) not in _HARMLESS_WRAPPERS:
            raise ValueError(
                f"simulate would have to ignore the wrapper {type(env).__name__}; "
                "pass env.unwrapped, or play the wrapped environment with train()"
            )
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    if type(env) is not BanditEnv:
        raise ValueError(f"env must be one of bandit_gym's environments, got {env}; train() plays any other")
    return env.problem, min(limits, default=env.problem.default_steps)


def by_label(policies: Any) -> dict[str, Any]:
    if isinstance(policies, Mapping):
        pairs = [(str(label), player) for label, player in policies.items()]
    else:
        players = policies if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
        pairs = [(label_of(player), player) for player in players]
    if not pairs:
        raise ValueError("policies must hold at least one policy, got none")
    labelled: dict[str, Any] = {}
    for label, player in pairs:
        if label in labelled:
            raise ValueError(f"two policies have the label {label!r}; drop one, or name them in a dict")
        labelled[label] = player
    return labelled
