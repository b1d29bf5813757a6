"""A progress bar on standard error, which appears only once the work has proved long."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(pulls: int, enabled: bool = True) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of pulls made so far."""
    started = time.monotonic()
    bar: Any = None

    def show(done: int) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)
        elif enabled and time.monotonic() - started > _QUIET_SECONDS:
            bar = stack.enter_context(_new_bar())
            bar.add_task("Playing", total=pulls, completed=done)

    with ExitStack() as stack:
        yield show


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    watched = console.is_terminal or console.is_jupyter
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not watched)
