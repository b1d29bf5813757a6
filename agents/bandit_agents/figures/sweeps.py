"""Figures of the final regret against a parameter: a policy's, or the experiment's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Literal, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bandit_agents.figures import layout, style, text
from bandit_agents.figures.common import require_regret, spread_widely
from bandit_agents.reporting.numbers import cell_text
from bandit_agents.results.described import Description, played_policy
from bandit_agents.results.policy_results import ByLabel, PolicyResults, regret_known
from bandit_gym import checks

Value = TypeVar("Value")
Measure = Literal["regret", "reward"]

# The values themselves are the ticks, if no two are closer than the axis divided by this.
_MOST_GAPS = 4


def plot_sweep(results: ByLabel, ax: Axes | None = None, *, measure: Measure | None = None) -> Axes:
    """The mean result against the parameter that varies among policies of one kind, with 95% intervals.

    A policy with no such relatives is a level line.

    Args:
        results: What `simulate` returned, or some of its policies.
        ax: Where to draw. By default, on a new figure.
        measure: "regret", or the "reward" of a step. By default, the regret if it is known.
    """
    measure, series = _checked(measure, [results]), _sweep_series(results)
    parameters = list(dict.fromkeys(parameter for parameter, _ in series.values() if parameter))
    if not parameters:
        raise ValueError("a sweep needs several policies of one kind that differ in a numeric parameter")
    lines: dict[str, _Line] = {}
    for name, (parameter, labels) in series.items():
        runs = [results[label] for label in labels]
        lines[name] = [_parameters(each)[parameter] for each in runs] if parameter else [], runs
    return _draw(style.axes_or_new(ax), lines, measure, ", ".join(parameters))


def plot_study(
    study: Mapping[Value, ByLabel],
    ax: Axes | None = None,
    *,
    name: str = "",
    measure: Measure | None = None,
) -> Axes:
    """The mean result of each policy over several experiments, with 95% intervals.

    Args:
        study: From each value of a setting, such as the delay, to what `simulate` returned with it.
        ax: Where to draw. By default, on a new figure.
        name: The setting's name.
        measure: "regret", or the "reward" of a step. By default, the regret if it is known.
    """
    if not study:
        raise ValueError("study must hold the results of at least one experiment")
    measure, values = _checked(measure, list(study.values())), list(study)
    numbers = [float(value) for value in values if isinstance(value, Real)]
    positions = numbers if len(numbers) == len(values) else list(map(float, range(len(values))))
    lines: dict[str, _Line] = defaultdict(lambda: ([], []))
    for position, results in sorted(zip(positions, study.values(), strict=True), key=lambda pair: pair[0]):
        for label, result in results.items():
            lines[label][0].append(position)
            lines[label][1].append(result)
    return _draw(style.axes_or_new(ax), lines, measure, name, [] if positions is numbers else list(map(str, values)))


def is_sweep(results: ByLabel) -> bool:
    """Whether `plot_sweep` has something to draw.

    Args:
        results: What `simulate` returned, or some of its policies.
    """
    return any(parameter for parameter, _ in _sweep_series(results).values())


# Positions along the axis, which a level line lacks, and the runs at each.
_Line = tuple[list[float], list[PolicyResults]]


def _checked(measure: Measure | None, study: Sequence[ByLabel]) -> Measure:
    measure = measure or ("regret" if all(map(regret_known, study)) else "reward")
    if checks.check_choice("measure", measure, ("regret", "reward")) == "regret":
        for results in study:
            require_regret(results)
    return measure


def _interval(result: PolicyResults, measure: Measure) -> list[float]:
    """The mean, and the ends of its interval."""
    if measure == "regret":
        mean = float(result.regret.mean())
        return [mean, mean - result.curve["regret_margin_below"][-1], mean + result.regret_margin]
    mean, margin = float(result.total_reward.mean()), result.total_reward_margin
    return [total / float(result.steps.mean()) for total in (mean, mean - margin, mean + margin)]


def _draw(ax: Axes, lines: Mapping[str, _Line], measure: Measure, xlabel: str, names: Sequence[str] = ()) -> Axes:
    handles: list[Line2D] = []
    losses, levels = [], []
    for number, (label, (positions, runs)) in enumerate(lines.items()):
        means, lows, highs = np.transpose([_interval(result, measure) for result in runs])
        look = style.line_style(number)
        levels += list(means)
        losses.append(means.min() if measure == "regret" else -means.max())
        if positions:
            handles += ax.plot(positions, means, label=label, **look)
            ax.vlines(positions, lows, highs, color=look["color"], linewidth=1)
        else:
            handles.append(ax.axhline(means[0], label=label, **look))
            if np.isfinite(lows[0]):
                ax.axhspan(lows[0], highs[0], color=look["color"], alpha=0.13, linewidth=0)
    used = sorted({position for positions, _ in lines.values() for position in positions})
    if names:
        ax.set_xticks(used, [text.wrapped(name, 16) for name in names], size="small", rotation=20, ha="right")
        text.set_fonts(ax.get_xticklabels())
    else:
        sizes = [position for position in used if position > 0]
        if used[0] >= 0 and sizes and sizes[-1] >= 10 * sizes[0]:
            # Symlog has room for a 0, such as no delay.
            ax.set_xscale("log") if used[0] else ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(sizes[0])))
            ax.set_xlim(left=None if used[0] else -sizes[0] / 10)
        style.number_ticks(ax.xaxis, whole=all(position % 1 == 0 for position in used))
        places = ax.xaxis.get_transform().transform(np.array(used, np.float64))
        if len(used) > 1 and np.diff(places).min() * _MOST_GAPS >= np.ptp(places):
            ax.set_xticks(used, [cell_text(position) for position in used])
            ax.set_xticks([], minor=True)
    if measure == "regret" and spread_widely(levels):
        ax.set_yscale("log")
        ax.set_ylim(bottom=min(level for level in levels if level > 0) / 2)
    style.number_ticks(ax.yaxis)
    return layout.finish(ax, xlabel, f"Mean {measure}", handles, losses, mathematics=True)


def _kind(result: PolicyResults) -> str:
    outer, inner = result.description, played_policy(result.description)
    return str(outer["name"]) if inner is outer else f"{outer['name']}({inner['name']})"


def _parameters(result: PolicyResults) -> Description:
    """Those of a restarted policy stand beside its wrapper's."""
    outer, inner = result.description["parameters"], played_policy(result.description)
    return dict(inner["parameters"]) | {name: value for name, value in outer.items() if value is not inner}


def _sweep_series(results: ByLabel) -> dict[str, tuple[str | None, list[str]]]:
    """For each line: its name, the parameter along it, and its policies' labels in that parameter's order."""
    kinds: dict[tuple[str, bool], dict[str, dict[str, object]]] = defaultdict(dict)
    for label, result in results.items():
        kinds[_kind(result), result.description["built_in"]][label] = _parameters(result)
    series: dict[str, tuple[str | None, list[str]]] = {}
    for (kind, built_in), members in kinds.items():
        if not built_in and (kind, True) in kinds:
            kind = f"Your {kind}"
        names = next(iter(members.values()))
        counts = {name: len({repr(member.get(name)) for member in members.values()}) for name in names}
        numeric = [name for name in names if all(type(member.get(name)) in (int, float) for member in members.values())]
        along = max(numeric, key=counts.__getitem__, default=None)
        if along is None or counts[along] == 1:
            series |= {label: (None, [label]) for label in members}
            continue
        for label in sorted(members, key=lambda label: _parameters(results[label])[along]):
            others = [f"{name}={members[label].get(name)}" for name in names if name != along and counts[name] > 1]
            series.setdefault(", ".join([f"{kind} by {along}", *others]), (along, []))[1].append(label)
    return series
