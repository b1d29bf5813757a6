import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_agents import POLICIES, Agent, simulate, train
from bandit_gym import BanditEnv, KArmedBandit
from helpers import one_run, plain_loop

tiny_to_one = st.sampled_from([1e-12, 1.0]) | st.floats(1e-12, 1)
tiny_to_huge = st.sampled_from([1e-12, 1.0, 1e12]) | st.floats(1e-12, 1e12)
amounts = st.sampled_from([0, 1e-12, -1e-12, 1, -1, 1e12, -1e12]) | st.floats(-1e12, 1e12)
chances = st.sampled_from([0, 1]) | st.floats(0, 1)
problems = st.lists(st.tuples(chances, amounts), min_size=1, max_size=6).map(
    lambda arms: KArmedBandit(*zip(*arms, strict=True))
)

PARAMETERS = {
    "alpha": st.just(0) | tiny_to_huge,
    "baseline": st.booleans(),
    "budget": st.none() | st.integers(1, 200),
    "c": st.just(0) | tiny_to_huge,
    "decay": st.floats(0, 100),
    "discount": tiny_to_one,
    "epsilon": chances,
    "forced_exploration": st.floats(0, 100),
    "gamma": tiny_to_one,
    "initial_value": amounts,
    "leader_share": st.none() | st.floats(0.01, 0.99),
    "noise_variance": st.none() | tiny_to_huge,
    "prior": st.none() | st.tuples(tiny_to_huge, tiny_to_huge),
    "prior_mean": st.just(0),
    "prior_variance": st.none() | tiny_to_huge,
    "pulls_per_arm": st.integers(1, 30),
    "ridge": tiny_to_huge,
    "scale": st.just(0) | tiny_to_huge,
    "step_size": tiny_to_one,
    "temperature": tiny_to_huge,
    "textbook": st.booleans(),
    "tolerance": st.just(0) | tiny_to_huge,
    "window": st.integers(1, 30),
}


@pytest.mark.parametrize("kind", POLICIES.values())
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    data=st.data(),
    problem=problems,
    seed=st.integers(0, 2**70),
    steps=st.integers(1, 150),
    batch_size=st.sampled_from([1, 1, 3, 200]),
)
def test_any_policy_on_any_arms(kind, tmp_path_factory, data, problem, seed, steps, batch_size):
    policy = data.draw(
        st.builds(kind, **{name: PARAMETERS.get(name, st.just(value)) for name, value in kind().parameters.items()})
    )
    result = simulate(problem, {"it": policy}, steps, 20, seed, batch_size=batch_size)["it"]
    assert all(np.isfinite(array).all() for array in result.block)
    assert (result.pulls.sum(axis=1) == steps).all()
    assert (np.diff(result.curve["regret"], prepend=0) >= 0).all()
    assert one_run(result, 0) == plain_loop(problem, policy, steps, seed, batch_size=batch_size)

    agent, path = (
        Agent(policy, problem.n_arms, problem.reward_range, seed=seed),
        tmp_path_factory.getbasetemp() / "agent",
    )
    train(agent, BanditEnv(problem), steps, seed=seed)
    agent.save(path)
    loaded = Agent.load(path)
    assert loaded.scores.tolist() == agent.scores.tolist()
    assert train(loaded, BanditEnv(problem), 40, seed=1) == train(agent, BanditEnv(problem), 40, seed=1)
    assert loaded.estimates.tolist() == agent.estimates.tolist()


@pytest.mark.parametrize("name", ["KLUCB", "PayoutIMED", "PayoutGittins"])
@pytest.mark.parametrize("values", [[1e-313, 0, 0, 0], [-6.6e11, 4.2e11, -2.4e11, 1.1e-308]])
def test_amounts_too_small_for_a_logarithm(name, values):
    result = simulate(KArmedBandit([0.2, 0.5, 1, 0.7], values), {"it": POLICIES[name]()}, 90, 200)["it"]
    assert np.isfinite(result.regret).all()
