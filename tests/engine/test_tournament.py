"""Faster ways of choosing pick what the plain scan picks, and runs are divided by the experiment alone."""

import numpy as np
import pytest

from bandit_agents import Agent, Arm, BetaThompson, EpsilonGreedy, Policy, Run, Softmax, simulate
from bandit_agents.policies.maths import exp, log
from bandit_agents.results.experiment import Experiment
from bandit_agents.simulation.compiled import CompiledRunner
from bandit_gym import KArmedBandit


# A score that reads the run is not kept, so these scan every arm.
class ScanningGreedy(EpsilonGreedy):
    def score(self, arm, run):
        return arm.mean + 0 * run.pulls


class ScanningSoftmax(Softmax):
    def score(self, arm, run):
        return arm.mean + 0 * run.pulls


@pytest.mark.parametrize("n_arms", [17, 256])
@pytest.mark.parametrize(("fast", "plain"), [(EpsilonGreedy(0.3), ScanningGreedy(0.3)), (Softmax(), ScanningSoftmax())])
def test_the_tree_picks_what_the_scan_picks(fast, plain, n_arms):
    agents, generator = [Agent(policy, n_arms, seed=1) for policy in (fast, plain)], np.random.default_rng(0)
    for step in range(6000):
        mask = generator.random(n_arms) < 0.9 if step % 50 == 0 else None
        first, second = (agent.act(mask) for agent in agents)
        assert first == second
        # Exact ties, and ties that differ by rounding.
        reward = float(generator.choice([0, 0.3, 0.1 * 3]))
        for agent in agents:
            agent.update(first, reward)
            if step % 2000 == 1999:
                agent.retire_arm(first)


def test_lanes_keep_what_every_arm_tells_the_run():
    class CountingRun(Run):
        seen: float = 0.0

    class Counting(Policy[Arm, CountingRun]):
        def learn_every_arm(self, arm, run, reward, pulled):
            run.seen += 1

        def score(self, arm, run):
            return 1.0 if (run.seen < 20) == (arm.number == 0) else 0.0

    (results,) = simulate(KArmedBandit([0.5, 0.5]), Counting(), 30, 16).values()
    assert (results.pulls == [10, 20]).all()


def test_the_score_of_an_arm_that_is_not_available_may_be_nan():
    class Costly(Policy):
        def score(self, arm, run):
            return log(arm.mean) + exp(-run.pulls)

    agent = Agent(Costly(), 3)
    agent.update([0, 1, 2], [-1.0, 2.0, 1.0])
    assert agent.act([1, 2]) == 1
    with pytest.raises(ValueError, match="NaN"):
        agent.act([0, 2])


@pytest.mark.parametrize("temperature", [1e-300, 1e-3, 1.0])
def test_kept_weights_pick_what_fresh_ones_pick(temperature):
    # At the low temperatures, nearly every reward takes a weight beyond the range of floats.
    problem = KArmedBandit([0.5, 0.5, 0.4], [-3.0, -3.0, -4.0])
    kept, fresh = simulate(problem, [Softmax(temperature), ScanningSoftmax(temperature)], 2000, 16).values()
    assert np.array_equal(kept.pulls, fresh.pulls)


@pytest.mark.parametrize(
    ("policy", "steps", "runs", "fewest"), [(EpsilonGreedy(), 10**6, 100, 6), (BetaThompson(), 10**4, 2000, 30)]
)
def test_a_job_has_enough_even_blocks_for_many_cores(policy, steps, runs, fewest):
    blocks = CompiledRunner(Experiment(KArmedBandit(), steps, runs, 0, 1), policy).blocks()
    assert [run for block in blocks for run in block] == list(range(runs))
    assert len(blocks) >= fewest
    assert max(map(len, blocks)) - min(map(len, blocks)) <= 1
