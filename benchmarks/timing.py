"""How every benchmark measures."""

import time
import timeit
from collections.abc import Callable

_LEAST_SECONDS_A_REPEAT = 0.1


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time, repeats: int = 3) -> float:
    """The best of a few, or of more if they are short, after one call that compiles. CPU time adds up all threads."""
    work()
    times: list[float] = []
    while len(times) < repeats or sum(times) < repeats * _LEAST_SECONDS_A_REPEAT:
        times.append(timeit.timeit(work, timer=clock, number=1))
    return min(times)


def nanoseconds_a_pull(work: Callable[[], object], pulls: int, repeats: int = 3) -> float:
    return 1e9 * seconds(work, repeats=repeats) / pulls


def print_header(*headings: str) -> None:
    print_row(*headings)
    print("|---" * len(headings) + "|")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
