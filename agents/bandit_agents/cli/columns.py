"""The options that name the columns of a user's table, for every command that reads one.

A command declares the ones that it takes, as in `arm: columns.Arm = None`, and calls `columns.read(path, context)`.
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bandit_gym.tables import Data

_ROLES = (
    *("arm", "reward", "visitors", "conversions", "rate", "mean", "deviation", "price", "probability"),
    *("time", "reward_time", "id"),
)
_READINGS = ("event", "totals", "duplicates", "blanks", "date_order", "sheet", "unknown_id")


def _option(name: str, text: str, metavar: str = "COLUMN") -> object:
    panel = "Columns (only where the headings do not say)"
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Arm = Annotated[str | None, _option("--arm", "The arm's name.")]
Reward = Annotated[str | None, _option("--reward", "In a log: what the visitor paid, or true or false.")]
Visitors = Annotated[str | None, _option("--visitors", "In counts: how many saw the arm.")]
Conversions = Annotated[str | None, _option("--conversions", "In counts: how many of them converted.")]
Rate = Annotated[str | None, _option("--rate", "In counts: the share of them who converted.")]
Mean = Annotated[str | None, _option("--mean", "The mean reward of a row's visitors.")]
Deviation = Annotated[str | None, _option("--deviation", "The standard deviation of their rewards.")]
Price = Annotated[str | None, _option("--price", "What a conversion pays.")]
Probability = Annotated[str | None, _option("--probability", "In a log: the chance that the arm had of being shown.")]
Time = Annotated[str | None, _option("--time", "When the visitor came, or the date of a row of counts.")]
RewardTime = Annotated[str | None, _option("--reward-time", "In a log: when the reward came.")]
Id = Annotated[str | None, _option("--id", "In a log: what tells one visitor from another.")]
UnknownId = Annotated[str | None, _option("--unknown-id", "In a log: an id that stands for a missing one.", "TEXT")]
Event = Annotated[str | None, _option("--event", "In a log of events: the one that is a conversion.", "NAME")]
Blanks = Annotated[str | None, _option("--blanks", "A blank is zero, or a reason to drop its row.", "CHOICE")]
DateOrder = Annotated[str | None, _option("--date-order", "day-first or month-first, for 3/2/2026.", "ORDER")]
Sheet = Annotated[str | None, _option("--sheet", "In a workbook: the sheet to read.", "NAME")]
Totals = Annotated[str | None, _option("--totals", "In counts: an arm's rows are running totals, or separate.", "KIND")]
Duplicates = Annotated[str | None, _option("--duplicates", "drop or keep rows that are copies of others.", "CHOICE")]
Features = Annotated[str | None, _option("--features", "In a log: what describes the visitor.", "A,B,...")]


def read(path: Path, context: typer.Context) -> "Data":
    """The table in a file, read with the command's column options."""
    # Imported late, so that --help is quick.
    from bandit_agents.service import as_table
    from bandit_gym.tables import read_data

    features, columns = listed(context.params.get("features")), given(context)
    return read_data(as_table(path), features=features, **columns)


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def given(context: typer.Context) -> dict[str, str]:
    """The column options on the command line, apart from --features, as arguments of `read_data`."""
    return {role: context.params[role] for role in _ROLES + _READINGS if context.params.get(role) is not None}


def read_arms(path: Path | None, context: typer.Context) -> "Data | None":
    """The table of --arms, if there is one. It says how counts or a log will be played."""
    if path is None:
        for role in given(context):
            raise ValueError(f"--{role.replace('_', '-')} names a column of the file in --arms, and there is none")
        return None
    from bandit_gym.tables import Counts, Log, Means

    data = read(path, context)
    if isinstance(data, Counts):
        tell(context, data.description, "Each run draws the true rates from those that the counts allow.")
    elif isinstance(data, Means):
        tell(context, data.description, "Each pull pays a normal reward with its arm's mean and deviation.")
    elif isinstance(data, Log):
        tell(context, data.description, "Each pull pays one of its arm's logged rewards, picked at random.")
    return data


def tell(context: typer.Context, *sentences: str) -> None:
    """Says what was read: above a table for people, but apart from one for programs."""
    from bandit_agents.cli import terminal

    with redirect_stdout(sys.stdout if context.params["output_format"] == "text" else sys.stderr):
        for sentence in sentences:
            terminal.say(sentence)
