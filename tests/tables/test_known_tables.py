"""However a table is spelled, and whatever its size, it gives the values that were written."""

import numpy as np
import pandas as pd
import pytest
from spellings import Spelling

from bandit_gym.tables import read_data

SEEDS = range(12)
# The reader looks at its first 1,000 rows to decide how to read the rest.
every_size = pytest.mark.parametrize("rows", [4, 40, 1100])
NAMES = [["A", "B", "C"], ["2.1", "2.10", "007"], ["Größe; groß", "None", "x, y"], ["True", "false", "NA"]]
ARM = ("arm", "variant", "test group")
# 2026-05-20. A day after the 12th shows whether the day or the month comes first.
START = (56 * 365 + 14 + 139) * 86_400


def draws(rows):
    return ((Spelling(seed * rows), np.random.default_rng([seed, rows])) for seed in SEEDS)


def arm_names(rng, rows):
    names = NAMES[rng.integers(len(NAMES))]
    return [names[row] if row < len(names) else f"{row}" for row in range(rows)]


def logged_arms(rng, rows):
    return np.array(arm_names(rng, 3))[np.append([0, 1, 2], rng.integers(3, size=rows - 3))].tolist()


def shares(rng, rows):
    return rng.integers(1, 10_000, rows) / 10_000


def amounts(rng, rows):
    return (10 ** rng.uniform(2, 8, rows)).round() / 100


@every_size
def test_arms(rows, tmp_path):
    for spelling, rng in draws(rows):
        names, probabilities, values = arm_names(rng, rows), shares(rng, rows), amounts(rng, rows)
        columns = {
            ("name", "arm", "plan"): names,
            ("probability", "conversion rate"): map(spelling.share, probabilities),
            ("value", "price", "payout"): map(spelling.money, values),
        }
        arms = read_data(spelling.write(tmp_path, columns))
        assert list(arms.names) == names
        assert arms.probabilities.tolist() == probabilities.tolist()
        assert arms.values.tolist() == values.tolist()


@every_size
def test_counts(rows, tmp_path):
    for spelling, rng in draws(rows):
        names, visitors, prices = arm_names(rng, rows), (10 ** rng.uniform(2, 7, rows)).astype(int), amounts(rng, rows)
        conversions = rng.binomial(visitors, 0.1)
        columns = {
            ARM: names,
            ("visitors", "number of users", "impressions"): map(spelling.number, visitors),
            ("conversions", "orders", "total signups"): map(spelling.number, conversions),
            ("price", "price (usd)"): map(spelling.money, prices),
        }
        counts = read_data(spelling.write(tmp_path, columns))
        assert list(counts.names) == names
        assert counts.visitors.tolist() == visitors.tolist()
        assert counts.conversions.tolist() == conversions.tolist()
        assert counts.prices.tolist() == prices.tolist()


@every_size
def test_a_log_of_orders_that_come_late(rows, tmp_path):
    for spelling, rng in draws(rows):
        arms, probabilities = logged_arms(rng, rows), shares(rng, rows)
        rewards = amounts(rng, rows) * (rng.random(rows) < 0.3)
        times = START + rng.integers(9 * 86_400, size=rows)
        paid = np.where(rewards > 0, times + rng.integers(86_400, size=rows), np.nan)
        columns = {
            ARM: arms,
            ("reward", "revenue", "order value"): map(spelling.money, rewards),
            ("probability", "propensity"): map(spelling.share, probabilities),
            ("time", "timestamp", "visit time"): map(spelling.time, times.tolist()),
            ("reward time", "converted at"): ["" if np.isnan(each) else spelling.time(int(each)) for each in paid],
        }
        log = read_data(spelling.write(tmp_path, columns))
        assert [log.names[arm] for arm in log.arms] == arms
        assert log.rewards.tolist() == rewards.tolist()
        assert log.probabilities.tolist() == probabilities.tolist()
        assert log.times.tolist() == times.tolist()
        np.testing.assert_array_equal(log.reward_times, paid)


@every_size
def test_a_log_of_visitors_who_come_back(rows, tmp_path):
    for spelling, rng in draws(rows):
        arms, converted = logged_arms(rng, rows), rng.random(rows) < 0.3
        visitors, times = rng.integers(rows - 1, size=rows), START + rng.permutation(rows)
        form = spelling.rng.choice(["{}", "u{}", "{:06}", "9007199254740993{}"])
        columns = {
            ("user id", "visitor id"): map(form.format, visitors),
            ARM: arms,
            ("converted", "clicked", "reward"): map(spelling.truth, converted),
            ("time", "timestamp"): map(spelling.time, times.tolist()),
        }
        log = read_data(spelling.write(tmp_path, columns))
        assert [log.names[arm] for arm in log.arms] == arms
        assert log.rewards.tolist() == converted.tolist()
        assert log.times.tolist() == times.tolist()
        assert log.visitors.tolist() == pd.factorize(visitors)[0].tolist()


def test_names_stay_text_where_a_long_file_has_only_numbers(tmp_path):
    """pandas picks a column's type afresh for each piece of a file."""
    (tmp_path / "log.csv").write_text("arm,reward\nnew,1\n" + "07,0\n2.10,1\n" * 300_000 + "2.1,0\n")
    log = read_data(tmp_path / "log.csv")
    assert dict(zip(log.names, np.bincount(log.arms), strict=True)) == {
        "new": 1,
        "07": 300_000,
        "2.10": 300_000,
        "2.1": 1,
    }
