"""What real tests do that a textbook's do not: visitors come back, rows get lost, and conversions come late."""

import math

import numpy as np
import pandas as pd
import pytest

from bandit_agents import advise

MONDAY = pd.Timestamp("2026-03-02")


def sheet(visitors, conversions, **others):
    names = list("ABCDE"[: len(conversions)])
    return pd.DataFrame({"variant": names, "visitors": visitors, "conversions": conversions, **others})


def exact(arm, visitors, conversions, reward=1, **others):
    """With the conversions spread evenly."""
    paid = np.diff(np.arange(visitors + 1) * conversions // visitors)
    return pd.DataFrame({"arm": arm, "reward": reward * paid, **others})


def stacked(*parts):
    return pd.concat(parts, ignore_index=True)


def daily(rates, visitors=5000, start=MONDAY):
    """Counts from the rates of A and B on each day."""
    days = (
        sheet(visitors, np.round(visitors * np.array(own)), date=start + pd.Timedelta(days=day))
        for day, own in enumerate(rates)
    )
    return stacked(*days)


def returning(generator, users=2000):
    """About five rows a user. Users differ widely, and the arms not at all."""
    user = np.repeat(np.arange(users), generator.geometric(0.2, users))
    converted = generator.random(len(user)) < generator.beta(0.2, 1.8, users)[user]
    return pd.DataFrame({"user_id": user, "variant": user % 2, "visit": np.arange(len(user)), "converted": converted})


def test_returning_visitors_count_once():
    log = returning(np.random.default_rng(0))
    advice = advise(log)
    assert advice.table["visitors"].tolist() == [1000, 1000]
    ever = log.groupby(["variant", "user_id"]).converted.any().groupby("variant").mean()
    assert advice.table["mean"].tolist() == pytest.approx(ever.tolist())
    summed = advise(log, per_visitor="sum").table["mean"]
    assert summed.tolist() == pytest.approx((log.groupby("variant").converted.sum() / 1000).tolist())


@pytest.mark.parametrize("per_visitor", [None, "sum"])
def test_returning_visitors_make_no_winner_of_an_equal_arm(per_visitor):
    generator = np.random.default_rng(1)
    assert sum(bool(advise(returning(generator), per_visitor=per_visitor).winner) for _ in range(40)) <= 2


@pytest.mark.parametrize("heading", ["converted", "orders", "revenue"])
def test_one_keen_visitor_wins_nothing(heading):
    others = stacked(exact("A", 2000, 100), exact("B", 2000, 100)).assign(user_id=range(4000))
    log = stacked(others, exact("B", 120, 120, user_id=-1)).rename(columns={"reward": heading})
    for unit in None, "visitor":
        assert advise(log, duplicates="keep", unit=unit).verdict == "go on"


@pytest.mark.parametrize("placeholder", ["(not set)", "0"])
def test_a_placeholder_id_is_named_and_blocks_the_verdict(placeholder):
    log = stacked(exact("A", 4000, 400), exact("B", 4000, 400)).assign(visit=range(8000))
    log["user_id"] = ("u" + log.visit.astype(str)).mask(log.visit.isin(log[log.reward > 0].visit[-200:]), placeholder)
    advice = advise(log, split="even")
    assert advice.verdict == "go on"
    assert f"The id {placeholder!r} has far more rows" in advice.sentence
    assert advise(log, unknown_id=placeholder).table["mean"].tolist() == [0.1, 0.1]
    assert advise(log, unit="visitor").winner == "A"


def test_rows_that_were_each_split_afresh_stay_the_unit():
    generator = np.random.default_rng(2)
    log = returning(generator)
    log["variant"] = generator.integers(2, size=len(log))
    assert advise(log).table["visitors"].sum() == len(log)
    log.loc[: len(log) // 2, "variant"] = log.user_id % 2
    with pytest.raises(ValueError, match=r"--unit visitor.*--unit row"):
        advise(log)
    assert advise(log, unit="visitor").table["visitors"].sum() == 2000


def test_a_stray_visitor_counts_for_the_first_arm():
    log = returning(np.random.default_rng(3))
    advice = advise(stacked(log, log.head(1).assign(variant=1)))
    assert advice.table["visitors"].tolist() == [1000, 1000]
    assert "the 1 visitor who met several" in str(advice.notes)


def test_an_id_under_an_unknown_heading_is_asked_about():
    log = returning(np.random.default_rng(4)).rename(columns={"user_id": "konto"})
    with pytest.raises(ValueError, match="--id konto"):
        advise(log)
    assert advise(log, id="konto").table["visitors"].sum() == 2000
    assert advise(log, id="").table["visitors"].sum() == len(log)


def test_ratings_of_one_visitor_are_not_added_up_unasked():
    log = pd.DataFrame({"user_id": [1, 1, 2, 3], "arm": list("AAAB"), "stars": [5, 3, 1, 2]})
    with pytest.raises(ValueError, match="--per-visitor"):
        advise(log, reward="stars")
    assert advise(log, reward="stars", per_visitor="mean").table["mean"].tolist() == [2.5, 2]


@pytest.mark.parametrize("probability", [0.5, 0.33])
def test_lost_rows_are_refused(probability):
    log = stacked(exact("A", 50_000, 2000), exact("B", 45_200, 2000))
    with pytest.raises(ValueError, match="do not match the probabilities: 'B' has 45,200 of 95,200"):
        advise(log.assign(probability=probability))
    for split in "even", "50/50", "B=1,A=1", {"A": 0.5, "B": 0.5}:
        with pytest.raises(ValueError, match=r"do not match the split: 'B'.*about 47,600"):
            advise(log, split=split)
    assert advise(log, split=[500, 452]).table["visitors"].tolist() == [50_000, 45_200]


def test_a_suspicious_split_holds_the_verdict_back():
    # 9,800 of 20,000 is 2.8 standard errors short of half.
    table = sheet([10_200, 9800], [3000, 3200])
    assert advise(table).winner == "B"
    assert "Go on: it cannot yet be said which arm has the highest rate of 'conversions'. Check for lost rows" in (
        advise(table, split="even").sentence
    )


def test_an_arm_that_lost_every_row_holds_the_verdict_back_unless_it_is_new():
    table = sheet([20_000, 20_000, 0], [800, 1000, 0])
    lost = advise(table, split="even")
    assert lost.beaten == ()
    assert "'C' has no visitors, and should have about 13,333" in lost.sentence
    for advice in advise(table), advise(table, split="even", new="C"), advise(table[:2], split="even", new="C"):
        assert advice.beaten == ("A",)
    # Four visitors all miss C with the chance (2/3)^4 = 20%.
    assert "lost rows" not in advise(sheet([2, 2, 0], [1, 0, 0]), split="even").sentence


def test_lost_rows_are_refused_where_the_probabilities_move():
    first = stacked(exact("A", 10_000, 400, probability=0.5), exact("B", 9000, 400, probability=0.5))
    second = stacked(exact("A", 4000, 160, probability=0.2), exact("B", 14_400, 640, probability=0.8))
    with pytest.raises(ValueError, match=r"'B' has only 90.0% of its due"):
        advise(stacked(first, second))


def test_rounded_probabilities_are_no_mismatch():
    log = stacked(exact("A", 100_000, 4000, probability=0.17), exact("B", 500_000, 20_000, probability=0.83))
    assert advise(log).winner is None


def test_visitors_of_one_date_who_convert_later():
    log = stacked(exact("A", 2000, 380), exact("B", 2000, 620)).assign(time=MONDAY)
    log["reward_time"] = (MONDAY + pd.to_timedelta(1 + np.arange(4000) % 8, unit="D")).where(log.reward > 0)
    assert advise(log).table["mean"].tolist() == pytest.approx([0.19, 0.31])
    assert advise(log, finished=True, window="14d").winner == "B"


def late(generator, rates, delays, days, a_day=2000):
    arms, came = np.arange(a_day * days) % 2, generator.uniform(0, days, a_day * days)
    paid = np.where(generator.random(len(arms)) < np.take(rates, arms), came + delays(arms), np.inf)

    def until(day, step="s"):
        times = {"time": came, "reward_time": np.where(paid < day, paid, np.nan)}
        dates = {name: (MONDAY + pd.to_timedelta(own, unit="D")).floor(step) for name, own in times.items()}
        return pd.DataFrame({"arm": np.array(["A", "B"])[arms], **dates})[came < day]

    return until


def test_a_slow_arm_is_not_beaten_where_there_are_only_dates():
    generator = np.random.default_rng(5)
    tests = [late(generator, [0.04] * 2, lambda b: generator.exponential(0.3 + 2.7 * b), 24) for _ in range(8)]
    assert sum(any(advise(until(day, "D")).winner for day in (1, 2, 7, 9, 12, 16, 24)) for until in tests) <= 1


def test_a_window_waits_for_the_sales_after_a_trial():
    generator = np.random.default_rng(6)
    until = late(generator, [0.04, 0.056], lambda b: 0.01 + 6.9 * b * (generator.random(len(b)) < 0.5), 21)
    winners = [advise(until(day), window="7d").winner for day in (2, 7, 10, 21)]
    assert winners == [None, None, None, "B"]
    assert advise(until(2), window="7d").table["share"].tolist() == [0.5, 0.5]
    assert advise(until(21), window="1d").winner == "A"


def test_a_shared_agents_log_is_read_with_its_window_and_without_its_contexts(tmp_path):
    generator = np.random.default_rng(6)
    log = late(generator, [0.04, 0.056], lambda b: 0.01 + 6.9 * b * (generator.random(len(b)) < 0.5), 21)(21)
    log = log.assign(id=log.index.astype(str), probability=0.5, reward=1.0 * log.reward_time.notna(), price=log.index)
    for days, winner in (1, "A"), (7, "B"):
        saved = log.assign(window_seconds=days * 86_400.0, sessions=3, user_id="same")
        saved.to_csv(tmp_path / "log.csv")
        assert advise(saved).winner == advise(tmp_path / "log.csv").winner == winner


def test_a_weekend_is_not_a_week():
    saturday = MONDAY - pd.Timedelta(days=2)
    rates = [(0.04, 0.048 if day % 7 < 2 else 0.0352) for day in range(14)]
    looks = [advise(daily(rates[:days], 400_000, saturday), totals="separate", tolerance=0) for days in range(1, 15)]
    # Over a week B is (2 × 20% − 5 × 12%) / 7 = 2.9% down. Over the first nine days it is 2.2% up.
    assert [advice.winner for advice in looks[:6]] == [None] * 6
    assert "waits 5 days" in looks[1].sentence
    assert looks[6].winner == "A"
    assert "B" not in [advice.winner for advice in looks]
    assert advise(daily(rates[:2], 400_000, saturday), finished=True).winner == "B"


def test_trial_visits_before_the_launch_make_no_week():
    before = sheet(3, [0, 0], date=MONDAY - pd.Timedelta(days=10))
    assert "waits 5 days" in advise(stacked(before, daily([(0.04, 0.06)] * 2)), totals="separate").sentence


def test_no_winner_while_the_recent_data_say_otherwise():
    rates = [(0.04, 0.056)] * 14 + [(0.04, 0.034)] * 7
    assert advise(daily(rates[:14], 1000)).winner == "B"
    advice = advise(daily(rates, 1000))
    assert (advice.verdict, advice.beaten) == ("go on", ())
    assert "B has lately done clearly worse" in advice.sentence
    assert advise(daily([(0.04, 0.056)] * 14 + [(0.04, 0.044)] * 7, 1000)).winner == "B"


@pytest.mark.parametrize("conversions", [(1000, 985), (1000, 998), (999, 990)])
@pytest.mark.parametrize("copies", [1, 10])
def test_rates_near_one_differ_by_those_who_do_not_convert(conversions, copies):
    assert advise(sheet(1000 * copies, np.multiply(conversions, copies))).verdict != "equal"


def test_the_sentence_names_the_column_and_the_direction():
    bounces = sheet(20_000, [800, 1000]).rename(columns={"conversions": "bounces"})
    assert advise(bounces, conversions="bounces").sentence == "Stop and take B: it has the highest rate of 'bounces'."
    advice = advise(bounces, conversions="bounces", lower_is_better=True)
    assert advice.sentence == "Stop and take A: it has the lowest rate of 'bounces'."
    assert advice.table["share"].tolist() == pytest.approx([0.95, 0.05])
    assert advice.table["expected_loss"].tolist() == pytest.approx([0, 0.01], abs=2e-4)
    costs = pd.DataFrame({"action": ["fast", "slow"] * 300, "cost": [90, 190, 110, 210] * 150, "probability": 0.5})
    with pytest.raises(ValueError, match=r"--reward .*--lower-is-better"):
        advise(costs)
    assert "take fast: it has the lowest mean of 'cost'" in advise(costs, reward="cost", lower_is_better=True).sentence


def test_orders_are_said_to_count_once_and_a_mean_with_its_deviation_is_read():
    orders = pd.DataFrame({"variant": ["A", "B"], "users": 20_000, "orders": [800, 1000]})
    assert "one conversion a visitor at most" in advise(orders).sentence
    means = orders.drop(columns="orders").assign(mean=[0.04, 0.05], sd=0.6)
    table = advise(means).table
    assert table["mean"].tolist() == pytest.approx([0.04, 0.05])
    assert (table["high"] - table["low"]).tolist() == pytest.approx([2 * 1.96 * 0.6 / math.sqrt(20_000)] * 2, rel=0.1)
    # The gap is 1.7 standard errors, and then 5.
    assert (advise(means).winner, advise(means.assign(sd=0.2)).winner) == (None, "B")


def test_arms_are_judged_by_what_rates_are_like_here():
    table = advise(sheet([20_000, 20_000, 10, 10, 10], [100, 150, 0, 0, 0])).table
    assert table.loc["B", "expected_loss"] < 0.01
    assert table.loc["B", "share"] > 0.2
    generator = np.random.default_rng(7)
    log = stacked(exact("A", 20_000, 100), exact("B", 20_000, 150), *(exact(arm, 10, 0) for arm in "CDE"))
    table = advise(log.assign(reward=log.reward * generator.uniform(40, 60, len(log)))).table
    assert table.loc["B", "expected_loss"] < 0.01 * 50


def test_the_row_that_decides_is_named_and_a_cap_resolves_it():
    log = stacked(exact("A", 20_000, 1000), exact("B", 20_000, 1250))
    log["reward"] = log.reward * np.random.default_rng(8).uniform(45, 65, len(log))
    assert advise(log).winner == "B"
    log.loc[30_000, "reward"] = 5000
    advice = advise(log)
    assert advice.winner is None
    assert "row 30000, with 5,000 in B, decides this verdict" in advice.sentence
    assert advise(log, cap=100).winner == "B"


def test_a_range_allows_for_a_refund_that_has_not_been_seen():
    # With a refund of 200 in 0.5% of its visits, B earns 1 less than it seems to, and so the same as A.
    log = stacked(exact("A", 300, 150, 2.0), exact("B", 300, 300, 2.0))
    assert advise(log).winner == "B"
    assert advise(log, reward_range=(-200, 2)).winner is None


def test_a_beaten_control_is_dropped_while_the_leaders_are_tied():
    advice = advise(sheet(10_000, [400, 510, 505]), "learn", control="A")
    assert (advice.verdict, advice.beaten) == ("go on", ("A",))
    assert "Drop A" in advice.sentence
    assert advice.table["beaten"].tolist() == [True, False, False]
    assert advice.table.loc["A", "share"] == pytest.approx(0.1 / 3)
    assert advice.table["lift"].tolist() == pytest.approx([0, 0.275, 0.2625])


def test_a_lifts_interval_leaves_out_0_just_when_the_control_is_beaten():
    for sales in range(900, 960, 6):
        advice = advise(sheet(20_000, [800, sales]), control="A")
        assert (advice.table.loc["B", "lift_low"] > 0) == (advice.winner == "B") == (sales > 925)


def test_a_lifts_interval_holds_however_often_one_looks():
    sales = np.random.default_rng(9).binomial(4000, [0.04, 0.05], (20, 8, 2)).cumsum(axis=1)
    looks = [[advise(sheet(4000 * n, own), control="A").columns for n, own in enumerate(test, 1)] for test in sales]
    assert sum(any(not look["lift_low"][1] < 0.25 < look["lift_high"][1] for look in test) for test in looks) <= 2


@pytest.mark.parametrize(("lower_is_better", "truth"), [(False, [0.04, 0.044]), (True, [0.04, 0.036])])
def test_the_forecast_is_right_as_often_as_it_claims(lower_is_better, truth):
    options = {"control": "A", "lower_is_better": lower_is_better, "tolerance": 0}
    advice = advise(sheet(5000, [200, 205]), **options)
    assert advice.forecast_lift == 0.1
    each, tests = round(advice.more_visitors / 2), 200
    futures = np.random.default_rng(10).binomial(each, truth, (tests, 2)) + np.array([200, 205])
    shown = [advise(sheet(5000 + each, sales), **options).winner == "B" for sales in futures]
    assert np.mean(shown) == pytest.approx(0.8, abs=3 * math.sqrt(0.8 * 0.2 / tests))


def test_the_forecast_has_days_if_there_are_dates():
    advice = advise(daily([(0.04, 0.041), (0.041, 0.04)] * 5, 1000), lift="20%")
    assert advice.more_days == math.ceil(advice.more_visitors / 2000)
    assert f"{advice.more_visitors:,.0f} more visitors ({advice.more_days} days)" in advice.sentence


@pytest.mark.parametrize("heading", ["revenue", "GMV", "Conv. value"])
def test_conversions_never_overrule_a_total_of_revenue(heading):
    table = sheet(5000, [250, 150, 400], **{heading: [2500, 7500, 9000]})
    assert f"C: it has the highest rate of 'conversions'. The arms were not compared on {heading!r}" in str(
        advise(table).sentence
    )
    tied = sheet(10**6, [40_000, 40_000], **{heading: [10**6, 2 * 10**6]})
    for data, options in (table, {"exclude": "C"}), (tied, {}):
        with pytest.raises(ValueError, match=f"'B' has the most '{heading}'.*not compared"):
            advise(data, **options)
        assert f"not compared on {heading!r}" in advise(data, price="", **options).sentence


def test_printed_advice_shows_what_was_read_and_assumed():
    printed = " ".join(str(advise(returning(np.random.default_rng(0)))).split())
    assert "by 2,000 visitors on 2 arms: arm from 'variant', reward from 'converted'" in printed
    assert "Each visitor counts once" in printed
