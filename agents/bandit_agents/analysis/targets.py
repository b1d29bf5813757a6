"""Users' targets and models, as tables in the order of a log's rows and arms."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bandit_agents.agent.agent import Agent
from bandit_agents.service.copies import Copy
from bandit_gym import checks
from bandit_gym.tables import Log
from bandit_gym.tables.column import text
from bandit_gym.tables.data import Floats

ByArm: TypeAlias = "ArrayLike | Mapping[str, float] | Mapping[int, float] | pd.Series[float] | pd.DataFrame"
Target: TypeAlias = "ByArm | Agent"
# Probabilities are rounded, as in 0.333.
_SUM_TOLERANCE = 1e-3
# An agent's probabilities can take thousands of draws for each context.
_MOST_CONTEXTS = 200


class Reader:
    """Each table that it gives has the shape (arms,) or (rows, arms)."""

    def __init__(self, log: Log, *, is_frame: bool) -> None:
        self._log, self._is_frame = log, is_frame

    @cached_property
    def _index(self) -> pd.Index:
        return pd.RangeIndex(len(self._log.arms)) if self._log.rows is None else pd.Index(self._log.rows)

    def target(self, target: Target) -> Floats:
        given = self._of_agent(target) if isinstance(target, Agent) else target
        table, names = self._labelled("target", given)
        sums = table.sum(-1)
        if (wrong := np.atleast_1d((table < 0).any(-1) | (np.abs(sums - 1) > _SUM_TOLERANCE))).any():
            row = np.atleast_2d(table)[wrong.argmax()]
            raise ValueError(f"target must be probabilities from 0 to 1 that add up to 1, got {checks.shown(row)}")
        shown = set(self._log.names)
        for name in (names[arm] for arm in ever_chosen(table)):
            if name not in shown:
                raise ValueError(
                    f"the log cannot answer: it never shows the target's arm {name!r}, "
                    f"only {checks.shown(self._log.names)}"
                )
        return self._in_arm_order(table / sums[..., None], names)

    def model(self, model: ByArm, arms: Sequence[int]) -> Floats:
        table, names = self._labelled("model", model)
        given = set(names)
        for name in (self._log.names[arm] for arm in arms):
            if name not in given:
                raise ValueError(f"model has no prediction for the arm {name!r}")
        return self._in_arm_order(table, names)

    def _labelled(self, what: str, given: object) -> tuple[Floats, list[str]]:
        """The table, and the name of each of its arms."""
        log = self._log
        if isinstance(given, Mapping):
            given = pd.Series(list(given.values()), [text(name) for name in given], dtype=object)
        if isinstance(given, pd.DataFrame):
            given = self._in_row_order(what, given)
        try:
            table = np.asarray(given, np.float64)
        except (TypeError, ValueError):
            table = np.array(np.nan)
        if table.shape[:-1] not in ((), (len(log.arms),)) or not table.ndim or not table.size:
            raise ValueError(
                f"{what} must be numbers of shape (arms,) or ({len(log.arms)}, arms), got {checks.shown(given)}"
                + (f" of shape {table.shape}" if table.ndim else "; to compare targets, give a dict of them by label")
            )
        if not (np.abs(table) <= checks.MAX_MAGNITUDE).all():
            raise ValueError(f"{what} must be finite numbers, got {checks.shown(table)}")
        count = table.shape[-1]
        if isinstance(given, pd.Series | pd.DataFrame) and given.keys().tolist() != list(range(count)):
            names = [" ".join(text(label).split()) for label in given.keys()]  # noqa: SIM118
            if len(set(names)) < count:
                raise ValueError(f"{what} names an arm twice: {checks.shown(names)}")
        elif set(log.names) <= set(numbers := list(map(str, range(count)))):
            names = numbers
        elif count == len(log.names):
            names = list(log.names)
        else:
            raise ValueError(f"{what} has {count} arms, but the log shows {len(log.names)}: {checks.shown(log.names)}")
        return table, names

    def _in_row_order(self, what: str, frame: pd.DataFrame) -> pd.DataFrame:
        """By the log's own labels; or else by the rows' places from 0, as a frame has that was made from arrays."""
        if frame.index.equals(self._index):
            return frame
        # A frame may have been filtered since. A file's labels are line numbers, which a longer target holds by chance.
        choices = [self._index, pd.RangeIndex(len(frame))] if len(frame) == len(self._index) else []
        for wanted in choices or [self._index] * self._is_frame:
            if wanted.is_unique and frame.index.is_unique:
                places = frame.index.get_indexer(wanted)
                if (places >= 0).all():
                    return frame.iloc[places]
        raise ValueError(
            f"{what} is matched to the log's {len(self._index):,} rows by its index, but its {len(frame):,} rows are "
            f"labelled {checks.shown(frame.index[:7].tolist())}; give each the label of its row in the log, "
            "or its place from 0"
        )

    def _in_arm_order(self, table: Floats, names: list[str]) -> Floats:
        places = pd.Index(names).get_indexer(pd.Index(self._log.names))
        return np.where(places >= 0, table[..., places], 0.0)

    def _of_agent(self, agent: Agent) -> "pd.Series[float] | pd.DataFrame":
        # On a copy, so that asking changes nothing.
        twin = copy.deepcopy(agent)
        with twin._without_probes():
            return self._in_each_context(twin) if agent.n_features else pd.Series(twin.probabilities, agent.names)

    def _in_each_context(self, agent: Agent) -> pd.DataFrame:
        log = self._log
        rows, places = np.unique(
            np.zeros((1, 0)) if log.contexts is None else log.contexts, axis=0, return_inverse=True
        )
        contexts = _for_agent(agent, rows, log.feature_names)
        # So that the answer is the same each time.
        agent.reseed(0)
        if len(contexts) <= _MOST_CONTEXTS:
            chances = np.array([agent.split(1, context=context) for context in contexts])[places.ravel()]
        else:
            # One choice for each row is as unbiased.
            chances = np.zeros((len(log.arms), agent.n_arms))
            for row, place in enumerate(places.ravel()):
                chances[row, arm := agent.act(context=contexts[place])] = 1
                agent.cancel(arm)
        return pd.DataFrame(chances, self._index, agent.names)


def columns_for(targets: Sequence[Target]) -> list[str]:
    """The columns of a log that agents with named features need. The feature "country=FR" comes from "country"."""
    names = [name for each in targets if isinstance(each, Agent) and each.n_features for name in _features(each)]
    return list(dict.fromkeys(map(_column, names)))


def _features(agent: Agent) -> tuple[str, ...]:
    """Their names, if they have any. A shared agent has room for more, which are 0."""
    return tuple(agent.encoding.places) if isinstance(agent, Copy) else agent.features or ()


def _column(feature: str) -> str:
    return feature.partition("=")[0]


def _for_agent(agent: Agent, contexts: Floats, names: Sequence[str]) -> Floats:
    """By name if its features have names. A category that the log never shows is 0."""
    features, categorical = _features(agent), {_column(name) for name in names if "=" in name}
    if not (features and names) and contexts.shape[1] == agent.n_features:
        return contexts
    if not features or not all(name in names or ("=" in name and _column(name) in categorical) for name in features):
        wanted = f"the features {checks.shown(features)}" if features else f"{agent.n_features} features"
        raise ValueError(
            f"the agent takes {wanted}, but the log gives {checks.shown(names)}; name their columns with features="
        )
    matched = np.zeros((len(contexts), agent.n_features))
    for place, name in enumerate(features):
        if name in names:
            matched[:, place] = contexts[:, names.index(name)]
    return matched


def ever_chosen(chances: Floats) -> list[int]:
    arms: list[int] = np.flatnonzero(np.atleast_2d(chances).any(0)).tolist()
    return arms
