"""`shared=True`: against direct solves, and through all that an agent offers."""

import copy
import math
import pickle
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_agents import UCB1, Agent, LinearThompson, LinUCB, off_policy_value, replay, simulate
from bandit_gym import LinearBandit
from helpers import assert_shares, play_contexts

# Every test has this many features, so that they share their kernels.
FEATURES, NAMES = ["price", "size", "age"], ["a", "b", "c", "d"]
WEIGHTS = np.array([1.0, -0.5, 0.25])
UCB, THOMPSON = LinUCB(shared=True), LinearThompson(shared=True)
both = pytest.mark.parametrize("policy", [UCB, THOMPSON], ids=["LinUCB", "LinearThompson"])


def linear_data(steps, noise=0.5):
    generator = np.random.default_rng(0)
    contexts = generator.normal(size=(steps, 4, 3))
    return contexts, contexts @ WEIGHTS + noise * generator.normal(size=(steps, 4))


def new_agent(policy=UCB):
    return Agent(policy, 4, names=NAMES, features=FEATURES, seed=0)


def trained(policy=UCB):
    play_contexts(agent := new_agent(policy), *linear_data(200, noise=0.1))
    return agent


def weights_of(agent):
    return agent.fields()[1].weights.tolist()


@pytest.mark.parametrize(("alpha", "ridge"), [(1, 1), (0.3, 5)])
def test_the_textbook_linucb_matches_a_direct_solve_pull_for_pull(alpha, ridge):
    contexts, rewards = linear_data(1000)
    gram, total, expected = ridge * np.eye(3), np.zeros(3), []
    for context, row in zip(contexts, rewards, strict=True):
        variances = (context * np.linalg.solve(gram, context.T).T).sum(axis=1)
        expected.append(arm := (context @ np.linalg.solve(gram, total) + alpha * np.sqrt(variances)).argmax())
        gram, total = gram + np.outer(context[arm], context[arm]), total + row[arm] * context[arm]
    assert (
        play_contexts(new_agent(LinUCB(alpha, ridge=ridge, textbook=True, shared=True)), contexts, rewards) == expected
    )


@pytest.mark.parametrize("compiled", [True, False])
def test_every_group_of_arms_gets_the_textbook_index(compiled):
    generator, offered = np.random.default_rng(0), [0, *range(2, 21, 2)]
    rows, paid, shown = generator.normal(size=(9, 3)), generator.normal(size=9), generator.normal(size=(21, 3))
    agent = Agent(LinUCB(textbook=True, shared=True), 21, n_features=3, seed=0, compiled=compiled)
    agent.update([0] * 9, paid, context=rows)
    inverse = np.linalg.inv(np.eye(3) + rows.T @ rows)
    expected = shown @ inverse @ rows.T @ paid + np.sqrt(np.diag(shown @ inverse @ shown.T))
    assert agent.act(context=shown) == expected.argmax()
    np.testing.assert_allclose(agent.scores, expected)
    for shift in range(21):
        best = offered[np.roll(expected, shift)[offered].argmax()]
        assert agent.act(offered, np.roll(shown, shift, axis=0)) == best


def test_the_textbook_thompson_draws_one_set_of_weights_for_all_arms():
    contexts, rewards = linear_data(6)
    rows, paid, shown = contexts[:5, 0], rewards[:5, 0], contexts[5]
    # With a draw for each arm, a row that lies between two others would sometimes win.
    shown[3] = (shown[0] + shown[1]) / 2
    agent = new_agent(LinearThompson(2, textbook=True, shared=True))
    agent.update([0] * 5, paid, context=rows)
    inverse = np.linalg.inv(np.eye(3) + rows.T @ rows)
    draws = np.random.default_rng(1).multivariate_normal(inverse @ rows.T @ paid, 4 * inverse, 10**6)
    expected = np.bincount((draws @ shown.T).argmax(axis=1), minlength=4) / len(draws)
    assert expected[3] == 0
    assert_shares(agent.split(1, context=shown) * 10_000, expected)


@both
def test_the_pulls_do_not_depend_on_units(policy):
    contexts, rewards = linear_data(300)
    moved = play_contexts(new_agent(policy), contexts * [1024, 1 / 64, 2] + [4096, 0, -8], 128 * rewards + 512)
    assert moved == play_contexts(new_agent(policy), contexts, rewards)


@both
def test_a_new_arm_is_judged_by_its_features_at_once(policy):
    agent, others = trained(policy), np.eye(4, 3).tolist()
    assert agent.add_arm("new") == 4
    assert agent.split(1, context=[*others, [3, 0, 0]])[4] > 0.99
    assert agent.split(1, context=[*others, [-3, 0, 0]])[4] < 0.01
    agent.update("a", 1.0, context=others)  # it was chosen before there were five
    with pytest.raises(ValueError, match="a row for each of the 5 arms; got 4 rows"):
        agent.update("new", 1.0, context=others)


@both
def test_a_feature_that_no_pulled_arm_has_had_is_tried(policy):
    agent, context = new_agent(policy), np.eye(4, 3)
    arms = play_contexts(agent, [context] * 300, np.random.default_rng(0).normal([0, 0, 2, 1], size=(300, 4)))
    assert np.bincount(arms).argmax() == 2


def spellings(context):
    frame = pd.DataFrame(context, NAMES, FEATURES)
    yield from (context.tolist(), np.asfortranarray(context), frame, frame.iloc[::-1, ::-1], frame.to_dict("index"))
    yield from (frame.reset_index(drop=True), frame.to_dict("records"), dict(enumerate(context)))
    yield {name: row[::-1] for name, row in frame[::-1].iterrows()}


def test_every_spelling_of_a_context_gives_the_same():
    agent, context = trained(), linear_data(1)[0][0]
    expected = copy.deepcopy(agent)
    arm = expected.act(context=context)
    expected.update(1, 2.0, context=context)
    row = pd.Series(context[1], FEATURES)[::-1]
    for spelling in spellings(context):
        assert agent.predict(spelling, deterministic=True)[0] == (context @ WEIGHTS).argmax()
        assert copy.deepcopy(agent).act(context=spelling) == arm
    for spelling in *spellings(context), context[1], context[1].tolist(), row, row.to_dict():
        (twin := copy.deepcopy(agent)).update("b", 2.0, context=spelling)
        assert weights_of(twin) == weights_of(expected)


def test_lists_of_pulls_take_rows_or_whole_contexts():
    contexts, rewards = linear_data(4)
    arms, paid, expected = [2, 0, 3, 2], rewards[:, 0], new_agent()
    contexts[:] = contexts[0]
    for arm, reward in zip(arms, paid, strict=True):
        expected.update(arm, reward, context=contexts[0])
    frame, rows = pd.DataFrame(contexts[0], NAMES, FEATURES), contexts[0, arms]
    by_pull = pd.DataFrame(rows, columns=FEATURES)
    columns = by_pull.to_dict("list"), pd.Series(list(rows)), pd.Series(list(contexts))
    for spelling in contexts, rows, by_pull, frame, frame.iloc[arms], [frame] * 4, *columns:
        (agent := new_agent()).update(arms, paid, context=spelling)
        assert weights_of(agent) == weights_of(expected)


def test_only_the_arms_on_offer_need_rows():
    agent, rows = trained(), {"b": [0, 0, 0], "d": [2, 0, 0]}
    assert agent.act(["b", "d"], rows) == agent.choose(["d", "b"], rows)[0] == 3
    with pytest.raises(ValueError, match="no row for the arm 'a'"):
        agent.act(context=rows)
    agent.retire_arm("a")
    agent.retire_arm("c")
    assert agent.act(context=rows) == 3


@both
def test_a_saved_or_pickled_agent_goes_on_as_it_would_have(policy):
    agent, data = trained(policy), linear_data(50)
    twins = Agent.from_json(agent.to_json()), pickle.loads(pickle.dumps(agent))
    assert all(twin.policy == policy for twin in twins)
    assert play_contexts(twins[0], *data) == play_contexts(twins[1], *data) == play_contexts(agent, *data)


def test_it_is_still_the_policy_that_it_was_made_from():
    assert isinstance(UCB, LinUCB)
    assert UCB.label == "LinUCB(alpha=1, shared=True)"
    assert replace(UCB, shared=False) == LinUCB() != replace(LinUCB(), shared=True) == UCB
    with pytest.raises(ValueError, match="shared must be True or False"):
        LinUCB(shared="yes")

    @dataclass(frozen=True)
    class Worst(LinUCB):
        def score(self, arm, run):
            return -self.predict(arm, run)[0]

    agent = Agent(Worst(shared=True, textbook=True), 2, n_features=1, compiled=False)
    agent.update(0, 1.0, context=[1.0])
    assert agent.act(context=[[2.0], [1.0]]) == 1


def test_for_env_and_predict_take_the_observations():
    envs = gym.make_vec("LinearBandit-v0", 6, n_arms=4, weights=WEIGHTS, shared=True)
    agent, (observations, _) = Agent.for_env(UCB, envs), envs.reset(seed=0)
    play_contexts(agent, *linear_data(50, noise=0))
    assert agent.predict(observations, deterministic=True)[0].tolist() == envs.expected_rewards.argmax(axis=1).tolist()
    assert agent.predict(observations[0])[0].shape == ()


def test_a_mismatch_is_refused_with_its_cause():
    for problem, found in (LinearBandit(), "one context of 10 features"), ("KArmedBandit-v0", "no features"):
        with pytest.raises(ValueError, match=f"needs a row of features for each arm.*shows {found}"):
            simulate(problem, UCB)
    with pytest.raises(ValueError, match="needs a row of features for each arm"):
        Agent.for_env(UCB, gym.make("SegmentBandit-v0"))
    with pytest.raises(ValueError, match="needs n_features"):
        Agent(UCB, 4)
    with pytest.raises(ValueError, match="a row of 3 features for each of the 4 arms"):
        new_agent().act(context=np.ones(3))
    with pytest.raises(ValueError, match="shared=True"):
        Agent(LinUCB(), 4, n_features=3, compiled=False).act(context=np.ones((4, 3)))
    wide = gym.make("LinearBandit-v0", n_arms=2000, shared=True)
    with pytest.raises(ValueError, match="would read 20,000 features"):
        Agent.for_env(LinUCB(), wide)
    assert Agent.for_env(UCB1(), wide, compiled=False).n_features == 0


def test_a_log_cannot_judge_it():
    log = pd.DataFrame({"arm": NAMES * 50, "reward": [0, 1] * 100, "probability": 0.25})
    for judge, target in (replay, [UCB]), (off_policy_value, new_agent()):
        with pytest.raises(ValueError, match="no features for the arms that were not pulled"):
            judge(log, target)


NUMBERS = st.sampled_from([0, 1.5, -2.0, True, math.nan, math.inf, 1e200, 10**400, None, "x"])
KEYS = st.sampled_from([*NAMES, *FEATURES, 0, 1, 2, 3, 7, None])
JUNK = st.recursive(NUMBERS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4))
ROWS = st.lists(NUMBERS, min_size=3, max_size=3) | st.just([1.0, 2.0, 3.0]) | JUNK
FRAMES = st.builds(
    lambda index, columns, number: pd.DataFrame(number, index, columns),
    st.lists(KEYS, max_size=4) | st.just(NAMES),
    st.lists(KEYS, max_size=3) | st.just(FEATURES),
    st.sampled_from([1.0, math.nan, "x"]),
)
ARRAYS = st.builds(np.full, st.lists(st.sampled_from([0, 2, 3, 4]), max_size=3), st.sampled_from([1.0, math.nan]))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(JUNK | FRAMES | ARRAYS | st.lists(ROWS, min_size=4, max_size=4) | st.dictionaries(KEYS, ROWS, max_size=4))
def test_any_context_is_taken_or_refused_with_no_change(context):
    agent = Agent(UCB, 4, names=NAMES, n_features=3, seed=0)
    for call in (
        lambda: agent.act(context=context),
        lambda: agent.act(["b"], context),
        lambda: agent.update(1, 1.0, context=context),
        lambda: agent.update([1, 0], [1.0, 0.0], context=context),
        lambda: agent.predict(context),
    ):
        before = agent.to_json()
        try:
            call()
        except ValueError as error:
            outcome = "context" in str(error) and agent.to_json() == before
        else:
            outcome = np.isfinite(weights_of(agent)).all()
        assert outcome
