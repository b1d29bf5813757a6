"""The figure of what an agent believes as it learns."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bandit_agents.figures import layout, style, text
from bandit_agents.simulation.results import Results
from bandit_gym import Problem

_MOST_ARMS, _MARKS_ON_A_LINE = 10, 5


def plot_beliefs(
    results: Results,
    ax: Axes | None = None,
    *,
    label: str | None = None,
    run: int = 0,
    log: bool = True,
    problem: Problem | None = None,
) -> Axes:
    """One run's estimate of each arm over time, in a band of two standard errors, beside the arm's true mean.

    A band that stays wide shows an arm that the agent has left alone. Of over ten arms, the most pulled are shown.

    Args:
        results: What `simulate` returned.
        ax: Where to draw. By default, on a new figure.
        label: The policy. By default, the last one.
        run: The run's number, from 0.
        log: Put the steps on a log axis, since most is learned early.
        problem: After `load`, a problem of your own must be passed again.
    """
    # Imported late, so that the other figures do not load Numba.
    from bandit_agents.simulation.beliefs import beliefs

    label = list(results)[-1] if label is None else label
    result, history = results[label], results.history(label, run, problem=problem)
    problem = results.experiment.problem
    arms = np.sort(np.argsort(-result.pulls[run], kind="stable")[:_MOST_ARMS])
    steps, estimates, errors = beliefs(result, run, history["arm"].to_numpy(), history["reward"].to_numpy(), arms)
    ax, lines = style.axes_or_new(ax), []
    for number, (arm, estimate) in enumerate(zip(arms, estimates.T, strict=True)):
        look = style.line_style(number)
        look["linestyle"] = "-"
        marks = (number / len(arms) / _MARKS_ON_A_LINE, 1 / _MARKS_ON_A_LINE) if len(steps) > 1 else None
        name = problem.names[arm]
        lines += ax.plot(steps, estimate, label=f"Arm {name}" if name.isdigit() else name, markevery=marks, **look)
    shown = [estimates[-1] - 2 * errors[-1], estimates[-1] + 2 * errors[-1], estimates.ravel()]
    if result.regret_known and not (problem.changes or problem.varies or problem.phase_starts):
        shown.append(results.experiment.first_means(range(run, run + 1))[0, arms])
        for number, mean in enumerate(shown[-1]):
            ax.axhline(mean, color=style.colour(number), linestyle=":", linewidth=1.1)
        lines.append(Line2D([], [], color="black", linestyle=":", linewidth=1.1, label="True mean"))
    # The first bands are far wider than anything of interest.
    values = np.concatenate(shown)
    low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    spare = 0.05 * (high - low or abs(high) or 1)
    ax.set_ylim(low - spare, high + spare)
    # An arm with no reward yet could be anything, so its band fills the figure.
    for number, (estimate, error) in enumerate(zip(estimates.T, errors.T, strict=True)):
        band = np.clip([estimate - 2 * error, estimate + 2 * error], low - 20 * spare, high + 20 * spare)
        ax.fill_between(steps, *band, color=style.colour(number), alpha=0.11, linewidth=0)
    if log:
        ax.set_xscale("log")
    style.number_ticks(ax.xaxis, whole=True)
    style.number_ticks(ax.yaxis)
    text.set_fonts([ax.set_title(f"{text.wrapped(label, 40)}, run {run}", size="small", loc="right")], mathematics=True)
    return layout.finish(ax, "Step", "Estimated mean reward", lines)
