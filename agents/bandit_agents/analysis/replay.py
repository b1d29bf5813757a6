"""What learning policies would have earned on a log (after Li, Chu, Langford and Wang, 2011)."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bandit_agents.analysis import logged, replay_kernel
from bandit_agents.analysis.comparison import Comparison, places
from bandit_agents.analysis.replay_rows import in_time_order, uniform_rows
from bandit_agents.engine import errors
from bandit_agents.engine.definition import Definition
from bandit_agents.engine.program import Program, run_like, will_compile
from bandit_agents.limits import check_memory
from bandit_agents.reporting.numbers import amount
from bandit_agents.results.statistics import Verdict, t_quantile
from bandit_agents.rules.policy import Policy
from bandit_agents.simulation import planning
from bandit_agents.simulation.players import by_label
from bandit_agents.simulation.progress import progress_bar
from bandit_gym import checks
from bandit_gym.random import streams
from bandit_gym.tables import Log, Source
from bandit_gym.tables.data import Floats, Integers

_MOST_RUNS = 10_000
# For a comparison. benchmarks/replay_verdicts.py measures how often it then tells policies apart.
_RUNS_A_SAMPLE = 4
# Rows are resampled within periods: enough of them to keep a trend, each with enough rows to vary.
_PERIODS, _SHORTEST_PERIOD = 20, 100
# Between calls of a kernel, Python can show progress and stop. A turn's work is about the size of its state.
_WORK_IN_A_CALL, _FEWEST_TURNS = 10**8, 100


@dataclass(frozen=True)
class PolicyReplay:
    """What one policy would have earned.

    Args:
        mean_reward: For each visitor, over its first `rows_used` visitors.
        low: The lower end of a 95% interval.
        high: The upper end.
        rows_used: The rows that the policy learned from in one run.
        behind_best: How far its mean is below the leader's, on the same rows.
        behind_best_margin: How much smaller that difference may truly be, or NaN for the leader.
        verdict: "worse" if another is clearly ahead, "best" if all the others are worse, or "cannot tell".
    """

    mean_reward: float
    low: float
    high: float
    rows_used: int
    behind_best: float
    behind_best_margin: float
    verdict: Verdict


@dataclass(frozen=True, repr=False)
class Replay(Comparison[PolicyReplay]):
    """The outcome of `replay`. `replayed[label]` is one policy's, and `print` gives the table.

    Args:
        policies: Each policy's outcome, by its label.
        notes: What was read, and what was assumed.
        logged_reward: The mean reward of the policy that wrote the log, over as many visitors.
        visitors: The length of a run.
    """

    logged_reward: float
    visitors: int

    def __repr__(self) -> str:
        return self._text(
            [{"Policy": "The log itself", "Mean reward": amount(self.logged_reward)}],
            [f"Rows used: {self.visitors:,}. Each mean is for a visitor, over that many visitors, from a fresh start."],
        )


def replay(
    log: "Source | Log",
    policies: Policy | Iterable[Policy] | Mapping[str, Policy],
    runs: int = 16,
    seed: int = 0,
    *,
    features: Sequence[str] | None = None,
    progress: bool = True,
    **columns: str,
) -> Replay:
    """What each policy would have earned from the visitors in a log, starting from nothing and learning as it went.

    Args:
        log: A file or a DataFrame with a row for each visitor, or the database of a `SharedAgent`.
        policies: A policy, a list of them, or a dict from labels to them.
        runs: The replays to average. As many resampled logs give the intervals and the verdicts.
        seed: The same log and seed give the same answer.
        features: The columns that a policy with a context sees: numbers or categories.
        progress: Whether long work shows a bar.
        columns: The columns that cannot be guessed, as for `read_data`: `arm=`, `reward=`, `probability=` and so on.

    >>> import pandas as pd
    >>> log = pd.DataFrame({"arm": ["a", "b"] * 100, "reward": [0, 1] * 100})
    >>> replay(log, {"test": ExploreThenCommit(10)})["test"].mean_reward  # 10 of 100 visitors see "a"
    0.9
    """
    runs, seed = checks.check_integer("runs", runs, 2, _MOST_RUNS), checks.check_seed(seed)
    players = by_label(policies)
    for player in players.values():
        if not isinstance(player, Policy):
            raise ValueError(f"replay plays policies such as EpsilonGreedy(0.1), got {checks.shown(player)}")
    data = logged.read_log(log, features, columns)
    if data.rewards.min() == data.rewards.max():
        raise ValueError(f"the log cannot answer: {logged.ALL_ALIKE}")
    rows, remarks = uniform_rows(data, seed)
    stage = _Stage(data, rows, runs, seed, _RUNS_A_SAMPLE if len(players) > 1 else 1)
    programs = {label: stage.program(policy) for label, policy in players.items()}
    with progress_bar(stage.runs_a_policy * len(programs), progress) as show:
        played = [stage.played(label, program, show) for label, program in programs.items()]
    standings = places([each.mean for each in played], lambda a, b, pairs: stage.margin(played[a], played[b], pairs))
    outcomes = {
        label: PolicyReplay(each.mean, *stage.interval(each), each.rows, **place)
        for label, each, place in zip(players, played, standings, strict=True)
    }
    if data.reward_times is not None:
        remarks.append("Policies see each reward at once, and one that has not come yet counts as 0.")
    return Replay(outcomes, (*logged.notes(data), *remarks), _logged_reward(data, rows), rows.shape[1])


def _logged_reward(log: Log, rows: Integers) -> float:
    """A fixed split earns the same over any number of visitors. One that moved gets no longer to learn than a run."""
    if not log.probabilities_vary and log.periods is None:
        return float(log.rewards.mean())
    return float(log.rewards[in_time_order(log)[: rows.shape[1]]].mean())


class _Played(NamedTuple):
    mean: float
    rows: int
    resampled: Floats  # the runs' means, in the shape (runs on a resampled log, such logs)


class _Stage:
    """The usable rows of a log, on which policies are played."""

    def __init__(self, log: Log, rows: Integers, runs: int, seed: int, runs_a_sample: int) -> None:
        self._log, self._rows, self._runs, self._root = log, rows, runs, streams.root_key(seed)
        self._rewards = np.ascontiguousarray(log.rewards[rows], np.float64)
        self._n_arms, self._steps = rows.shape
        self._period = math.ceil(self._steps / max(min(_PERIODS, self._steps // _SHORTEST_PERIOD), 1))
        self._runs_a_sample, self.runs_a_policy, self._runs_played = runs_a_sample, runs * (1 + runs_a_sample), 0
        self._lowest, self._highest = float(log.rewards.min()), float(log.rewards.max())

    @cached_property
    def _design_effect(self) -> float:
        """Rows are resampled one by one. This is how much more their sums vary because visitors came back (Kish)."""
        if self._log.visitors is None:
            return 1.0
        deviations = self._rewards - self._rewards.mean(axis=1, keepdims=True)
        together = sum(logged.variance(self._log, *arm) for arm in zip(self._rows, deviations, strict=True))
        return max(together / (float(np.sum(deviations**2)) or 1.0), 1.0)

    def program(self, policy: Policy) -> Program:
        logged.refuse_arm_features(policy)
        contexts, prices = self._log.contexts, self._log.prices
        n_features = checks.check_integer(
            "the number of features", 0 if contexts is None else contexts.shape[1], 0, checks.MAX_FEATURES
        )
        ends = [0.0, self._lowest, self._highest, *([] if prices is None else prices.tolist())]
        run = run_like(self._n_arms, (min(ends), max(ends)), n_features, self._steps)
        definition = Definition(policy, run, will_compile(True))
        if definition.uses_context and contexts is None:
            raise ValueError(f"{policy.label} needs a context: name its columns with --features (features= in Python)")
        lanes = 1 if definition.needs_one_lane else planning.LANES
        # With a context, the rows that match are a matter of chance, and could be all of them.
        program = Program(definition, run, lanes, self._rows.size if definition.uses_context else self._steps)
        check_memory(8 * program.layout.size, f"a replay of {policy.label}")
        return program

    def played(self, label: str, program: Program, show: Callable[[int], None]) -> _Played:
        try:
            (means, used), *resampled = (self._play(program, each, show) for each in range(1 + self._runs_a_sample))
        except Exception as error:
            raise errors.while_running(label, error) from None
        return _Played(float(means.mean()), round(float(used.mean())), np.array([runs for runs, _ in resampled]))

    def interval(self, played: _Played) -> tuple[float, float]:
        """As wide as a single run varies, so it is wide for a policy that can get stuck."""
        mean, variance = played.mean, float(played.resampled[0].var(ddof=1))
        low = mean - self._margin(variance, (mean - self._lowest) / played.rows)
        high = mean + self._margin(variance, (self._highest - mean) / played.rows)
        return max(low, 0.0) if self._lowest >= 0 else low, high

    def margin(self, ahead: _Played, behind: _Played, comparisons: int) -> float:
        """Both met the same resampled logs, so the luck that they shared drops out.

        An analysis of variance parts the luck of the log from that of a run, which the mean over runs has less of.
        """
        gaps = ahead.resampled - behind.resampled
        of_a_run = float(gaps.var(axis=0, ddof=1).mean())
        of_the_log = max(float(gaps.mean(axis=0).var(ddof=1)) - of_a_run / len(gaps), 0.0)
        unseen = max((ahead.mean - self._lowest) / ahead.rows, (self._highest - behind.mean) / behind.rows)
        return self._margin(of_the_log + of_a_run / self._runs, unseen, comparisons)

    def _margin(self, variance: float, unseen: float, comparisons: int = 1) -> float:
        """Resampling cannot show a reward that the rows lack. `unseen` is what one more of the most extreme does."""
        return unseen + t_quantile(self._runs, comparisons) * math.sqrt(self._design_effect * variance + unseen**2)

    def _play(self, program: Program, repeat: int, show: Callable[[int], None]) -> tuple[Floats, Floats]:
        """Each run's mean reward, and the rows that it used. After repeat 0, run i is on resampled log i."""
        layout, contextual = program.layout, program.definition.uses_context
        if contextual:
            kernel = program.kernel(replay_kernel.match, *replay_kernel.MATCH_ARGUMENTS, nogil=True)
            tables = np.ascontiguousarray(self._rows, np.int64), np.ascontiguousarray(self._log.contexts, np.float64)
        else:
            kernel = program.kernel(replay_kernel.play, *replay_kernel.PLAY_ARGUMENTS, nogil=True)
        turns = self._rows.size if contextual else self._steps
        stride = max(_WORK_IN_A_CALL // layout.size, _FEWEST_TURNS)
        groups = math.ceil(self._runs / layout.lanes)
        totals, used = np.zeros((2, groups, layout.lanes))
        for group in range(groups):
            runs = group * layout.lanes + np.arange(layout.lanes)
            numbers = (1 + _RUNS_A_SAMPLE) * runs + repeat
            states = layout.new_states(streams.run_keys(self._root, streams.AGENTS, numbers), self._log.prices)
            keys, samples = (
                streams.run_keys(self._root, streams.EPISODES, each) for each in (2 * numbers, 2 * runs + 1)
            )
            arrays = states[0], keys, samples, self._rewards, totals[group]
            context = (*tables, np.zeros(self._n_arms, np.int64)) if contextual else ()
            for first in range(0, turns, stride):
                kernel(*arrays, first, min(first + stride, turns), self._period, repeat > 0, *context)
                show(self._runs_played + self._runs * (group * turns + first) // (groups * turns))
            header = layout.headers(states)[0]
            used[group] = header["pulls"] + header["pulls_before_restart"]
        self._runs_played += self._runs
        return (totals / used).ravel()[: self._runs], used.ravel()[: self._runs]
