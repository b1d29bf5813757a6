"""Corrects a reward, so that the rules are as if the right one had been reported, or refuses."""

import math
from collections.abc import Sequence

import numpy as np

from bandit_agents.agent import kernels
from bandit_agents.agent.live_rule import LiveRule
from bandit_agents.engine.steps import ledger
from bandit_agents.engine.steps.ledger import AMOUNTS, DISTINCT, REST_COUNT, REST_HIGHEST, REST_LOWEST, REST_SUM
from bandit_agents.rules.moments import ExtremesRun
from bandit_gym.arrays import Floats

# Amounts that agree this closely are the same, as a float32 log and a float64 reward may be.
_SAME_AMOUNT = 1e-6
# Floats have 16 digits. A reward this many spans from all others leaves 6 of them in a sum of squares, and 1 in cubes.
_FARTHEST = 1e5


def amend(rules: Sequence[LiveRule], arm: int, name: str, old: float, new: float, context: Floats | None) -> None:
    """`rules` are the policy and perhaps the stopping rule, and `name` is the arm as the user gave it."""
    ledgers = rules[0].fields["reward_ledger"]
    before, entries = ledgers[arm].copy(), ledgers[arm].tolist()
    if (taken := _take_back(entries, old)) is None:
        raise ValueError(f"arm {name} has no reported reward of {old:g} left to amend")
    old, may_be_gone = taken
    ledger.record(entries, new, 1.0)
    ledgers[arm], amended = entries, []
    try:
        extremes = _extremes(ledgers) if may_be_gone else None
        if extremes:
            _check_traceless(rules, old, *extremes)
        for rule in rules:
            rule.call(kernels.amend, arm, old, new, context)
            amended.append(rule)
    except BaseException:
        for rule in amended:
            rule.undo()
        ledgers[arm] = before
        raise
    for rule in rules if extremes else ():
        _remove_traces(rule, arm, entries, *extremes)  # type: ignore[misc]


def _take_back(entries: list[float], reward: float) -> tuple[float, bool] | None:
    """The amount that was taken from the ledger, and whether it may have been the last such one at an end."""
    amounts = entries[AMOUNTS : AMOUNTS + 2 * int(entries[DISTINCT]) : 2]
    if reward not in amounts and _is_among_the_rest(entries, reward):
        entries[REST_COUNT] -= 1
        entries[REST_SUM] = entries[REST_SUM] - reward if entries[REST_COUNT] else 0.0
        return reward, not entries[REST_LOWEST] < reward < entries[REST_HIGHEST]
    nearest = min(amounts, key=lambda amount: abs(amount - reward), default=math.nan)
    if not math.isclose(nearest, reward, rel_tol=_SAME_AMOUNT):
        return None
    place = AMOUNTS + 2 * amounts.index(nearest)
    entries[place + 1] -= 1
    if entries[place + 1]:
        return nearest, False
    entries[place:], entries[DISTINCT] = [*entries[place + 2 :], 0.0, 0.0], len(amounts) - 1
    return nearest, True


def _is_among_the_rest(entries: list[float], reward: float) -> bool:
    """It must lie in their interval, and so must the mean of the others."""
    others, low, high = entries[REST_COUNT] - 1, entries[REST_LOWEST], entries[REST_HIGHEST]
    slack = _SAME_AMOUNT * abs(reward) + 1e-9 * abs(entries[REST_SUM])
    least, most = (low * others, high * others) if others > 0 else (0.0, 0.0)
    return (
        others >= 0
        and low - slack <= reward <= high + slack
        and least - slack <= entries[REST_SUM] - reward <= most + slack
    )


def _extremes(ledgers: Floats) -> tuple[float, float]:
    """Of all arms' rewards."""
    counted = ledgers[:, AMOUNTS::2][ledgers[:, AMOUNTS + 1 :: 2] > 0]
    rest = ledgers[ledgers[:, REST_COUNT] > 0][:, [REST_LOWEST, REST_HIGHEST]]
    every = np.append(counted, rest)
    return float(every.min()), float(every.max())


def _check_traceless(rules: Sequence[LiveRule], old: float, lowest: float, highest: float) -> None:
    """Within a finite range, no reward is far enough out to matter. A mean alone can be worked out again."""
    low, high = rules[0].run.low, rules[0].run.high
    for rule in rules if not -math.inf < low <= old <= high < math.inf else ():
        distance, span = max(lowest - old, old - highest), highest - lowest
        keeps_more = rule.definition.overrides("learn") or not rule.definition.learns_as_built_in
        if keeps_more and distance > _FARTHEST * span > 0:
            reason = "it is so far from all other rewards that it has rounded away what they taught"
        elif (
            distance == 0 < span
            and _stays_an_extreme(rules[0], old)
            and issubclass(rule.definition.run_class, ExtremesRun)
        ):
            reason = "the next most extreme reward is no longer known"
        else:
            continue
        raise ValueError(
            f"{rule.rule.label} cannot take back the reward {old:g}: {reason}. Give a new agent the corrected log"
        )


def _stays_an_extreme(policy: LiveRule, old: float) -> bool:
    """Whether it does so only as the end of an interval, with no counted reward of that amount left."""
    ledgers = policy.fields["reward_ledger"]
    return not (ledgers[:, AMOUNTS::2][ledgers[:, AMOUNTS + 1 :: 2] > 0] == old).any()


def _remove_traces(rule: LiveRule, arm: int, entries: list[float], lowest: float, highest: float) -> None:
    rule.header["scores_are_stale"][0] = True
    # A user's rule may keep another mean than the plain one.
    if rule.definition.learns_as_built_in:
        total = math.fsum([entries[REST_SUM], *np.multiply(entries[AMOUNTS::2], entries[AMOUNTS + 1 :: 2])])
        rule.fields["mean"][arm] = total / rule.fields["pulls"][arm]
    # The rewards of a version 1 file may have no known bounds.
    if issubclass(rule.definition.run_class, ExtremesRun) and math.isfinite(highest - lowest):
        for name, value in ("lowest", lowest), ("highest", highest):
            rule.run_field(name)[:] = value
