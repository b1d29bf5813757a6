import csv
import importlib.util
import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from bandit_agents import (
    POLICIES,
    EpsilonGreedy,
    GaussianThompson,
    Greedy,
    PayoutGittins,
    Restarting,
    Results,
    UniformRandom,
    simulate,
)
from bandit_agents.cli import defaults, specs, studies
from bandit_gym import GaussianBandit, KArmedBandit, SwitchingBandit
from bandit_gym.tables import read_arms

ROOT = Path(__file__).parents[2]


def test_the_script_prints_the_reference_table():
    printed = subprocess.check_output([sys.executable, ROOT / "scripts" / "train_agent.py"], encoding="utf-8")
    assert "100 runs of 1,000,000 steps" in printed
    for text in (
        "Greedy",
        "epsilon=1/t^0.5",
        "temperature=0.1",
        "2,800,000",
        "1,540,000",
        " 300,000",
        "PayoutGittins earns the most.",
    ):
        assert text in printed


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from bandit_agents.cli import main; main(['--help']); print({'numba', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").endswith("set()\n")


def test_options_give_the_numbers_of_simulate(run):
    line = "-a Epsilon_Greedy:epsilon=1/4,step-size=0.5 --problem 'k-armed:values=[1,2,3,4,5]'"
    line += " --steps 1,200 --runs 2e1 --seed 3"
    (row,) = json.loads(run(f"{line} --batch-size 5 --format json"))
    expected = simulate(
        KArmedBandit(values=[1, 2, 3, 4, 5]), EpsilonGreedy(0.25, step_size=0.5), 1200, 20, 3, batch_size=5
    ).summary()
    assert (row["policy"], row["regret"], row["behind_best_margin"]) == (
        expected.index[0],
        expected.regret.iloc[0],
        None,
    )


def test_every_listed_policy_can_be_named(run):
    names = [line.split()[0] for line in run("policies").splitlines()[3 : 3 + len(POLICIES)]]
    assert [specs.player(name) for name in names] == [kind() for kind in POLICIES.values()]


@pytest.mark.parametrize(
    ("text", "policy", "label"),
    [
        ("explore-only", UniformRandom(), "UniformRandom"),
        ("Exploit_Only", Greedy(), "Greedy"),
        ("epsilon-greedy:epsilon=1/sqrt(t)", EpsilonGreedy(1, 0.5), "EpsilonGreedy(epsilon=1/t^0.5)"),
        ("epsilon-greedy:epsilon=1/√t", EpsilonGreedy(1, 0.5), "EpsilonGreedy(epsilon=1/t^0.5)"),
        ("epsilon-greedy:epsilon=0.5/t", EpsilonGreedy(0.5, 1), "EpsilonGreedy(epsilon=0.5/t)"),
        ("epsilon-greedy:epsilon=0.5/t^2", EpsilonGreedy(0.5, 2), "EpsilonGreedy(epsilon=0.5/t^2)"),
        ("epsilon-greedy:epsilon=1/step**(1/4)", EpsilonGreedy(1, 0.25), "EpsilonGreedy(epsilon=1/t^0.25)"),
        ("epsilon-greedy:epsilon=1,decay=0.99", EpsilonGreedy(1, 0.99), "EpsilonGreedy(epsilon=1/t^0.99)"),
        (
            "epsilon-greedy:decay=0.9,step-size=1",
            EpsilonGreedy(0.1, 0.9, step_size=1),
            "EpsilonGreedy(epsilon=0.1/t^0.9, step_size=1)",
        ),
    ],
)
def test_the_textbooks_words_work_and_a_label_shows_the_schedule(text, policy, label):
    assert (specs.player(text), policy.label) == (policy, label)


def test_schedules_can_be_swept():
    players, _ = studies.varied(["epsilon=0.1,1/t,1/sqrt(t)"], [EpsilonGreedy()], [])
    assert players == [EpsilonGreedy(0.1), EpsilonGreedy(1, 1), EpsilonGreedy(1, 0.5)]


def test_train_says_what_was_learned(run):
    Path("mine.py").write_text(
        "class Slow:\n    pulls = 0\n    def act(self): return 4 if self.pulls >= 150 else 0\n"
        "    def update(self, arm, reward): self.pulls += 1\n"
    )
    printed = run("train -a mine.py:Slow --steps 2000")
    assert "The best arm got 25% of the first 200 pulls, and 100% of the last 200." in printed
    assert "It never tried 3 arms of 5" in printed


def test_problems_are_listed(run):
    assert "random-bernoulli  n_arms=10" in run("problems")


def test_train_is_run_0_of_the_simulator(run):
    rows = json.loads(run("train --steps 5000 --seed 2 --format json"))
    (result,) = simulate("KArmedBandit-v0", PayoutGittins(), 5000, 16, 2).values()
    assert [row["pulls"] for row in rows] == result.pulls[0].tolist()
    assert [row["true_value"] for row in rows] == pytest.approx([0.5, 2.7, 0.3, 1.4, 2.8])


def test_the_analysts_job(run):
    prices = ROOT / "examples" / "prices.csv"
    usual = [type(player).__name__ for player in defaults.players(read_arms(prices))]
    assert usual[-3:] == ["ExploreThenCommit", "PayoutIMED", "PayoutGittins"]
    agents = "-a ab-test:pulls_per_arm=1000 -a payout-gittins"
    printed = run(f"--arms {shlex.quote(str(prices))} {agents} --steps 5e4 --batch-size 1000 --runs 256")
    assert "Always the best arm (Plus $29)" in printed
    assert "55,100" in printed
    assert ["Plus", "$29", "3.8%", "29", "1.102"] in [line.split() for line in printed.splitlines()]
    assert "more than the A/B test" in printed


def test_a_sweep_with_nothing_to_put_on_an_axis_draws_regret(run):
    Path("mine.py").write_text("from helpers import Always\ndef Flag(on=True): return Always(int(on))\n")
    run("sweep -a mine.py:Flag --vary on=true,false --steps 20 --runs 2 --out flags")
    assert Path("flags/regret.png").exists()


def test_the_researchers_job(run):
    printed = run("sweep -a epsilon-greedy -a ucb1 --vary epsilon=0.01,0.1 --steps 100 --runs 50 --out paper")
    assert list(Results.load("paper")) == ["EpsilonGreedy(epsilon=0.01)", "EpsilonGreedy(epsilon=0.1)", "UCB1(c=1.414)"]
    assert {path.name for path in Path("paper").iterdir()} == {
        *("experiment.json", "results.npz", "summary.csv", "summary.tex", "sweep.pdf", "sweep.png")
    }
    assert run("show paper") == printed
    assert run("show paper --format csv") == Path("paper/summary.csv").read_text()


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plots_leave_pyplot_alone(run, monkeypatch, suffix, start):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    run(f"-a greedy --steps 10 --plot new/regret.{suffix} --log")
    assert Path(f"new/regret.{suffix}").read_bytes().startswith(start)


def test_names_stay_text(run):
    Path("arms.csv").write_text("name,probability,value\n[bold]a[/x] :smile:,1,2\n=1+1,1,1\n50% & $_,1,1.5\n")
    line = "--arms arms.csv -a greedy --steps 10"
    assert "([bold]a[/x] :smile:)" in run(line)
    assert [row["name"] for row in csv.DictReader(io.StringIO(run(f"{line} --table arms --format csv")))][1] == "'=1+1"
    assert r"50\% \& \$\_" in run(f"{line} --table arms --format latex")


def test_an_own_policy_can_be_named(run):
    Path("mine.py").write_text(
        "from dataclasses import dataclass\nfrom bandit_agents import Policy\n"
        "@dataclass(frozen=True)\nclass Even(Policy):\n    sign: float = 1.0\n"
        "    def score(self, arm, run):\n        return self.sign * arm.pulls\n"
    )
    (row,) = json.loads(run("-a mine.py:Even:sign=-1 --steps 100 --runs 1 --format json"))
    assert row["regret"] == pytest.approx(100 * 1.26)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-a epsilon-gredy", "did you mean 'epsilon-greedy'?"),
        ("-a epsilon-gredy:epsilon=0.1", "did you mean 'epsilon-greedy'?"),
        ("-a softmax:temprature=1", "did you mean 'temperature'?"),
        ("-a softmax:temperature=0", "temperature must be greater than 0, got 0"),
        ("-a softmax:temperature=1/t", "only the epsilon of epsilon-greedy"),
        ("-a epsilon-greedy:epsilon=1/t,decay=2", "leave decay out"),
        ("-a softmax:0.5", "name=value"),
        ("-a missing.py:Mine", "missing.py"),
        ("-a imed --problem gaussian", "needs bounded rewards"),
        ("--probabilities 0.5,nan", "probabilities[1]"),
        ("--probabilities 0.5,0.5 --values 1", "values must have one entry"),
        ("--arms missing.csv", "missing.csv"),
        ("--problem table:days.csv", "--rewards"),
        ("--features age", "--rewards"),
        ("--steps many", "--steps must be a whole number"),
        ("--steps 50.000", "--steps must be a whole number"),
        ("--runs 0", "runs must be"),
        ("--seed x", "--seed"),
        ("--stepz 5", "--steps"),
        ("--plot regret.doc", "--plot must end in"),
        ("--format xml", "unknown --format"),
        ("sweep -a greedy", "needs --vary"),
        ("sweep -a softmax --vary epsilon=0,1", "unknown parameter to vary"),
        ("show nowhere", "nowhere"),
        ("compair", "compare"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    (error,) = run(line, status=2).splitlines()
    assert message in error


@pytest.mark.parametrize(("line", "extra"), [("-a ppo", ".[sb3]"), ("--scheduler tcp://127.0.0.1:8786", ".[dask]")])
def test_a_missing_extra_says_how_to_install_it(run, monkeypatch, line, extra):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert f'pip install "{extra}"' in run(line, status=2)


def test_any_policy_can_be_restarted(run):
    assert specs.player("Restarting:epsilon-greedy:epsilon=1/t") == Restarting(EpsilonGreedy(1, decay=1))
    assert specs.player("restarting:policy=greedy,probing=2") == Restarting(Greedy(), probing=2)
    players, _ = studies.varied(["epsilon=0.2,0.3", "probing=0,1"], [Restarting(EpsilonGreedy())], [])
    assert players == [Restarting(EpsilonGreedy(e), probing=p) for e in (0.2, 0.3) for p in (0, 1)]
    assert specs.player("restarting:epsilon-greedy:epsilon=0.2,probing=2") == Restarting(EpsilonGreedy(0.2), probing=2)
    assert specs.player("restarting:greedy:probing=0") == Restarting(Greedy(), probing=0)
    assert "only a Policy can be restarted" in run("-a restarting:ppo", 2)
    problem = "--problem 'switching:probabilities=[[1],[0]],switch_steps=[100]' --steps 200"
    assert "restarted 1 time, after 103 rewards" in run(f"train -a restarting:greedy {problem}")


def test_arms_that_change_get_a_policy_that_restarts():
    assert defaults.players(SwitchingBandit())[-1] == Restarting(PayoutGittins())
    assert defaults.players(GaussianBandit(drift=0.1))[-1] == Restarting(GaussianThompson())
