"""One run played again, pull by pull."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from bandit_agents.agent.training import Pull
from bandit_agents.files import release
from bandit_agents.limits import check_memory
from bandit_agents.policies import Restarting
from bandit_agents.results.described import AnyEnv, DescribedProblem, DescribedStop, played_policy
from bandit_agents.results.experiment import Experiment
from bandit_agents.results.policy_results import PolicyResults
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_agents.simulation.deep import SETTINGS, DeepAgent
from bandit_agents.simulation.environments import problem_of
from bandit_agents.simulation.one_run import OneRun
from bandit_agents.simulation.players import AnyPlayer
from bandit_agents.simulation.stepwise import StepwiseRunner
from bandit_agents.storage.results_migration import known_change
from bandit_gym import Problem, checks

_PULL = np.dtype([("arm", np.int64), ("reward", np.float64), ("regret", np.float64), ("restarts", np.int64)])
# With the DataFrame that is made of it.
_BYTES_IN_A_STEP = 120


class _LoggedRun(OneRun):
    def __init__(self, experiment: Experiment, run: int, steps: int) -> None:
        super().__init__(experiment, run, lambda pulls: None)
        self.log = np.empty(steps, _PULL)

    def _record(self, arm: int, reward: float, lost: float) -> None:
        super()._record(arm, reward, lost)
        self.log[self.steps - 1] = arm, reward, lost, self.restarts

    def is_over(self, arrived: Iterable[Pull]) -> bool:
        return super().is_over(arrived) or self.steps == len(self.log)


def replay(
    result: PolicyResults,
    label: str,
    run: int,
    policy: AnyPlayer | None,
    problem: AnyEnv | Problem | str | None,
    stop: StoppingRule | None,
    compiled: bool,
) -> NDArray[np.void]:
    """A record array of each pull's arm, reward, regret and earlier restarts.

    It is refused unless it adds up to the stored run.
    """
    experiment, stored = (
        replace(result.experiment, compiled=compiled and result.experiment.compiled),
        result.description,
    )
    run = checks.check_integer("run", run, 0, experiment.runs - 1)
    if change := known_change(stored, experiment.steps, experiment.batch_size):
        raise ValueError(f"the runs of {label!r} cannot be played again: {change}")
    player = cast(AnyPlayer | None, result.policy) if policy is None else policy
    if player is None and stored["built_in"] and stored["name"] in SETTINGS:
        player = DeepAgent(stored["name"], **stored["parameters"])
    if player is None:
        raise ValueError(f"{label!r} is not one of this release's policies: pass it as policy=")
    if played_policy(stored) is not stored and not isinstance(player, Restarting):
        raise ValueError(f"{label!r} restarts its policy: pass policy=Restarting(...) with your own inside")
    if problem is not None:
        experiment = replace(experiment, problem=problem_of(problem)[0])
    elif isinstance(experiment.problem, DescribedProblem) and experiment.problem.env is None:
        raise ValueError(f"{experiment.problem.id} is not a built-in problem: pass it as problem=")
    if stop is not None:
        experiment = replace(experiment, stop=stop)
    elif isinstance(experiment.stop, DescribedStop):
        raise ValueError(f"{experiment.stop.label} is not a built-in stopping rule: pass it as stop=")

    steps = int(result.pulls[run].sum())
    check_memory(steps * _BYTES_IN_A_STEP, f"the history of {steps:,} steps")
    env = _LoggedRun(experiment, run, steps)
    StepwiseRunner(experiment, player).play_run(env, run)
    totals = result.regret[run], result.total_reward[run]
    if env.pulls != result.pulls[run].tolist() or not np.allclose((env.regret, env.reward), totals, 1e-9, 0, True):
        older = "" if stored["release"] == release() else f", or played otherwise in release {stored['release']}"
        raise ValueError(
            f"run {run} of {label!r} went differently this time: the policy or the problem has changed, "
            f"or is unseeded{older}"
        )
    return env.log
