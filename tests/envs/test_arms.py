"""Arms with features, and arms that react, in the environments."""

import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_gym import BanditEnv, LinearBandit, Problem
from own_problems import Adverts, Shelf


class Stock(Problem):
    """Arm k has k + 1 items, and sells one at each pull while they last."""

    n_arms, reacts, varies, vectorized = 2, True, False, True

    def arms(self, episode):
        return {"left": [1, 2]}

    def mean(self, arm, step):
        return 5.0 * (arm.left > 0)

    def reward(self, arm, step):
        return self.mean(arm, step)

    def change(self, arm, step):
        arm.left -= (step.pulled == arm.number) * (step.paid > 0)


class Tiring(Adverts):
    vectorized = True

    def change(self, arm, step):
        arm.freshness *= 1 - 0.1 * step.uniform() * step.paid * (step.pulled == arm.number)


def test_stock_runs_out_and_has_no_regret():
    env = BanditEnv(Stock())
    for _ in range(2):
        env.reset(seed=0)
        steps = [env.step(arm) for arm in (1, 0, 0, 1, 1)]
        assert [(step[1], step[4]) for step in steps] == [(5, {}), (5, {}), (0, {}), (5, {}), (0, {})]
    with pytest.raises(ValueError, match="reacts to pulls"):
        _ = env.optimal_arms


def test_a_shared_linear_bandit_pays_one_set_of_weights():
    env = gym.make("LinearBandit-v0", n_arms=3, weights=[2, -1], noise=0, shared=True)
    check_env(env.unwrapped, skip_render_check=True)
    context, _ = env.reset(seed=0)
    for arm in [0, 1, 2] * 30:
        means = 2 * context[:, 0] - context[:, 1]
        context, reward, _, _, info = env.step(arm)
        assert (reward, info["regret"]) == (means[arm], means.max() - means[arm])
    weights = LinearBandit(shared=True).arm_fields(np.arange(2, dtype=np.uint64))["weights"]
    assert (weights == weights[:, :1]).all()
    assert (weights[0] != weights[1]).all()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "problem",
    [Stock(), Adverts(), Tiring(), LinearBandit(3, 2, shared=True), Shelf(), Shelf(True), Shelf(True, 0.1)],
    ids=repr,
)
def test_the_vector_environment_equals_single_ones(problem, mode):
    given = {"problem": problem, "max_episode_steps": 70}
    ours = gym.make_vec("KArmedBandit-v0", 3, autoreset_mode=mode, **given)
    theirs = gym.make_vec("KArmedBandit-v0", 3, "sync", {"autoreset_mode": mode}, **given)
    assert data_equivalence(ours.reset(seed=1), theirs.reset(seed=1), exact=True)
    for arms in np.random.default_rng(0).integers(problem.n_arms, size=(80, 3)):
        assert data_equivalence(ours.step(arms), theirs.step(arms), exact=True)


def test_arms_that_react_on_arrays_can_be_reset_one_by_one():
    envs, singles = gym.make_vec("KArmedBandit-v0", 2, problem=Tiring()), [BanditEnv(Tiring()) for _ in range(2)]
    envs.reset(seed=[0, 1])
    for seed, env in enumerate(singles):
        env.reset(seed=seed)
    for step in range(20):
        if step % 7 == 0:
            envs.reset(options={"reset_mask": np.array([False, True])})
            singles[1].reset()
        assert envs.step([0, 1])[1].tolist() == [env.step(arm)[1] for arm, env in enumerate(singles)]
        if step % 3:
            assert envs.expected_rewards.tolist() == [env.expected_rewards.tolist() for env in singles]


def test_arrays_give_the_contexts_of_one_call_for_each_arm():
    plain, on_arrays = BanditEnv(Shelf()), BanditEnv(Shelf(True))
    assert data_equivalence(plain.reset(seed=0), on_arrays.reset(seed=0), exact=True)
    for step in range(100):
        assert data_equivalence(plain.step(step % 4), on_arrays.step(step % 4), exact=True)


def test_slips_are_refused_with_their_cause():
    class Undeclared(Stock):
        reacts = False

    class Early(Stock):
        def reward(self, arm, step):
            return step.pulled

    class Hindsight(Stock):
        hindsight = True

    class Still(Stock):
        change = Problem.change

    class Featureless(Shelf):
        n_features = 0

    class Returns(Shelf):
        def arm_context(self, arm, step):
            return [1, 2, 3]

    class Missing(Shelf):
        def arm_context(self, arm, step):
            step.context[0] = math.nan if arm.number == 2 else 0

    @dataclass(frozen=True)
    class Shrinks(Shelf):
        change_only_adds, has_arm_features = True, False

        def mean(self, arm, step):
            return arm.price

        def change(self, arm, step):
            arm.price *= 0.5

    for make, message in [
        (Undeclared, "must say `reacts = True`"),
        (Early, "only change can read step.pulled"),
        (Hindsight, "has no regret"),
        (Still, "needs the method change"),
        (Featureless, "needs n_features"),
        (Returns, r"arm_context returned \[1, 2, 3\] for arm 0"),
        (Missing, "arm_context gave nan for arm 2"),
        (lambda: Shrinks(True, 1.0), "change gives other numbers on arrays"),
        (lambda: LinearBandit(10**5, 101, shared=True), "arms × features up to 10,000,000"),
        (lambda: LinearBandit(n_features=3, weights=[1, 2], shared=True), "one row of 3 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            make()


ODD = st.sampled_from([None, 0, 1, 2, -1, 2.5, math.nan, 10**9, "2", True, [], [1, 2], [[1, 2]], [math.inf]])


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(["n_arms", "n_features", "noise", "weights", "shared"]), ODD, max_size=2))
def test_any_shared_linear_bandit_is_refused_or_plays(arguments):
    try:
        env = BanditEnv(LinearBandit(**{"shared": True} | arguments))
    except ValueError as error:
        outcome = any(name in str(error) for name in arguments)
    else:
        outcome = env.reset(seed=0)[0] in env.observation_space and math.isfinite(env.step(0)[1])
    assert outcome
