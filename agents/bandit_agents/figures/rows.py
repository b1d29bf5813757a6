"""Figures with a row for each policy."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bandit_agents.figures import layout, style, text
from bandit_agents.figures.common import spread_widely
from bandit_agents.results.policy_results import ByLabel, experiment_of, regret_known
from bandit_gym.problems import Floats
from bandit_gym.rewards import regret

_MOST_ARMS = 20
# The most of the room's width that the policies' labels take, and the room's height that is not for rows, in points.
_LABEL_SHARE, _AROUND_THE_ROWS = 0.42, 70
_UPRIGHT_LETTERS = 16
_BEST_MARK = "★"


def plot_pulls(results: ByLabel, ax: Axes | None = None) -> Axes:
    """Each policy's share of pulls on each arm, with a star on the best. Of over 20 arms, the most pulled are shown.

    Where each run draws its own arms, they are put in the order of their means in that run.

    Args:
        results: What `simulate` returned, or some of its policies.
        ax: Where to draw. By default, on a new figure.
    """
    experiment_of(results)
    ax = style.axes_or_new(ax)
    results, note, size = _name_rows(ax, results, 0.5)
    shares, names, xlabel = _shares(results)
    arms = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[:_MOST_ARMS])
    mesh = ax.pcolormesh(shares[:, arms], cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    taken = (text.longest_line(label.get_text() for label in ax.get_yticklabels()) + 3) * text.LETTER_WIDTH * size
    letters = (layout.room(ax)[0] - taken) / len(arms) / (text.LETTER_WIDTH * size)
    if letters > len("100% "):
        digits = int(letters > len(" 100.0% "))
        for (row, column), share in np.ndenumerate(shares[:, arms]):
            ink = "white" if share > 0.6 else "black"
            ax.text(column + 0.5, row + 0.5, f"{share:.{digits}%}", ha="center", va="center", size=size, color=ink)
    else:
        bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.03, 1)), format=PercentFormatter(1))
        bar.ax.tick_params(labelsize=size)
    _name_columns(ax, [names[arm] for arm in arms], size, letters)
    ax.set_xlabel(xlabel if len(arms) == len(names) else f"{xlabel}; {len(arms)} of {len(names):,}", size="small")
    ax.set_title(f"Share of pulls{note}", size="small", loc="right")
    layout.fit(ax)
    return ax


def plot_distribution(results: ByLabel, ax: Axes | None = None) -> Axes:
    """Final regret of the runs: a box for the quartiles, whiskers at 5% and 95%, and a diamond for the mean.

    Where the regret is unknown, it shows the total reward.

    Args:
        results: What `simulate` returned, or some of its policies.
        ax: Where to draw. By default, on a new figure.
    """
    experiment_of(results)
    ax, known = style.axes_or_new(ax), regret_known(results)
    results, note, size = _name_rows(ax, results, 0)
    if note:
        ax.set_title(f"Runs{note}", size="small", loc="right")
    finals = [result.regret if known else result.total_reward for result in results.values()]
    for number, values in enumerate(finals):
        parts = ax.boxplot(
            values,
            positions=[number],
            orientation="horizontal",
            whis=(5, 95),
            widths=0.6,
            manage_ticks=False,
            showmeans=True,
            patch_artist=True,
            boxprops={"facecolor": style.colour(number), "alpha": 0.45},
            medianprops={"color": "black"},
            meanprops={"marker": "D", "markersize": 0.6 * size, "markerfacecolor": "white", "markeredgecolor": "black"},
            flierprops={"marker": ".", "markersize": 3, "alpha": 0.4},
        )
        # A million runs leave too many outliers for a vector file.
        parts["fliers"][0].set_rasterized(True)
    lowest = min(values.min() for values in finals)
    if known and lowest >= 0 and spread_widely(values.mean() for values in finals):
        if lowest > 0:
            ax.set_xscale("log")
        else:
            # Symlog has room for runs with no regret at all.
            typical = min(values.mean() for values in finals if values.any())
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(typical / 3)))
            ax.set_xlim(left=0)
    style.number_ticks(ax.xaxis)
    return layout.finish(ax, "Regret of a run" if known else "Total reward of a run", "")


def _shares(results: ByLabel) -> tuple[Floats, list[str], str]:
    """For each policy and column its share of pulls; the columns' names; and what the columns are."""
    experiment = experiment_of(results)
    problem, pulls = experiment.problem, [result.pulls for result in results.values()]
    names, xlabel = list(problem.names), "Arm"
    if problem.redrawn and not (problem.varies or problem.reacts):
        order = np.argsort(-experiment.first_means(range(experiment.runs)), axis=1, kind="stable")
        pulls = [np.take_along_axis(counts, order, axis=1) for counts in pulls]
        names, xlabel = [str(rank + 1) for rank in range(problem.n_arms)], "Arm's rank (1 is the best)"
    elif problem.fixed and regret_known(results):
        means = problem.expected_rewards
        for arm in np.flatnonzero(regret(means.max(), means) == 0):
            names[arm] = _BEST_MARK + names[arm]
        xlabel = f"Arm ({_BEST_MARK} is the best)"
    return np.array([counts.sum(axis=0) / counts.sum() for counts in pulls]), names, xlabel


def _name_rows(ax: Axes, results: ByLabel, offset: float) -> tuple[ByLabel, str, float]:
    """Name the best rows, as many as can be read. Returns their results, a note on the rest, and the type size."""
    width, height = layout.room(ax)
    letters = int(_LABEL_SHARE * width / (text.LETTER_WIDTH * layout.font_size(ax)))
    labels = {label: text.wrapped(label, letters) for label in results}
    row = max(label.count("\n") + 1 for label in labels.values()) * text.LINE_HEIGHT
    count = min(max(int((height - _AROUND_THE_ROWS) / (row * layout.SMALLEST_FONT)), 3), len(results))
    best = sorted(results, key=lambda label: float(results[label].loss.mean()))[:count]
    shown = {label: result for label, result in results.items() if label in best}
    size = max(min(layout.font_size(ax), (height - _AROUND_THE_ROWS) / (row * count)), layout.SMALLEST_FONT)
    ax.set_yticks(np.arange(count) + offset, [labels[label] for label in shown], size=size)
    ax.set_ylim(count - 0.5 + offset, offset - 0.5)
    text.set_fonts(ax.get_yticklabels(), mathematics=True)
    return shown, f": best {count} of {len(results)}" * (count < len(results)), size


def _name_columns(ax: Axes, names: list[str], size: float, letters: float) -> None:
    """Level names where a column has room for so many letters, and upright ones otherwise."""
    level = text.longest_line(text.wrapped(name, max(int(letters), 1)) for name in names) < letters
    labels = [text.wrapped(name, int(letters) if level else _UPRIGHT_LETTERS) for name in names]
    ax.set_xticks(np.arange(len(names)) + 0.5, labels, size=size, rotation=0 if level else 90)
    text.set_fonts(ax.get_xticklabels())
