import math

import pandas as pd
import pytest

from bandit_agents import LinUCB, PayoutThompson, SharedAgent

PLANS = ["Basic", "Pro"]


def test_it_learns_from_numbers_and_categories_in_any_order(database):
    workers = [SharedAgent(database, LinUCB(), PLANS, window=5, explore=0, seed=0) for _ in range(2)]
    for number in range(300):
        shop, age, country = workers[number % 2], 20 + number * 7 % 50, ["FR", "DE", "US"][number % 3]
        context = {"age": age, "country": country} if number % 5 else pd.Series({"country": country, "age": age})
        arm = shop.choose(number, context=context, time=number).arm
        shop.reward(number, 45.0 if arm == "Basic" else age * (country != "DE"), time=number)
    late = SharedAgent(database, LinUCB(), PLANS, window=5, explore=0)
    for age, country, arm in (65, "FR", "Pro"), (65, "US", "Pro"), (22, "FR", "Basic"), (65, "DE", "Basic"):
        context = {"country": country, "age": age}
        assert late.choose(f"{age} {country}", context=context, time=300).arm == arm
        assert PLANS[late.agent.split(1, context=context).argmax()] == arm
    assert late.log()[["age", "country"]].iloc[1].tolist() == [27, "DE"]


def test_a_context_that_differs_from_the_first_is_refused(database):
    shop = SharedAgent(database, LinUCB(), PLANS)
    shop.choose("first", context={"age": 31, "country": "FR"})
    for context, message in [
        (None, "needs a context"),
        ([31, 1], "must be a dict"),
        ({"agee": 31, "country": "FR"}, "lacks 'age' and has the unknown 'agee'"),
        ({"age": "31", "country": "FR"}, "has a category for 'age'"),
        ({"age": math.nan, "country": "FR"}, "must be a finite number"),
        ({"age": 31, "country": None}, 'or a category such as "unknown"'),
        ({"age": 31, "time": 9}, "cannot hold '=' or be one of id, time"),
    ]:
        with pytest.raises(ValueError, match=message):
            shop.choose("next", context=context)
    assert len(shop.log()) == 1


def test_it_goes_on_serving_when_the_room_for_categories_is_used_up(tmp_path, caplog):
    shop = SharedAgent(tmp_path / "shop.db", LinUCB(), PLANS, window=1, n_features=4)
    with pytest.raises(ValueError, match="5 numbers, and this agent has room for 4"):
        shop.choose("wide", context=dict.fromkeys("abcde", 1))
    for number in range(6):
        shop.choose(number, context={"city": f"city {number}", "visits": number}, time=2 * number)
    assert list(shop.agent.encoding.places) == ["visits", "city=city 0", "city=city 1", "city=city 2"]
    assert shop.agent.pulls.sum() == shop.log().city.nunique() == 6
    assert caplog.text.count("n_features") == 1


def test_a_policy_that_reads_no_context_logs_it(tmp_path):
    shop = SharedAgent(tmp_path / "shop.db", PayoutThompson(), PLANS, values=[9, 19])
    shop.choose("a", context={"device": "phone"})
    assert shop.log().device.tolist() == ["phone"]


def test_a_shared_model_judges_a_new_arm_by_its_features(database):
    policy, options = LinUCB(shared=True), {"window": 5, "explore": 0, "n_features": 3}
    workers = [SharedAgent(database, policy, PLANS, seed=0, **options) for _ in range(2)]
    for number in range(60):
        shop = workers[number % 2]
        rows = {"Basic": {"off": number % 7, "kind": "old"}, "Pro": {"kind": "new", "off": number % 5}}
        arm = shop.choose(number, context=rows if number % 3 else pd.DataFrame(rows).T, time=number).arm
        shop.reward(number, 2.0 * rows[arm]["off"], time=number)
    workers[0].add_arm("Max")
    for off, arm in (9, "Max"), (0, "Pro"):
        offers = {"Pro": {"off": 3, "kind": "new"}, "Max": {"off": off, "kind": "new"}}
        assert shop.choose(f"late {off}", available=["Pro", "Max"], context=offers, time=60).arm == arm
        assert shop.agent.names[shop.agent.act(["Pro", "Max"], offers)] == arm
    for context, message in (offers, "no row for the arm 'Basic'"), ({"off": 1}, "a context for each arm"):
        with pytest.raises(ValueError, match=message):
            shop.choose("bad", context=context, time=60)
    log = shop.log()
    assert log.reward[:60].tolist() == (2 * log.off[:60]).tolist()
    assert len(log) == 62
