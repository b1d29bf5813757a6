"""Results on disk: a NumPy .npz archive of arrays and one JSON description, with no pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bandit_agents.results.experiment import Block, Experiment
from bandit_agents.storage.files import FilePath, check_format, release, replacing

FORMAT, VERSION = "bandit-gym results", 1
NAME_IN_A_FOLDER = "results.npz"


def with_format(description: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "release": release(), "experiment": description}


def write(path: FilePath, description: dict[str, Any], blocks: Sequence[Block]) -> None:
    if Path(path).exists() and not _holds(path, description):
        raise FileExistsError(f"{path} holds something other than this experiment; choose another name, or delete it")
    arrays: dict[str, Any] = {"description": np.frombuffer(json.dumps(with_format(description)).encode(), np.uint8)}
    for number, block in enumerate(blocks):
        arrays |= {f"{name}_{number}": array for name, array in block._asdict().items()}
    with replacing(path) as file:
        np.savez(file, **arrays)


def read(path: FilePath) -> tuple[Experiment, dict[str, Any], list[Block]]:
    path = Path(path)
    if path.is_dir():
        path /= NAME_IN_A_FOLDER
        if not path.exists():
            raise FileNotFoundError(
                f"{path.parent} holds no finished results; if a job there was stopped, run it again"
            )
    with _opened(path) as (description, arrays):
        experiment = Experiment.from_description(description)
        numbers = range(len(description["policies"]))
        blocks = [Block(*(arrays[f"{name}_{number}"] for name in Block._fields)) for number in numbers]
        if any(tuple(array.shape for array in block) != experiment.block_shapes for block in blocks):
            raise ValueError("its arrays do not fit its description")
    return experiment, description, blocks


def _holds(path: FilePath, description: dict[str, Any]) -> bool:
    try:
        with _opened(Path(path)) as (found, _):
            return found == description
    except ValueError:
        return False


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    with path.open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            content = json.loads(arrays["description"].tobytes())
            check_format(content, FORMAT, VERSION)
            yield content["experiment"], arrays
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            TypeError,
            RuntimeError,
        ) as error:
            raise ValueError(f"cannot load results from {path}: it is damaged, or not a results file") from error
        except ValueError as error:
            raise ValueError(f"cannot load results from {path}: {error}") from error
