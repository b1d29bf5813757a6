"""`--vary`: several policies from one, or several experiments from one, and the folder that holds those."""

from __future__ import annotations

import dataclasses
import itertools
import json
import logging
import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bandit_agents.cli import parsing, specs
from bandit_agents.files import check_format, holds_files, locked, replacing
from bandit_agents.policies import Restarting
from bandit_agents.reporting.numbers import setting_text
from bandit_agents.results.policy_results import Settings
from bandit_agents.simulation.factory import Factory
from bandit_agents.simulation.results import Results
from bandit_agents.storage.results_file import NAME_IN_A_FOLDER
from bandit_gym import checks

if TYPE_CHECKING:
    # It would load Numba, which listing policies and showing results do not need.
    from bandit_agents.simulation.players import AnyPlayer

_COUNTS = ("steps", "batch_size")
EXPERIMENT_SETTINGS = (*_COUNTS, "delay")
PROBLEM_PREFIX = "problem."
MOST_VARIANTS = 1000
MANIFEST, _FORMAT, _VERSION = "study.json", "bandit-gym study", 1

_log = logging.getLogger(__name__)


class Part(NamedTuple):
    """One experiment of a study. A single experiment is a study of one part, with no settings."""

    settings: Settings
    results: Results


def varied(
    sweeps: Sequence[str], players: list[AnyPlayer], problem_parameters: Collection[str]
) -> tuple[list[AnyPlayer], list[Settings]]:
    """The policies, with one for each value of a varied parameter, and the settings of each experiment."""
    choices: dict[str, list[object]] = {}
    of_policies = dict.fromkeys(name for each in players for name in _parameters(each))
    of_problem = [prefix + name for prefix in ("", PROBLEM_PREFIX) for name in problem_parameters]
    for sweep in sweeps:
        name, text = name_of(sweep), sweep.partition("=")[2]
        checks.check_choice("parameter to vary", name, [*of_policies, *EXPERIMENT_SETTINGS, *of_problem])
        values = parsing.values(f"--vary {name}", text)
        if name in choices or len(values) < 2 or len(set(map(repr, values))) < len(values):
            raise ValueError(f"--vary {name} needs two different values or more, and each only once, got {text!r}")
        choices[name] = [parsing.count(f"--vary {name}", str(each)) for each in values] if name in _COUNTS else values
    if (variants := math.prod(map(len, choices.values()))) > MOST_VARIANTS:
        raise ValueError(f"--vary asks for {variants:,} combinations, but the most is {MOST_VARIANTS:,}")
    for name in [name for name in choices if name in of_policies]:
        values = choices.pop(name)
        players = [variant for each in players for variant in _variants(each, name, values)]
    return players, [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def name_of(sweep: str) -> str:
    return sweep.partition("=")[0].strip().replace("-", "_")


def folders(out: Path, study: Sequence[Settings]) -> list[Path]:
    """Where each experiment is kept. For several, the folder's manifest lists them after those that it had."""
    if not study[0]:
        return [out]
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        if not (out / MANIFEST).exists() and holds_files(out):
            raise FileExistsError(f"{out} holds other files; choose a new or empty folder for the results")
        earlier = _read_manifest(out) if (out / MANIFEST).exists() else []
        _check_folders(out, earlier, study)
        listed = {_folder_name(settings): settings for settings in [*earlier, *study]}
        content = {"format": _FORMAT, "version": _VERSION, "settings": list(listed.values())}
        with replacing(out / MANIFEST) as file:
            file.write(json.dumps(content, indent=1, default=str).encode())
    return [out / _folder_name(settings) for settings in study]


def load(path: Path) -> list[Part]:
    if not (path / MANIFEST).is_file():
        return [Part({}, Results.load(path))]
    listed, done = _read_manifest(path), finished(path)
    if 0 < len(done) < len(listed):
        _log.warning(f"{len(listed) - len(done)} of the {len(listed)} experiments in {path} have not finished.")
    return [Part(settings, Results.load(folder)) for settings, folder in done or [(listed[0], path)]]


def finished(out: Path) -> list[tuple[Settings, Path]]:
    """The experiments of a study that have results, with their folders."""
    listed = _read_manifest(out) if (out / MANIFEST).is_file() else []
    parts = [(settings, out / _folder_name(settings)) for settings in listed]
    return [(settings, folder) for settings, folder in parts if (folder / NAME_IN_A_FOLDER).exists()]


def _check_folders(out: Path, earlier: Sequence[Settings], study: Sequence[Settings]) -> None:
    if earlier and list(earlier[0]) != list(study[0]):
        raise FileExistsError(f"{out} holds a study of other settings; choose another folder")
    if len({_folder_name(settings).lower() for settings in study}) < len(study):
        raise ValueError("two values of --vary would share a folder: make them differ in a letter or a digit")


def _read_manifest(folder: Path) -> list[Settings]:
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        check_format(content, _FORMAT, _VERSION)
        first, *others = (dict(settings) for settings in content["settings"])
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"cannot read {folder / MANIFEST}: {error}") from error
    return [first, *others]


def _folder_name(settings: Mapping[str, object]) -> str:
    name = ",".join(f"{name}={setting_text(value)}" for name, value in settings.items())
    return re.sub(r"[^\w.,=+\[\]-]", "_", name.replace(", ", ","))[:200]


def _parameters(player: object) -> Mapping[str, object]:
    if isinstance(player, Restarting):
        return player.policy.parameters | {"probing": player.probing}
    return getattr(player, "parameters", {}) if dataclasses.is_dataclass(player) else {}


def _variants(player: AnyPlayer, name: str, values: list[object]) -> list[AnyPlayer]:
    if name not in _parameters(player):
        return [player]
    if isinstance(player, Restarting) and name != "probing":
        inner = _variants(player.policy, name, values)
        return [specs.player_of(Restarting, player.parameters | {"policy": each}) for each in inner]
    if isinstance(player, Factory):
        return [specs.player_of(player.make, {**player.arguments, name: value}) for value in values]
    return [specs.player_of(type(player), {**getattr(player, "parameters", {}), name: value}) for value in values]
