import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import integrate, stats

from bandit_agents import (
    Agent,
    Confident,
    EpsilonGreedy,
    Results,
    StoppingRule,
    TopTwo,
    UniformRandom,
    advise,
    figures,
    simulate,
)
from bandit_agents.rules.moments import joined
from bandit_gym import BanditEnv, GaussianBandit, KArmedBandit
from bandit_gym.tables import Log


def test_sums_of_squares_and_cubes_are_updated_exactly():
    # 0, 0, 3 have the mean 1. With 6 and 6 the mean is 3, and the deviations are −3, −3, 0, 3, 3.
    # Each 6 moves the mean by 1.
    assert joined(6, 6, 3, 2, 1) == pytest.approx((36, 0))
    assert joined(36, 0, 5, -2, 1) == pytest.approx((6, 6))


@pytest.mark.parametrize(("n_arms", "delta"), [(2, 0.05), (7, 0.001)])
def test_the_boundary_is_where_the_mixed_likelihood_ratio_reaches_arms_over_delta(n_arms, delta):
    pulls, rule = 10_000, Confident(delta)
    error, prior = math.sqrt(2 / pulls), math.sqrt(2 / 25)

    def ratio(gap):
        mixed = integrate.quad(lambda true: stats.norm.pdf(gap, true, error) * 2 * stats.norm.pdf(true, 0, prior), 0, 1)
        return mixed[0] / stats.norm.pdf(gap, 0, error)

    run = rule.new_run(n_arms=n_arms, lowest=-3, highest=3)
    for gap in np.linspace(2, 6, 17) * error:
        arms = [rule.new_arm(number=arm, pulls=pulls, mean=arm * gap, squares=pulls) for arm in range(2)]
        assert rule.decide(arms, run) == (1 if ratio(gap) >= n_arms / delta else -1)


@pytest.mark.parametrize(
    ("rates", "most"), [([0.5, 0.45, 0.43, 0.4], 5500), ([0.3, 0.21, 0.2, 0.19, 0.18], 2000)], ids=["A", "B"]
)
def test_garivier_and_kaufmanns_problems(rates, most):
    result = simulate(KArmedBandit(rates, [1] * len(rates)), TopTwo(), 10**5, 500, stop=Confident(0.1))["TopTwo"]
    assert result.steps.mean() < most
    assert (result.recommended != 0).mean() < 0.1


@pytest.mark.parametrize(
    "problem",
    [KArmedBandit([0.04] * 2, [1, 1]), KArmedBandit([0.5, 0.005], [1, 100]), KArmedBandit([0.5] * 10, [1] * 10)],
)
def test_equal_arms_seldom_stop_though_every_pull_is_a_look(problem):
    steps = simulate(problem, TopTwo(), 10_000, 400, stop=Confident())["TopTwo"].steps
    assert (steps < 10_000).mean() < 0.05


def test_a_tolerance_ends_a_test_between_equal_best_arms():
    problem, rule = GaussianBandit([0, 0, -0.25]), Confident(tolerance=0.2)
    result = simulate(problem, {"it": TopTwo(tolerance=0.2)}, 10**5, 300, stop=rule)["it"]
    assert result.steps.max() < 10**5
    assert (result.recommended == 2).mean() < 0.05


def pulls_until_a_winner(arms, rewards, **options):
    agent = Agent(UniformRandom(), arms.max() + 1, stop=Confident(), **options)
    for count, pull in enumerate(zip(arms, rewards, strict=True), 1):
        agent.update(*pull)
        if agent.winner is not None:
            return count, agent.winner
    return None


@pytest.mark.parametrize("seed", range(12))
def test_the_agent_and_advise_stop_together_whatever_the_units(seed):
    generator = np.random.default_rng(seed)
    n_arms = generator.integers(2, 5)
    arms, best = generator.integers(n_arms, size=20_000), generator.integers(n_arms)
    rewards = [
        generator.normal(0.5 * (arms == best)),
        generator.lognormal(size=len(arms)) * (generator.random(len(arms)) < np.where(arms == best, 0.5, 0.2)),
        7.0 * (generator.random(len(arms)) < np.where(arms == best, 0.95, 0.8)),
    ][seed % 3]
    count, winner = pulls_until_a_winner(arms, rewards)
    assert winner == best
    for changed in rewards * 1e-40, rewards * 1e40, rewards + 1000:
        assert pulls_until_a_winner(arms, changed) == (count, winner)
    names = tuple(map(str, range(n_arms)))
    before, after = (advise(Log(names, arms[:rows], rewards[:rows])).winner for rows in (count - 1, count))
    assert after == str(winner)
    # Of more arms, `advise` also lets a rival be beaten by one that does not lead.
    assert before is None or n_arms > 2


def test_an_arm_that_has_never_paid_is_judged_by_what_it_could_pay():
    arms = np.arange(400) % 2
    rewards = (np.arange(400) % 4 == 0) * 1.0
    assert pulls_until_a_winner(arms, rewards, reward_range=(0, 1))[1] == 0
    assert pulls_until_a_winner(arms, rewards, reward_range=(0, 100)) is None
    assert pulls_until_a_winner(arms, rewards, reward_range=(0, 100), values=[1, 100]) is None
    assert pulls_until_a_winner(arms, rewards, reward_range=(0, 100), values=[1, 1])[1] == 0


def test_rewards_that_never_vary_prove_nothing():
    agent = Agent(UniformRandom(), 2, stop=Confident(tolerance=0.1))
    agent.update([0, 1] * 500, [0.0] * 1000)
    assert agent.winner is None


@pytest.mark.parametrize("options", [{"delta": 0}, {"delta": 5}, {"delta": np.nan}, {"tolerance": -1}])
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Confident(**options)


@pytest.mark.parametrize("seed", range(15))
def test_a_simulated_run_stops_where_a_live_one_does_though_it_is_saved_on_the_way(seed, tmp_path):
    generator = np.random.default_rng(seed)
    n_arms = generator.integers(1, 6)
    problem = KArmedBandit(generator.choice([0, 0.2, 0.5, 1], n_arms), generator.choice([-1, 1, 3], n_arms))
    rule = Confident(generator.choice([0.5, 0.01]), generator.choice([0, 0.3]))
    result = simulate(problem, TopTwo(), 600, 1, seed, stop=rule)["TopTwo"]

    env, agent = BanditEnv(problem), Agent(TopTwo(), n_arms, problem.reward_range, seed=seed, stop=rule)
    env.reset(seed=seed)
    for step in range(600):
        if step == 20:
            agent.save(tmp_path / "agent.json")
            agent = Agent.load(tmp_path / "agent.json")
        arm = agent.act()
        agent.update(arm, env.step(arm)[1])
        if agent.winner is not None:
            assert agent.winner == result.recommended[0]
            break
    assert agent.pulls.tolist() == result.pulls[0].tolist()


def test_an_amended_reward_counts_as_if_it_had_come_so():
    arms, rewards = np.arange(2000) % 2, 1.0 * (np.arange(2000) % 10 < 5)
    agent = Agent(UniformRandom(), 2, (0, 50), values=[1, 1], stop=Confident())
    agent.update([0, 1], [1.0, 1.0])
    agent.amend(1, 1.0, 0.0)
    rewards[:2] = 1, 0
    count, _ = pulls_until_a_winner(arms, rewards, reward_range=(0, 50), values=[1, 1])
    agent.update(arms[2 : count - 1], rewards[2 : count - 1])
    assert agent.winner is None
    agent.update(arms[count - 1], rewards[count - 1])
    assert agent.winner == 0


@dataclass(frozen=True)
class SecondAfterTen(StoppingRule):
    tolerance: float = 0.0

    def decide(self, arms, run):
        return 1 if run.pulls >= 10 else -1


def test_an_own_rule_keeps_its_tolerance_and_its_reward_for_each_pull(tmp_path):
    problem, policies = KArmedBandit([1, 1], [1, 0.9]), [EpsilonGreedy(0.1), EpsilonGreedy(0.5)]
    results = simulate(problem, policies, 100, 2, stop=SecondAfterTen(0.2), compiled=False)
    results.save(tmp_path / "results.npz")
    assert [result.error_rate for result in Results.load(tmp_path / "results.npz").values()] == [0, 0]
    assert all(0.9 <= mean <= 1 for mean in figures.plot_sweep(results, measure="reward").lines[0].get_ydata())
