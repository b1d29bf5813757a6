import json

import pytest

from bandit_agents.cli import main

# The first arm never pays, and the second always pays 2.
LOG = "colour,shade,spent\n" + "dark,=a,0\ndark,b,2\n" * 100
COLUMNS = ["--arm", "shade", "--reward", "spent"]


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_run(text, *words):
        (tmp_path / "table.csv").write_text(text)
        return main(words), *capsys.readouterr()

    return write_and_run


def test_replay_says_what_it_read_and_assumed(run):
    words = "replay", "table.csv", "-a", "explore-then-commit:pulls_per_arm=10", *COLUMNS
    status, out, _ = run(LOG, *words)
    assert status == 0
    for expected in "arm from 'shade'", "no probabilities", "1.80", "Rows used":
        assert expected in out
    _, out, err = run(LOG, *words, "--format", "json")
    assert [(row["mean_reward"], row["rows_used"]) for row in json.loads(out)] == [(1.8, 100)]
    assert "no probabilities" in err


def test_compare_resamples_a_log(run):
    options = "-a", "explore-then-commit:pulls_per_arm=10", "--steps", "100", "--runs", "16", "--format", "json"
    _, out, err = run(LOG, "--arms", "table.csv", *COLUMNS, *options)
    assert json.loads(out)[0]["regret"] == 20
    assert "Read a log of 200 rows" in err


def test_compare_does_not_take_counts_for_the_truth(run):
    options = "-a", "uniform-random", "--steps", "1", "--runs", "4000", "--format", "json"
    _, out, err = run("variant,visitors,conversions\nA,1,1\nB,1,0\n", "--arms", "table.csv", *options)
    # The rates are Beta(2, 1) and Beta(1, 2), whose mean distance is 2/5. Taken as 1 and 0, the regret would be 1/2.
    assert json.loads(out)[0]["regret"] == pytest.approx(1 / 5, abs=4 * 0.27 / 4000**0.5)
    assert "draws the true rates" in err


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("variant,visitors,conversions\nA,9,1\n", ["replay", "table.csv"], "needs a log"),
        ("arm,reward\na,1\nb,0\n", ["replay", "table.csv"], "cannot answer"),
        (LOG, ["replay", "table.csv", "--reward", "spend"], "no column 'spend'"),
        (LOG, ["--reward-time", "paid"], "--reward-time names a column of the file in --arms"),
    ],
)
def test_bad_input_gets_one_line(run, text, words, message):
    status, out, err = run(text, *words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
