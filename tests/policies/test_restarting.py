import json
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_agents import (
    EXP3,
    GLRKLUCB,
    RBSDA,
    UCB1,
    Agent,
    Confident,
    EpsilonGreedy,
    GaussianThompson,
    Greedy,
    LinUCB,
    PayoutGittins,
    Policy,
    Restarting,
    Results,
    SharedAgent,
    SlidingWindowUCB,
    figures,
    off_policy_value,
    replay,
    simulate,
)
from bandit_agents.policies.maths import kl
from bandit_agents.rules.change_points import divergence_of_mean
from bandit_agents.simulation.beliefs import beliefs
from bandit_gym import GaussianBandit, KArmedBandit, LinearBandit, SwitchingBandit
from helpers import one_run, plain_loop

SWAP = SwitchingBandit([[0.9, 0.1, 0.3], [0.1, 0.9, 0.3]], [2, 3, 1], [300])


def restarts_after(rewards):
    agent = Agent(Restarting(Greedy()), 1)
    agent.update([0] * len(rewards), rewards)
    return agent.restarts


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 1e-9), (-7, 250), (1e9, 1e9 + 1)])
def test_the_evidence_for_two_amounts_is_that_of_a_coin(low, high):
    # n · H(k / n) against 7 + ln(n / k): two zeros after 100 ones give 9.8 against 10.9, and three 13.6 against 10.5.
    assert restarts_after([high] * 100 + [low] * 20) == [103]
    assert restarts_after([low] * 100 + [high] * 20) == [103]


def test_the_divergence_is_hoeffdings():
    policy = Restarting(Greedy())
    coin = policy.new_arm(watched=10, watched_total=6, watched_squares=12, watched_high=2)
    assert divergence_of_mean(coin, 1.5) == pytest.approx(kl(0.75, 0.3))
    assert divergence_of_mean(coin, 0.2) == pytest.approx(kl(0.1, 0.3))
    # With the mean 0, the variance 1 and the top 3, the coin pays 3 one time in ten, and otherwise -1/3.
    wide = policy.new_arm(watched=100, watched_squares=100, watched_low=-4, watched_high=3)
    assert divergence_of_mean(wide, 1.0) == pytest.approx(kl(0.4, 0.1))


def test_one_wild_reward_is_no_change():
    rewards = np.random.default_rng(0).normal(size=3000)
    rewards[[700, 2047]] = 1e12, -1e12
    assert restarts_after(rewards) == []


@pytest.mark.parametrize("draw", ["normal", "lognormal", "standard_cauchy", "exponential"])
def test_steady_rewards_seldom_restart(draw):
    generator = np.random.default_rng(1)
    alarms = sum(bool(restarts_after(getattr(generator, draw)(size=10_000))) for _ in range(100))
    assert alarms <= 5 + 2 * math.sqrt(100 * 0.05 * 0.95)


def test_a_shift_in_unbounded_rewards_is_found_soon():
    generator = np.random.default_rng(2)
    # A shift of one deviation is half a unit of evidence a reward, at best, and about 11 are needed.
    (when,) = restarts_after(np.append(generator.normal(size=5000), generator.normal(1, size=1000)) * 1e6)
    assert 5000 < when < 5100


def test_a_neglected_arm_that_becomes_the_best_is_found():
    results = simulate(SwitchingBandit(), [Restarting(), PayoutGittins()], runs=100)
    restarting, plain = results.values()
    assert restarting.regret.mean() < 430 < plain.regret.mean()
    assert np.median(restarting.restarts) == 2
    assert not plain.restarts.any()


def test_steady_arms_cost_little():
    result = simulate(KArmedBandit(np.linspace(0.05, 0.95, 10)), {"it": Restarting()}, 20_000, 100)["it"]
    assert result.regret.mean() < 310
    assert result.restarts.mean() < 0.05 + 2 * math.sqrt(0.05 / 100)


@pytest.mark.parametrize(
    "inner", [UCB1(), EXP3(), RBSDA(), SlidingWindowUCB(50), PayoutGittins(), GaussianThompson()], ids=repr
)
def test_after_a_restart_the_policy_is_as_new(inner):
    agent = Agent(Restarting(inner), 3, (0, 1), horizon=1000)
    agent.update([1, 2] + [0] * 103, [0.0, 1.0] + [1.0] * 100 + [0.0] * 3)
    assert (agent.restarts, agent.pulls.tolist()) == ([105], [103, 1, 1])
    new = Agent(Restarting(inner), 3, (0, 1), horizon=895)
    for each in agent, new:
        each.update([0, 1, 1, 2], [1.0, 0.0, 1.0, 0.0])
    (arms, run), (new_arms, new_run) = agent.fields(), new.fields()
    assert repr(arms) == repr(new_arms)
    for name in vars(run).keys() - {"restarts", "restart_times", "probe_rate", "probes_due", "memory"}:
        np.testing.assert_array_equal(getattr(run, name), getattr(new_run, name), name)
    np.testing.assert_array_equal(np.trim_zeros(run.memory), np.trim_zeros(new_run.memory))


@pytest.mark.parametrize("policy", [Restarting(), Restarting(EXP3()), GLRKLUCB()], ids=repr)
@pytest.mark.parametrize("batch_size", [1, 7])
def test_the_simulator_restarts_as_the_plain_loop_does(policy, batch_size):
    result = simulate(SWAP, {"it": policy}, 900, 3, 5, batch_size=batch_size)["it"]
    assert result.restarts[[0, 2]].all()
    assert one_run(result, 2) == plain_loop(SWAP, policy, 900, 5, 2, batch_size)
    plain = simulate(SWAP, {"it": policy}, 900, 1, 5, batch_size=batch_size, compiled=False)["it"]
    assert (one_run(plain, 0), plain.restarts[0]) == (one_run(result, 0), result.restarts[0])


def test_without_probes_or_changes_it_is_the_policy_itself():
    results = simulate(GaussianBandit(), {"plain": UCB1(), "it": Restarting(UCB1(), probing=0)}, 1000, 3)
    assert not results["it"].restarts.any()
    np.testing.assert_array_equal(results["it"].pulls, results["plain"].pulls)


def test_a_probe_goes_on_while_it_beats_the_favourite():
    agent = Agent(Restarting(Greedy()), 2, (0, 1), horizon=10_000, seed=0)
    agent.update([1] * 100 + [0] * 400, [0.0, 0.2] * 50 + [0.4, 0.6] * 200)
    while (arm := agent.act()) == 0:
        agent.update(0, 0.5)
    # The surplus over the favourite's 0.5 is 0.5, then 0.3, then 0.1, and then gone.
    for reward in 1.0, 0.3, 0.3, 0.3:
        assert arm == 1
        agent.update(arm, reward)
        arm, probability = agent.choose()
        assert probability == 1
    assert arm == 0


def test_probes_take_their_share_of_a_batch():
    agent = Agent(Restarting(Greedy()), 100, (0, 1), horizon=10_000, seed=0)
    agent.update([0] * 2000, [0.0, 0.2] * 1000)
    # 0.35 · √(100 / 10,000), of which the favourite's own turn may be one.
    assert 1 - agent.split(1000)[0] == pytest.approx(0.035, abs=0.0021)


def test_in_large_batches_a_rising_arm_is_still_found():
    rising = SwitchingBandit([[0.5, 0.1], [0.5, 0.9]], switch_steps=[20_000])
    assert simulate(rising, {"it": Restarting()}, 40_000, 20, batch_size=2000)["it"].restarts.all()


def test_a_probe_that_is_due_does_not_stand_for_the_policy():
    agent = Agent(Restarting(Greedy()), 2, (0, 1), names=["a", "b"], horizon=10_000, seed=0)
    agent.update([1] * 100 + [0] * 400, [0.0, 0.2] * 50 + [0.4, 0.6] * 200)
    while agent.probabilities[1] == 0:
        agent.update(0, 0.5)
    assert not agent.predict(np.zeros(100))[0].any()
    log = pd.DataFrame({"arm": ["a", "b"] * 100, "reward": [1, 0] * 100, "probability": 0.5})
    assert off_policy_value(log, agent).snips == pytest.approx(1)
    assert agent.act() == 1


def test_a_replay_counts_the_pulls_before_a_restart():
    log = pd.DataFrame({"arm": ["a", "b"] * 4000, "reward": [1, 1] * 3000 + [0, 0] * 1000})
    assert replay(log, {"it": Restarting(UCB1())})["it"].mean_reward == pytest.approx(0.75, abs=0.01)


def test_beliefs_are_in_doubt_again_after_a_restart():
    result = simulate(SwitchingBandit([[1], [0]], switch_steps=[100]), {"it": Restarting(Greedy())}, 105, 1)["it"]
    _, estimates, errors = beliefs(result, 0, np.zeros(105, int), np.repeat([1.0, 0.0], [100, 5]), np.array([0]))
    # n equal rewards have the error 0.5 / n.
    assert errors[[99, 102, 104], 0].tolist() == pytest.approx([0.005, math.inf, 0.25])
    assert estimates[[99, 104], 0].tolist() == [1, 0]


def test_a_sweep_sees_the_policy_inside():
    ax = figures.plot_sweep(simulate(SWAP, [Restarting(EpsilonGreedy(each)) for each in (0.1, 0.3, 0.2)], 50, 3))
    assert ax.lines[0].get_label() == "Restarting(EpsilonGreedy) by epsilon"
    assert list(ax.lines[0].get_xdata()) == [0.1, 0.2, 0.3]


def test_rewards_that_were_awaited_still_count_after_a_restart():
    agent = Agent(Restarting(UCB1()), 2, (0, 1))
    agent.await_reward(1)
    agent.update([0] * 103, [1.0] * 100 + [0.0] * 3)
    agent.cancel(1)
    with pytest.raises(ValueError, match="no choice that awaits"):
        agent.cancel(0)


@dataclass(frozen=True)
class Flipping(LinearBandit):
    vectorized = False

    def mean(self, arm, step):
        return super().mean(arm, step) * (1 if step.number < 2000 else -1)


@pytest.mark.parametrize("shared", [False, True])
def test_with_a_context_it_watches_the_errors(shared):
    policies = {"plain": LinUCB(shared=shared), "it": Restarting(LinUCB(shared=shared))}
    steady = simulate(LinearBandit(shared=shared), {"it": policies["it"]}, 4000, 30)["it"]
    assert steady.restarts.mean() < 0.05 + 2 * math.sqrt(0.05 / 30)
    plain, restarting = simulate(Flipping(shared=shared), policies, 4000, 30).values()
    assert restarting.restarts.all()
    assert restarting.regret.mean() < plain.regret.mean() / 2


@dataclass(frozen=True)
class Optimist(Policy):
    bonus: float = 1.0

    def score(self, arm, run):
        return arm.mean + self.bonus / (arm.pulls + 1)


def test_an_own_policy_is_saved_and_loaded_with_its_restarts():
    agent = Agent(Restarting(Optimist(2.0), probing=3), 2, seed=0, horizon=500)
    agent.update([0] * 120, [1.0] * 100 + [0.0] * 20)
    with pytest.raises(ValueError, match="policy=Optimist"):
        Agent.from_json(agent.to_json())
    for kind in Optimist, agent.policy:
        twin = Agent.from_json(agent.to_json(), kind)
        assert (twin.policy, twin.restarts, twin.pulls.tolist()) == (agent.policy, [103], [120, 0])
        assert twin.fields()[1].horizon == 397
        assert twin.to_json() == agent.to_json()


def test_memory_does_not_grow_and_the_latest_restarts_are_kept():
    agent = Agent(Restarting(Greedy()), 1)
    size = len(json.loads(agent.to_json())["state"]["arms"]["watched_totals"][0])
    agent.update([0] * 20_600, ([1.0] * 100 + [0.0] * 3) * 200)
    assert (agent.n_restarts, agent.restarts) == (200, list(range(101 * 103, 20_601, 103)))
    assert len(json.loads(agent.to_json())["state"]["arms"]["watched_totals"][0]) == size


def test_results_keep_and_show_the_restarts(tmp_path):
    policy = Restarting(EpsilonGreedy(0.2))
    results = simulate(SWAP, policy, 900, 3)
    results.save(tmp_path / "results.npz")
    loaded = Results.load(tmp_path / "results.npz")
    assert loaded[policy.label].policy == policy
    assert loaded[policy.label].restarts.tolist() == [1, 1, 1]
    assert "Restarts" in str(loaded)
    assert loaded.per_run()["restarts"].tolist() == [1, 1, 1]
    restarts = loaded.history(policy.label)["restarts"]
    assert (restarts[:300].max(), restarts[400:].min()) == (0, 1)
    with pytest.raises(ValueError, match=r"policy=Restarting\("):
        loaded.history(policy.label, policy=policy.policy)


def test_all_workers_of_a_service_restart_together(tmp_path):
    first, second = (SharedAgent(tmp_path / "shop.db", Restarting(), ["A"], window=0.5, values=[9]) for _ in range(2))
    for visitor in range(120):
        worker = second if visitor % 2 else first
        worker.choose(visitor, time=1e9 + visitor)
        worker.reward(visitor, visitor < 100, time=1e9 + visitor)
    assert first.agent.restarts == second.agent.restarts == [103]
    for other in PayoutGittins(), Restarting(UCB1()), Restarting(probing=2):
        with pytest.raises(ValueError, match="holds another agent"):
            SharedAgent(tmp_path / "shop.db", other, ["A"], window=0.5, values=[9])


class Blind(Policy):
    def score(self, arm, run):
        return run.context[0] * arm.mean


class Clashing(Greedy):
    def start(self):
        return {"watched": 0.0}


def test_what_cannot_be_restarted_is_refused():
    for policy, words in (UCB1, "must be a Policy"), (Restarting(), "by itself"), (GLRKLUCB(), "by itself"):
        with pytest.raises(ValueError, match=words):
            Restarting(policy)
    for policy, words in (Blind(), "must define merit"), (Clashing(), "has a field 'watched'"):
        with pytest.raises(ValueError, match=words):
            Agent(Restarting(policy), 2, n_features=1)
    with pytest.raises(ValueError, match="winner would not last"):
        Agent(Restarting(Greedy()), 2, stop=Confident())
    agent = Agent(Restarting(Greedy()), 2)
    agent.update(0, 1.0)
    with pytest.raises(ValueError, match="cannot amend"):
        agent.amend(0, 1.0, 0.0)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.floats(-1e100, 1e100), st.integers(1, 150)), min_size=1, max_size=8))
def test_any_stretches_of_rewards_leave_a_sound_agent(stretches):
    agent, counts = Agent(Restarting(Greedy()), 3, seed=0), np.zeros(3)
    for arm, reward, length in stretches:
        agent.update([arm] * length, [reward] * length)
        counts[arm] += length
    assert agent.pulls.tolist() == counts.tolist()
    assert agent.n_restarts < len(stretches)
    assert Agent.from_json(agent.to_json()).act() == agent.act()
