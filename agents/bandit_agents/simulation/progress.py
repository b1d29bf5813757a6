"""A line of progress on standard error, which appears only once the work has proved long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS, _SECONDS_BETWEEN_LINES = 1.0, 0.2
_BAR, _WIDTH = 10, 39


@contextmanager
def progress_bar(pulls: int, enabled: bool = True) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of pulls made so far.

    It is plain text that rewrites itself, which a notebook shows without any widget package.
    """
    watched = enabled and ("ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()))
    started = time.monotonic()
    due, shown = started + _QUIET_SECONDS, False

    def show(done: int) -> None:
        nonlocal due, shown
        if watched and (now := time.monotonic()) > due:
            due, shown = now + _SECONDS_BETWEEN_LINES, True
            share = min(done / pulls, 1)
            left = f", {_duration((now - started) * (1 - share) / share)} left" if share else ""
            _write(f"Playing [{'#' * int(_BAR * share):{_BAR}}] {share:.0%}{left}")

    try:
        yield show
    finally:
        if shown:
            _write("")


def _duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds < 120 else ("min", 60) if seconds < 7200 else ("h", 3600)
    return f"{seconds / size:,.0f} {unit}"


def _write(line: str) -> None:
    print(f"\r{line:{_WIDTH}.{_WIDTH}}", end="\r", file=sys.stderr, flush=True)
