"""What replay and off-policy values both need of a log: its probabilities, and whether it can answer."""

from collections.abc import Sequence

from bandit_gym.tables import Arms, Counts, Log, Source, read_data

# With fewer rows than this, a mean is too far from normal for its standard error to give an interval.
FEWEST_ROWS = 30
ASSUMED = (
    "The log has no probabilities, so each arm's is taken to be its share of the rows. "
    "That is right only if the split was random and never changed."
)
ALL_ALIKE = "all its rewards are the same, so it does not show how they vary"
# How far weights may stray by chance before the probabilities count as wrong.
STANDARD_ERRORS = 4.5
# Logs round their probabilities, as in 0.33.
ROUNDING = 0.02


def read_log(source: "Source | Log", features: Sequence[str] | None, columns: dict[str, str]) -> Log:
    if isinstance(source, Log):
        if columns or features:
            raise ValueError("the log has been read already: give the columns to read_data")
        return source
    return as_log(read_data(source, features=features, **columns))


def as_log(data: Counts | Log | Arms) -> Log:
    if not isinstance(data, Log):
        raise ValueError(f"this needs a log, with a row for each visitor. {data.description}")
    return data
