import math

import numpy as np
import pandas as pd
import pytest

from bandit_agents import Agent, EpsilonGreedy, off_policy_value
from bandit_gym.tables import Log

LOG = pd.DataFrame(
    {
        "arm": [0, 1, 2, 0, 1, 2, 0, 0],
        "reward": [1, 0, 1, 0, 1, 0, 1, 0],
        "probability": [0.5, 0.25, 0.25, 0.5, 0.2, 0.1, 0.8, 0.4],
    }
)
TARGET = np.array([[6, 3, 1], [2, 5, 3], [1, 1, 8], [10, 0, 0], [0, 10, 0], [3, 3, 4], [0, 5, 5], [5, 2.5, 2.5]]) / 10


def test_the_values_of_open_bandit_pipeline():
    value = off_policy_value(LOG, TARGET, model=[0.5, 0.4, 0.6])
    found = value.ips, value.snips, value.doubly_robust, value.effective_rows
    assert found == pytest.approx((1.175, 0.50402144772118, 0.499375, 5.588183))
    assert (value.low, value.high) == (-math.inf, math.inf)


def test_a_target_is_matched_by_name():
    log = LOG.assign(arm=np.array(["c", "a", "b"])[LOG.arm])
    assert off_policy_value(log, pd.DataFrame(TARGET, columns=["c", "a", "b"])).ips == pytest.approx(1.175)
    # Only the fifth row pays on "a": 1 / 0.2, over eight rows.
    for target in {"a": 1}, pd.Series({"b": 0, "a": 1, "new": 0}), [1, 0, 0]:
        assert off_policy_value(log, target).ips == pytest.approx(5 / 8)
    # Arm 1 as above, and arm 2 pays in the third row: 1 / 0.25.
    assert off_policy_value(LOG, {1: 0.5, 2: 0.5}).ips == pytest.approx((5 + 4) / 2 / 8)
    agent = Agent(EpsilonGreedy(0.3), 3, names=["c", "a", "b"])
    agent.update([0, 1, 2], [0.0, 1.0, 0.0])
    assert off_policy_value(log, agent).ips == pytest.approx((0.1 / 0.5 + 0.1 / 0.25 + 0.8 / 0.2 + 0.1 / 0.8) / 8)


def simulated(rng, rows, rates, spread):
    """Two kinds of visitor, each mostly shown the arm that suits it less. The target shows the other."""
    kind = rng.integers(2, size=rows)
    suited = rng.random(rows) < np.where(kind, 0.1, 0.3)
    chance = np.where(suited, np.where(kind, 0.1, 0.3), np.where(kind, 0.9, 0.7))
    pays = rng.random(rows) < np.where(suited, rates[kind], rates.min() / 2)
    rewards = pays * rng.lognormal(-(spread**2) / 2, spread, rows)
    return Log(("0", "1"), np.where(suited, kind, 1 - kind), rewards, chance), np.eye(2)[kind]


@pytest.mark.parametrize(
    ("rates", "spread", "model"),
    [([0.3, 0.7], 0, None), ([0.3, 0.7], 0, [0.9, 0.1]), ([0.005, 0.015], 0, None), ([0.05, 0.1], 1, None)],
)
def test_no_bias_and_intervals_that_cover(rates, spread, model):
    rng, truth, logs = np.random.default_rng(0), np.mean(rates), 400
    values = [off_policy_value(*simulated(rng, 2000, np.array(rates), spread), model) for _ in range(logs)]
    for name in "ips", "snips", "doubly_robust":
        estimates = np.array([getattr(value, name) for value in values])
        assert abs(estimates.mean() - truth) < 4 * estimates.std() / math.sqrt(logs)
    covered = np.mean([value.low <= truth <= value.high for value in values])
    assert covered > 0.95 - 3 * math.sqrt(0.95 * 0.05 / logs)
    assert np.median([value.high - value.low for value in values]) < 2 * 2 * 1.96 * estimates.std()


def test_a_good_model_narrows_the_interval():
    rng = np.random.default_rng(0)
    arms, level = rng.integers(2, size=4000), rng.normal(size=4000)
    log = Log(("0", "1"), arms, level + arms, np.full(4000, 0.5))
    # The standard errors are 1 / √2000 without the model, and 1 / √4000 with it.
    plain, helped = (off_policy_value(log, [0, 1], model) for model in (None, level[:, None] + [0, 1]))
    assert (plain.high - plain.low) / (helped.high - helped.low) == pytest.approx(math.sqrt(2), rel=0.1)


def test_without_probabilities_it_assumes_the_shares_and_says_so():
    value = off_policy_value(pd.DataFrame({"arm": ["a"] * 900 + ["b"] * 100, "reward": [0, 1] * 500}), [0, 1])
    assert (value.ips, value.effective_rows) == pytest.approx((0.5, 100))
    assert "no probabilities" in str(value)


@pytest.mark.parametrize(
    ("arms", "chances", "reason"),
    [
        ([1, 1] + [0] * 9998, [0.0002] * 2 + [0.9998] * 9998, "10,000 rows count as 2.0"),
        # Arm 1 was added halfway.
        ([0] * 5000 + [0, 1] * 2500, [1] * 5000 + [0.5] * 5000, "the weights average 0.5"),
    ],
)
def test_no_interval_where_the_log_cannot_answer(arms, chances, reason):
    log = pd.DataFrame({"arm": arms, "reward": np.arange(10_000) % 3, "probability": chances})
    value = off_policy_value(log, [0, 1])
    assert (value.low, value.high) == (-math.inf, math.inf)
    assert reason in str(value)
    assert "IPS" not in str(value)


@pytest.mark.parametrize(
    ("log", "target", "message"),
    [
        (LOG, [0.5, 0, 0, 0.5], "never shows the target's arm '3'"),
        (LOG[LOG.arm != 1], [0, 0.5, 0.5], "never shows the target's arm '1'"),
        (LOG, np.eye(3)[(LOG.arm + 1) % 3], "in none of its rows"),
        (LOG, [50, 25, 25], "add up to 1"),
        (LOG, [1.5, -0.5, 0], "from 0 to 1"),
        (LOG, [1, np.nan, 0], "finite"),
        (LOG, [0.5, 0.5], "has 2 arms, but the log shows 3"),
        (LOG, TARGET[:7], r"shape \(arms,\) or \(8, arms\)"),
        (
            LOG.assign(probability=LOG.probability * 100),
            TARGET,
            "row 0, column 'probability': '50' must be from 0 to 1",
        ),
        (pd.DataFrame({"arm": ["a"], "visitors": [9], "conversions": [1]}), [1], "needs a log"),
    ],
)
def test_bad_input_is_refused(log, target, message):
    with pytest.raises(ValueError, match=message):
        off_policy_value(log, target)
