"""What `simulate` returns."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from bandit_agents.policies import POLICIES
from bandit_agents.results import statistics
from bandit_agents.results.experiment import OPTIMAL, REGRET, REWARD, SQUARED_REGRET, Block, Experiment
from bandit_agents.simulation.deep import DeepAgent
from bandit_agents.storage import results_file
from bandit_agents.storage.files import FilePath
from bandit_gym.problems import Floats

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class PolicyResults:
    """The runs of one policy."""

    experiment: Experiment = field(repr=False)
    block: Block = field(repr=False)
    description: dict[str, Any]
    policy: Any = field(repr=False)  # None for a user's own policy that was loaded from a file

    @property
    def regret(self) -> Floats:
        """For each run, the sum over steps of the best mean minus the pulled arm's mean."""
        return self.block.totals[REGRET, :]

    @property
    def total_reward(self) -> Floats:
        return self.block.totals[REWARD, :]

    @property
    def optimal_share(self) -> Floats:
        return self.block.totals[OPTIMAL, :] / self.experiment.steps

    @property
    def pulls(self) -> NDArray[np.int64]:
        """In the shape (runs, arms)."""
        return self.block.pulls

    @property
    def curve(self) -> dict[str, NDArray[Any]]:
        """Means over the runs: the regret so far, and the reward and optimal share since the last checkpoint."""
        steps, runs = self.experiment.checkpoints, self.experiment.runs
        means = self.block.curves / runs
        per_step = np.diff(means, axis=0, prepend=0) / np.diff(steps, prepend=0)[:, None]
        variance = np.maximum(means[:, SQUARED_REGRET] - means[:, REGRET] ** 2, 0) * runs / max(runs - 1, 1)
        return {
            "step": steps,
            "regret": means[:, REGRET],
            "regret_margin": statistics.margin(np.sqrt(variance), runs),
            "reward": per_step[:, REWARD],
            "optimal_share": per_step[:, OPTIMAL].clip(0, 1),
        }


class Results(Mapping[str, PolicyResults]):
    """A mapping from each policy's label to its runs. Every margin is half the width of a 95% interval."""

    def __init__(self, experiment: Experiment, by_label: dict[str, PolicyResults]) -> None:
        self.experiment = experiment
        self._by_label = by_label

    def __getitem__(self, label: str) -> PolicyResults:
        if label not in self._by_label:
            raise KeyError(f"no policy has the label {label!r}; the labels are {list(self)}")
        return self._by_label[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_label)

    def __len__(self) -> int:
        return len(self._by_label)

    def __repr__(self) -> str:
        experiment = self.experiment
        return f"Results({experiment.problem.id}, {experiment.runs:,} runs of {experiment.steps:,} steps: {list(self)})"

    def summary(self) -> "pd.DataFrame":
        """One row for each policy, with how far it trails the best."""
        return _frame(statistics.summarise(self)).set_index("policy")

    def curves(self) -> "pd.DataFrame":
        """One row for each policy and checkpoint."""
        return _stacked({label: result.curve for label, result in self.items()})

    def per_run(self) -> "pd.DataFrame":
        """One row for each policy and run."""
        runs, names = np.arange(self.experiment.runs), ("total_reward", "regret", "optimal_share")
        return _stacked(
            {label: {"run": runs} | {name: getattr(result, name) for name in names} for label, result in self.items()}
        )

    def history(self, label: str, run: int = 0, *, policy: Any = None) -> "pd.DataFrame":
        """One row for each step of a run, played again. After `load`, a policy of your own must be passed."""
        policy = self[label].policy if policy is None else policy
        if policy is None:
            raise ValueError(f"{label!r} is not a built-in policy: pass it as policy=")
        # Imported late, so that reading results does not load Numba.
        from bandit_agents.simulation.history import replay

        pulls = replay(self.experiment, policy, run)
        if not np.isclose(pulls["regret"].sum(), self[label].regret[run], rtol=1e-6, atol=0):
            raise ValueError(
                f"run {run} of {label!r} went differently this time: the policy has changed, or is unseeded"
            )
        names = np.array(self.experiment.problem.names, object)[pulls["arm"]]
        steps = np.arange(1, len(pulls) + 1)
        return _frame(
            {
                "step": steps,
                "arm": pulls["arm"],
                "name": names,
                "reward": pulls["reward"],
                "regret": pulls["regret"],
            }
        )

    @property
    def description(self) -> dict[str, Any]:
        """All that is needed to repeat the experiment, as plain data."""
        return describe(self.experiment, {label: result.description for label, result in self.items()})

    def save(self, path: FilePath) -> None:
        """Write one .npz file. It never replaces a file that holds anything but this same experiment."""
        results_file.write(path, self.description, [result.block for result in self.values()])

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read what `save` wrote, or the output folder of `simulate`."""
        experiment, description, blocks = results_file.read(path)
        by_label = {
            entry.pop("label"): PolicyResults(experiment, block, entry, _built_in(entry))
            for entry, block in zip(description["policies"], blocks, strict=True)
        }
        return cls(experiment, by_label)


def describe(experiment: Experiment, descriptions: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    policies = [{"label": label, **description} for label, description in descriptions.items()]
    # Through JSON, so that it compares equal to one that was read from a file.
    return dict(json.loads(json.dumps(experiment.describe() | {"policies": policies}, default=repr)))


def _built_in(description: dict[str, Any]) -> Any:
    if not description["built_in"]:
        return None
    name, parameters = description["name"], description["parameters"]
    return POLICIES[name](**parameters) if name in POLICIES else DeepAgent(name, **parameters)


def _frame(data: Any) -> "pd.DataFrame":
    # Imported late: it takes longer to load than a small experiment takes to run.
    import pandas as pd

    return pd.DataFrame(data)


def _stacked(by_label: dict[str, dict[str, NDArray[Any]]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.concat([_frame({"policy": label} | columns) for label, columns in by_label.items()], ignore_index=True)
