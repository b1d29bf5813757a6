"""Rewards that come late, or never."""

import copy

import numpy as np
import pytest
from scipy import stats

from bandit_agents import (
    EXP3,
    IMED,
    KLUCB,
    MOSS,
    UCB1,
    Agent,
    DiscountedUCB,
    GaussianThompson,
    PayoutIMED,
    SlidingWindowUCB,
    TsallisINF,
    UCBTuned,
    simulate,
    train,
)
from bandit_gym import BanditEnv, KArmedBandit
from helpers import assert_mean, one_run

WITH_A_BONUS = [
    UCB1(),
    UCBTuned(),
    KLUCB(),
    MOSS(),
    SlidingWindowUCB(),
    DiscountedUCB(),
    GaussianThompson(),
    IMED(),
    PayoutIMED(),
]
with_a_bonus = pytest.mark.parametrize("policy", WITH_A_BONUS, ids=lambda policy: type(policy).__name__)


@with_a_bonus
def test_pending_pulls_spread_a_batch(policy):
    agent = Agent(policy, 5, (0, 1), seed=0)
    agent.update([0, 1, 2, 3], [0.0] * 4)
    # Nothing tells the arms apart but one result, so none may get less than half of its share.
    assert np.bincount([agent.act() for _ in range(5000)], minlength=5).min() > 500


@with_a_bonus
@pytest.mark.parametrize("unreported", [30, 30_000])
def test_pulls_that_never_report_are_no_lasting_evidence(policy, unreported):
    agent = Agent(policy, 2, (0, 1), seed=0)
    agent.update([0] + [1] * 100, [0.0] + [0.0, 1.0] * 50)
    for _ in range(unreported):
        agent.act([True, False])
    for step in range(2000):
        if agent.act() == 0:
            return
        agent.update(1, float(step % 2))
    pytest.fail("arm 0 was never tried again")


@pytest.mark.parametrize("policy", [KLUCB(), IMED(), PayoutIMED()], ids=repr)
def test_a_tenth_of_the_feedback_leaves_few_runs_stuck(policy):
    generator, stuck = np.random.default_rng(0), 0
    for run in range(100):
        agent, on_the_best = Agent(policy, 2, (0, 1), seed=0, run=run), 0
        for luck, reported in zip(
            generator.random(10_000).tolist(), (generator.random(10_000) < 0.1).tolist(), strict=True
        ):
            arm = agent.act()
            on_the_best += arm == 0
            if reported:
                agent.update(arm, float(luck < 0.5 - 0.1 * arm))
        stuck += on_the_best < 1000
    # With prompt feedback and a tenth of the steps, IMED leaves about one run in a hundred stuck.
    assert stuck <= stats.binom.ppf(0.9999, 100, 0.01)


class Stopwatch:
    """Its arms are steps, so each reward tells how long it took."""

    def __init__(self):
        self.steps, self.waits = 0, []

    def act(self):
        self.steps += 1
        return self.steps - 1

    def update(self, arm, reward):
        self.waits.append(self.steps - 1 - arm)


@pytest.mark.parametrize("delay", [0.3, 20])
def test_delays_have_their_mean_and_every_reward_comes(delay):
    player = Stopwatch()
    train(player, BanditEnv(probabilities=[1] * 40_000), 40_000, seed=0, delay=delay)
    assert len(player.waits) == 40_000
    assert_mean(player.waits, delay)
    assert_mean(np.equal(player.waits, 0), 1 / (1 + delay))


@pytest.mark.parametrize("policy", [UCB1(), EXP3(), TsallisINF()], ids=repr)
@pytest.mark.parametrize(("delay", "batch_size"), [(0.5, 1), (40, 1), (15, 7), (5000, 1)])
def test_simulate_and_train_meet_the_same_delays(policy, delay, batch_size):
    options = {"delay": delay, "batch_size": batch_size}
    pulls, total, _ = one_run(simulate(KArmedBandit(), {"it": policy}, 2500, 3, 9, **options)["it"], 2)
    agent = Agent(policy, 5, (0, 7), seed=9, run=2)
    assert train(agent, BanditEnv(), 2500, seed=9, run=2, **options) == total
    assert agent.pulls.tolist() == pulls


def test_rewards_may_come_out_of_order():
    agent, generator = Agent(UCB1(), 3, seed=0), np.random.default_rng(0)
    arms, rewards = np.array([agent.act() for _ in range(30)]), generator.random(30)
    in_order = copy.deepcopy(agent)
    in_order.update(arms, rewards)
    agent.update(arms[::-1], rewards[::-1])
    assert agent.estimates == pytest.approx([rewards[arms == arm].mean() for arm in range(3)])
    assert agent.scores == pytest.approx(in_order.scores)
