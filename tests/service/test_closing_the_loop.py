"""The database, and its log, go straight into the analyses."""

import json

import numpy as np
import pytest

from bandit_agents import LinUCB, PayoutThompson, SharedAgent, UniformRandom, advise, off_policy_value, replay
from bandit_agents.cli import main

START, HOUR = 1.7e9, 3600


def test_advice_replay_and_off_policy_values(database, capsys):
    shop = SharedAgent(database, PayoutThompson(), ["Basic", "Pro"], values=[9, 19], window="2h", explore=0.5, seed=0)
    for number, luck in enumerate(np.random.default_rng(0).random(600)):
        # The context's name is one that the reader would take for the arm's price.
        arm = shop.choose(number, context={"price": 1000}, time=START + HOUR * number).arm
        if luck < {"Basic": 0.2, "Pro": 0.6}[arm]:
            shop.reward(number, True, time=START + HOUR * (number + 1))
    for source in database, shop.log():
        assert advise(source).winner == "Pro"
        values = off_policy_value(source, {"agent": shop.agent, "Basic": {"Basic": 1}})
        assert values["agent"].verdict == "best"
        assert values["agent"].low < 0.6 * 19 < values["agent"].high
        even = replay(source, {"even": UniformRandom()})["even"]
        assert even.low < (0.2 * 9 + 0.6 * 19) / 2 < even.high
    assert main(["replay", database, "-a", "uniform-random", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["mean_reward"] == even.mean_reward
    assert main(["advise", database]) == 0
    assert "Pro" in capsys.readouterr().out


def test_an_agent_with_contexts_is_a_target(tmp_path):
    shop = SharedAgent(tmp_path / "shop.db", LinUCB(), ["blue", "red"], window=1, explore=1, seed=0)
    for number in range(300):
        device = ["phone", "desktop"][number % 2]
        arm = shop.choose(number, context={"device": device, "visits": number % 7}, time=number).arm
        shop.reward(number, (arm == "blue") == (device == "phone"), time=number)
    assert off_policy_value(tmp_path / "shop.db", shop.agent).snips == pytest.approx(1)


@pytest.mark.parametrize("by_arm", [False, True])
def test_a_context_called_price_is_not_the_arms_price(tmp_path, by_arm):
    shop = SharedAgent(
        tmp_path / "shop.db", LinUCB(shared=by_arm), ["A", "B"], window=1, n_features=3, explore=1, seed=0
    )
    for number in range(40):
        context = {"A": {"price": 9}, "B": {"price": 19}} if by_arm else {"price": 9}
        shop.choose(number, context=context, time=START + HOUR * number)
        shop.reward(number, True, time=START + HOUR * number)
    assert advise(shop.log()).table["mean"].tolist() == [1, 1]
    shop.log().to_csv(tmp_path / "log.csv")
    assert str(advise(tmp_path / "log.csv")) == str(advise(tmp_path / "shop.db"))
    shop.log().drop(columns="window_seconds").to_csv(tmp_path / "log.csv")
    with pytest.raises(ValueError, match="if the price is a SharedAgent's context"):
        advise(tmp_path / "log.csv")
    assert advise(tmp_path / "log.csv", price="").table["mean"].tolist() == [1, 1]
