"""Results and folders of earlier releases, as this one has them."""

import re
from collections.abc import Mapping

import numpy as np

from bandit_agents.results.described import Description
from bandit_agents.results.experiment import STEPS, Block
from bandit_gym import PROBLEMS

FIRST_RELEASE = "0.1.0"
_REWRITTEN = ("IMED", "GaussianThompson", "PayoutIMED", "PayoutThompson")
# These now allow for pulls whose rewards have not come.
_CHANGED_IN_BATCHES = ("UCB1", "UCBTuned", "KLUCB", "DiscountedUCB", "SlidingWindowUCB")
_BEFORE_LEARNED_PRIORS = ("0.2.0", "0.3.0")
_DEEP, _LONG_ENOUGH = ("PPO", "A2C", "DQN"), 16_384


def description_from_1(old: Description, n_arms: int = 0) -> Description:
    problem = old["problem"] | {"built_in": old["problem"]["id"] in PROBLEMS, "code": None, "release": FIRST_RELEASE}
    if not problem["built_in"]:
        problem["facts"] = {"names": problem["parameters"].get("names") or [str(arm) for arm in range(n_arms)]}
    policies = [policy | {"release": FIRST_RELEASE} for policy in old["policies"]]
    return old | {"problem": problem, "delay": 0.0, "known_values": False, "stop": None, "policies": policies}


def whole_block(arrays: Mapping[str, np.ndarray]) -> Block:
    """Version 1 did not record the arm that a run would name, and no policy restarted before release 0.4.0."""
    ends, restarts = np.full(arrays["totals"].shape, np.nan), np.zeros(len(arrays["pulls"]), np.int64)
    ends[STEPS] = arrays["pulls"].sum(axis=1)
    return Block(arrays["totals"], arrays["pulls"], arrays["curves"], arrays.get("ends", ends), restarts)


def former_label(policy: Description) -> str:
    """Up to release 0.2.0, EpsilonGreedy(epsilon=1/t^0.5) had the label EpsilonGreedy(epsilon=1, decay=0.5)."""
    schedule = r"^(EpsilonGreedy\(epsilon=[^/]+)/t(?:\^([^,)]+))?"
    return re.sub(schedule, lambda found: f"{found[1]}, decay={found[2] or 1}", policy["label"])


def _learns_a_prior(policy: Description) -> bool:
    return policy["name"] in ("PayoutGittins", "PayoutThompson") and policy["parameters"].get("prior") is None


def known_change(policy: Description, steps: int, batch_size: int) -> str:
    """How a stored policy is known to play differently today, or "" if it is not."""
    name = policy["name"]
    if policy["built_in"] and policy["release"] in _BEFORE_LEARNED_PRIORS and _learns_a_prior(policy):
        return f"{name} has pulled differently since release {policy['release']}"
    if policy["release"] != FIRST_RELEASE or not policy["built_in"]:
        return ""
    if name in _REWRITTEN or (name in _DEEP and steps < _LONG_ENOUGH):
        return f"{name} has pulled differently since release {FIRST_RELEASE}"
    if batch_size > 1 and name in _CHANGED_IN_BATCHES:
        return f"{name} has pulled differently in batches since release {FIRST_RELEASE}"
    return ""
