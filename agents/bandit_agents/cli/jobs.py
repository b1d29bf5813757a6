"""From the options of `compare` and `train` to experiments, and from those to results."""

import dataclasses
import importlib.util
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from bandit_agents.cli import columns, defaults, parsing, specs, studies
from bandit_agents.cli.studies import Part
from bandit_agents.results.experiment import Experiment
from bandit_agents.results.policy_results import Settings
from bandit_agents.simulation.players import AnyPlayer
from bandit_agents.simulation.results import Results
from bandit_agents.simulation.simulate import simulate
from bandit_agents.storage.description import describe, differences
from bandit_agents.storage.folder import different_experiment
from bandit_gym import Problem, TableBandit
from bandit_gym.tables import Data, read_rewards

_SECONDS_TO_CONNECT = 10


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job:
    """The options that say what is played, as they were typed."""

    problem: str | None
    arms: Data | None
    rewards: Path | None
    features: str | None
    probabilities: str | None
    values: str | None
    steps: str | None
    seed: int
    batch_size: str
    delay: float
    known_values: bool
    stop: str | None
    runs: str | None = None
    compiled: bool = True

    @cached_property
    def recipe(self) -> tuple[type[Problem], dict[str, object]]:
        """The problem's class and its arguments."""
        if self.features and not self.rewards:
            raise ValueError("--features names columns of the file in --rewards, and there is none")
        if self.arms:
            if self.problem or self.rewards or self.probabilities or self.values:
                raise ValueError("--arms describes the whole problem: drop the other options that describe one")
            read = self.arms.problem()
            return type(read), read.parameters
        text = self.problem or ("table" if self.rewards else None)
        kind, arguments = specs.problem_recipe(text, probabilities=self.probabilities, values=self.values)
        if self.rewards:
            if not issubclass(kind, TableBandit):
                raise ValueError(f"--rewards goes with --problem table, not with {self.problem!r}")
            names, rewards, contexts = read_rewards(self.rewards, columns.listed(self.features))
            arguments = {"rewards": rewards, "contexts": contexts, "names": names} | arguments
        return kind, arguments

    def make_problem(self, settings: Settings) -> Problem:
        kind, arguments = self.recipe
        own = {
            name.removeprefix(studies.PROBLEM_PREFIX): value
            for name, value in settings.items()
            if name not in studies.EXPERIMENT_SETTINGS
        }
        return specs.make(kind, arguments | own)

    def experiment(self, problem: Problem, players: Sequence[AnyPlayer], settings: Settings) -> Experiment:
        usual = {
            "steps": defaults.steps(problem, players) if self.steps is None else parsing.count("--steps", self.steps),
            "runs": defaults.runs(players) if self.runs is None else parsing.count("--runs", self.runs),
            "seed": self.seed,
            "batch_size": parsing.count("--batch-size", self.batch_size),
            "delay": self.delay,
            "known_values": self.known_values,
            "compiled": self.compiled,
            "stop": specs.stopping_rule(self.stop) if self.stop else None,
        }
        varied = {name: settings[name] for name in studies.EXPERIMENT_SETTINGS if name in settings}
        return specs.make(Experiment, {"problem": problem} | usual | varied)


def plan(
    job: Job, agents: Sequence[str], sweeps: Sequence[str]
) -> tuple[list[AnyPlayer], list[tuple[Settings, Experiment]]]:
    """The policies, and each experiment with its varied settings. All are checked before any is played."""
    parameters = specs.parameters_of(job.recipe[0])
    players = [specs.player(text) for text in agents]
    if not players:
        # The default policies depend on the problem, which may need a varied parameter to be made at all.
        own = [sweep for sweep in sweeps if studies.name_of(sweep).removeprefix(studies.PROBLEM_PREFIX) in parameters]
        players = defaults.players(job.make_problem(studies.varied(own, [], parameters)[1][0]), bool(job.stop))
    players, study = studies.varied(sweeps, players, parameters)
    return players, [(settings, job.experiment(job.make_problem(settings), players, settings)) for settings in study]


def check_fits(job: Job, players: Sequence[AnyPlayer], study: Settings, out: Path) -> None:
    """A sweep may add values to the study in a folder, but one table cannot show runs of other settings too."""
    for settings, folder in studies.finished(out)[:1]:
        if list(settings) == list(study):
            wanted = describe(job.experiment(job.make_problem(settings), players, settings), {})
            if differing := differences(Results.load(folder).description, wanted):
                raise different_experiment(out, differing)


def compare(
    players: Sequence[AnyPlayer],
    experiments: Sequence[tuple[Settings, Experiment]],
    may_add_runs: bool,
    out: Path | None,
    threads: int | None,
    scheduler: str | None,
) -> list[Part]:
    study = [settings for settings, _ in experiments]
    with _executor(scheduler) as executor:
        folders = studies.folders(out, study) if out else [None] * len(study)
        parts = [
            Part(settings, play(experiment, players, folder, threads, executor))
            for (settings, experiment), folder in zip(experiments, folders, strict=True)
        ]
        # A folder holds one experiment, and the parts of a study should have as many runs each.
        if may_add_runs and not out and len(parts) == 1 and (runs := defaults.more_runs(parts[0].results)):
            longer = dataclasses.replace(parts[0].results.experiment, runs=runs)
            return [Part({}, play(longer, players, None, threads, executor))]
    return parts


def play(
    experiment: Experiment,
    players: Sequence[AnyPlayer],
    out: Path | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Results:
    return simulate(
        experiment.problem,
        players,
        experiment.steps,
        experiment.runs,
        experiment.seed,
        batch_size=experiment.batch_size,
        delay=experiment.delay,
        known_values=experiment.known_values,
        stop=experiment.stop,
        output=out,
        threads=threads,
        executor=executor,
        compiled=experiment.compiled,
    )


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor | None]:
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
