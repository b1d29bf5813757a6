"""Results on disk: a NumPy .npz archive of arrays and one JSON description, with no pickle."""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bandit_agents.files import FilePath, check_format, release, replacing
from bandit_agents.results.described import Description
from bandit_agents.results.experiment import Block, Experiment
from bandit_agents.storage import results_migration
from bandit_agents.storage.description import SETTINGS, as_json, differences, experiment_from, may_be_same

FORMAT, VERSION = "bandit-gym results", 2
NAME_IN_A_FOLDER = "results.npz"
# NumPy reads an array's header with Python's own tokenizer and parser.
_DAMAGED_HEADER = (tokenize.TokenError, SyntaxError, OverflowError)
_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
DAMAGE = (*_DAMAGED_HEADER, *_DAMAGED_ARCHIVE, LookupError, TypeError, AttributeError)
_ALL_HAVE: dict[str, type] = {"built_in": bool, "parameters": dict, "code": object, "release": str}
_PROBLEM_HAS, _POLICY_HAS = _ALL_HAVE | {"id": str}, _ALL_HAVE | {"label": str, "name": str}


def with_format(description: Description) -> Description:
    return {"format": FORMAT, "version": VERSION, "release": release(), "experiment": description}


def without_format(content: Description, n_arms: int = 0) -> Description:
    """The description in a file's content, as the present version has it."""
    if isinstance(content, dict) and (content.get("format"), content.get("version")) == (FORMAT, 1):
        description = results_migration.description_from_1(content["experiment"], n_arms)
    else:
        check_format(content, FORMAT, VERSION)
        description = dict(content["experiment"])
    entries = [(description["problem"], _PROBLEM_HAS), *((policy, _POLICY_HAS) for policy in description["policies"])]
    entries += [] if description["stop"] is None else [(description["stop"], _POLICY_HAS)]
    typed = all(isinstance(entry[name], kind) for entry, kinds in entries for name, kind in kinds.items())
    if not (typed and description["policies"] and description.keys() >= {*SETTINGS}):
        raise ValueError("its description is damaged")
    return description


def arrays_in(file: BinaryIO) -> Mapping[str, np.ndarray]:
    """The checksums are tested first, since NumPy would act on a damaged header before it came to them."""
    if damaged := zipfile.ZipFile(file).testzip():
        raise zipfile.BadZipFile(damaged)
    return np.lib.npyio.NpzFile(file, allow_pickle=False)


def block_from(arrays: Mapping[str, np.ndarray], suffix: str = "") -> Block:
    named = {name: arrays[name + suffix] for name in Block._fields if name + suffix in arrays}
    return Block(**named) if len(named) == len(Block._fields) else results_migration.whole_block(named)


def save(path: FilePath, description: Description, blocks: Sequence[Block]) -> None:
    if Path(path).exists() and not _loses_nothing(Path(path), description, blocks):
        raise FileExistsError(f"{path} holds something other than this experiment; choose another name, or delete it")
    write(path, description, blocks)


def write(path: FilePath, description: Description, blocks: Sequence[Block]) -> None:
    arrays: dict[str, np.ndarray] = {}
    arrays["description"] = np.frombuffer(as_json(with_format(description), arrays.__setitem__).encode(), np.uint8)
    for number, block in enumerate(blocks):
        arrays |= {f"{name}_{number}": array for name, array in block._asdict().items()}
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read(path: FilePath) -> tuple[Experiment, Description, list[Block]]:
    path = Path(path)
    if path.is_dir():
        path /= NAME_IN_A_FOLDER
        if not path.exists():
            raise FileNotFoundError(
                f"{path.parent} holds no finished results; if a job there was stopped, run it again"
            )
    with path.open("rb") as file:
        try:
            return _read(arrays_in(file))
        except DAMAGE as error:
            raise ValueError(f"cannot load results from {path}: it is damaged, or not a results file") from error
        except ValueError as error:
            raise ValueError(f"cannot load results from {path}: {error}") from error


def _read(arrays: Mapping[str, np.ndarray]) -> tuple[Experiment, Description, list[Block]]:
    def with_arrays(found: Description) -> object:
        return arrays[found["$array"]] if "$array" in found else found

    content = json.loads(arrays["description"].tobytes(), object_hook=with_arrays)
    description = without_format(content, arrays["pulls_0"].shape[1] if "pulls_0" in arrays else 0)
    experiment = experiment_from(description)
    blocks = [block_from(arrays, f"_{number}") for number in range(len(description["policies"]))]
    if any(tuple(array.shape for array in block) != experiment.block_shapes for block in blocks):
        raise ValueError("its arrays do not fit its description")
    return experiment, description, blocks


def _loses_nothing(path: Path, description: Description, blocks: Sequence[Block]) -> bool:
    """Whether each policy in the file is among these, with the same code or the same numbers."""
    try:
        _, found, found_blocks = read(path)
    except ValueError:
        return False
    new = {policy["label"]: (policy, block) for policy, block in zip(description["policies"], blocks, strict=True)}

    def is_kept(old: Description, old_block: Block) -> bool:
        policy, block = new[old["label"]]
        same_code = (policy["code"], policy["release"]) == (old["code"], old["release"])
        return same_code or (may_be_same(old, policy) and old_block.starts_with(block))

    same_labels = all(old["label"] in new for old in found["policies"])
    return same_labels and not differences(found, description) and all(map(is_kept, found["policies"], found_blocks))
