"""LinUCB and LinearThompson, against direct solves and on features as they come."""

import copy
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_agents import UCB1, Agent, LinearThompson, LinUCB, simulate, train
from bandit_gym import BanditEnv, LinearBandit, SegmentBandit
from helpers import assert_mean, assert_shares, play_contexts

# Every test has this many features, so that they share their kernels. With the intercept it is more than one vector.
FEATURES, ARMS = 9, 3
both = pytest.mark.parametrize("policy", [LinUCB(), LinearThompson()], ids=["LinUCB", "LinearThompson"])


def linear_data(rows, seed=0, noise=0.5):
    generator = np.random.default_rng(seed)
    contexts = generator.normal(size=(rows, FEATURES))
    means = contexts @ generator.normal(size=(FEATURES, ARMS)) / 3
    return contexts, means + noise * generator.normal(size=means.shape)


def new_agent(policy, n_arms=ARMS):
    return Agent(policy, n_arms, n_features=FEATURES, seed=0)


def posterior(contexts, rewards, ridge, context):
    """The textbook's mean and variance, by a direct solve."""
    gram = ridge * np.eye(FEATURES) + contexts.T @ contexts
    return context @ np.linalg.solve(gram, contexts.T @ rewards), context @ np.linalg.solve(gram, context)


@pytest.mark.parametrize(("alpha", "ridge"), [(1, 1), (0.3, 5)])
def test_the_textbook_linucb_matches_a_direct_solve_pull_for_pull(alpha, ridge):
    contexts, rewards = linear_data(400)
    arms = np.array(play_contexts(new_agent(LinUCB(alpha, ridge=ridge, textbook=True)), contexts, rewards))
    for step, context in enumerate(contexts):
        seen = [np.flatnonzero(arms[:step] == arm) for arm in range(ARMS)]
        found = [posterior(contexts[rows], rewards[rows, arm], ridge, context) for arm, rows in enumerate(seen)]
        bounds = [mean + alpha * math.sqrt(variance) for mean, variance in found]
        # Arms without data tie.
        assert bounds[arms[step]] == pytest.approx(max(bounds), abs=1e-12)


def test_the_textbook_thompson_draws_from_the_posterior():
    contexts, rewards = linear_data(25)
    agent, context = new_agent(LinearThompson(2, textbook=True), 2), contexts[24]
    agent.update([0, 1] * 12, rewards[:24, 0], context=contexts[:24])
    first, second = (posterior(contexts[arm:24:2], rewards[arm:24:2, 0], 1, context) for arm in (0, 1))
    chance = (1 + math.erf((first[0] - second[0]) / (2 * math.sqrt(2 * (first[1] + second[1]))))) / 2
    assert_shares(np.bincount([agent.act(context=context) for _ in range(4000)]), [chance, 1 - chance])
    assert_mean([agent.choose(context=context)[0] == 0 for _ in range(100)], chance)
    assert_shares(agent.split(1, context=context) * 10_000, [chance, 1 - chance])


def awkward_contexts(rows):
    generator = np.random.default_rng(1)
    contexts = generator.normal(size=(rows, FEATURES))
    contexts[:, 0] = 1.7e9 + generator.exponential(30, rows).cumsum()
    contexts[:, 1], contexts[:, 2] = 7.0, 1000 * contexts[:, 3]
    contexts[:, 4] = generator.random(rows) < 100 / rows
    contexts[: rows // 2, 5] = 0.0
    contexts[:2, 6] = 0.0, 1e-12
    return contexts


@pytest.mark.parametrize("textbook", [False, True])
def test_a_million_updates_stay_within_rounding_of_a_direct_solve(textbook):
    rows = 10**6
    contexts, agent = awkward_contexts(rows), new_agent(LinUCB(textbook=textbook), 1)
    rewards = (contexts - contexts[0]) @ [1e-7, 0, 0, 1, 2, 3, 4, 5, 6] + np.random.default_rng(2).normal(size=rows)
    agent.update(np.zeros(rows, int), rewards, context=contexts)
    (arm,), run = agent.fields()
    points = (contexts - run.origin[:FEATURES]) / run.unit[:FEATURES]
    prior = np.diag(np.sqrt(run.penalty[:FEATURES]))
    if not textbook:
        points, prior = np.c_[points, np.ones(rows)], np.c_[prior, np.zeros(FEATURES)]
    system = np.r_[points, prior]
    lengths = np.linalg.norm(system, axis=0)
    weights = np.linalg.lstsq(system / lengths, np.r_[rewards, np.zeros(FEATURES)])[0] / lengths
    np.testing.assert_allclose(points @ arm.weights[: len(weights)], points @ weights, rtol=0, atol=1e-8)


@both
def test_the_pulls_ignore_the_units_and_offsets_of_features_and_rewards(policy):
    contexts, rewards = linear_data(600)
    contexts[:, 0], contexts[:, 1], contexts[:300, 2] = contexts[:, 0] > 2, contexts[:, 3], 0
    units, offsets = np.array([0.1, 3, 1e-30, -1, 1e30, 60, 1, 1, 7]), np.array([0.7, 0, 0, 5, 0, 1.7e9, -40, 0, 0])
    arms = play_contexts(new_agent(policy), contexts, rewards)
    assert play_contexts(new_agent(policy), contexts * units + offsets, rewards) == arms
    assert play_contexts(new_agent(policy), contexts, 1e-9 * rewards) == arms
    assert play_contexts(new_agent(policy), contexts, 250 * rewards - 4000) == arms


@both
def test_constant_columns_change_no_pull(policy):
    contexts, rewards = linear_data(300)
    first, second = np.c_[contexts[:, :5], np.zeros((300, 4))], np.c_[np.full((300, 4), 1e9), contexts[:, :5]]
    assert play_contexts(new_agent(policy), first, rewards) == play_contexts(new_agent(policy), second, rewards)


@both
def test_it_learns_an_intercept_and_a_late_feature_among_awkward_columns(policy):
    contexts = awkward_contexts(4000)
    means = np.c_[np.full(4000, 100.5), 100 + contexts[:, 5], 100 + contexts[:, 3]]
    arms = play_contexts(new_agent(policy), contexts, means + np.random.default_rng(3).normal(0, 0.3, means.shape))
    regrets = (means.max(axis=1) - means[np.arange(4000), arms])[3000:]
    # Missing feature 5 would lose about 0.15 a pull, the mean of (x - max(y, ½))⁺ for normal x and y.
    assert regrets.mean() < 0.015


@both
def test_lists_pandas_rows_and_arrays_are_alike(policy):
    contexts, rewards = linear_data(60)
    arms = play_contexts(new_agent(policy), contexts, rewards)
    assert play_contexts(new_agent(policy), contexts.tolist(), rewards) == arms
    assert play_contexts(new_agent(policy), np.asfortranarray(contexts), rewards) == arms
    assert play_contexts(new_agent(policy), [row for _, row in pd.DataFrame(contexts).iterrows()], rewards) == arms


@both
def test_a_bad_context_is_refused_and_changes_nothing(policy):
    contexts, rewards = linear_data(80)
    agent = new_agent(policy)
    play_contexts(agent, contexts[:40], rewards[:40])
    twin, good = copy.deepcopy(agent), [1.0] * (FEATURES - 1)
    for bad in None, good, [*good, 1.0, 1.0], [*good, "x"], [*good, None], [*good, math.inf], np.r_[good, math.nan]:
        with pytest.raises(ValueError, match=r"^context"):
            agent.act(context=bad)
        with pytest.raises(ValueError, match=r"^context"):
            agent.update(0, 1.0, context=bad)
        with pytest.raises(ValueError, match=r"^context"):
            agent.update([0, 1], [1.0, 1.0], context=[contexts[0], bad])
    assert play_contexts(agent, contexts[40:], rewards[40:]) == play_contexts(twin, contexts[40:], rewards[40:])
    assert agent.scores.tolist() == twin.scores.tolist()


@both
def test_an_added_arm_is_learned_and_a_mask_is_kept(policy):
    contexts, rewards = linear_data(1500, noise=0)
    agent = new_agent(policy, 2)
    play_contexts(agent, contexts[:500], rewards[:500])
    agent.add_arm()
    play_contexts(agent, contexts[500:1000], rewards[500:1000])
    predicted = agent.predict(contexts[1000:], deterministic=True)[0]
    # Without the new arm, two rows in three would be right.
    assert (predicted == rewards[1000:].argmax(axis=1)).mean() > 0.95
    assert {agent.act([False, True, True], context=context) for context in contexts[1000:]} == {1, 2}


def test_pending_pulls_spread_a_batch_over_arms_that_may_be_the_best():
    agent, context = new_agent(LinUCB()), np.ones(FEATURES)
    assert np.bincount([agent.act(context=context) for _ in range(300)]).tolist() == [100] * 3
    # The means are 0.50, 0.49 and 0.1, from 100 rewards each.
    rewards = np.concatenate([np.arange(100) < sales for sales in (50, 49, 10)])
    agent.update(np.repeat([0, 1, 2], 100), rewards * 1.0, context=np.tile(context, (300, 1)))
    shares = agent.split(1000, context=context)
    assert shares[0] > shares[1] > 0.2
    assert shares[2] == 0


@pytest.mark.parametrize("options", [{}, {"batch_size": 7}, {"delay": 20}], ids=str)
def test_the_simulator_equals_the_live_agent(options):
    problem = LinearBandit(ARMS, FEATURES)
    result = simulate(problem, {"it": LinUCB()}, 300, 2, seed=4, **options)["it"]
    agent = Agent.for_env(LinUCB(), BanditEnv(problem), seed=4)
    train(agent, BanditEnv(problem), 300, seed=4, **options)
    assert agent.pulls.tolist() == result.pulls[0].tolist()


@both
def test_no_run_is_stuck_on_a_noisy_linear_problem(policy):
    # Random play loses 0.85 a pull, the mean of the highest of three normal draws. Never pulling one arm loses 0.28.
    regret = simulate(LinearBandit(ARMS, FEATURES), {"it": policy}, 5000, 200)["it"].regret
    assert regret.max() < 0.28 / 4 * 5000


@pytest.mark.parametrize("kind", [LinUCB, LinearThompson])
def test_the_defaults_beat_the_textbook_and_no_context_on_low_conversion_rates(kind):
    problem = SegmentBandit(0.02 + 0.03 * np.eye(ARMS)[np.arange(FEATURES) % ARMS])
    policies = {"default": kind(), "textbook": kind(textbook=True), "blind": UCB1()}
    results = simulate(problem, policies, 20_000, 40)
    for rival in "textbook", "blind":
        gain = results[rival].regret - results["default"].regret
        assert gain.mean() > 4 * gain.std() / math.sqrt(40)


@pytest.mark.parametrize(("n_arms", "n_features"), [(2, 1001), (101, 1000)])
def test_too_many_features_are_refused(n_arms, n_features):
    with pytest.raises(ValueError, match="at most 1,000 features"):
        Agent(LinUCB(), n_arms, n_features=n_features)


@both
def test_the_rule_gives_the_same_scores_in_plain_python(policy):
    contexts, rewards = linear_data(100)
    agent, run = new_agent(policy), policy.new_run(n_arms=ARMS, n_features=FEATURES)
    arms = [policy.new_arm(run, number=number) for number in range(ARMS)]
    for step, (run.context, row) in enumerate(zip(contexts, rewards, strict=True)):
        pulled = arms[step % ARMS]
        agent.update(pulled.number, row[pulled.number], context=run.context)
        run.pulls, pulled.pulls = run.pulls + 1, pulled.pulls + 1
        policy.learn(pulled, run, row[pulled.number])
        for arm in arms:
            policy.learn_every_arm(arm, run, row[pulled.number], arm is pulled)
    policy.survey(arms, run)
    agent.act(context=run.context)
    compiled, compiled_run = agent.fields()
    for ours, theirs in zip(arms, compiled, strict=True):
        np.testing.assert_allclose(policy.predict(ours, run), policy.predict(theirs, compiled_run), rtol=1e-9)


numbers = st.sampled_from([0.0, 1.0, -1.0, 5e-324, 1e-200, 1.7e9, 1e100, -1e100]) | st.floats(-1e100, 1e100)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    policy=st.builds(LinUCB, textbook=st.booleans()) | st.builds(LinearThompson, textbook=st.booleans()),
    values=st.lists(numbers, min_size=1, max_size=6),
    amounts=st.lists(numbers, min_size=1, max_size=4),
    seed=st.integers(0, 1000),
    batch_size=st.sampled_from([1, 1, 5]),
)
def test_any_contexts_give_a_choice_and_survive_saving(tmp_path_factory, policy, values, amounts, seed, batch_size):
    generator, agent = np.random.default_rng(seed), new_agent(policy)
    for _ in range(60 // batch_size):
        contexts, masks = generator.choice(values, (batch_size, FEATURES)), generator.random((batch_size, ARMS)) < 0.7
        masks[:, 0] = True
        arms = [agent.act(mask, context=context) for mask, context in zip(masks, contexts, strict=True)]
        assert masks[np.arange(batch_size), arms].all()
        agent.update(arms[::-1], generator.choice(amounts, batch_size), context=contexts[::-1])
    agent.save(path := tmp_path_factory.getbasetemp() / "linear_agent.json")
    contexts, rewards = generator.choice(values, (10, FEATURES)), generator.choice(amounts, (10, ARMS))
    assert play_contexts(Agent.load(path), contexts, rewards) == play_contexts(agent, contexts, rewards)
