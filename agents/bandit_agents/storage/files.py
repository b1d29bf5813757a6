"""What all saved files share: a format version, the release, and a write that is whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from bandit_agents import __version__

FilePath = str | os.PathLike[str]
PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is complete."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    partial = target.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def release() -> str:
    return __version__


def check_format(content: Any, kind: str, version: int) -> None:
    if not isinstance(content, dict) or content.get("format") != kind:
        raise ValueError(f"its format is not {kind!r}")
    found = content.get("version")
    if isinstance(found, int) and found > version:
        raise ValueError(f"its format version {found} is newer than this release reads ({version}); upgrade")
    if found != version:
        raise ValueError(f"its format version is {found!r}, not {version}")
