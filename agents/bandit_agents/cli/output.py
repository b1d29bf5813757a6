"""The output options: which table and figure, in which format, and where."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bandit_agents.cli import terminal
from bandit_agents.cli.summary import show_summary
from bandit_agents.reporting import tables
from bandit_agents.reporting.reading import paper_rows
from bandit_agents.reporting.tables import Row
from bandit_agents.results.results import Results
from bandit_agents.results.summary import summarise
from bandit_agents.storage.files import replacing
from bandit_gym import checks
from bandit_gym.text import printable

_WRITERS = {"csv": tables.as_csv, "json": tables.as_json, "latex": tables.as_latex}
_PICTURE_TYPES = (".png", ".svg", ".pdf")
_OVER_TIME = ("regret", "reward", "optimal")


@dataclass(frozen=True)
class Report:
    """The output options. They are checked before any work is done."""

    output_format: str
    table: str = "summary"
    plot: Path | None = None
    figure: str | None = None
    log: bool = False

    def __post_init__(self) -> None:
        checks.check_choice("--format", self.output_format, ["text", *_WRITERS])
        checks.check_choice("--table", self.table, tables.TABLES)
        if self.plot is None:
            if self.figure or self.log:
                raise ValueError("--figure and --log need --plot FILE")
            return
        from bandit_agents.reporting.figures import FIGURES

        checks.check_choice("--figure", self.figure or "regret", FIGURES)
        if self.log and self.figure not in (None, *_OVER_TIME):
            raise ValueError(f"--log applies to the figures over time ({', '.join(_OVER_TIME)}), not to {self.figure}")
        if self.plot.suffix.lower() not in _PICTURE_TYPES:
            raise ValueError(f"--plot must end in {', '.join(_PICTURE_TYPES)}, got {str(self.plot)!r}")

    def show(self, results: Results, *, swept: bool = False) -> None:
        if self.table == "summary" and self.output_format == "text":
            show_summary(results)
        elif self.table == "summary" and self.output_format == "latex":
            self.show_rows(paper_rows(results))
        else:
            self.show_rows(tables.TABLES[self.table](results))
        if self.plot:
            self.plot.parent.mkdir(parents=True, exist_ok=True)
            _draw(
                results,
                self.figure or _usual_figure(results, swept and not self.log),
                self.plot,
                **({"log": True} if self.log else {}),
            )

    def show_rows(self, rows: Iterable[Row], heading: str = "") -> None:
        if self.output_format in _WRITERS:
            sys.stdout.write(_WRITERS[self.output_format](rows))
            return
        if heading:
            terminal.say(heading)
        terminal.show_table(
            [{name.replace("_", " "): tables.cell_text(value) for name, value in row.items()} for row in rows]
        )


def write_for_a_paper(results: Results, folder: Path, *, swept: bool) -> None:
    texts = {"summary.csv": tables.as_csv(summarise(results)), "summary.tex": tables.as_latex(paper_rows(results))}
    for name, text in texts.items():
        with replacing(folder / name) as file:
            file.write(text.encode())
    figure = _usual_figure(results, swept)
    _draw(results, figure, folder / f"{figure}.pdf", folder / f"{figure}.png")
    print(f"Results, tables and figures are in {printable(str(folder))}", file=sys.stderr)


def _usual_figure(results: Results, swept: bool) -> str:
    from bandit_agents.reporting.figures import is_sweep

    return "sweep" if swept and is_sweep(results) else "regret"


def _draw(results: Results, name: str, *paths: Path, **options: bool) -> None:
    from matplotlib import rc_context

    from bandit_agents.reporting.figure_style import new_axes
    from bandit_agents.reporting.figures import FIGURES

    figure = FIGURES[name](results, new_axes(), **options).get_figure(root=True)
    assert figure is not None
    for path in paths:
        # Publishers refuse Matplotlib's default Type 3 fonts.
        with replacing(path) as file, rc_context({"pdf.fonttype": 42}):
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
