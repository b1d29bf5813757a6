"""Figures of results. Each function draws on the axes that it is given, or on new ones, and returns them."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bandit_agents.reporting import figure_style as style
from bandit_agents.reporting.lower_bound import lai_robbins_constant
from bandit_agents.results.results import Results
from bandit_agents.results.statistics import mean_and_margin
from bandit_gym import checks
from bandit_gym.text import printable

# Regrets that differ by more than this factor go on a log axis, or the good policies would all lie at zero.
_WIDE_SPREAD = 15
_MOST_ARMS = 20


def plot_regret(results: Results, ax: Axes | None = None, *, log: bool = False, log_regret: bool | None = None) -> Axes:
    """Mean regret over time, with 95% bands.

    `log` puts the steps on a log axis and adds the Lai–Robbins rate where it is known. The regret is on a log
    axis if `log_regret` says so or, by default, if the policies differ widely.
    """
    ax, lines = _draw_curves(results, ax, "regret", log)
    steps = results.experiment.checkpoints
    for number, result in enumerate(results.values()):
        curve = result.curve
        regret, margin = curve["regret"], curve["regret_margin"]
        ax.fill_between(
            steps,
            np.maximum(regret - margin, 0),
            regret + margin,
            color=style.colour(number),
            alpha=0.15,
            linewidth=0,
        )
    labels = list(results)
    if log and (constant := lai_robbins_constant(results.experiment.problem)):
        lines += ax.plot(steps[1:], constant * np.log(steps[1:]), ":", color="gray")
        labels.append(f"Lai–Robbins rate, {constant:.3g} ln t")
    finals = [result.regret.mean() for result in results.values()]
    if _spread_widely(finals) if log_regret is None else log_regret:
        ax.set_yscale("log")
        if not log and min(finals) > 0:
            ax.set_ylim(bottom=min(finals) / 5)
    ax.yaxis.set_major_formatter(style.in_thousands())
    style.add_legend(ax, lines, labels)
    return style.finish(ax, "Step", "Mean regret")


def plot_reward(results: Results, ax: Axes | None = None, *, log: bool = False) -> Axes:
    """Mean reward of a pull over time."""
    ax, lines = _draw_curves(results, ax, "reward", log)
    style.add_legend(ax, lines, results)
    return style.finish(ax, "Step", "Mean reward")


def plot_optimal(results: Results, ax: Axes | None = None, *, log: bool = False) -> Axes:
    """Share of pulls that went to a best arm, over time."""
    ax, lines = _draw_curves(results, ax, "optimal_share", log)
    ax.set_ylim(-0.02, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.add_legend(ax, lines, results)
    return style.finish(ax, "Step", "Optimal pulls")


def plot_pulls(results: Results, ax: Axes | None = None) -> Axes:
    """Each policy's share of pulls on each arm. Of more than 20 arms, the most pulled are shown."""
    ax = style.axes_or_new(ax)
    names = results.experiment.problem.names
    shares = np.array([result.pulls.mean(axis=0) for result in results.values()]) / results.experiment.steps
    arms = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[:_MOST_ARMS])
    ax.pcolormesh(shares[:, arms], cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares[:, arms]):
        text, size = (f"{share:.1%}", "small") if len(arms) <= 10 else (f"{share:.0%}", "xx-small")
        ax.text(
            column + 0.5,
            row + 0.5,
            text,
            ha="center",
            va="center",
            size=size,
            color="white" if share > 0.6 else "black",
        )
    labels = [printable(names[arm], 24) for arm in arms]
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(labels) * max(map(len, labels)) > 50 else {}
    ax.set_xticks(np.arange(len(arms)) + 0.5, labels, **slant)
    ax.set_yticks(np.arange(len(results)) + 0.5, [style.short(label) for label in results])
    ax.set(
        ylim=(len(results), 0),
        xlabel="Arm" if len(arms) == len(names) else f"The {len(arms)} most pulled arms",
    )
    ax.set_title("Share of pulls")
    style.keep_literal([*ax.get_xticklabels(), *ax.get_yticklabels()])
    return ax


def plot_distribution(results: Results, ax: Axes | None = None) -> Axes:
    """Final regret of the runs: a box for the quartiles, whiskers at 5% and 95%, and a diamond for the mean."""
    ax = style.axes_or_new(ax)
    for number, result in enumerate(results.values()):
        parts = ax.boxplot(
            result.regret,
            positions=[number],
            orientation="horizontal",
            whis=(5, 95),
            widths=0.6,
            showmeans=True,
            patch_artist=True,
            boxprops={"facecolor": style.colour(number), "alpha": 0.45},
            medianprops={"color": "black"},
            meanprops={"marker": "D", "markerfacecolor": "white", "markeredgecolor": "black"},
            flierprops={"marker": ".", "markersize": 3, "alpha": 0.4},
        )
        # A million runs leave too many outliers for a vector file.
        parts["fliers"][0].set_rasterized(True)
    lowest = min(result.regret.min() for result in results.values())
    if _spread_widely([result.regret.mean() for result in results.values()]):
        typical = min(result.regret.mean() for result in results.values() if result.regret.any())
        # Symlog has room for runs with no regret at all.
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(typical / 3)))
        ax.set_xlim(left=lowest / 2)
    ax.set_yticks(range(len(results)), [style.short(label) for label in results])
    ax.set_ylim(len(results) - 0.5, -0.5)
    style.keep_literal(ax.get_yticklabels())
    return style.finish(ax, "Final regret of a run", "")


def plot_sweep(results: Results, ax: Axes | None = None, *, measure: str = "regret") -> Axes:
    """Mean "regret", or "reward" a step, against the parameter that varies among policies of one kind.

    A policy with no such relatives is a level line.
    """
    checks.check_choice("measure", measure, ("regret", "reward"))
    series = _sweep_series(results)
    parameters = list(dict.fromkeys(parameter for parameter, _ in series.values() if parameter))
    if not parameters:
        raise ValueError("a sweep needs several policies of one kind that differ in a numeric parameter")
    ax, handles, positions, levels = style.axes_or_new(ax), [], [], []
    for number, (parameter, labels) in enumerate(series.values()):
        runs = [
            results[label].regret if measure == "regret" else results[label].total_reward / results.experiment.steps
            for label in labels
        ]
        means, margins = np.transpose([mean_and_margin(values) for values in runs])
        levels += list(means)
        look = style.line_style(number)
        if parameter:
            values = [results[label].description["parameters"][parameter] for label in labels]
            positions += values
            handles += ax.plot(values, means, **look)
            ax.vlines(values, means - margins, means + margins, color=look["color"], linewidth=1)
        else:
            handles.append(ax.axhline(means[0], **look))
            if np.isfinite(margins[0]):
                ax.axhspan(means[0] - margins[0], means[0] + margins[0], color=look["color"], alpha=0.15, linewidth=0)
    if min(positions) > 0 and max(positions) >= 10 * min(positions):
        ax.set_xscale("log")
    if measure == "regret" and _spread_widely(levels):
        ax.set_yscale("log")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(style.in_thousands())
    style.add_legend(ax, handles, series)
    return style.finish(ax, ", ".join(parameters), "Mean regret" if measure == "regret" else "Mean reward")


def is_sweep(results: Results) -> bool:
    return any(parameter for parameter, _ in _sweep_series(results).values())


FIGURES: dict[str, Callable[..., Axes]] = {
    "regret": plot_regret,
    "reward": plot_reward,
    "optimal": plot_optimal,
    "pulls": plot_pulls,
    "distribution": plot_distribution,
    "sweep": plot_sweep,
}


def _draw_curves(results: Results, ax: Axes | None, column: str, log: bool) -> tuple[Axes, list[Any]]:
    ax, lines = style.axes_or_new(ax), []
    steps = checkpoints = results.experiment.checkpoints
    # On a linear axis, long runs are pooled into 50 even stretches: finer ones would show little but noise.
    pooled = not log and column != "regret" and len(checkpoints) < checkpoints[-1]
    if pooled:
        steps = np.linspace(0, checkpoints[-1], 51)[1:]
    # Evenly spaced marks, staggered so that those of different lines do not hide each other.
    spread = np.log(steps) / np.log(max(steps[-1], 2)) if log else steps / steps[-1]
    for number, (label, result) in enumerate(results.items()):
        places = np.searchsorted(spread, (np.arange(5) + (number + 1) / (len(results) + 1)) / 5)
        marks = np.minimum(places, len(steps) - 1).tolist()
        values = result.curve[column]
        if pooled:
            totals = np.interp(steps, checkpoints, np.cumsum(values * np.diff(checkpoints, prepend=0)))
            values = np.diff(totals, prepend=0) / steps[0]
        lines += ax.plot(steps, values, label=label, markevery=marks, **style.line_style(number))
    if log:
        ax.set_xscale("log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
        ax.xaxis.set_major_formatter(style.in_thousands())
    return ax, lines


def _spread_widely(values: list[Any]) -> bool:
    positive = [value for value in values if value > 0]
    return bool(positive and max(positive) > _WIDE_SPREAD * min(positive))


def _sweep_series(results: Results) -> dict[str, tuple[str | None, list[str]]]:
    """For each line: its name, the parameter along it, and its policies' labels in that parameter's order."""
    kinds: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for label, result in results.items():
        kinds[result.description["name"]][label] = result.description["parameters"]
    series: dict[str, tuple[str | None, list[str]]] = {}
    for kind, members in kinds.items():
        names = next(iter(members.values()))
        counts = {name: len({repr(member.get(name)) for member in members.values()}) for name in names}
        numeric = [name for name in names if all(type(member.get(name)) in (int, float) for member in members.values())]
        along = max(numeric, key=counts.__getitem__, default=None)
        if along is None or counts[along] == 1:
            series |= {label: (None, [label]) for label in members}
            continue
        for _, label in sorted((member[along], label) for label, member in members.items()):
            others = [f"{name}={members[label].get(name)}" for name in names if name != along and counts[name] > 1]
            series.setdefault(", ".join([f"{kind} by {along}", *others]), (along, []))[1].append(label)
    return series
