"""The table that compares policies: what their runs did, in rounded numbers under plain headings."""

import math
from collections.abc import Collection, Sequence
from typing import Literal

from bandit_agents.reporting.numbers import amount, counted, share
from bandit_agents.results.described import played_policy
from bandit_agents.results.experiment import Experiment
from bandit_agents.results.policy_results import ByLabel, experiment_of, regret_known
from bandit_agents.results.summary import SummaryRow

Cells = dict[str, str]
Measure = Literal["regret", "total_reward", "steps"]

HEADINGS: dict[Measure, str] = {"regret": "Mean regret", "total_reward": "Total reward", "steps": "Mean pulls"}
# They are judged by the arm that they name, and not by what they earn.
_BEST_ARM_POLICIES = ("TopTwo", "SuccessiveRejects")


def heading(experiment: Experiment, varied: Collection[str] = ()) -> str:
    """What was played, but for the settings that vary."""
    steps = f" of {'up to ' * bool(experiment.stop)}{counted(experiment.steps, 'step')}"
    same_problem = set(varied) <= {"steps", "batch_size", "delay"}
    parts = {
        counted(experiment.problem.n_arms, "arm"): same_problem,
        counted(experiment.runs, "run") + steps * (same_problem and "steps" not in varied): True,
        f"feedback every {experiment.batch_size:,}": experiment.batch_size > 1 and "batch_size" not in varied,
        f"mean delay {experiment.delay:,g}": experiment.delay > 0 and "delay" not in varied,
        "values known": experiment.known_values,
        f"seed {experiment.seed}": True,
    }
    return f"{experiment.problem.id}: {', '.join(part for part, shown in parts.items() if shown)}"


def measure_of(results: ByLabel, with_regret: bool = True) -> Measure:
    """What the policies are ranked by. A table of several experiments is `with_regret` only if they all have one."""
    if experiment_of(results).stop:
        return "steps"
    return "regret" if with_regret and regret_known(results) else "total_reward"


def policy_rows(
    results: ByLabel,
    summary: Sequence[SummaryRow],
    scale: float,
    *,
    with_errors: bool = False,
    with_regret: bool = True,
) -> list[Cells]:
    """The measure's mean, median and worst. `with_errors` adds the mean's standard error, and drops the details."""
    measure, with_regret = measure_of(results, with_regret), with_regret and regret_known(results)
    kinds = (played_policy(result.description) for result in results.values())
    names_arms = measure == "steps" or any(kind["built_in"] and kind["name"] in _BEST_ARM_POLICIES for kind in kinds)
    rows = []
    for row in summary:
        mean, error, median, worst = {
            "regret": (row["regret"], row["regret_se"], row["regret_median"], row["regret_max"]),
            "steps": (row["steps"], row["steps_se"], row["steps_median"], row["steps_max"]),
            "total_reward": (
                row["total_reward"],
                row["total_reward_se"],
                row["total_reward_median"],
                row["total_reward_min"],
            ),
        }[measure]
        # Pulls are whole.
        unit = max(mean, 100) if measure == "steps" else scale
        cells = {"Policy": row["policy"]}
        if measure == "regret":
            cells["Total reward"] = amount(row["total_reward"], scale=scale)
        cells[HEADINGS[measure]] = _with_error(mean, error, unit) if with_errors else amount(mean, scale=unit)
        cells |= {"Typical run": amount(median, scale=unit), "Worst run": amount(worst, scale=unit)}
        if measure == "steps":
            cells["Stopped"] = share(row["stopped_share"])
        if names_arms and with_regret:
            cells |= {"Wrong arm": share(row["error_rate"]), "Simple regret": amount(row["simple_regret"])}
        if with_regret and not with_errors:
            cells |= {"Mean regret": amount(row["regret"], scale=scale), "Optimal pulls": share(row["optimal_share"])}
        rows.append(cells)
    return rows


def details(results: ByLabel) -> list[str]:
    """The columns to show only where there is room, the most useful first."""
    return ["Mean regret", "Optimal pulls"] if experiment_of(results).stop else ["Optimal pulls"]


def yardsticks(results: ByLabel, summary: Sequence[SummaryRow]) -> list[Cells]:
    """What the best, a random and the worst arm would earn on average."""
    problem, steps = experiment_of(results).problem, experiment_of(results).steps
    if not problem.fixed or measure_of(results) != "regret":
        return []
    means, scale = problem.expected_rewards, scale_of(summary)
    totals = {
        f"Always the best arm ({problem.names[int(means.argmax())]})": means.max(),
        "A random arm": means.mean(),
        f"Always the worst arm ({problem.names[int(means.argmin())]})": means.min(),
    }
    return [{"Policy": label, "Total reward": amount(steps * mean, scale=scale)} for label, mean in totals.items()]


def scale_of(summary: Sequence[SummaryRow]) -> float:
    """The size of number that keeps three digits: the least regret, but not a speck beside the greatest."""
    sizes = [abs(row["total_reward"] if math.isnan(row["regret"]) else row["regret"]) for row in summary]
    return max(min((size for size in sizes if size > 0), default=0.0), max(sizes) / 100)


def _with_error(mean: float, error: float, scale: float) -> str:
    """With the digits that it takes to show the error's first one, unless that is only rounding."""
    return amount(mean, error, scale=min(scale, 100 * error) if error > 1e-9 * abs(mean) else scale)
