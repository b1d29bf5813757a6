"""Tables for a paper, with the booktabs package."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

from bandit_agents.reporting import comparison
from bandit_agents.reporting.labels import text_and_mathematics
from bandit_agents.reporting.numbers import cell_text, setting_text
from bandit_agents.reporting.tables import Row
from bandit_agents.results.policy_results import ByLabel, PolicyResults, Study, experiment_of, regret_known
from bandit_agents.results.summary import summarise
from bandit_gym import checks
from bandit_gym.text import printable

Value = TypeVar("Value")

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδζηθικλμνξπρστυφχψω"
}
_SYMBOLS = (
    {letter: "\\" + name for letter, name in _GREEK.items()}
    | {letter: "\\" + _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
    | {letter: f"_{digit}" for digit, letter in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {"ε": r"\varepsilon", "±": r"\pm", "√": r"\surd", "≤": r"\leq", "≥": r"\geq", "∞": r"\infty", "−": "-"}
)
_IN_MATHEMATICS = str.maketrans({letter: f"{symbol} " for letter, symbol in _SYMBOLS.items()})
_IN_TEXT = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {letter: f"${symbol}$" for letter, symbol in _SYMBOLS.items()}
)
_SHORTER = {"Typical run": "Median", "Worst run": "Worst"}


def latex_table(results: ByLabel | Mapping[Value, ByLabel], *, name: str = "") -> str:
    """A table for a paper: means with their standard errors, and a winner in bold. It needs the package booktabs.

    A policy's label may hold mathematics between dollar signs. All other text stays text.

    Args:
        results: What `simulate` returned. Or a study, which is a dict from each value of a setting to such results,
            and gets a column for each value.
        name: The name of the study's setting.
    """
    if not isinstance(results, Mapping):
        raise ValueError(f"results must be what simulate returned, or a dict of such, got {checks.shown(results)}")
    if all(isinstance(each, PolicyResults) for each in results.values()):
        return study_as_latex([({}, cast(ByLabel, results))])
    return study_as_latex([({name: value}, each) for value, each in cast(Mapping[Value, ByLabel], results).items()])


def study_as_latex(study: Study) -> str:
    varied, first = study[0]
    with_regret = all(regret_known(results) for _, results in study)
    measure = comparison.HEADINGS[comparison.measure_of(first, with_regret)]
    if any(comparison.HEADINGS[comparison.measure_of(results, with_regret)] != measure for _, results in study):
        raise ValueError(f"one table cannot hold these experiments: only some are ranked by their {measure.lower()}")
    parts = [_cells(results, measure, with_regret) for _, results in study]
    if varied:
        title = _label(", ".join(varied))
        values = [", ".join(map(setting_text, settings.values())) for settings, _ in study]
        head = [_line(["", rf"\multicolumn{{{len(study)}}}{{c}}{{{title}}}"]), rf"\cmidrule(l){{2-{len(study) + 1}}}"]
        head, headings = head if title else [], [_text(value) for value in values]
        labels = dict.fromkeys(label for part in parts for label in part)
        body = {label: [part[label][measure] if label in part else "--" for part in parts] for label in labels}
    else:
        head, headings = [], [_SHORTER.get(heading, heading) for heading in next(iter(parts[0].values()))]
        body = {label: list(cells.values()) for label, cells in parts[0].items()}
    lines = [_line([_label(label), *cells]) for label, cells in body.items()]
    return _caption(study, measure) + _tabular(len(headings), [*head, _line(["Policy", *headings])], lines)


def _caption(study: Study, measure: str) -> str:
    """What a caption needs to say, as comments."""
    experiments = [experiment_of(results) for _, results in study]
    differing = [
        name
        for name in ("problem", "steps", "batch_size", "delay")
        if any(getattr(each, name) != getattr(experiments[0], name) for each in experiments[1:])
    ]
    played = dict.fromkeys(comparison.heading(experiment, differing) for experiment in experiments)
    caption = [*played, f"{measure} +/- its standard error. Bold: clearly better than every other policy, at 95%."]
    return "".join(f"% {printable(line)}\n" for line in caption)


def as_latex(rows: Iterable[Row]) -> str:
    """Any rows of plain values."""
    rows = list(rows)
    lines = [
        _line(_label(str(cell)) if name == "policy" else _text(cell_text(cell)) for name, cell in row.items())
        for row in rows
    ]
    return _tabular(len(rows[0]) - 1, [_line(map(_text, rows[0]))], lines)


def _cells(results: ByLabel, measure: str, with_regret: bool) -> dict[str, dict[str, str]]:
    """For each label, its cells by their headings."""
    summary, table = summarise(results), {}
    rows = comparison.policy_rows(
        results, summary, comparison.scale_of(summary), with_errors=True, with_regret=with_regret
    )
    for row, cells in zip(summary, rows, strict=True):
        label = cells.pop("Policy")
        table[label] = {heading: re.sub("^-", "$-$", _text(cell)) for heading, cell in cells.items()}
        if row["verdict"] == "best" and len(summary) > 1:
            table[label][measure] = rf"\textbf{{{table[label][measure]}}}"
    return table


def _tabular(numbers: int, head: Sequence[str], body: Sequence[str]) -> str:
    start = rf"\begin{{tabular}}{{@{{}}l{'r' * numbers}@{{}}}}"
    return "\n".join([start, r"\toprule", *head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    return printable(text).translate(_IN_TEXT)


def _label(label: str) -> str:
    # As a paper writes EpsilonGreedy(epsilon=1/t^0.5).
    label = re.sub(r"\b(EpsilonGreedy\()epsilon=([\d./t]+)(?:\^([\d.]+))?(?=[,)])", _epsilon_as_mathematics, label)
    parts = text_and_mathematics(printable(label))
    return "".join(
        re.sub(r"(?<!\\)([&%#])", r"\\\1", part).translate(_IN_MATHEMATICS) if index % 2 else _text(part)
        for index, part in enumerate(parts)
    )


def _epsilon_as_mathematics(found: re.Match[str]) -> str:
    name, value, power = found.groups()
    return f"{name}$ε={value}{f'^{{{power}}}' if power else ''}$"
