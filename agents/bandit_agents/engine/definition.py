"""What the engine reads off a policy, and the mistakes in it that would otherwise go unnoticed."""

import math
import numbers
import re
from pathlib import Path

import numba
import numpy as np

from bandit_agents.engine import compiler
from bandit_agents.engine.memory import fused_multiply_add
from bandit_agents.engine.state import ARM_FIELDS
from bandit_agents.policies import maths
from bandit_agents.policies.base import MAX_WINDOW, RULE_METHODS, BoltzmannPolicy, Policy
from bandit_agents.storage.identity import digest
from bandit_gym import checks
from bandit_gym.random.elementary import multiply_add, polynomial

_FUSED = {multiply_add: fused_multiply_add}
_SAMPLERS_FIELDS = {"key", "rejected"}
_ADVICE = "A rule can use numbers, math, and plain functions; see docs/writing-a-policy.md"


class Definition:
    """A policy's methods, numbers and fields, as they are at this moment."""

    def __init__(self, policy: Policy) -> None:
        if not isinstance(policy, Policy):
            raise ValueError(f"policy must be a Policy such as EpsilonGreedy(0.1), got {checks.shown(policy)}")
        self._policy, self.name = policy, type(policy).__name__
        if not self._overrides("score"):
            raise ValueError(f"{self.name} must define score(self, arm, run)")
        self._methods = {name: compiler.link(getattr(type(policy), name), _FUSED) for name in RULE_METHODS}
        mentioned = frozenset().union(*(method.names for method in self._methods.values()))
        self.numbers = self._read_numbers(mentioned)
        self.start = self._read_start()
        self.fields = tuple(dict.fromkeys((*ARM_FIELDS, *self.start)))
        self.samples = "key" in self._methods["score"].assigned
        self.costly_score = polynomial.__name__ in self._methods["score"].names
        forgets = self._overrides("forget")
        self.window = checks.check_integer("window", getattr(policy, "window", None), 1, MAX_WINDOW) if forgets else 0
        self._check_assignments()

        flags = {
            "boltzmann": isinstance(policy, BoltzmannPolicy),
            "samples": self.samples,
            "costly_score": self.costly_score,
            "uses_best_mean": "best_mean" in mentioned,
            "uses_probability": "probability" in mentioned,
            "learns_every_arm": self._overrides("learn_every_arm"),
            "forgets": forgets,
        }
        self.slots = {**self._methods, **flags, "exp": compiler.link(maths.exp, _FUSED)}
        methods = [method.fingerprint for method in self._methods.values()]
        # The first changes with the compiled code, and the second with anything that changes the play.
        self.code = digest(methods, flags, self.fields, list(self.numbers))
        self.identity = digest(self.code, self.numbers, self.start, self.window)

    def check_returns(self) -> None:
        """After compiling: a branch that ends without `return` would fail in mid-run, naming nothing."""
        for name in "score", "exploration", "mean_step":
            for signature in self._methods[name].value.nopython_signatures:
                if isinstance(signature.return_type, numba.types.Optional):
                    raise ValueError(f"{self.name}.{name} must return a number from every branch")

    def explain(self, error: Exception) -> ValueError:
        """Numba's long report as its first cause, and the line of the user's own code."""
        if isinstance(error, KeyError):
            cause = (
                f"{error} is not a number of the policy, a field of the run, or one of the arm's fields "
                f"({', '.join(name for name in self.fields if name != 'score')})"
            )
        else:
            text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
            cause = next(line for line in text.splitlines() if line.strip() and "Failed in nopython" not in line)
            cause = re.sub(r"Record\(.*\)", "…)", cause).rstrip(":. ")
            places = re.findall(r'File "(.+?)", line (\d+)', text)
            own = [
                f" at {path}, line {line}"
                for path, line in places
                if not {"numba", "bandit_agents"} & {*Path(path).parts}
            ]
            cause += own[0] if own else ""
        return ValueError(f"{self.name} cannot be compiled: {cause}. {_ADVICE}")

    def _overrides(self, method: str) -> bool:
        return getattr(type(self._policy), method) is not getattr(Policy, method)

    def _read_numbers(self, mentioned: frozenset[str]) -> dict[str, float]:
        """What a compiled rule finds on `self`: the numbers that it mentions, with None as 0."""
        policy = self._policy
        found = {name: getattr(policy, name) for name in sorted(mentioned) if hasattr(policy, name)}
        unset = [name for name, value in found.items() if value is None]
        if unset and any(method.tests_none for method in self._methods.values()):
            raise ValueError(f"{self.name} tests `is None`, but a rule reads None as 0: write `if self.{unset[0]}`")
        found_numbers = {name: float(value or 0) for name, value in found.items() if value is None or _is_number(value)}
        if isinstance(policy, BoltzmannPolicy):
            found_numbers["temperature"] = checks.check_positive("temperature", policy.temperature)
        return {"temperature": 0.0} | found_numbers

    def _read_start(self) -> dict[str, float]:
        start = self._policy.start()
        if not isinstance(start, dict):
            raise ValueError(f"{self.name}.start must return a dict of fields, got {checks.shown(start)}")
        if taken := [name for name in start if name in ARM_FIELDS and name != "mean"]:
            raise ValueError(f"{self.name}.start names {taken[0]!r}, which every arm has already; choose another name")
        return {
            name: checks.check_number(f"start()[{name!r}]", value, -math.inf, math.inf) for name, value in start.items()
        }

    def _check_assignments(self) -> None:
        for name, method in self._methods.items():
            learns = name in ("learn", "learn_every_arm", "forget")
            if forbidden := sorted(method.assigned - _SAMPLERS_FIELDS - ({"mean", *self.start} if learns else set())):
                raise ValueError(
                    f"{self.name}.{name} sets {forbidden[0]!r}, but only the learning methods may set anything: "
                    "an arm's mean, and the arm's fields that start() names"
                )


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | np.bool_) or (isinstance(value, np.ndarray) and value.ndim == 0)
