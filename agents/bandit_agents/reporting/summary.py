"""What the command line, `print(results)` and a notebook show: one table, and what follows from it."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bandit_agents.reporting import comparison
from bandit_agents.reporting.comparison import Cells
from bandit_agents.reporting.layout import sentence_text, table_text
from bandit_agents.reporting.numbers import amount, cell_text, counted
from bandit_agents.results.experiment import MAX_RUNS
from bandit_agents.results.policy_results import ByLabel, Study, experiment_of, regret_known, why_no_regret
from bandit_agents.results.summary import SummaryRow, summarise
from bandit_gym import KArmedBandit, Problem

_MOST_ARMS, _MOST_RIVALS = 20, 3


@dataclass(frozen=True)
class Summary:
    heading: str
    arms: list[Cells]
    sections: list[list[Cells]]
    optional: list[str]
    sentences: list[str]

    @classmethod
    def of(cls, study: Study) -> Self:
        varied, first = study[0]
        experiment, summaries = experiment_of(first), [summarise(results) for _, results in study]
        compared = any(len(results) > 1 for _, results in study)
        all_rows, sections = [row for summary in summaries for row in summary], []
        scale, with_regret = comparison.scale_of(all_rows), all(regret_known(results) for _, results in study)
        restarted = any(row["restarts"] for row in all_rows)
        for (settings, results), summary in zip(study, summaries, strict=True):
            columns = {name: cell_text(value) for name, value in settings.items()}
            rows = comparison.policy_rows(results, summary, scale, with_regret=with_regret)
            for cells, row in zip(rows, summary, strict=True):
                cells |= {"Restarts": f"{row['restarts']:,.2f}"} if restarted else {}
                cells |= {"Verdict": row["verdict"]} if compared else {}
            sections.append([{"Policy": cells["Policy"], **columns, **cells} for cells in rows])
        sentences = _notes(study, all_rows)
        if not varied:
            sections.append(comparison.yardsticks(first, summaries[0]))
            sentences += _conclusions(first, summaries[0])
        arms = [] if varied else _own_arms(experiment.problem)
        return cls(comparison.heading(experiment, varied), arms, sections, comparison.details(first), sentences)

    def text(self) -> str:
        tables = [table_text(self.arms)] if self.arms else []
        tables.append(table_text(*self.sections, optional=self.optional))
        return "\n\n".join([sentence_text(self.heading), *tables, "\n".join(map(sentence_text, self.sentences))])

    def html(self) -> str:
        tables = [_html_table(rows) for rows in (self.arms, [row for rows in self.sections for row in rows]) if rows]
        heading, sentences = (f"<p>{html.escape(text)}</p>" for text in (self.heading, " ".join(self.sentences)))
        # The classes keep dollar signs from being read as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{"".join(tables)}{sentences}</div>'


def _html_table(rows: list[Cells]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", [row.get(heading, "") for heading in rows[0]]) for row in rows)
    return f"<table><thead>{line('th', list(rows[0]))}</thead><tbody>{body}</tbody></table>"


def _own_arms(problem: Problem) -> list[Cells]:
    """A user's arms as they were read, so that a wrong column or a slip of the keyboard shows."""
    if type(problem) is not KArmedBandit or problem == KArmedBandit() or problem.n_arms > _MOST_ARMS:
        return []
    return [
        {
            "Arm": name,
            "Probability": f"{100 * chance:.6g}%",
            "Value": f"{value:,.10g}",
            "Mean": f"{chance * value:,.4g}",
        }
        for name, chance, value in zip(problem.names, problem.probabilities, problem.values, strict=True)
    ]


def _notes(study: Study, rows: list[SummaryRow]) -> list[str]:
    """What the columns mean."""
    experiment = experiment_of(study[0][1])
    if experiment.stop:
        measure, notes = "pulls", [f"A run stops when {experiment.stop.label} names a winner."]
        if any(row["stopped_share"] < 1 for row in rows):
            notes.append("Runs that found none count with all their steps, and name their leading arm.")
        if not math.isnan(rows[0]["simple_regret"]):
            notes.append("Simple regret is how far the arm named at the end falls short of the best.")
    elif any(math.isnan(row["regret"]) for row in rows):
        measure, notes = (
            "reward",
            [f"Policies are ranked by reward: {why_no_regret(*(results for _, results in study))}."],
        )
    elif experiment.problem.hindsight:
        measure, notes = "regret", ["Regret is the reward lost against the best single arm, so it can be negative."]
    else:
        measure, notes = "regret", ["Regret is the expected reward lost against always pulling the best arm."]
    if experiment.runs == 1:
        return [*notes, "One run can mislead, and gives no verdict: play more runs."]
    return [*notes, f"The typical (median) run and the worst run are shown by their {measure}."]


def _conclusions(results: ByLabel, rows: list[SummaryRow]) -> list[str]:
    experiment = experiment_of(results)
    if experiment.batch_size >= experiment.steps:
        return ["No policy could learn: the run ends before its first batch of feedback."]
    if len(rows) == 1 or experiment.runs == 1:
        return []
    leader, *rivals = sorted((row for row in rows if row["verdict"] != "worse"), key=lambda row: row["behind_best"])
    success = "stops soonest" if experiment.stop else "earns the most"
    sentences = _doubts(leader, rivals) if rivals else [f"{leader['policy']} {success}."]
    for row in [] if experiment.stop else rows:
        kind = results[row["policy"]].description
        if kind["built_in"] and kind["name"] == "ExploreThenCommit" and row["behind_best"] > row["behind_best_margin"]:
            gain = amount(row["behind_best"], row["behind_best_margin"])
            sentences.append(f"{leader['policy']} earns {gain} more than the A/B test.")
    return sentences


def _doubts(leader: SummaryRow, rivals: list[SummaryRow]) -> list[str]:
    names = [row["policy"] for row in rivals]
    named = " or ".join(names) if len(names) <= _MOST_RIVALS else f"{len(names)} others"
    sentence = f"These runs cannot tell {leader['policy']} from {named}."
    needed = [row["runs_to_tell"] for row in rivals if not math.isnan(row["runs_to_tell"])]
    if not needed:
        return [sentence, "Their means are equal."]
    if max(needed) > MAX_RUNS:
        return [sentence, "They are too close for any number of runs that can be played."]
    return [sentence, f"If the gap is real, about {counted(int(max(needed)), 'run')} should settle it."]
