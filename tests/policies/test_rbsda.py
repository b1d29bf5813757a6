"""RB-SDA's duels, worked by hand. scripts/reproduce_published.py checks its published regret."""

import copy

import numpy as np
import pytest

from bandit_agents import RBSDA, Agent, simulate
from bandit_gym import KArmedBandit
from helpers import assert_shares


def after(rewards_of_arms, **parameters):
    agent = Agent(RBSDA(**parameters), len(rewards_of_arms), seed=0)
    for arm, rewards in enumerate(rewards_of_arms):
        agent.update([arm] * len(rewards), rewards)
    return agent


@pytest.mark.parametrize("scale", [1, 0.1, 1e-30])
def test_an_arm_meets_a_random_block_of_the_leaders_rewards_and_a_draw_is_a_win(scale):
    # The leader's blocks of two add up to 4, 3, 5, 12 and 10, and the challenger's 4 wins against two of them.
    agent, arms = after([np.multiply([3, 1, 2, 3, 9, 1, 0], scale), np.multiply([2, 2], scale)]), []
    for seed in range(600):
        agent.reseed(seed)
        arms.append(copy.copy(agent).act())
    assert_shares(np.bincount(arms), [0.6, 0.4])


def test_all_who_win_a_duel_are_pulled_before_the_next_round():
    agent = after([[1] * 50, [2], [3], [0]], forced_exploration=0)
    for _ in range(10):
        assert {agent.act(), agent.act()} == {1, 2}


def test_one_lucky_arm_does_not_take_a_whole_batch():
    assert after([[1] * 10, [2]]).split(1000) == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize(("forced_exploration", "pulls"), [(0, 1), (1, 2), (4, 9)])
def test_forced_exploration(forced_exploration, pulls):
    # √ln(1000 / 2) is 2.49.
    result = simulate(KArmedBandit([1, 1], [2, 1]), {"it": RBSDA(forced_exploration=forced_exploration)}, 1000, 4)
    assert (result["it"].pulls[:, 1] == pulls).all()


def test_a_run_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(ValueError, match="GB"):
        simulate(KArmedBandit(), RBSDA(), 10**12, 1)
