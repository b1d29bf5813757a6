"""The `train` command: one run through the plain reset/step loop."""

import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bandit_agents.agent.agent import Agent
from bandit_agents.reporting.numbers import amount, counted
from bandit_agents.reporting.tables import Row
from bandit_agents.results.experiment import OPTIMAL, Experiment
from bandit_agents.rules.change_points import RestartingPolicy
from bandit_agents.simulation.one_run import OneRun
from bandit_agents.simulation.players import AnyPlayer, label_in
from bandit_agents.simulation.progress import progress_bar
from bandit_agents.simulation.stepwise import StepwiseRunner
from bandit_gym.problems import Floats

# The first tenth of a run is compared with the last.
_PARTS = 10
_RESTARTS_SHOWN = 10


def train_one(experiment: Experiment, player: AnyPlayer) -> tuple[list[Row], str, list[str]]:
    """A row for each arm, a heading, and what the run shows."""
    problem = experiment.problem
    with _ended_by_ctrl_c(), progress_bar(experiment.steps) as show:
        env = OneRun(experiment, 0, lambda _: show(sum(env.pulls)))
        trained = StepwiseRunner(experiment, player).play_run(env, 0)
        curves = env.block(env.best_by_mean).curves
    unknown = [math.nan] * problem.n_arms
    learned = getattr(trained, "estimates", unknown)
    # Where the means differ from step to step, no one value is true.
    true = env.get_wrapper_attr("expected_rewards") if problem.has_best_arm else unknown
    rows: list[Row] = [
        {"arm": name, "pulls": pulls, "learned_value": float(estimate), "true_value": float(mean)}
        for name, pulls, estimate, mean in zip(
            problem.names, env.pulls, learned if np.shape(learned) == (problem.n_arms,) else unknown, true, strict=True
        )
    ]
    outcome = f"total reward {amount(env.reward)}" + ("" if problem.reacts else f", regret {amount(env.regret)}")
    if env.winner is not None:
        outcome += f", winner {problem.names[env.winner]}"
    heading = f"{label_in(experiment, player)}, one run of {counted(env.steps, 'step')}: {outcome}"
    notes = ["An arm's true value is its mean reward, which the agent has to learn."] * (
        not (problem.varies or problem.reacts)
    )
    notes += _progress(experiment, curves) if env.steps == experiment.steps >= _PARTS and not problem.reacts else []
    notes += _restarts(trained) if isinstance(trained, Agent) and isinstance(trained.policy, RestartingPolicy) else []
    if untried := env.pulls.count(0):
        notes.append(f"It never tried {counted(untried, 'arm')} of {problem.n_arms:,}, so it cannot know the best.")
    if problem.reacts:
        notes.append("These arms react to pulls, so each one's mean depends on how it was played.")
    return rows, heading, notes


def _progress(experiment: Experiment, curves: Floats) -> list[str]:
    """How often it pulled the best arm early in the run, and late."""
    steps, part = experiment.steps, experiment.steps // _PARTS
    optimal = np.interp([part, steps - part, steps], experiment.checkpoints, curves[:, OPTIMAL])
    early, late = optimal[0] / part, (optimal[2] - optimal[1]) / part
    return [f"The best arm got {early:.0%} of the first {counted(part, 'pull')}, and {late:.0%} of the last {part:,}."]


def _restarts(agent: Agent) -> list[str]:
    times = [f"{pulls:,}" for pulls in agent.restarts[-_RESTARTS_SHOWN:]]
    if not times:
        return ["It saw no change, and never restarted."]
    listed = " and ".join(filter(None, [", ".join(times[:-1]), times[-1]]))
    lately = "" if len(times) == agent.n_restarts else "most lately "
    return [f"It saw a change and restarted {counted(agent.n_restarts, 'time')}, {lately}after {listed} rewards."]


@contextmanager
def _ended_by_ctrl_c() -> Iterator[None]:
    """Python cannot interrupt a compiled rule that loops for ever, so the system ends the process. Nothing is lost."""
    ours = threading.current_thread() is threading.main_thread() and "ipykernel" not in sys.modules
    if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
