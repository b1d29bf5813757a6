"""What replay and off-policy values both need of a log: its probabilities, and whether it can answer."""

from collections.abc import Iterable, Sequence

from bandit_gym.tables import Arms, Counts, Log, Source, read_data
from bandit_gym.tables.periods import tally

# With fewer rows than this, a mean is too far from normal for its standard error to give an interval.
FEWEST_ROWS = 30
ASSUMED = (
    "The log has no probabilities, so each arm's is taken to be its share of the rows. "
    "That is right only if the split was random and never changed."
)
BY_PERIOD = (
    "The times show that the split moved, so each arm's probability is taken to be its share of each period. "
    "That is right only if the split was random within periods."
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


def assumption(log: Log) -> str:
    """What is assumed about the probabilities, if anything."""
    return ASSUMED if log.chances is None else "" if log.chances is log.probabilities else BY_PERIOD


def absence(log: Log, arms: Iterable[int]) -> str:
    """Why the periods' shares cannot stand in for these arms' probabilities, if they are needed and cannot."""
    if log.chances is log.probabilities or log.periods is None:
        return ""
    visitors = tally(log.arms, log.periods, len(log.names))
    missed = (visitors == 0) @ visitors.sum(axis=0) / len(log.arms)
    for arm in arms:
        if missed[arm] > ROUNDING:
            return (
                f"the split moved, and {missed[arm]:.0%} of the visitors came in periods without {log.names[arm]!r}; "
                "log the probabilities, or keep the rows in which every arm could be shown"
            )
    return ""


def as_log(data: Counts | Log | Arms) -> Log:
    if not isinstance(data, Log):
        raise ValueError(f"this needs a log, with a row for each visitor. {data.description}")
    return data
