"""Calls a problem's `arms` for many episodes, and checks what it gives."""

from collections.abc import Callable, Mapping

import numpy as np

from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.random import streams
from bandit_gym.random.streams import Keys
from bandit_gym.rules.arm_table import ArmTable
from bandit_gym.rules.hooks import ProblemRule
from bandit_gym.rules.steps import DRAWS_IN_CACHE


class _Episodes:
    """An `Episode` that draws for many episodes at once, and shows the one, or the slice of them, that is `shown`."""

    def __init__(self, keys: Keys, n_arms: int, phase: int) -> None:
        self.phase, self.drawn = phase, 0
        self.shown: int | slice = 0
        self._keys, self._n_arms = keys, n_arms
        self._draws: dict[object, Floats] = {}

    def uniform(self, size: int | None = None) -> Floats:
        return self._next(streams.to_uniform, size)

    def normal(self, size: int | None = None) -> Floats:
        return self._next(streams.to_normal, size)

    def _next(self, transform: Callable[[Keys], Floats], size: int | None) -> Floats:
        count = 1 if size is None else checks.check_integer("size", size, 1, checks.MAX_TABLE_SIZE // self._n_arms)
        request = transform, self.drawn, size
        if request not in self._draws:
            # Each phase goes on where the arms of the one before left off.
            positions = np.arange(self._n_arms, dtype=np.uint64) + np.uint64(self.phase * self._n_arms)
            draws, chunk = np.empty((len(self._keys), self._n_arms, count)), 1 + DRAWS_IN_CACHE // self._n_arms
            for first in range(0, len(draws), chunk):
                bits = streams.draw(streams.branch(self._keys[first : first + chunk], streams.ARMS)[:, None], positions)
                with np.errstate(over="ignore"):
                    for n in range(count):
                        draws[first : first + chunk, :, n] = transform(streams.nth_bits(bits, self.drawn + n))
            self._draws[request] = draws[..., 0] if size is None else draws
        self.drawn += count
        return np.array(self._draws[request][self.shown])


def draws_arms(problem: ProblemRule) -> bool:
    for phase in range(len(problem.phase_starts) + 1):
        episodes = _Episodes(np.zeros(1, np.uint64), problem.n_arms, phase)
        _call(problem, episodes, 0)
        if episodes.drawn:
            return True
    return False


def draw_arms(problem: ProblemRule, keys: Keys, phase: int, like: ArmTable | None = None) -> ArmTable:
    """The arms of these episodes, which must have the same fields as the table that they are `like`."""
    table = ArmTable.of(draw_arm_fields(problem, keys, phase), problem.n_arms)
    if like and like.layout != table.layout:
        raise _other_fields(problem)
    return table


def draw_arm_fields(problem: ProblemRule, keys: Keys, phase: int) -> dict[str, Floats]:
    episodes = _Episodes(keys, problem.n_arms, phase)
    first = _one_episode(problem, episodes, 0)
    if not episodes.drawn or len(keys) == 1:
        fields = {name: value[None] for name, value in first.items()}
    elif problem.vectorized:
        given = {name: np.asarray(value, np.float64) for name, value in _call(problem, episodes, slice(None)).items()}
        fields = {name: given[name] if given[name].ndim > one.ndim else one[None] for name, one in first.items()}
    else:
        fields = {name: np.empty((len(keys), *value.shape)) for name, value in first.items()}
        for episode in range(len(keys)):
            own = _one_episode(problem, episodes, episode)
            if own.keys() != first.keys() or any(own[name].shape != first[name].shape for name in own):
                raise _other_fields(problem)
            for name, value in own.items():
                fields[name][episode] = value
    for name, value in fields.items():
        if np.isnan(value).any():
            raise ValueError(f"{type(problem).__name__}.arms gave NaN for the field {name!r}")
    return fields


def _other_fields(problem: ProblemRule) -> ValueError:
    return ValueError(f"{type(problem).__name__}.arms must give the same fields in every episode and phase")


def _one_episode(problem: ProblemRule, episodes: _Episodes, episode: int) -> dict[str, Floats]:
    return {name: _shaped(problem, name, value) for name, value in _call(problem, episodes, episode).items()}


def _call(problem: ProblemRule, episodes: _Episodes, shown: int | slice) -> Mapping[str, object]:
    name, episodes.shown, episodes.drawn = type(problem).__name__, shown, 0
    try:
        fields = problem.arms(episodes)
    except Exception as error:
        raise ValueError(f"{name}.arms failed: {type(error).__name__}: {error}") from error
    if not isinstance(fields, Mapping):
        raise ValueError(f'{name}.arms must return a dict such as {{"rate": [1, 2]}}, got {checks.shown(fields)}')
    return fields


def _shaped(problem: ProblemRule, name: object, value: object) -> Floats:
    """One episode's field, with a first axis for the arms."""
    if not isinstance(name, str) or not name.isidentifier() or name == "number" or name.startswith("_"):
        raise ValueError(f"{type(problem).__name__}.arms cannot name a field {checks.shown(name)}")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{type(problem).__name__}.arms must give {name!r} in rows that are equally long") from None
    if array.dtype.kind in "biuf" and array.ndim == 0:
        return np.full(problem.n_arms, array, np.float64)
    if array.dtype.kind in "biuf" and array.size and array.ndim <= 2 and len(array) == problem.n_arms:
        return array.astype(np.float64, copy=False)
    raise ValueError(
        f"{type(problem).__name__}.arms must give {name!r} as one number, or as a number or a row of numbers "
        f"for each of the {problem.n_arms} arms, got {checks.shown(value)}"
    )
