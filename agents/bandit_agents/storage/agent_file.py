"""An agent's state as plain data, and the JSON file that holds it."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bandit_agents.engine.rule import Rule
from bandit_agents.policies import POLICIES, Policy
from bandit_agents.storage.files import FilePath, check_format, replacing
from bandit_gym import checks
from bandit_gym.problems import Floats

FORMAT, VERSION = "bandit-gym agent", 1
_MOST_PULLS = 2**53

Restored = TypeVar("Restored")


def describe_state(rule: Rule, state: Floats) -> dict[str, Any]:
    states = state[None]
    header = rule.headers(states)[0]
    oldest_first = np.roll(rule.recent(states)[0, :, :, 0], -header["oldest"], axis=0)
    recent = oldest_first[max(rule.window - int(header["pulls"]), 0) :]
    return {
        "choices": int(header["choices"]),
        "arms": {name: rule.field(states, name)[0, :, 0].tolist() for name in _saved_fields(rule)},
        "recent_arms": recent[:, 0].astype(int).tolist(),
        "recent_rewards": recent[:, 1].tolist(),
    }


def restore_state(rule: Rule, state: Floats, saved: dict[str, Any]) -> None:
    """Fill a new state. Compiled code trusts the counts and the recent arms, so they are checked."""
    states = state[None]
    if set(saved["arms"]) != set(_saved_fields(rule)):
        raise ValueError(f"its arms have the fields {list(saved['arms'])}, but the policy has {_saved_fields(rule)}")
    for name, values in saved["arms"].items():
        rule.field(states, name)[0, :, 0] = checks.check_list(name, values, rule.n_arms)
    pulls = sum(checks.check_integer("pulls", count, 0, _MOST_PULLS) for count in saved["arms"]["pulls"])
    header = rule.headers(states)
    header["pulls"], header["choices"] = (
        pulls,
        checks.check_integer("choices", saved["choices"], 0, _MOST_PULLS),
    )
    recent = rule.recent(states)[0, max(rule.window - pulls, 0) :, :, 0]
    recent[:, 0] = [checks.check_integer("recent_arms", arm, 0, rule.n_arms - 1) for arm in saved["recent_arms"]]
    recent[:, 1] = saved["recent_rewards"]


def write(path: FilePath, policy: Policy, snapshot: dict[str, Any]) -> None:
    content = {
        "format": FORMAT,
        "version": VERSION,
        "policy": {
            "name": type(policy).__name__,
            "built_in": policy.built_in,
            "parameters": policy.parameters,
        },
        **snapshot,
    }
    with replacing(path) as file:
        file.write(json.dumps(content | {"checksum": _checksum(content)}).encode())


def read(path: FilePath, kind: type[Policy] | None, restore: Callable[[Policy, dict[str, Any]], Restored]) -> Restored:
    text = Path(path).read_bytes()
    try:
        content = json.loads(text)
        check_format(content, FORMAT, VERSION)
        if content.pop("checksum", None) != _checksum(content):
            raise ValueError("it is damaged: its checksum does not match")
        return restore(_policy(content["policy"], kind), content)
    except (
        json.JSONDecodeError,
        UnicodeError,
        LookupError,
        TypeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ValueError(f"cannot load an agent from {path}: it is damaged ({error})") from error
    except ValueError as error:
        raise ValueError(f"cannot load an agent from {path}: {error}") from error


def _policy(saved: dict[str, Any], kind: type[Policy] | None) -> Policy:
    name = saved["name"]
    kind = type(kind) if isinstance(kind, Policy) else kind
    if kind is None and saved["built_in"]:
        kind = POLICIES[checks.check_choice("policy", name, POLICIES)]
    # A file never names code to import: the caller supplies it.
    if kind is None or kind.__name__ != name:
        raise ValueError(f"its policy is {name}; pass that class, as in Agent.load(path, policy={name})")
    return kind(**saved["parameters"])


def _saved_fields(rule: Rule) -> list[str]:
    return [name for name in rule.fields if name != "score"]


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
