"""An experiment's output folder. It keeps each finished block, so that a killed job can go on."""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from bandit_agents.results.experiment import Block
from bandit_agents.results.results import Results
from bandit_agents.storage import results_file
from bandit_agents.storage.files import PARTIAL_SUFFIX, FilePath, check_format, release, replacing
from bandit_agents.storage.identity import digest

MANIFEST = "experiment.json"


class OutputFolder:
    def __init__(self, path: FilePath, description: dict[str, Any]) -> None:
        self._path = Path(path)
        self._results = self._path / results_file.NAME_IN_A_FOLDER
        self._description = description
        # Blocks of another experiment, or of another release, are never found under this name.
        self._blocks = self._path / "unfinished" / digest(description, release())
        if (self._path / MANIFEST).exists():
            self._check_same(self._read_manifest())
        else:
            self._claim()

    def finished_blocks(self) -> list[Block] | None:
        if not self._results.exists():
            return None
        _, description, blocks = results_file.read(self._results)
        self._check_same(description)
        return blocks

    def find(self, entrant: int, runs: range) -> Block | None:
        try:
            with self._block_path(entrant, runs).open("rb") as file:
                return Block(**np.lib.npyio.NpzFile(file))
        except (FileNotFoundError, zipfile.BadZipFile):
            return None

    def keep(self, entrant: int, runs: range, block: Block) -> None:
        self._blocks.mkdir(parents=True, exist_ok=True)
        with replacing(self._block_path(entrant, runs)) as file:
            np.savez(file, **block._asdict())

    def finish(self, results: Results) -> None:
        if not self._results.exists():
            results.save(self._results)
        shutil.rmtree(self._blocks.parent, ignore_errors=True)

    def _block_path(self, entrant: int, runs: range) -> Path:
        return self._blocks / f"{entrant}-{runs.start}-{runs.stop}.npz"

    def _claim(self) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        self._check_unused()
        # Of two experiments that start at once, at least one then sees the other's mark.
        self._blocks.mkdir(parents=True, exist_ok=True)
        try:
            self._check_unused()
        except FileExistsError:
            self._blocks.rmdir()
            raise
        with replacing(self._path / MANIFEST) as file:
            file.write(json.dumps(results_file.with_format(self._description), indent=1).encode())

    def _check_unused(self) -> None:
        entries = {*self._path.iterdir(), *self._blocks.parent.glob("*")} - {self._blocks.parent, self._blocks}
        if any(entry.suffix != PARTIAL_SUFFIX and entry.name != ".DS_Store" for entry in entries):
            raise FileExistsError(f"{self._path} holds other files; choose a new or empty folder for the results")

    def _read_manifest(self) -> dict[str, Any]:
        try:
            content = json.loads((self._path / MANIFEST).read_bytes())
            check_format(content, results_file.FORMAT, results_file.VERSION)
            return dict(content["experiment"])
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(f"cannot read {self._path / MANIFEST}: {error}") from error

    def _check_same(self, found: dict[str, Any]) -> None:
        if differing := [name for name, value in self._description.items() if found.get(name) != value]:
            differing = ["policies, or their code" if name == "policies" else name for name in differing]
            raise FileExistsError(
                f"{self._path} holds a different experiment (it differs in: {', '.join(differing)}); "
                "choose another folder"
            )
