"""Agent files of earlier format versions, each brought up to the next."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bandit_agents.engine.steps import ledger
from bandit_agents.engine.steps.learning import LONGEST_FADE
from bandit_agents.policies import IMED, GaussianThompson, GradientBandit, UCBTuned
from bandit_agents.policies.payout_gittins import GittinsRun, PayoutGittins
from bandit_agents.rules.fields import declared
from bandit_agents.rules.histogram import MOST_AMOUNTS
from bandit_agents.rules.learned_prior import LearnedPriorPolicy, LearnedPriorRun
from bandit_agents.rules.payout import PayoutPolicy, PayoutRun
from bandit_agents.rules.policy import Policy, Run
from bandit_gym.rewards import range_width

Content = dict[str, Any]


def from_version_1(content: Content, policy: Policy) -> Content:
    state = content["state"] | {"next_fade": 0.0, "run": dict(policy.run_fields(Run())), "memory": []}
    arms = state["arms"] = {name: np.array(field, np.float64) for name, field in state["arms"].items()}
    arms.setdefault("pending", arms["chosen"] - arms["pulls"])
    arms["earlier_probability"] = np.where(arms["probability"] > 0, arms["probability"], 1.0)
    for kind, migrate in _BY_POLICY.items():
        if isinstance(policy, kind):
            migrate(state, content["reward_range"])
    # Version 1 does not say whether there was a seed, so the agent goes on exactly, as it always did.
    unknown = dict.fromkeys(["values", "horizon", "stop", "stop_state", "winner"])
    return content | unknown | {"n_features": 0, "horizon_is_given": False, "spaces": (0, None), "state": state}


def from_version_2(content: Content, policy: Policy) -> Content:
    state, (low, high) = content["state"], content["reward_range"]
    arms = state["arms"]
    pulls, means = (np.array(arms[name], np.float64) for name in ("pulls", "mean"))
    if isinstance(policy, UCBTuned):
        unit_means = np.clip((means - low) / range_width(low, high), 0, 1)
        arms["variance"] = np.maximum(np.array(arms.pop("mean_square"), np.float64) - unit_means**2, 0)
    # Single rewards were not kept, so all of them go among the rest, within the narrowest bounds that are known.
    for run in (each["run"] for each in (state, content["stop_state"]) if each):
        if (
            {"lowest", "highest"} <= run.keys()
            and content["version"] == 2
            and float(run["lowest"]) <= float(run["highest"])
        ):
            low, high = float(run["lowest"]), float(run["highest"])
    ledgers = arms["reward_ledger"] = np.zeros((len(pulls), ledger.LENGTH))
    ledgers[:, ledger.REST_COUNT], ledgers[:, ledger.REST_SUM] = pulls, pulls * means
    ledgers[:, ledger.REST_LOWEST], ledgers[:, ledger.REST_HIGHEST] = np.minimum(low, means), np.maximum(high, means)
    ledgers[pulls == 0] = 0
    # A long history no longer puts off the halving of pending pulls.
    state["next_fade"] = min(state["next_fade"], pulls.sum() + LONGEST_FADE)
    return content | {"features": None, "compiled": True}


def from_version_3(content: Content, policy: Policy) -> Content:
    if isinstance(policy, LearnedPriorPolicy):
        # The prior is fitted before the next choice, to all that the arms have learned.
        added = declared(GittinsRun if isinstance(policy, PayoutGittins) else LearnedPriorRun, PayoutRun)
        content["state"]["run"] = {**added, "next_fit": 0.0, **content["state"]["run"]}
    return content


def _gradient_bandit(state: Content, reward_range: tuple[float, float]) -> None:
    """Every arm kept a copy of the baseline."""
    state["run"]["baseline"] = state["arms"].pop("baseline")[0]


def _gaussian_thompson(state: Content, reward_range: tuple[float, float]) -> None:
    """The rewards' spread was not kept, so it starts from the variance that the policy assumed."""
    arms, (low, high) = state["arms"], reward_range
    deviation = 1.0 if math.isinf(high - low) else (high - low) / 2
    arms["squares"] = np.maximum(arms["pulls"] - 1, 0) * deviation**2
    means = arms["mean"][arms["pulls"] > 0]
    state["run"] |= {
        "lowest": means.min(initial=math.inf) - deviation,
        "highest": means.max(initial=-math.inf) + deviation,
    }


def _imed(state: Content, reward_range: tuple[float, float]) -> None:
    """Only the mean was kept. With the past put at the two ends of the range, the index stays what it was."""
    arms, (low, high) = state["arms"], reward_range
    highs = arms["pulls"] * np.clip((arms["mean"] - low) / range_width(low, high), 0, 1)
    highs = np.where(np.isclose(highs, highs.round(), rtol=1e-12), highs.round(), highs)
    lows = arms["pulls"] - highs
    arms["distinct"] = np.sign(lows) + np.sign(highs)
    arms["amounts"], arms["counts"] = np.zeros((2, len(lows), MOST_AMOUNTS + 1))
    arms["amounts"][:, 0], arms["counts"][:, 0] = np.where(lows > 0, low, high), np.where(lows > 0, lows, highs)
    arms["amounts"][:, 1], arms["counts"][:, 1] = high, np.where(lows > 0, highs, 0)


def _payout_policy(state: Content, reward_range: tuple[float, float]) -> None:
    """An arm was a coin between 0 and its payout, or between the ends of the range. It gets that coin's moments."""
    arms, (low, high) = state["arms"], reward_range
    payout, irregular = arms.pop("payout"), arms.pop("irregular") > 0
    below = (arms["mean"] - np.where(irregular, low, 0)) / range_width(low, high)
    above = (np.where(irregular, high, payout) - arms["mean"]) / range_width(low, high)
    arms["squares"] = arms["pulls"] * np.maximum(below * above, 0)
    arms["cubes"] = arms["squares"] * (above - below)
    tops = np.where(irregular, 1, (arms["pulls"] * arms["mean"] / (high or 1)).round())
    state["run"]["top_payouts"] = tops[(payout >= high * (1 - 1e-6)) & (arms["pulls"] > 0)].sum()


_BY_POLICY: dict[type, Callable[[Content, tuple[float, float]], None]] = {
    IMED: _imed,
    PayoutPolicy: _payout_policy,
    GradientBandit: _gradient_bandit,
    GaussianThompson: _gaussian_thompson,
}
