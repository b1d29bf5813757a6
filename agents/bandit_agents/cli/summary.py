"""The summary as people read it: tables, yardsticks and a verdict."""

from collections.abc import Iterable

from bandit_agents.cli import terminal
from bandit_agents.reporting import tables
from bandit_agents.reporting.tables import Row, amount
from bandit_agents.results.results import Results
from bandit_agents.results.statistics import summarise
from bandit_gym import KArmedBandit, Problem
from bandit_gym.text import printable

_REWARD_COLUMNS = ("Policy", "Total reward", "Median reward", "Optimal pulls")
_REGRET_COLUMNS = ("Policy", "Regret", "Median", "95th pct.", "Behind best")
_MOST_ARMS = 20


def _columns(rows: list[Row], names: Iterable[str]) -> list[Row]:
    return [{name: row[name] for name in names} for row in rows]


def paper_rows(summary: list[Row]) -> list[Row]:
    return _columns(tables.summary_for_reading(summary), [*_REGRET_COLUMNS, "Optimal pulls"])


def show_summary(results: Results) -> None:
    experiment, summary = results.experiment, summarise(results)
    rows = tables.summary_for_reading(summary)
    feedback = f", feedback every {experiment.batch_size:,}" if experiment.batch_size > 1 else ""
    terminal.say(
        f"{experiment.problem.id}: {_counted(experiment.problem.n_arms, 'arm')}, {_counted(experiment.runs, 'run')} "
        f"of {_counted(experiment.steps, 'step')}{feedback}, seed {experiment.seed}"
    )
    if arms := _own_arms(experiment.problem):
        terminal.show_table(arms)
    terminal.show_table(_columns(rows, _REWARD_COLUMNS), _yardsticks(results))
    terminal.show_table(_columns(rows, _REGRET_COLUMNS))
    for sentence in _conclusions(results, summary):
        terminal.say(sentence)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _own_arms(problem: Problem) -> list[Row]:
    """A user's arms as they were read, so that a wrong column or a slip of the keyboard shows."""
    if not isinstance(problem, KArmedBandit) or problem == KArmedBandit() or problem.n_arms > _MOST_ARMS:
        return []
    arms = zip(problem.names, problem.probabilities, problem.values, strict=True)
    return [
        {
            "Arm": name,
            "Probability": f"{100 * chance:.6g}%",
            "Value": f"{value:,.10g}",
            "Mean": f"{chance * value:,.4g}",
        }
        for name, chance, value in arms
    ]


def _yardsticks(results: Results) -> list[Row]:
    problem, steps = results.experiment.problem, results.experiment.steps
    if not problem.fixed:
        return []
    means = problem.expected_rewards
    totals = {
        f"Always the best arm ({printable(problem.names[int(means.argmax())], 24)})": means.max(),
        "A random arm": means.mean(),
        f"Always the worst arm ({printable(problem.names[int(means.argmin())], 24)})": means.min(),
    }
    return [{"Policy": label, "Total reward": amount(steps * mean)} for label, mean in totals.items()]


def _conclusions(results: Results, rows: list[Row]) -> list[str]:
    if results.experiment.runs == 1:
        return ["One run gives no interval, and can mislead: use more --runs."]
    sentences = ["± is a 95% interval. Regret is the expected reward lost against the best arm."]
    if results.experiment.batch_size >= results.experiment.steps:
        return [*sentences, "No policy could learn: the run ends before its first batch of feedback."]
    if len(rows) == 1:
        return sentences
    best = next(row for row in rows if row["verdict"] == "best")
    close = [row["policy"] for row in rows if row["verdict"] == "cannot tell"]
    doubt = f", but these runs cannot tell it from {', '.join(close)}" if close else ""
    sentences.append(f"{best['policy']} earns the most{doubt}.")
    for row in rows:
        if row["verdict"] == "worse" and results[row["policy"]].description["name"] == "ExploreThenCommit":
            gain = amount(row["behind_best"], row["behind_best_margin"])
            sentences.append(f"It earns {gain} more than the A/B test, {row['policy']}.")
    return sentences
