"""Tables and sentences on standard output. Users' text is never read as markup."""

import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from bandit_gym.text import printable

Section = Sequence[Mapping[str, str]]

_GAP, _INDENT = "  ", "  "
_USUAL_WIDTH, _NARROWEST = 80, 20
# The first column gives up room down to this width before other columns move to a second table.
_NAME_WIDTH = 24
# A line may end at a space, or before the bracket that follows a name. A number keeps its "±" or "(up to".
_PIECE = re.compile(r"(?:± |\([a-z ]+ (?=\d))?(?:[^ ](?!(?<=\w)\())*[^ ] *| +")


def say(sentence: str) -> None:
    """Print a sentence, wrapped to the screen."""
    _print(_wrapped(_shown(sentence), _screen_width() or sys.maxsize, indent=""))


def show_table(*sections: Section, numbers: bool = True, optional: Sequence[str] = ()) -> None:
    """Print rows so that they fit the screen, with every name and every digit.

    Where room is short, the optional columns are dropped, long text wraps, and the columns that still do not
    fit go to a second table with the same names. Into a pipe or a file, a row is always one line.

    Args:
        sections: Lists of rows, with an empty line between them. The first row's keys are the headings, and its
            first key names the row. Other rows may leave cells out.
        numbers: Whether the columns after the first stand to the right.
        optional: Headings that may be dropped, the last one first.
    """
    rows = [row for section in sections for row in [{}, *section] if section][1:]
    name, *columns = (
        _Column(_shown(heading), [_shown(row.get(heading, "")) for row in rows], numbers and index > 0)
        for index, heading in enumerate(rows[0])
    )
    screen = _screen_width()
    for heading in reversed(optional):
        if _width([name, *columns]) > (screen or _USUAL_WIDTH):
            columns = [column for column in columns if column.heading != heading]
    for number, table in enumerate(_fitted(name, columns, screen) if screen else [[name, *columns]]):
        _print(["", *_lines(table, continued=number > 0)])
    print()


@dataclass
class _Column:
    heading: str
    cells: list[str]
    to_the_right: bool

    def __post_init__(self) -> None:
        self.width = max(map(cell_len, [self.heading, *self.cells]))

    @property
    def least_width(self) -> int:
        return self._width_near(1)

    def shrink(self, width: int) -> None:
        if width < self.width:
            self.width = self._width_near(width)

    def _width_near(self, width: int) -> int:
        """As near to this width as wrapping between words allows."""
        lines = (line for text in {self.heading, *self.cells} for line in self.wrapped(text, width, chop=False))
        return max(map(cell_len, lines))

    def wrapped(self, text: str, width: int, chop: bool = True) -> list[str]:
        return _wrapped(text, width, "" if self.to_the_right else _INDENT, chop)

    def padded(self, line: str) -> str:
        room = " " * (self.width - cell_len(line))
        return room + line if self.to_the_right else line + room


def _shown(text: str) -> str:
    """As it will be printed, so that its width is known: a letter that the stream lacks becomes its code."""
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _screen_width() -> int:
    """0 for a pipe or a file, unless COLUMNS is set."""
    width = shutil.get_terminal_size((_USUAL_WIDTH if sys.stdout.isatty() else 0, 0)).columns
    return width and max(width, _NARROWEST)


def _width(columns: Sequence[_Column]) -> int:
    return sum(column.width for column in columns) + len(_GAP) * (len(columns) - 1)


def _fitted(name: _Column, columns: list[_Column], screen: int) -> Iterator[list[_Column]]:
    """One table or several, each of which starts with the names."""

    def excess() -> int:
        return _width([name, *columns]) - screen

    for column in columns:
        if excess() > 0:
            column.shrink(max(*map(cell_len, column.cells), 1))
    for column in sorted([name, *columns], key=lambda column: -column.width):
        if excess() > 0 and not column.to_the_right:
            column.shrink(max(column.width - excess(), min(_NAME_WIDTH, screen // 2)))
    if sum(column.width - column.least_width for column in columns if column.to_the_right) >= excess():
        for column in sorted(columns, key=lambda column: column.least_width - column.width):
            column.shrink(column.width - excess())
    if excess() > 0:
        name.width = min(name.width, screen * 5 // 8)
    table = [name]
    for column in columns:
        column.shrink(screen - len(_GAP) - name.width)
        if not column.to_the_right:
            column.width = min(column.width, screen - len(_GAP) - name.width)
        # Only a number that is nearly as wide as the screen takes more room from the names.
        name.width = min(name.width, max(screen - len(_GAP) - column.width, _NARROWEST // 2))
        if len(table) > 1 and _width([*table, column]) > screen:
            yield table
            table = [name]
        table.append(column)
    yield table


def _lines(table: list[_Column], continued: bool) -> Iterator[str]:
    def row(texts: Sequence[str], heading: bool = False) -> list[str]:
        cells = [column.wrapped(text, column.width) for column, text in zip(table, texts, strict=True)]
        if heading:
            cells = [[""] * (max(map(len, cells)) - len(lines)) + lines for lines in cells]
        return [_GAP.join(map(_Column.padded, table, line)).rstrip() for line in zip_longest(*cells, fillvalue="")]

    yield from row([column.heading for column in table], heading=True)
    yield "-" * _width(table)
    for texts in zip(*(column.cells for column in table), strict=True):
        if any(texts[1:]) or not continued:
            yield from row(texts)


def _wrapped(text: str, width: int, indent: str, chop: bool = True) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for piece in _PIECE.findall(text):
        if lines[-1].strip() and cell_len((lines[-1] + piece).rstrip()) > width:
            lines.append(indent)
        lines[-1] += piece
        while chop and cell_len(lines[-1].rstrip()) > width:
            start = chop_cells(lines[-1], width)[0]
            lines[-1:] = start, indent + lines[-1][len(start) :]
    return [line.rstrip() for line in lines]


def _print(lines: Sequence[str]) -> None:
    print("\n".join(lines).rstrip())
