from pathlib import Path

from bandit_agents import Confident, Greedy, Restarting, Results
from bandit_gym import TableBandit


def test_version_2_results_open_and_replay():
    # An A/B test of 10 pulls an arm, on a table whose first arm always pays 0 and whose second always pays 1.
    results = Results.load(Path(__file__).parents[1] / "stored" / "results_v2.npz")
    assert (results.experiment.problem, results.experiment.stop) == (TableBandit([[0, 1]] * 200), Confident())
    test = results["test"]
    assert test.recommended.tolist() == [1, 1]
    assert test.regret.tolist() == test.pulls[:, 0].tolist()
    assert results.history("test", 1).reward.sum() == test.total_reward[1] == test.pulls[1, 1]
    assert not test.restarts.any()


def test_stored_restarts_open():
    # One arm that pays for a hundred pulls, and then stops.
    result = Results.load(Path(__file__).parents[1] / "stored" / "results_v2_restarts.npz")["it"]
    assert (result.policy, result.restarts.tolist()) == (Restarting(Greedy()), [1, 1])
