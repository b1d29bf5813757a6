"""Whatever is done to an agent, in any order, it agrees with a ledger kept by hand and with its saved copy."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_agents import POLICIES, Agent, DiscountedUCB, SlidingWindowUCB

deeds = st.sampled_from(["act", "act", "update", "update", "update", "cancel", "amend", "add", "retire", "reload"])


@pytest.mark.parametrize("kind", POLICIES.values())
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    steps=st.lists(
        st.tuples(deeds, st.integers(0, 99), st.sampled_from([0.0, 0.0, 0.5, 2.0])), min_size=10, max_size=40
    )
)
def test_any_sequence_of_calls(kind, tmp_path_factory, steps):
    agent, twin = (Agent(kind(), 2, (0, 2), seed=0) for _ in range(2))
    rewards, retired, path = [[], []], set(), tmp_path_factory.getbasetemp() / "sequence.json"
    for deed, number, reward in steps:
        arm = number % agent.n_arms
        if deed == "act":
            chosen = agent.act()
            assert chosen == twin.act()
            assert chosen not in retired
        elif deed == "reload":
            twin.save(path)
            twin = Agent.load(path)
        elif deed == "add" and agent.n_arms < 6:
            assert (
                agent.add_arm(reward_range=(0, 2 + number))
                == twin.add_arm(reward_range=(0, 2 + number))
                == len(rewards)
            )
            rewards.append([])
        elif deed == "update":
            agent.update(arm, reward)
            twin.update([arm], [reward])
            rewards[arm].append(reward)
        # A refusal must leave the agent like its twin, which is then not asked.
        with suppress(ValueError):
            if deed == "cancel":
                agent.cancel(arm)
                twin.cancel(arm)
            elif deed == "retire":
                agent.retire_arm(arm)
                twin.retire_arm(arm)
                retired.add(arm)
            elif deed == "amend" and rewards[arm]:
                agent.amend(arm, rewards[arm][0], reward)
                twin.amend(arm, rewards[arm][0], reward)
                rewards[arm][0] = reward
    assert agent.pulls.tolist() == list(map(len, rewards))
    if kind not in (DiscountedUCB, SlidingWindowUCB):
        assert agent.estimates == pytest.approx([np.mean(each or [0]) for each in rewards])
    assert agent.scores.tolist() == twin.scores.tolist()
    assert not np.isnan(agent.scores).any()
