"""Results as rows of plain values, and rows as CSV, JSON or LaTeX."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from bandit_agents.results.results import Results
from bandit_agents.results.statistics import summarise
from bandit_gym.text import printable

Row = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"√": r"$\surd$", "ε": r"$\varepsilon$"}
)


def _arm_rows(results: Results) -> Iterator[Row]:
    for label, result in results.items():
        for arm, (name, pulls) in enumerate(
            zip(results.experiment.problem.names, result.pulls.mean(axis=0), strict=True)
        ):
            yield {"policy": label, "arm": arm, "name": name, "mean_pulls": float(pulls)}


def _records(frame: Any) -> Iterator[Row]:
    return (row._asdict() for row in frame.itertuples(index=False))


TABLES: dict[str, Callable[[Results], Iterable[Row]]] = {
    "summary": summarise,
    "curves": lambda results: _records(results.curves()),
    "runs": lambda results: _records(results.per_run()),
    "arms": _arm_rows,
}


def as_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow(_inert(value) if isinstance(value, str) else _none_for_nan(value) for value in row.values())
    return text.getvalue()


def as_json(rows: Iterable[Row]) -> str:
    lines = (json.dumps({name: _none_for_nan(value) for name, value in row.items()}) for row in rows)
    return "[\n" + ",\n".join(lines) + "\n]\n"


def as_latex(rows: Iterable[Row]) -> str:
    """A `tabular` for the booktabs package."""
    rows = list(rows)
    lines = [
        " & ".join(printable(cell_text(cell)).translate(_LATEX) for cell in cells) + r" \\"
        for cells in [rows[0], *(row.values() for row in rows)]
    ]
    start = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([start, r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule", r"\end{tabular}", ""])


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.5g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def amount(value: float, margin: float = math.nan, *, scale: float = 0.0) -> str:
    """A number with its margin, if it has one. Numbers of about `scale`, or larger, keep three digits."""
    scale = scale or abs(value) or 1.0
    digits = max(2 - math.floor(math.log10(scale)), 0)
    style = f",.{digits}f" if 1e-4 <= scale < 1e15 else ".4g"
    return format(value, style) + ("" if math.isnan(margin) else f" ± {margin:{style}}")


def summary_for_reading(rows: list[Row]) -> list[Row]:
    """The summary with its numbers rounded, and its margins beside their means."""
    scale = min((row["regret"] for row in rows if row["regret"] > 0), default=0.0)
    return [
        {
            "Policy": row["policy"],
            "Total reward": amount(row["total_reward"], row["total_reward_margin"], scale=scale),
            "Median reward": amount(row["total_reward_median"], scale=scale),
            "Optimal pulls": f"{row['optimal_share']:.1%}",
            "Regret": amount(row["regret"], row["regret_margin"], scale=scale),
            "Median": amount(row["regret_median"], scale=scale),
            "95th pct.": amount(row["regret_q95"], scale=scale),
            "Behind best": "best"
            if row["verdict"] == "best"
            else amount(row["behind_best"], row["behind_best_margin"], scale=scale),
        }
        for row in rows
    ]


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return "'" + text if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text


def _none_for_nan(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value
