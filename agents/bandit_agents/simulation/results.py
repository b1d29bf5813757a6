"""What `simulate` returns."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self, overload

import numpy as np

from bandit_agents.files import FilePath
from bandit_agents.policies import POLICIES, Policy
from bandit_agents.reporting.latex import latex_table
from bandit_agents.reporting.summary import Summary
from bandit_agents.results.described import AnyEnv, Description
from bandit_agents.results.experiment import Experiment
from bandit_agents.results.policy_results import PolicyResults, regret_known
from bandit_agents.results.summary import SummaryRow, summarise
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_agents.storage import results_file
from bandit_agents.storage.description import describe
from bandit_agents.storage.named_rules import rule_from
from bandit_agents.storage.results_migration import known_change
from bandit_gym import Problem

if TYPE_CHECKING:
    import pandas as pd

    from bandit_agents.simulation.players import AnyPlayer


class Results(Mapping[str, PolicyResults]):
    """A mapping from each policy's label to its runs. A list of labels gives the `Results` of those policies.

    Args:
        experiment: What was played.
        by_label: The runs of each policy.
    """

    def __init__(self, experiment: Experiment, by_label: dict[str, PolicyResults]) -> None:
        self.experiment = experiment
        self._by_label = by_label

    @overload
    def __getitem__(self, label: str) -> PolicyResults: ...
    @overload
    def __getitem__(self, label: list[str]) -> Self: ...
    def __getitem__(self, label: str | list[str]) -> PolicyResults | Self:
        if isinstance(label, list):
            if not label:
                raise ValueError(f"choose at least one of the labels {list(self)}")
            return type(self)(self.experiment, {each: self[each] for each in label})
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

    def __str__(self) -> str:
        """The table that the command line prints."""
        return Summary.of([({}, self)]).text()

    def _repr_html_(self) -> str:
        return Summary.of([({}, self)]).html()

    def summary(self) -> "pd.DataFrame":
        """One row for each policy, with how far it trails the leader. A margin is half of a 95% interval."""
        frame = _frame(summarise(self)).set_index("policy")
        # Where room is short, pandas prints only the first and the last columns.
        first, last = ["regret", "regret_median", "regret_max"], ["total_reward", "verdict"]
        if not regret_known(self):
            first, last = ["total_reward", "total_reward_median", "total_reward_min"], ["behind_best", "verdict"]
        return frame[[*first, *frame.columns.drop(first + last), *last]]

    def to_latex(self) -> str:
        """A table for a paper, as `latex_table` gives it."""
        return latex_table(self)

    def curves(self) -> "pd.DataFrame":
        """One row for each policy and checkpoint."""
        return _stacked({label: result.curve for label, result in self.items()})

    def per_run(self) -> "pd.DataFrame":
        """One row for each policy and run."""
        runs, names = np.arange(self.experiment.runs), ["total_reward", "regret", "optimal_share"]
        names += ["steps", "recommended", "simple_regret"] if self.experiment.stop else []
        names += ["restarts"] * any(result.restarts.any() for result in self.values())
        return _stacked(
            {label: {"run": runs} | {name: getattr(result, name) for name in names} for label, result in self.items()}
        )

    def history(
        self,
        label: str,
        run: int = 0,
        *,
        policy: "AnyPlayer | None" = None,
        problem: AnyEnv | Problem | str | None = None,
        stop: StoppingRule | None = None,
        compiled: bool = True,
    ) -> "pd.DataFrame":
        """One row for each step of a run, played again. If the policy restarts, it counts the restarts so far.

        Args:
            label: The policy's label.
            run: The run's number, from 0.
            policy: After `load`, a policy of your own must be passed again.
            problem: So must a problem of your own, or an environment that was played step by step.
            stop: So must a stopping rule of your own.
            compiled: False, for such code that cannot be compiled.
        """
        # Imported late, so that reading results does not load Numba.
        from bandit_agents.simulation.history import replay

        pulls = replay(self[label], label, run, policy, problem, stop, compiled)
        names = np.array(self.experiment.problem.names, object)[pulls["arm"]]
        steps = np.arange(1, len(pulls) + 1)
        columns = ["reward", "regret", *["restarts"] * bool(self[label].restarts.any())]
        return _frame({"step": steps, "arm": pulls["arm"], "name": names, **{name: pulls[name] for name in columns}})

    @property
    def description(self) -> Description:
        """All that is needed to repeat the experiment, as plain data."""
        return describe(self.experiment, {label: result.description for label, result in self.items()})

    def save(self, path: FilePath) -> None:
        """Write one .npz file. It never replaces a file that holds anything that would be lost.

        Args:
            path: The file.
        """
        results_file.save(path, self.description, [result.block for result in self.values()])

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read stored results.

        Args:
            path: A file that `save` wrote, or the output folder of `simulate`.
        """
        experiment, description, blocks = results_file.read(path)
        by_label = {
            entry.pop("label"): PolicyResults(experiment, block, entry, _built_in(entry, experiment))
            for entry, block in zip(description["policies"], blocks, strict=True)
        }
        return cls(experiment, by_label)


def _built_in(description: Description, experiment: Experiment) -> Policy | None:
    """None for a user's own policy, and for one of ours that no longer plays as it did."""
    if not description["built_in"] or known_change(description, experiment.steps, experiment.batch_size):
        return None
    try:
        return rule_from("policy", description, None, POLICIES)
    except (KeyError, TypeError, ValueError):
        # It is a DeepAgent, or a later release has added it or one of its parameters. Its numbers can still be read.
        return None


def _frame(data: Mapping[str, object] | list[SummaryRow]) -> "pd.DataFrame":
    # Imported late: it takes longer to load than a small experiment takes to run.
    import pandas as pd

    return pd.DataFrame(data)


def _stacked(by_label: Mapping[str, Mapping[str, np.ndarray]]) -> "pd.DataFrame":
    """The policies' rows, one policy after the other."""
    parts = list(by_label.values())
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = len(next(iter(parts[0].values())))
    return _frame({"policy": np.repeat(np.array(list(by_label), object), rows), **columns})
