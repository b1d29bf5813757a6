"""The JSON file that holds an agent."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bandit_agents.files import FilePath, check_format, locked, replacing
from bandit_agents.policies import POLICIES
from bandit_agents.rules.fields import Floats
from bandit_agents.rules.policy import Policy
from bandit_agents.stopping import STOPPING_RULES, StoppingRule
from bandit_agents.storage import agent_migration
from bandit_agents.storage.named_rules import named, rule_from

FORMAT, VERSION = "bandit-gym agent", 4

Restored = TypeVar("Restored")


class Learned(TypedDict):
    """All that a rule has learned, whatever the layout of its state."""

    choices: int
    next_fade: float
    arms: dict[str, Floats]
    run: dict[str, float | Floats]
    recent_arms: ArrayLike
    recent_rewards: ArrayLike
    memory: ArrayLike


class Snapshot(TypedDict):
    """An agent, apart from its rules."""

    n_arms: int
    names: tuple[str, ...] | None
    reward_range: tuple[float, float]
    values: tuple[float | None, ...] | None
    n_features: int
    features: tuple[str, ...] | None
    compiled: bool
    horizon: int | None
    horizon_is_given: bool
    spaces: tuple[int, tuple[int, ...] | None]
    root_key: str | None  # None for an agent without a seed
    run: int
    state: Learned
    stop_state: Learned | None
    winner: int | None


class FilesSeen:
    """The files that an agent has read or written, each with a hash of what it then held."""

    def __init__(self) -> None:
        self._hashes: dict[Path, bytes] = {}

    def __deepcopy__(self, memo: object) -> Self:
        # An agent may be saved through a new copy each time.
        return self

    def read(self, path: FilePath) -> bytes:
        content = Path(path).read_bytes()
        self._hashes[Path(path).resolve()] = hashlib.sha256(content).digest()
        return content

    def write(self, path: FilePath, text: Callable[[], str], overwrite: bool) -> None:
        target = Path(path).resolve()
        if not target.parent.is_dir():
            raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
        # The text is made under the lock, so that of two threads the later one writes the later state.
        with locked(target.parent):
            seen = None if overwrite or not target.exists() else self._hashes.get(target)
            if seen and seen != hashlib.sha256(target.read_bytes()).digest():
                raise ValueError(
                    f"{path} has changed since this agent read or wrote it, and saving would lose what is there. Load "
                    "it again, or pass overwrite=True. Several processes can share a SharedAgent"
                )
            content = text().encode()
            with replacing(path) as file:
                file.write(content)
            self._hashes[target] = hashlib.sha256(content).digest()


def as_text(policy: Policy, stop: StoppingRule | None, snapshot: Snapshot) -> str:
    rules = {"policy": named(policy), "stop": stop and named(stop)}
    ends = {"reward_range": [None if math.isinf(end) else end for end in snapshot["reward_range"]]}
    states = {
        "state": _storable(snapshot["state"]),
        "stop_state": snapshot["stop_state"] and _storable(snapshot["stop_state"]),
    }
    content = {"format": FORMAT, "version": VERSION, **rules, **snapshot, **ends, **states}
    return json.dumps(content | {"checksum": _checksum(content)}, default=_as_json)


def parse(
    text: str | bytes,
    source: str,
    policy: type[Policy] | None,
    stop: type[StoppingRule] | None,
    restore: Callable[[Policy, StoppingRule | None, Snapshot], Restored],
) -> Restored:
    try:
        content: Any = json.loads(text)
        version = content.get("version") if isinstance(content, dict) else None
        check_format(content, FORMAT, version if version in (1, 2, 3) else VERSION)
        if content.pop("checksum", None) != _checksum(content):
            raise ValueError("it is damaged: its checksum does not match")
        low, high = content["reward_range"]
        content["reward_range"] = (-math.inf if low is None else low, math.inf if high is None else high)
        made = rule_from("policy", content["policy"], policy, POLICIES)
        content = agent_migration.from_version_1(content, made) if version == 1 else content
        content = agent_migration.from_version_2(content, made) if version in (1, 2) else content
        content = agent_migration.from_version_3(content, made) if version in (1, 2, 3) else content
        return restore(made, content["stop"] and rule_from("stop", content["stop"], stop, STOPPING_RULES), content)
    except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot load an agent {source}: it is damaged ({error})") from error
    except ValueError as error:
        raise ValueError(f"cannot load an agent {source}: {error}") from error


def _storable(learned: Learned) -> dict[str, object]:
    """As arrays, even the run's numbers go through `_as_json`."""
    return {**learned, "run": {name: np.asarray(value) for name, value in learned["run"].items()}}


def _as_json(array: "np.ndarray | np.generic") -> object:
    """JSON has no infinity or NaN, so those are written as text, which NumPy reads back."""
    finite = np.isfinite(array)
    return (array if finite.all() else np.where(finite, array.astype(object), array.astype(str))).tolist()


def _checksum(content: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=_as_json).encode()).hexdigest()
