import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from bandit_agents import advise
from bandit_agents.analysis.advice.posteriors import Posteriors, learned_priors
from bandit_gym.tables import Counts, Log
from helpers import assert_mean

NAMES = "ABCDEFGHIJ"


def sheet(visitors, conversions, prices=None):
    table = pd.DataFrame({"variant": list(NAMES[: len(visitors)]), "visitors": visitors, "conversions": conversions})
    return table if prices is None else table.assign(price=prices)


def counts(visitors, conversions, prices=None):
    return Counts(tuple(NAMES[: len(visitors)]), np.array(visitors, float), np.array(conversions, float), prices)


def log_of(*rewards):
    arms = np.repeat(np.arange(len(rewards)), [len(own) for own in rewards])
    return Log(tuple(NAMES[: len(rewards)]), arms, np.concatenate(rewards).astype(float))


def at_most(hits, chance):
    return np.mean(hits) <= chance + 3 * math.sqrt(chance * (1 - chance) / len(hits))


def test_chances_and_losses_worked_by_hand():
    # Beta(1, 2) and Beta(2, 1): F = 2x − x² and x², so the best mean's expectation is 1 − ∫ (2x³ − x⁴) = 0.7.
    posteriors = Posteriors(np.zeros(2), np.ones(2), np.array([1.0, 2.0]), np.array([2.0, 1.0]))
    for own, order in (posteriors, 1), (posteriors.mirrored(), -1):
        chances, losses = own.chances_and_losses()
        assert chances[::order] == pytest.approx([1 / 6, 5 / 6], abs=1e-4)
        assert losses[::order] == pytest.approx([0.7 - 1 / 3, 0.7 - 2 / 3], abs=1e-4)


def test_a_table_worked_by_hand():
    table = advise(sheet([1, 1], [0, 1]), floor=0.1).table
    assert list(table) == ["visitors", "mean", "low", "high", "chance_best", "expected_loss", "share", "beaten"]
    assert table["mean"].tolist() == [0, 1]
    assert table["low"].tolist() == pytest.approx([0, 0.025**0.5])
    assert table["high"].tolist() == pytest.approx([1 - 0.025**0.5, 1])
    assert table["share"].tolist() == pytest.approx((0.1 + 0.8 * table["chance_best"]).tolist())


@pytest.mark.parametrize(
    ("visitors", "conversions", "prices"),
    [
        ([3000] * 3, [240, 153, 21], [9, 19, 99]),
        ([100, 1000], [0, 10], [9, 99]),
        ([30, 30], [1, 0], [1, 1]),
        ([10**6] * 3, [100, 112, 90], [1, 1, 1]),
        ([20, 10**9, 10**9], [1, 4 * 10**7, 4 * 10**7 + 5000], [1, 1, 1]),
        ([5, 50, 500], [5, 49, 480], [2, 2, 2]),
    ],
)
def test_chances_match_the_exact_integral(visitors, conversions, prices):
    priors = learned_priors(visitors, np.divide(conversions, visitors), prices)
    means = []
    for n, k, price, (a, b) in zip(visitors, conversions, prices, priors, strict=True):
        means.append(stats.beta(max(a, 1) + k, b / min(a, 1) + n - k, scale=price))
    quantiles = np.linspace(0, 1, 4001)
    exact = [
        integrate.trapezoid(math.prod(other.cdf(own.ppf(quantiles)) for other in means if other is not own), quantiles)
        for own in means
    ]
    assert advise(sheet(visitors, conversions, prices)).table["chance_best"].tolist() == pytest.approx(exact, abs=1e-3)


def test_a_log_of_fixed_prices_says_what_its_counts_say():
    sales = [(9, 240), (19, 153), (99, 21)]
    from_log = advise(log_of(*([price] * sold + [0] * (3000 - sold) for price, sold in sales))).table
    pd.testing.assert_frame_equal(from_log, advise(sheet([3000] * 3, [240, 153, 21], [9, 19, 99])).table, atol=1e-5)


def test_one_discounted_sale_hardly_moves_the_chances():
    rewards = [[price] * sold + [0] * (3000 - sold) for price, sold in [(9, 240), (19, 153), (99, 21)]]
    before = advise(log_of(*rewards)).table["chance_best"]
    after = advise(log_of([*rewards[0], 8.1], *rewards[1:])).table["chance_best"]
    assert after.tolist() == pytest.approx(before.tolist(), abs=0.001)


@pytest.mark.parametrize(
    "data",
    [
        counts([30, 30], [1, 0]),
        counts([1, 1], [1, 0]),
        counts([1000, 1000], [0, 0]),
        counts([100, 100], [50, 0], np.array([1.0, 100.0])),  # 0.5% would do, and 100 visitors miss that 61% of times
        log_of([9] * 30 + [0] * 240, [0] * 270),  # nothing says what the second arm's price is
        log_of([50] * 30 + [0] * 970, [50] * 29 + [1e6] + [0] * 970),  # a single huge order
    ],
)
def test_thin_evidence_ends_no_test(data):
    advice = advise(data)
    assert (advice.verdict, advice.winner, advice.equal) == ("go on", None, ())
    assert advice.sentence.startswith("Go on")


def test_clear_evidence_names_the_winner():
    for data in sheet([20_000] * 2, [800, 1000]), sheet([1000] * 2, [0, 40]), sheet([10**7] * 2, [1000, 1300]):
        advice = advise(data)
        assert (advice.verdict, advice.winner, advice.more_visitors) == ("stop", "B", 0)
        assert advice.sentence.startswith("Stop and take B")


def test_arms_within_the_tolerance_are_as_good_as_equal():
    data = sheet([10**6] * 3, [40_000, 30_000, 40_100])
    advice = advise(data)
    assert (advice.verdict, advice.winner, advice.equal) == ("equal", None, ("C", "A"))
    assert advice.sentence == (
        "C and A are as good as equal: each is within 0.2 percentage points of the highest rate of 'conversions'. "
        "Drop B: it is beaten."
    )
    # The gap's standard error is 0.00028.
    assert advise(data, tolerance=0.0003).verdict == "go on"


def test_the_usual_tolerance_is_small_beside_the_rewards_spread_too():
    # The means differ by 0.05% of themselves, but by a twentieth of the deviation.
    assert advise(log_of([99, 101] * 200, [99.05, 101.05] * 200)).verdict == "go on"
    assert advise(log_of([99, 101] * 20_000, [99, 101] * 20_000)).verdict == "equal"


def test_a_leader_that_is_only_known_to_be_no_worse_is_not_called_equal():
    assert advise(sheet([5000] * 2, [200, 250]), tolerance=0.005).verdict == "go on"


@pytest.mark.parametrize(
    ("rates", "prices", "batch"),
    [([0.04] * 2, [1, 1], 1000), ([0.11, 0.01], [9, 99], 1000), ([1e-4] * 3, [1] * 3, 10**5)],
)
def test_equal_arms_seldom_have_a_winner_however_often_one_looks(rates, prices, batch):
    generator, prices = np.random.default_rng(0), np.array(prices, float)
    sales = generator.binomial(batch, rates, (40, 25, len(rates))).cumsum(axis=1)
    named = [
        any(advise(counts([batch * look] * len(rates), sold, prices)).winner for look, sold in enumerate(test, 1))
        for test in sales
    ]
    assert at_most(named, 0.05)


def test_learning_ends_a_test_of_four_against_five_percent_within_18000_visitors():
    generator, ends = np.random.default_rng(0), []
    for _ in range(20):
        visitors, sales = np.zeros((2, 2), int)
        while (advice := advise(counts(visitors, sales), "learn")).verdict == "go on":
            shown = generator.multinomial(2000, advice.columns["share"])
            visitors, sales = visitors + shown, sales + generator.binomial(shown, [0.04, 0.05])
        ends.append(visitors.sum())
    assert np.mean(ends) < 18_000 + 2 * np.std(ends) / math.sqrt(len(ends))


def test_learning_splits_by_the_deviations_and_earning_by_the_chances():
    # Neyman's allocation: the $99 arm's deviation is 9.85, and the $9 arm's 2.82.
    data = sheet([28_200, 98_500], [3102, 985], [9, 99])
    assert advise(data, "learn", floor=0).table["share"].tolist() == pytest.approx([0.222, 0.778], abs=0.002)
    clear = sheet([10_000] * 3, [300, 500, 400])
    assert advise(clear, floor=0.02).table["share"].tolist() == pytest.approx([0.02, 0.96, 0.02], abs=0.001)
    assert advise(clear, "learn", floor=0).table["share"]["A"] < 0.001


def test_a_new_arm_is_tried_and_holds_up_the_verdict():
    for advice in advise(sheet([20_000, 20_000, 0], [800, 1000, 0])), advise(sheet([20_000] * 2, [800, 1000]), new="C"):
        assert advice.winner is None
        assert advice.table.loc["C", ["visitors", "chance_best", "share"]].tolist() == pytest.approx([0, 1 / 3, 1 / 3])
        assert math.isnan(advice.table.loc["C", "mean"])
    assert advise(sheet([0, 0], [0, 0])).table["share"].tolist() == [0.5, 0.5]


def test_an_arm_can_be_left_out():
    advice = advise(sheet([20_000] * 3, [800, 1000, 5000]), exclude=["C"])
    assert (advice.winner, list(advice.table.index)) == ("B", ["A", "B"])
    assert advice.table["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(30))
def test_any_log_gives_sound_advice_that_ignores_its_units(seed):
    generator = np.random.default_rng(seed)
    draw = [generator.lognormal, generator.normal, lambda size: np.full(size, -2.0), generator.random][seed % 4]
    sizes = generator.choice([0, 1, 2, 30, 3000], generator.integers(2, 6))
    rewards = [draw(size=size) * (generator.random(size) < generator.choice([0, 0.02, 0.5, 1])) for size in sizes]
    rewards[0], goal = np.append(rewards[0], 3.0), ["earn", "learn"][seed % 2]
    advice, again = (advise(log_of(*rewards), goal) for _ in range(2))
    assert advice.to_dict() == again.to_dict()
    table = advice.table
    assert table[["chance_best", "share"]].sum().tolist() == pytest.approx([1, 1])
    assert table["share"].min() >= 0.1 / len(sizes)
    known = table.dropna()
    assert ((known["low"] <= known["mean"]) & (known["mean"] <= known["high"]) & (known["expected_loss"] >= 0)).all()
    for scale in 1e-30, 1e30:
        scaled = advise(log_of(*(scale * own for own in rewards)), goal)
        assert (scaled.verdict, scaled.winner) == (advice.verdict, advice.winner)
        assert scaled.table["share"].tolist() == pytest.approx(table["share"].tolist(), abs=1e-3)


def test_intervals_cover_and_chances_are_honest_for_heavy_tails():
    generator, truth = np.random.default_rng(0), 0.03 * math.exp(1.5**2 / 2)
    rewards = generator.lognormal(0, 1.5, (100, 2, 1500)) * (generator.random((100, 2, 1500)) < 0.03)
    tables = [advise(log_of(*test)).columns for test in rewards]
    assert at_most(np.concatenate([(table["low"] > truth) | (table["high"] < truth) for table in tables]), 0.05)
    assert at_most([table["chance_best"].max() > 0.95 for table in tables], 0.1)


def delayed_log(generator, rates, delays, days, visitors):
    arms, times = np.arange(visitors) % 2, generator.uniform(0, days, visitors)
    arrivals = times + delays(np.array([0.3, 6.0])[arms])
    arrived = (generator.random(visitors) < np.take(rates, arms)) & (arrivals < days)
    return Log(("A", "B"), arms, arrived * 1.0, times=times, reward_times=np.where(arrived, arrivals, np.nan))


@pytest.mark.parametrize("rate", [0.04, 0.6])
def test_conversions_still_to_come_are_allowed_for(rate):
    # After 40 days only 1 − (6/40)(1 − e^(−40/6)) = 85% of the slow arm's conversions are in.
    generator = np.random.default_rng(0)
    logs = [delayed_log(generator, [rate] * 2, generator.exponential, 40, 10_000) for _ in range(100)]
    tables = [advise(log).columns for log in logs]
    assert_mean([table["mean"][1] for table in tables], rate, rounding=0.01 * rate)
    assert at_most(np.concatenate([(table["low"] > rate) | (table["high"] < rate) for table in tables]), 0.05)


@pytest.mark.parametrize("days", [1, 4, 12])
def test_a_slow_arm_is_not_taken_for_a_bad_one(days):
    generator = np.random.default_rng(0)
    shapes = generator.exponential, lambda mean: mean * generator.uniform(0.5, 1.5, len(mean))
    logs = [delayed_log(generator, [0.04] * 2, shape, days, 2000 * days) for shape in shapes for _ in range(10)]
    assert at_most([advise(log).winner is not None for log in logs], 0.05)


def test_times_change_nothing_once_every_conversion_is_in():
    generator = np.random.default_rng(0)
    log = delayed_log(generator, [0.1, 0.11], lambda mean: generator.exponential(mean / 10_000), 30, 4000)
    plain = advise(Log(log.names, log.arms, log.rewards)).table
    pd.testing.assert_frame_equal(advise(log).table, plain, atol=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "lern"}, "did you mean 'learn'"),
        ({"floor": 0.6}, "floor must be a finite number from 0 to 0.5"),
        ({"delta": 5}, "delta"),
        ({"tolerance": -1}, "tolerance"),
        ({"exclude": "Z"}, "unknown arm 'Z'"),
        ({"exclude": "A"}, "two arms or more"),
        ({"control": "a"}, "unknown control 'a'"),
        ({"lower_is_better": "no"}, "True or False"),
        ({"window": "7d"}, "needs to know when each visitor came"),
        ({"cap": 5}, "needs a log"),
        ({"reward_range": (1, 0)}, "the lowest reward and the highest"),
        ({"reward_range": "0,0.5"}, "reward of 1 is outside"),
        ({"split": "A=1"}, "no share for"),
        ({"split": [1, 2, 3]}, "split"),
        ({"lift": 10}, "write 1000%"),
        ({"unit": "user"}, "unknown unit"),
        ({"new": [None]}, "new must list the names of arms"),
        ({"new": range(1000)}, "up to 1,000 arms"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        advise(sheet([10, 10], [1, 2]), **options)


def test_rates_with_no_sample_size_are_refused():
    with pytest.raises(ValueError, match="how many visitors"):
        advise(pd.DataFrame({"name": ["A", "B"], "probability": [0.1, 0.2]}))
