"""Arms with features, and arms that react: `simulate` equals the plain loop, and shows no regret that misleads."""

import json
import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest

from bandit_agents import Agent, EpsilonGreedy, LinearThompson, LinUCB, Policy, Results, figures, simulate, train
from bandit_agents.cli import main
from bandit_agents.reporting.latex import study_as_latex
from bandit_agents.reporting.summary import Summary
from bandit_gym import BanditEnv, LinearBandit
from helpers import Always
from own_problems import Adverts, Shelf

POLICY, STEPS = EpsilonGreedy(0.3), 60


@dataclass(frozen=True)
class Cheapest(Policy):
    """It also keeps the price that each arm had when its latest reward was earned."""

    uses_arm_features = True

    def start(self):
        return {"paid_at": 0.0}

    def score(self, arm, run):
        return arm.paid_at / 2 - arm.features[0]

    def learn(self, arm, run, reward):
        arm.paid_at = arm.features[0]


def played(problem, policy, runs=2, **options):
    (result,) = simulate(problem, policy, STEPS, runs, seed=3, progress=False, **options).values()
    return result


@pytest.mark.parametrize(
    ("problem", "policy", "feedback"),
    [
        (Adverts(), POLICY, {}),
        (Adverts(), POLICY, {"batch_size": 7}),
        (LinearBandit(4, 3, shared=True), LinUCB(shared=True), {}),
        (Shelf(wander=0.1), LinearThompson(shared=True), {"batch_size": 3, "delay": 4}),
        (Shelf(wander=0.1), Cheapest(), {"delay": 4}),
        (LinearBandit(3, 3, shared=True), LinUCB(), {}),
    ],
    ids=repr,
)
def test_compiled_uncompiled_and_step_by_step_agree(problem, policy, feedback):
    compiled, uncompiled = played(problem, policy, 20, **feedback), played(problem, policy, compiled=False, **feedback)
    wrapped = played(gym.Wrapper(BanditEnv(problem)), policy, **feedback)
    assert compiled.block.starts_with(uncompiled.block)
    assert compiled.block.starts_with(wrapped.block)
    assert compiled.recommended[:2].tolist() == wrapped.recommended.tolist()
    env = BanditEnv(problem)
    agent = Agent.for_env(policy, env, seed=3, run=19)
    assert train(agent, env, STEPS, seed=3, run=19, **feedback) == compiled.total_reward[19]
    assert agent.pulls.tolist() == compiled.pulls[19].tolist()


def test_a_plain_player_is_shown_the_rows():
    class Oracle:
        def __init__(self, n_features):
            self.weights = np.arange(n_features)

        def act(self, context):
            return int((context @ self.weights).argmax())

        def update(self, arm, reward):
            pass

    problem = LinearBandit(weights=[0, 1, 2], shared=True)
    for env in problem, gym.Wrapper(BanditEnv(problem)):
        assert not played(env, Oracle).regret.any()


@pytest.mark.parametrize("compiled", [True, False])
def test_reading_the_pull_late_without_saying_so_is_refused(compiled):
    class Sly(Adverts):
        def change(self, arm, step):
            if step.number > 5 and step.pulled == arm.number:
                arm.freshness = 0

    for player in POLICY, Always(0):
        with pytest.raises(ValueError, match="must say `reacts = True`"):
            played(Sly(reacts=False), player, compiled=compiled)


def test_arms_that_react_are_ranked_by_reward_everywhere(tmp_path):
    players = {"stays": Always(0), "wanders": EpsilonGreedy(1.0), "greedy": EpsilonGreedy(0.1)}
    fresh = simulate(Adverts(), players, STEPS, 20, progress=False, output=tmp_path)
    assert fresh.history("wanders").regret.isna().all()
    for results in fresh, Results.load(tmp_path):
        summary = results.summary()
        assert summary.filter(regex="regret|optimal|error_rate").isna().all(axis=None)
        assert results.curves().filter(regex="regret|optimal").isna().all(axis=None)
        assert summary.behind_best.tolist() == pytest.approx(summary.total_reward.max() - summary.total_reward)
        assert summary.verdict["stays"] == "worse"
        assert not results["greedy"].stuck_allowance.any()
        table, _ = str(results).split("Policies are ranked by reward: these arms react to pulls")
        assert not any(word in (table + results.to_latex()).lower() for word in ("regret", "optimal", "best arm"))
        for figure in figures.plot_regret, figures.plot_optimal:
            with pytest.raises(ValueError, match="react to pulls"):
                figure(results)
        assert figures.plot_pulls(results).get_xlabel() == "Arm"
        assert figures.plot_sweep(results).get_ylabel() == "Mean reward"


def test_a_study_of_arms_that_only_sometimes_react_has_one_measure():
    study = [
        ({"reacts": on}, simulate(Adverts(reacts=on), Always(0), STEPS, 2, progress=False)) for on in (False, True)
    ]
    rows = [section[0] for section in Summary.of(study).sections]
    assert list(rows[0]) == list(rows[1]) == ["Policy", "reacts", "Total reward", "Typical run", "Worst run"]
    assert "regret" not in study_as_latex(study)


def test_the_command_line(capsys):
    own = f"{__file__.replace('simulation/test_arms_in_simulate', 'own_problems')}:Adverts"
    assert main(["train", "--problem", own, "-a", "greedy", "--steps", "50", "--no-compile"]) == 0
    assert not any(word in capsys.readouterr().out for word in ("regret", "best arm", "true value", "nan"))
    shared = "--problem linear:n_arms=4,n_features=3,shared=true -a lin-ucb:shared=true --steps 60 --runs 2 --seed 3"
    assert main([*shared.split(), "--format", "json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert math.isclose(row["regret"], played(LinearBandit(4, 3, shared=True), LinUCB(shared=True)).regret.mean())
