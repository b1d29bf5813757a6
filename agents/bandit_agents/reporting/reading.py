"""The summary as people read it: rounded numbers under plain headings, with yardsticks to compare them to."""

import math
from collections.abc import Sequence

from bandit_agents.reporting.tables import amount
from bandit_agents.results.experiment import Experiment
from bandit_agents.results.results import Results
from bandit_agents.results.summary import SummaryRow, summarise
from bandit_gym.text import printable

# Columns to show where there is room, the most useful first.
DETAILS = ("Median regret", "Optimal pulls", "95th pct.")
_PAPER = ("Policy", "Regret", "Median regret", "95th pct.", "Optimal pulls", "Verdict")
_LONGEST_ARM_NAME = 24


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def heading(experiment: Experiment) -> str:
    feedback = f", feedback every {experiment.batch_size:,}" if experiment.batch_size > 1 else ""
    return (
        f"{experiment.problem.id}: {counted(experiment.problem.n_arms, 'arm')}, {counted(experiment.runs, 'run')} "
        f"of {counted(experiment.steps, 'step')}{feedback}, seed {experiment.seed}"
    )


def policy_rows(results: Results, summary: Sequence[SummaryRow]) -> list[dict[str, str]]:
    """The leader is called best only if every other policy is worse."""
    scale, settled = _scale(summary), all(row["verdict"] != "cannot tell" for row in summary)
    rows = []
    for row in summary:
        cells = {"Policy": row["policy"]}
        if math.isnan(row["regret"]):
            cells["Total reward"] = amount(row["total_reward"], row["total_reward_margin"], scale=scale)
            cells["Median reward"] = amount(row["total_reward_median"], scale=scale)
        else:
            cells["Total reward"] = amount(row["total_reward"], scale=scale)
            cells["Regret"] = _regret(row, scale, results.experiment)
            cells["Median regret"] = amount(row["regret_median"], scale=scale)
            cells["95th pct."] = amount(row["regret_q95"], scale=scale)
            cells["Optimal pulls"] = f"{row['optimal_share']:.1%}"
        if len(summary) > 1:
            cells["Verdict"] = row["verdict"] if settled or row["verdict"] == "worse" else "unclear"
        rows.append(cells)
    return rows


def paper_rows(results: Results) -> list[dict[str, str]]:
    rows = policy_rows(results, summarise(results))
    return [{name: row[name] for name in _PAPER if name in row} if "Regret" in row else row for row in rows]


def yardsticks(results: Results, summary: Sequence[SummaryRow]) -> list[dict[str, str]]:
    """What the best, a random and the worst arm would earn on average."""
    problem, steps = results.experiment.problem, results.experiment.steps
    if not problem.fixed or math.isnan(summary[0]["regret"]):
        return []
    means = problem.expected_rewards
    best, worst = (printable(problem.names[int(arm)], _LONGEST_ARM_NAME) for arm in (means.argmax(), means.argmin()))
    totals = {
        f"Always the best arm ({best})": means.max(),
        "A random arm": means.mean(),
        f"Always the worst arm ({worst})": means.min(),
    }
    scale = _scale(summary)
    return [{"Policy": label, "Total reward": amount(steps * mean, scale=scale)} for label, mean in totals.items()]


def notes(results: Results, summary: Sequence[SummaryRow]) -> list[str]:
    """What the columns mean."""
    if math.isnan(summary[0]["regret"]):
        return ["± is a 95% interval. This environment does not tell its regret."]
    sentences = ["Regret is the expected reward lost against the best arm. ± is a 95% interval."]
    if any(_lopsided(row, results.experiment) for row in summary):
        sentences.append('"Up to" is the top of that interval, where a rare bad run could lift the mean.')
    return sentences


def _scale(summary: Sequence[SummaryRow]) -> float:
    """The size of number that keeps three digits: the least regret, but not a speck beside the greatest."""
    name = "total_reward" if math.isnan(summary[0]["regret"]) else "regret"
    sizes = [abs(row["regret"] if name == "regret" else row["total_reward"]) for row in summary]
    return max(min((size for size in sizes if size > 0), default=0.0), max(sizes) / 1000)


def _lopsided(row: SummaryRow, experiment: Experiment) -> bool:
    """Whether ± would reach below zero, where no regret can be."""
    return row["regret_margin"] > row["regret"] >= 0


def _regret(row: SummaryRow, scale: float, experiment: Experiment) -> str:
    if not _lopsided(row, experiment):
        return amount(row["regret"], row["regret_margin"], scale=scale)
    return f"{amount(row['regret'], scale=scale)} (up to {amount(row['regret'] + row['regret_margin'], scale=scale)})"
