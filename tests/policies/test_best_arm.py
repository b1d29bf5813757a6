import math

import numpy as np
import pytest

from bandit_agents import Agent, Confident, SuccessiveRejects, TopTwo, simulate
from bandit_gym import GaussianBandit, KArmedBandit
from helpers import assert_mean


def play(agent, rewards, steps):
    for _ in range(steps):
        arm = agent.act()
        agent.update(arm, rewards[arm])
    return agent.pulls.tolist()


def test_successive_rejects_keeps_to_the_papers_schedule():
    # ½ + ½ + ⅓ + ¼ = 19/12, so the quotas are 96 · 12/19 over 4, 3 and 2, rounded up: 16, 21 and 31.
    for agent in Agent(SuccessiveRejects(100), 4), Agent(SuccessiveRejects(), 4, horizon=100):
        assert play(agent, [2.0, 0.0, 3.0, 1.0], 100) == [31, 16, 32, 21]


@pytest.mark.parametrize(
    ("rates", "steps", "error"),
    [([0.5] + [0.4] * 19, 2000, 0.184), ([0.5, 0.42, 0.4, 0.4, 0.35, 0.35], 600, 0.146)],
)
def test_successive_rejects_errs_as_often_as_an_independent_script(rates, steps, error):
    result = simulate(KArmedBandit(rates, [1] * len(rates)), {"it": SuccessiveRejects()}, steps, 3000)["it"]
    assert_mean(result.recommended != 0, error, rounding=0.003)


def test_successive_rejects_breaks_ties_at_random():
    last = [np.argmax(play(Agent(SuccessiveRejects(20), 3, seed=seed), [0.0] * 3, 30)) for seed in range(300)]
    for arm in range(3):
        assert_mean(np.equal(last, arm), 1 / 3)


def test_with_no_horizon_a_rejected_arm_gets_another_chance():
    agent = Agent(SuccessiveRejects(), 3, seed=0)
    play(agent, [0.0, 1.0, 2.0], 30)
    play(agent, [3.0, 1.0, 2.0], 2000)
    assert agent.predict(0, deterministic=True)[0] == 0


def test_successive_rejects_goes_on_when_its_arms_change():
    agent = Agent(SuccessiveRejects(30), 3, seed=0)
    play(agent, [0.0, 1.0, 2.0], 40)
    assert agent.act(available=[True, True, False]) == 1
    agent.retire_arm(2)
    assert agent.act() == 1
    agent.add_arm("new")
    play(agent, [0.0, 1.0, 2.0, 5.0], 40)
    assert agent.act() == 3


# TopTwo's balance of 390 pulls is √2 : 1 : 1.
@pytest.mark.parametrize(("policy", "choices"), [(TopTwo(), [62, 14, 14]), (SuccessiveRejects(), [30] * 3)], ids=str)
def test_pending_pulls_count_in_the_allocation(policy, choices):
    agent = Agent(policy, 3, (0, 1), seed=0, horizon=10_000)
    agent.update([0] * 100 + [1] * 100 + [2] * 100, [k < wins for wins in (50, 48, 48) for k in range(100)])
    assert np.bincount([agent.act() for _ in range(90)], minlength=3).tolist() == pytest.approx(choices, abs=1)


@pytest.mark.parametrize(
    ("policy", "problem", "shares"),
    [
        # Equal rivals have equal shares, and the squares of theirs add up to the square of the leader's.
        (TopTwo(), GaussianBandit([1, 0, 0, 0, 0]), [1 / 3] + [1 / 6] * 4),
        (TopTwo(), GaussianBandit([1, 0], [1, 3]), [1 / 4, 3 / 4]),
        (TopTwo(0.5), GaussianBandit([1, 0, 0, 0, 0]), [1 / 2] + [1 / 8] * 4),
    ],
)
def test_top_two_reaches_the_best_allocation(policy, problem, shares):
    pulls = simulate(problem, {"it": policy}, 20_000, 20)["it"].pulls
    assert (pulls.mean(axis=0) / 20_000).tolist() == pytest.approx(shares, abs=0.01)


def test_top_twos_challenger_has_the_least_cost():
    # With one more reward at the end of the range, 0 for the leader and 1 for the rival, both variances are ¼ · 24/25.
    agent = Agent(TopTwo(), 2, (0, 1))
    agent.update([0] * 4 + [1] * 4, [1, 1, 1, 0, 1, 0, 0, 0])
    # The third moments are ∓0.048, so the gap's variance, 0.12, gains 2/3 · 0.5 · (2 · 0.048/16) / 0.12.
    assert agent.scores[1] == pytest.approx(-(0.5**2 / (2 * (0.12 + 1 / 60)) + math.log(4)))


def test_an_arm_with_a_tiny_known_value_does_not_hold_up_the_search():
    plain, crowded = KArmedBandit([0.5, 0.4], [10, 10]), KArmedBandit([0.5, 0.4, 1], [10, 10, 0.001])
    steps = [
        simulate(problem, TopTwo(), 10**5, 300, stop=Confident(delta), known_values=True)["TopTwo"].steps.mean()
        for problem, delta in [(plain, 0.02), (crowded, 0.03)]
    ]
    assert steps[1] == pytest.approx(steps[0], rel=0.25)
