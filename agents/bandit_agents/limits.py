"""The memory and the cores that this process may use, which a container or `ulimit` can put below the machine's."""

import math
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

# Where Linux lists a process's control groups, and where it shows their limits.
MEMBERSHIP, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The files of a group's limit and use, and the line for the cache that it would give back: version 2, then 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
# Looking takes longer than a job this small.
_ALWAYS_FITS = 10**6


def check_memory(needed: int, what: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := free_memory()):
        raise ValueError(f"{what} would need {needed / 1e9:,.2f} GB, but only {free / 1e9:,.2f} GB of memory is free")


def free_memory() -> int:
    """In bytes."""
    return max(0, min(psutil.virtual_memory().available, *_left_by_ulimit(), *_left_by_container(), sys.maxsize))


@cache
def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for group in _groups("cpu"):
        match _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def _left_by_ulimit() -> Iterator[int]:
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _left_by_container() -> Iterator[int]:
    for group in _groups("memory"):
        for limit_file, use_file, cache_line in _MEMORY_FILES:
            match _words(group / limit_file) + _words(group / use_file):
                case [limit, used] if limit.isdigit():
                    words = _words(group / "memory.stat")
                    cached = words[words.index(cache_line) + 1] if cache_line in words else 0
                    yield int(limit) - int(used) + int(cached)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, whose limits all apply."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CONTROL_GROUPS / controllers / each for each in (group, *group.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
