"""Agents that are saved, copied, or read from an earlier release's file."""

import json
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest

from bandit_agents import UCB1, Agent, Confident, GaussianThompson, SlidingWindowUCB, UniformRandom

STORED = Path(__file__).parents[1] / "stored" / "agents_v1"
# The next 60 arms of each stored agent, as the release that wrote it pulled them.
NEXT_ARMS = json.loads((STORED / "next_arms.json").read_text())
CHANGED = {"GaussianThompson", "IMED", "PayoutIMED", "PayoutThompson"}


@pytest.mark.parametrize("name", NEXT_ARMS)
def test_a_version_1_agent_opens_whole_and_goes_on(name, tmp_path):
    stored = json.loads((STORED / f"{name}.json").read_text())["state"]["arms"]
    Agent.load(STORED / f"{name}.json").save(tmp_path / "version_2.json")
    agent, arms = Agent.load(tmp_path / "version_2.json"), ""
    assert (agent.names, agent.pulls.tolist(), agent.estimates.tolist()) == (
        ("a", "b", "c"),
        stored["pulls"],
        stored["mean"],
    )
    for step in range(60):
        arm = agent.act()
        agent.update(arm, float((step + arm) % 3 == 0) * (arm + 1))
        arms += str(arm)
    assert name in CHANGED or arms == NEXT_ARMS[name]


def test_a_version_1_gaussian_posterior_keeps_its_variance():
    arms, _ = Agent.load(STORED / "GaussianThompson.json").fields()
    # The range is 3 wide, so the policy assumed a variance of 1.5². The first guess supplies one reward's worth.
    assert [(arm.squares + 1.5**2) / arm.pulls for arm in arms] == pytest.approx([1.5**2] * 3)


@pytest.mark.parametrize(("seed", "different"), [(None, True), (0, False)])
def test_only_a_seeded_agent_repeats_itself_when_it_is_loaded_for_each_request(seed, different, tmp_path):
    agent = Agent(UniformRandom(), 5, seed=seed)
    agent.save(tmp_path / "agent.json")
    for copy in lambda: Agent.load(tmp_path / "agent.json"), lambda: pickle.loads(pickle.dumps(agent)):
        assert (len({copy().act() for _ in range(30)}) > 1) == different


def test_a_file_that_is_saved_during_updates_is_a_state_that_the_agent_had(tmp_path):
    agent, done = Agent(SlidingWindowUCB(10**6), 2, seed=0), threading.Event()

    def keep_updating():
        while not done.is_set() and agent.pulls.sum() < 200_000:
            for _ in range(100):
                agent.update(0, 1.0)

    updater = threading.Thread(target=keep_updating)
    updater.start()
    try:
        for _ in range(15):
            agent.save(tmp_path / "agent.json")
            state = json.loads((tmp_path / "agent.json").read_text())["state"]
            assert state["arms"]["pulls"][0] == state["arms"]["recent_pulls"][0] == sum(state["recent_rewards"])
    finally:
        done.set()
        updater.join()


def test_everything_that_an_agent_was_told_is_saved_as_strict_json(tmp_path):
    Agent(GaussianThompson(), 2, values=[3, None], horizon=50).save(tmp_path / "agent.json")
    json.loads((tmp_path / "agent.json").read_text(), parse_constant=pytest.fail)
    agent = Agent.load(tmp_path / "agent.json")
    assert (agent.values, agent.horizon, agent.reward_range) == ((3, None), 50, (-np.inf, np.inf))


def test_pending_pulls_are_saved(tmp_path):
    agent = Agent(UCB1(), 2, (0, 1), seed=0)
    agent.update([0, 1], [0.0, 0.0])
    for _ in range(3):
        agent.act([True, False])
    agent.save(tmp_path / "agent.json")
    assert Agent.load(tmp_path / "agent.json").scores == pytest.approx(np.sqrt(2 * np.log(5) / [4, 1]))


def test_a_version_2_agent_opens():
    # After the pulls (a, 2), (a, 0) and (b, 5), a new arm c, a choice of b that is still pending, and a's retirement.
    agent = Agent.load(STORED.parent / "agent_v2.json")
    assert (agent.names, agent.values, agent.horizon, agent.stop) == (("a", "b", "c"), (2, 5, 10), 100, Confident(0.1))
    assert agent.scores == pytest.approx([-np.inf, 5 + 10 * np.sqrt(2 * np.log(4) / 2), np.inf])


def test_a_version_2_agent_keeps_its_variances_and_can_amend():
    # Arm 0 has paid 0, 4, 0 and 4, and arm 1 has paid 1 twice, in the range (0, 4).
    agent = Agent.load(STORED.parent / "agent_v2_tuned.json")
    assert [arm.variance for arm in agent.fields()[0]] == pytest.approx([0.25, 0])
    agent.amend(0, 0.0, 4.0)
    assert (agent.estimates[0], agent.fields()[0][0].variance) == pytest.approx((3, 3 / 16))
    with pytest.raises(ValueError, match="no reported reward of 4"):
        agent.amend(1, 4.0, 0.0)


def test_a_version_3_agent_opens_with_its_ledger_and_its_features():
    # The $9 arm has reported no sale and a sale, and the $49 arm no sale.
    agent = Agent.load(STORED.parent / "agent_v3.json")
    agent.amend(0, 0, True)
    assert agent.estimates.tolist() == [9, 0]
    with pytest.raises(ValueError, match="no reported reward of 0"):
        agent.amend(0, 0, True)
    agent = Agent.load(STORED.parent / "agent_v3_features.json")
    assert (agent.features, agent.estimates.tolist()) == (("age", "mobile"), [1, 3])


def test_a_version_4_agent_opens_with_its_restart():
    # Basic sold a hundred times and then failed ten times, which restarted it at the third. Pro then sold once.
    agent = Agent.load(STORED.parent / "agent_v4.json")
    assert (agent.policy.label, agent.restarts) == ("Restarting(PayoutGittins)", [103])
    assert (agent.pulls.tolist(), agent.estimates.tolist()) == ([110, 1, 0], [0, 19, 0])
    assert agent.fields()[1].horizon == 897
