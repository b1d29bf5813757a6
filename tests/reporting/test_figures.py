import io
import math

import matplotlib
import pytest

from bandit_agents import UCB1, EpsilonGreedy, Greedy, figures, simulate
from bandit_agents.reporting.figure_style import new_axes
from bandit_agents.reporting.lower_bound import lai_robbins_constant
from bandit_gym import GaussianBandit, KArmedBandit

AWKWARD = r"_from $5 to $\bad"


@pytest.fixture(scope="module", params=[1, 20])
def results(request):
    policies = {AWKWARD: UCB1(), "high": EpsilonGreedy(0.5), "low": EpsilonGreedy(0.01)}
    return simulate(KArmedBandit(names=[AWKWARD, *"bcde"]), policies, 300, request.param)


@pytest.mark.parametrize("name", figures.FIGURES)
def test_users_text_stays_text(results, name):
    ax, svg = new_axes(), io.StringIO()
    assert figures.FIGURES[name](results, ax) is ax
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    assert f">{AWKWARD}<" in svg.getvalue()


@pytest.mark.parametrize("name", ["regret", "reward", "optimal", "pulls", "distribution"])
def test_one_arm_one_step_and_one_run_can_be_drawn(name):
    ax, png = figures.FIGURES[name](simulate(KArmedBandit([1]), Greedy(), 1, 1), new_axes()), io.BytesIO()
    ax.figure.savefig(png, format="png")
    assert png.getvalue().startswith(b"\x89PNG")


def test_the_regret_figure_draws_the_results_and_the_bound(results):
    ax = figures.plot_regret(results, new_axes(), log=True)
    ends = [line.get_ydata()[-1] for line in ax.lines]
    bound = lai_robbins_constant(KArmedBandit()) * math.log(300)
    assert ends == pytest.approx([*results.summary().regret, bound])
    assert ax.get_xscale() == "log"


def test_the_sweep_figure_orders_the_parameter(results):
    level, swept = figures.plot_sweep(results, new_axes()).lines
    assert list(swept.get_xdata()) == [0.01, 0.5]
    assert list(swept.get_ydata()) == [results["low"].regret.mean(), results["high"].regret.mean()]
    assert level.get_ydata()[0] == results[AWKWARD].regret.mean()


def test_ten_policies_differ_without_colour():
    ax = figures.plot_regret(simulate(KArmedBandit(), [EpsilonGreedy(n / 10) for n in range(10)], 20, 2), new_axes())
    assert len({(line.get_marker(), line.get_linestyle()) for line in ax.lines}) == 10


def test_the_lai_robbins_constant():
    # Gaps 2.3, 0.1 and 1.4 over kl(0.1, 0.56), kl(0.9, 2.8/3) and kl(0.2, 0.4). Arm 2 could never be the best.
    assert lai_robbins_constant(KArmedBandit()) == pytest.approx(
        2.3 / 0.47178 + 0.1 / 0.0078156 + 1.4 / 0.091516, rel=1e-4
    )
    assert lai_robbins_constant(GaussianBandit([1, 0.5], 2)) == 2 * 4 / 0.5
    assert lai_robbins_constant(GaussianBandit()) is None
