"""What every policy must do, on every problem that it supports."""

import copy
import dataclasses
import pickle
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from bandit_agents import POLICIES, Agent, Greedy, Policy, SlidingWindowUCB, TopTwo, UniformRandom, policies, simulate
from bandit_gym import GaussianBandit, KArmedBandit, RandomBernoulliBandit, SwitchingBandit
from helpers import assert_same_results, assert_shares, one_run, plain_loop

PROBLEMS = {
    "reference": KArmedBandit(),
    "negative": KArmedBandit([0.9, 0.2, 0.6], [-3, -2, -4]),
    "testbed": GaussianBandit(),
    "drifting": GaussianBandit([0, 1, 2], [1, 2, 0.5], drift=0.02),
    "random": RandomBernoulliBandit(4),
    "switching": SwitchingBandit([[0.9, 0.7, 0.1], [0.7, 0.9, 0.1]], [[2, 2, 1], [2, 3, 1]], [150]),
}
ALL = [SlidingWindowUCB(100) if kind is SlidingWindowUCB else kind() for kind in POLICIES.values()]

every_policy = pytest.mark.parametrize("policy", ALL, ids=list(POLICIES))
# A policy and a problem meet only in the loop. So only three policies play the Gaussian problems, which each need
# loops of their own. All the others share theirs.
ON_EVERY_PROBLEM = ("EpsilonGreedy", "GradientBandit", "GaussianThompson")
every_pair = pytest.mark.parametrize(
    ("policy", "problem"),
    [
        pytest.param(policy, problem, id=f"{type(policy).__name__}-{name}")
        for policy in ALL
        for name, problem in PROBLEMS.items()
        if type(policy).__name__ in ON_EVERY_PROBLEM or not isinstance(problem, GaussianBandit)
    ],
)


def play(agent, steps):
    arms = []
    for step in range(steps):
        arms.append(agent.act())
        agent.update(arms[-1], float((step + arms[-1]) % 3 == 0) * (arms[-1] + 1))
    return arms


def new_agent(policy):
    return Agent(policy, 4, (0, 4), seed=3)


def test_every_policy_file_is_listed():
    modules = [
        import_module(f"{policies.__name__}.{path.stem}") for path in Path(policies.__file__).parent.glob("*.py")
    ]
    kinds = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    bases = {base for kind in kinds for base in kind.__bases__}
    assert {kind for kind in kinds - bases if issubclass(kind, Policy) and kind.__name__[0] != "_"} <= set(
        POLICIES.values()
    )


@every_pair
def test_the_simulator_equals_the_plain_loop(policy, problem):
    assert_equals_the_plain_loop(policy, problem, 1)


@every_policy
@pytest.mark.parametrize("name", ["reference", "switching"])
def test_so_it_does_in_batches(policy, name):
    assert_equals_the_plain_loop(policy, PROBLEMS[name], 37)


def assert_equals_the_plain_loop(policy, problem, batch_size):
    many = simulate(problem, {"it": policy}, 600, 70, 7, batch_size=batch_size)["it"]
    for run in 0, 2, 69:
        assert one_run(many, run) == plain_loop(problem, policy, 600, 7, run, batch_size)
    if type(policy).__name__ in ON_EVERY_PROBLEM:
        # So few runs are played in a single lane, as an agent's are.
        few = simulate(problem, {"it": policy}, 600, 3, 7, batch_size=batch_size)["it"]
        assert [one_run(few, run) for run in range(3)] == [one_run(many, run) for run in range(3)]


@every_policy
@pytest.mark.parametrize("batch_size", [1, 37])
def test_uncompiled_it_makes_the_same_pulls(policy, batch_size):
    compiled = simulate(KArmedBandit(), {"it": policy}, 150, 70, batch_size=batch_size)["it"]
    plain = simulate(KArmedBandit(), {"it": policy}, 150, 1, batch_size=batch_size, compiled=False)["it"]
    assert one_run(plain, 0) == one_run(compiled, 0)
    assert plain.recommended[0] == compiled.recommended[0]


@every_pair
def test_it_clearly_beats_random_play(policy, problem):
    if isinstance(policy, UniformRandom):
        assert_shares(simulate(problem, policy, 1000)["UniformRandom"].pulls.sum(axis=0), 1 / problem.n_arms)
        return
    if isinstance(policy, TopTwo):
        # It earns nothing by its pulls, so it is judged by the arm that it names, against a guess after one pull.
        found, guessed = (simulate(problem, {"it": policy}, steps, 200)["it"].simple_regret for steps in (3000, 1))
        assert (guessed - found).mean() > 4 * (guessed - found).std() / np.sqrt(200)
        return
    results = simulate(problem, {"it": policy, "random": UniformRandom()}, 3000, 200)
    gain = results["random"].regret - results["it"].regret
    assert gain.mean() > 4 * gain.std() / np.sqrt(200)
    assert (results["it"].pulls.sum(axis=1) == 3000).all()


@every_policy
def test_results_depend_on_the_seed_alone(policy):
    alone = simulate(KArmedBandit(), {"it": policy}, 200, 600, seed=1, threads=1)
    in_company = simulate(KArmedBandit(), {"other": Greedy(), "it": policy}, 200, 600, seed=1, threads=2)
    assert_same_results(alone, {"it": in_company["it"]})
    assert (
        simulate(KArmedBandit(), {"it": policy}, 200, 600, seed=2)["it"].total_reward != alone["it"].total_reward
    ).any()


@every_policy
def test_with_no_feedback_all_arms_are_alike(policy):
    pulls = simulate(KArmedBandit(), {"it": policy}, 50, 500, batch_size=50)["it"].pulls
    assert_shares(pulls.sum(axis=0), 0.2)


@every_policy
def test_a_reset_agent_acts_like_a_new_one(policy):
    agent = new_agent(policy)
    play(agent, 150)
    agent.reset(seed=3)
    assert play(agent, 150) == play(new_agent(policy), 150)


@every_policy
@pytest.mark.parametrize("steps", [0, 50, 450])
def test_a_saved_or_copied_agent_goes_on_exactly(policy, steps, tmp_path):
    agent = new_agent(policy)
    play(agent, steps)
    waiting = agent.act()
    agent.save(tmp_path / "agent.json")
    twins = [Agent.load(tmp_path / "agent.json"), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    for each in agent, *twins:
        each.update(waiting, 1.0)
    arms = play(agent, 200)
    for twin in twins:
        assert play(twin, 200) == arms
        assert twin.scores.tolist() == agent.scores.tolist()


@every_policy
def test_bad_input_and_looking_change_nothing(policy):
    agent = new_agent(policy)
    play(agent, 30)
    twin = copy.deepcopy(agent)
    bad = [
        (0, np.nan),
        (0, np.inf),
        (0, "1"),
        (0, None),
        (-1, 1.0),
        (4, 1.0),
        (1.5, 1.0),
        ([0, 4], [1, 1]),
        ([0, 1], [1]),
    ]
    if policy.reward_range != "ignored":
        bad += [(0, 4.5), (0, -0.5), ([0, 1], [1.0, 4.5])]
    for arm, reward in bad:
        with pytest.raises(ValueError, match=r"^(arm|reward)"):
            agent.update(arm, reward)
    assert agent.probabilities.sum() == pytest.approx(1)
    assert play(agent, 100) == play(twin, 100)


@every_policy
def test_every_parameter_is_checked(policy):
    for name in policy.parameters:
        for value in np.nan, np.inf, "0.1", -1e200:
            with pytest.raises(ValueError, match=name):
                dataclasses.replace(policy, **{name: value})
    assert dataclasses.replace(policy) == policy


@every_policy
def test_only_available_arms_are_chosen(policy):
    agent, generator = new_agent(policy), np.random.default_rng(0)
    for mask in generator.random((600, 4)) < 0.5:
        if mask.any():
            arm = agent.act(mask)
            assert mask[arm]
            agent.update(arm, float(arm))
    everything = copy.deepcopy(agent)
    assert [everything.act([True] * 4) for _ in range(50)] == [agent.act() for _ in range(50)]


@every_policy
def test_logged_arrays_equal_single_updates(policy):
    generator = np.random.default_rng(0)
    arms, rewards = generator.integers(4, size=300), generator.integers(5, size=300)
    at_once, one_by_one = new_agent(policy), new_agent(policy)
    at_once.update(arms, rewards)
    for pull in zip(arms, rewards, strict=True):
        one_by_one.update(*pull)
    assert at_once.pulls.tolist() == np.bincount(arms).tolist()
    assert at_once.scores.tolist() == one_by_one.scores.tolist()


@pytest.mark.parametrize("scale", [1e-12, 0.37, 1000, 1e12])
@pytest.mark.parametrize("policy", [policy for policy in ALL if policy.reward_range != "ignored"], ids=repr)
def test_policies_that_use_the_range_ignore_the_scale(policy, scale):
    reference = KArmedBandit()
    scaled = KArmedBandit(reference.probabilities, np.multiply(reference.values, scale))
    first, second = (simulate(problem, {"it": policy}, 500, 64)["it"].pulls for problem in (reference, scaled))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("policy", [policy for policy in ALL if policy.reward_range == "required"], ids=repr)
def test_unbounded_rewards_are_refused(policy):
    with pytest.raises(ValueError, match="needs bounded rewards"):
        simulate(GaussianBandit(), policy)
    with pytest.raises(ValueError, match="needs bounded rewards"):
        Agent(policy, 2)
