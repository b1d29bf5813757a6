import math
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from numba.core.event import install_recorder

from bandit_agents import Confident, EpsilonGreedy, Greedy, PayoutThompson, Policy, SharedAgent
from bandit_agents.service import journal, store

PLANS = {"names": ["Basic", "Pro"], "values": [9, 19], "window": 100}
# Times in the future, so that only the calls' own times close a window.
SOON = 4e9


def shop_at(database, **options):
    return SharedAgent(database, **{"policy": PayoutThompson(), **PLANS, **options})


def patient_at(database, **options):
    """A step size cannot be amended, so this one learns as windows close. Its estimate is the arm's last reward."""
    return shop_at(database, policy=Greedy(step_size=1), **options)


def totals(shop):
    agent = shop.agent
    return dict(zip(agent.names, agent.pulls * agent.estimates, strict=True))


def test_an_id_has_one_decision_for_every_worker(database):
    one, other = shop_at(database), shop_at(database)
    first = [one.choose(number) for number in range(30)]
    other.retire_arm("Pro")
    assert [other.choose(str(number), available=["Basic"]) for number in range(30)] == first
    assert {decision.arm for decision in first} == {"Basic", "Pro"}
    assert list(one.log()[["id", "arm", "probability"]].itertuples(index=False)) == first
    assert one.choose(key := uuid.uuid4()) == other.choose(str(key))


def test_a_reward_counts_once_and_a_later_one_replaces_it(database):
    one, other = shop_at(database), shop_at(database)
    one.choose("a", available=["Pro"], time=SOON)
    for worker, reward, seconds, total in (
        (one, True, 1, 19),
        (other, 19, 2, 19),
        (other, 12.5, 3, 12.5),
        (one, 0, 4, 0),
    ):
        worker.reward("a", reward, time=SOON + seconds)
        assert totals(one) == totals(other) == pytest.approx({"Basic": 0, "Pro": total})
        log = one.log()
        assert log.reward.tolist() == [total]
        assert (log.reward_time - log.time).dt.total_seconds().tolist() == [1]
    assert one.agent.pulls.tolist() == [0, 1]


@pytest.mark.parametrize("make", [shop_at, patient_at])
def test_a_reward_after_the_window_is_only_logged(database, make):
    shop = make(database)
    for name in PLANS["names"]:
        shop.choose(name, available=[name], time=SOON)
    shop.reward("Basic", True, time=SOON + 100)
    shop.reward("Pro", True, time=SOON + 101)
    assert shop.log().reward.tolist() == [9, 19]
    assert totals(shop) == {"Basic": 9, "Pro": 0}


def test_a_policy_that_cannot_amend_learns_when_the_window_closes(database):
    one, other = patient_at(database, explore=0), patient_at(database, explore=0)
    for number, name in enumerate(["Pro", "Basic", "Basic"]):
        one.choose(number, available=[name], time=SOON + number)
    for reward in 9, 4:
        other.reward(2, reward, time=SOON + 50)
    assert one.agent.pulls.tolist() == [0, 0]
    assert other.choose("next", time=SOON + 103)[1:] == ("Basic", 1)
    # By its own time this is within the window, but the agent has been told 0 already.
    one.reward(0, True, time=SOON + 99)
    for worker in one, other, patient_at(database):
        assert (worker.agent.pulls.tolist(), worker.agent.estimates.tolist()) == ([2, 1], [4, 0])


def test_no_reward_means_zero_with_no_further_call(database):
    shop = patient_at(database, window=timedelta(milliseconds=20))
    shop.choose("a")
    time.sleep(0.05)
    assert shop.agent.pulls.sum() == 1


def test_a_stopping_rule_never_sees_a_sale_as_missing(database):
    shop = shop_at(database, stop=Confident())
    for number in range(200):
        shop.choose(number, available=[PLANS["names"][number % 2]], time=SOON)
    # Basic sells at once, and Pro after a trial.
    for first, seconds in (0, 1), (1, 90):
        for number in range(first, 200, 2):
            shop.reward(number, True, time=SOON + seconds)
        assert shop.agent.winner is None
    shop.choose("next", time=SOON + 101)
    assert shop.agent.winner == 1


def test_a_wrong_time_holds_nothing_up(database):
    shop = patient_at(database)
    shop.choose("from the future", time=2 * SOON)
    for number in range(3):
        shop.choose(number, time=SOON + 200 * number)
    assert shop.agent.pulls.sum() == 3


def test_workers_clocks_play_no_part(database, monkeypatch):
    shop, before = shop_at(database), pd.Timestamp.now(UTC)
    shop.choose("a", available=["Pro"])
    monkeypatch.setattr(time, "time", lambda: SOON)
    shop.reward("a", True)
    monkeypatch.undo()
    assert totals(shop)["Pro"] == 19
    assert abs(shop.log().reward_time[0] - before) < pd.Timedelta(minutes=5)


def test_times_in_any_form(database):
    shop, moment = shop_at(database), datetime(2026, 3, 31, 14, 5, tzinfo=UTC)
    forms = [
        moment,
        "2026-03-31T16:05+02:00",
        "2026-03-31 14:05:00 UTC",
        pd.Timestamp(moment),
        np.datetime64("2026-03-31T14:05", "ns"),
        1774965900,
    ]
    for number, form in enumerate(forms):
        shop.choose(number, time=form)
    # A clock that is behind cannot put a reward before its decision.
    shop.reward(0, True, time=moment - timedelta(hours=1))
    assert {*shop.log().time, shop.log().reward_time[0]} == {moment}


def test_arms_come_and_go_while_it_serves(database):
    one, other = shop_at(database), shop_at(database)
    one.choose("early", available=["Pro"])
    for worker in one, other:
        worker.add_arm("Team", value=49)
        worker.retire_arm("Pro")
    assert {other.choose(number).arm for number in range(40)} <= {"Basic", "Team"}
    other.choose("team", available=["Team"])
    for key in "early", "team":
        one.reward(key, True)
    other.add_arm("Pro")
    assert one.choose("back", available=["Pro"]).arm == "Pro"
    assert totals(one) == pytest.approx({"Basic": 0, "Pro": 19, "Team": 49})
    one.retire_arm("Basic")
    for names, values in (["Basic", "Pro"], [9, 19]), (["Team", "Pro"], [49, 19]):
        assert shop_at(database, names=names, values=values).agent.names == ("Basic", "Pro", "Team")


def test_logged_probabilities_are_the_true_ones(tmp_path):
    shop, rows = shop_at(tmp_path / "shop.db", explore=0.2, seed=0), 1500
    for number in range(rows):
        if shop.choose(number).arm == "Pro":
            shop.reward(number, True)
    log = shop.log()
    assert log.probability.min() == pytest.approx(0.1)
    # If so, each arm's weights average 1, with a variance below 1 / 0.1.
    assert ((1 / log.probability).groupby(log.arm).sum() / rows).tolist() == pytest.approx(
        [1, 1], abs=3 * math.sqrt(10 / rows)
    )


def test_workers_with_one_seed_repeat_a_run_but_not_each_other(tmp_path):
    runs = []
    for name in "a.db", "b.db":
        workers = [shop_at(tmp_path / name, explore=1, seed=7) for _ in range(2)]
        runs.append([workers[number % 2].choose(number).arm for number in range(60)])
    assert runs[0] == runs[1]
    assert runs[0][::2] != runs[0][1::2]


@pytest.mark.parametrize("make", [shop_at, patient_at])
def test_a_late_worker_starts_from_a_snapshot_and_knows_the_same(database, make, monkeypatch):
    monkeypatch.setattr(journal, "_FEWEST_EVENTS_A_SNAPSHOT", 1)
    for module in journal, store:
        monkeypatch.setattr(module, "PAGE", 8)
    busy, idle = make(database), make(database)
    for number in range(100):
        busy.choose(number, time=SOON + 3 * number)
        busy.reward(number // 2, number % 7 + 0.5, time=SOON + 3 * number)
    applied, apply = Counter(), journal.Replica.apply
    monkeypatch.setattr(journal.Replica, "apply", lambda *given: applied.update([given[0]]) or apply(*given))
    for worker in idle, make(database):
        assert worker.agent.pulls.tolist() == busy.agent.pulls.tolist()
        assert worker.agent.estimates.tolist() == busy.agent.estimates.tolist()
    assert max(applied.values(), default=0) < 50


def test_ids_and_names_are_data(database):
    words = ["'; DROP TABLE bandit_events; --", "%s", "%(id)s", ":id", "?", "007", "7", "a", "A", "a ", "名前😀" * 166]
    shop = SharedAgent(database, EpsilonGreedy(0.1), words)
    for word in words:
        shop.choose(word, available=[word])
        shop.reward(word, len(word))
    log = shop.log()
    assert (log.id.tolist(), log.arm.tolist(), log.reward.tolist()) == (words, words, list(map(len, words)))


def test_bad_calls_are_refused_and_change_nothing(database):
    shop = shop_at(database)
    shop.choose("a")
    shop.retire_arm("Basic")
    before = shop.log(), shop.agent.to_json()
    for message, call in [
        ("no decision has the id 'b'", lambda: shop.reward("b", True)),
        ("reward must", lambda: shop.reward("a", 20)),
        ("reward must", lambda: shop.reward("a", math.nan)),
        ("reward must", lambda: shop.reward("a", "9")),
        ("id must be text", lambda: shop.choose(None)),
        ("id must be text", lambda: shop.choose(8.0)),
        ("from 1 to 500 letters", lambda: shop.choose("")),
        ("from 1 to 500 letters", lambda: shop.choose("b" * 501)),
        ("no NUL", lambda: shop.choose("a\0b")),
        ("time must be", lambda: shop.choose("b", time=1774965900000)),
        ("time must be", lambda: shop.choose("b", time=pd.NaT)),
        ("did you mean 'Basic'", lambda: shop.choose("b", available=["Basik"])),
        ("not retired", lambda: shop.choose("b", available=["Basic"])),
        ("list of one or more names", lambda: shop.choose("b", available="Pro")),
        ("the last that is not retired", lambda: shop.retire_arm("Pro")),
        ("unknown arm 'Team'", lambda: shop.retire_arm("Team")),
        ("needs value=", lambda: shop.add_arm("Team")),
        ("another value needs another name", lambda: shop.add_arm("Basic", value=10)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    pd.testing.assert_frame_equal(shop.log(), before[0])
    assert shop.agent.to_json() == before[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["Pro", "Pro"]}, "'Pro' is there twice"),
        ({"window": "soon"}, "window must be"),
        ({"window": 0}, "window must be"),
        ({"reward_range": (1, 20)}, "must hold 0"),
        ({"explore": 2}, "explore must be"),
    ],
)
def test_bad_options_make_no_database(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        shop_at(tmp_path / "shop.db", **options)
    assert not list(tmp_path.iterdir())


def test_opening_another_agent_says_what_differs(database):
    shop_at(database)
    for options, message in [
        ({"policy": EpsilonGreedy(0.1)}, "it has PayoutThompson, not EpsilonGreedy"),
        ({"policy": PayoutThompson((3, 97))}, r"it has PayoutThompson, not PayoutThompson\(prior=\(3"),
        ({"stop": Confident()}, "not PayoutThompson with Confident"),
        ({"names": ["Basic", "Team"]}, r"lacks the arms \['Team'\].*also has the arms \['Pro'\]"),
        ({"values": [9, 29]}, "'Pro' has the value 19.0, not 29.0"),
        ({"window": "2min"}, "window in seconds is 100.0, not 120.0"),
        ({"reward_range": (0, 50)}, r"reward_range is \(0.0, 19.0\), not \(0.0, 50.0\)"),
    ]:
        with pytest.raises(ValueError, match=f"holds another agent: .*{message}"):
            shop_at(database, **options)


@dataclass(frozen=True)
class Hopeful(Policy):
    hope: float = 5.0

    def score(self, arm, run):
        return arm.mean + self.hope / (1 + arm.pulls)


def test_an_own_policy_compiles_nothing_in_mid_service(tmp_path):
    with install_recorder("numba:compile") as opening:
        shop = shop_at(tmp_path / "shop.db", policy=Hopeful())
    with install_recorder("numba:compile") as serving:
        for number in range(20):
            shop.add_arm(f"new {number}", value=number)
            shop.reward(shop.choose(number, available=["Pro", f"new {number}"]).id, True)
            shop.retire_arm(f"new {number}")
            shop.choose(f"all {number}", time=SOON + 200 * number)
        assert shop.agent.pulls.sum() >= 39
    assert opening.buffer
    assert not serving.buffer


@pytest.mark.parametrize(
    ("n_arms", "bounds", "floor"), [(2, (0, 1), 1 / 200), (10, (0, 1), 1 / 300), (2, None, 1 / 400)]
)
def test_the_default_floor_under_a_probability(tmp_path, n_arms, bounds, floor):
    shop = SharedAgent(tmp_path / "shop.db", Greedy(), range(n_arms), reward_range=bounds, window=1)
    shop.reward(shop.choose("sold", time=0).id, 1.0, time=0)
    assert shop.choose("next", time=2).probability in map(pytest.approx, [floor, 1 - (n_arms - 1) * floor])
