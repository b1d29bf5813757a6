"""The `Step`s through which a rule reads its random numbers: one number at a time, or arrays of them."""

from array import array
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from bandit_gym.arrays import Floats, Integers
from bandit_gym.random import streams
from bandit_gym.random.streams import Keys
from bandit_gym.rules import views
from bandit_gym.rules.views import Step

Transform = Callable[[Keys], Floats]

# NumPy is slow to draw one number, so a call's first draws are made for many calls at once, and later ones in chunks.
_DRAWS_AHEAD, _DRAWS_IN_A_CHUNK = 32, 128
_FEWEST_CALLS_AHEAD, MOST_CALLS_AHEAD = 64, 4096
_MOST_DRAWS = 10**6
# Millions of numbers are drawn several times as fast in parts that fit the processor's cache.
DRAWS_IN_CACHE = 2**13


def bits_of(keys: Keys, purpose: np.uint64, numbers: Integers, arms: Integers) -> Keys:
    """The random bits from which one call draws. Only `change` and `arm_context` draw apart for each arm."""
    bits: Keys = streams.draw(streams.branch(keys, purpose), numbers.view(np.uint64))
    return streams.draw(bits, arms.view(np.uint64)) if purpose in (streams.DRIFT, streams.ARM_CONTEXTS) else bits


def rows_of(keys: Keys, numbers: Integers, n: int) -> Integers:
    if n != int(n) or numbers.min() >= n:
        raise ValueError(views.NO_ROW)
    rows: Integers = streams.shuffled(streams.branch(keys, streams.ORDER), np.minimum(numbers, int(n) - 1), int(n))
    return rows


class FloatStep(Step):
    """One method's step in one episode. `go` readies it for a call.

    The method is called `calls_a_step` times in each step: once, or once for each arm. With one call
    in a step, and up to the step `end`, it is enough to set `number`, and `drawn` to 0. It draws for up to `ahead`
    calls at once, and from the start for as many as are `expected`.
    """

    def __init__(
        self, key: Keys, purpose: np.uint64, calls_a_step: int = 1, ahead: int = MOST_CALLS_AHEAD, expected: int = 0
    ) -> None:
        self._key, self._purpose, self._calls_a_step, self._most_ahead = key, purpose, calls_a_step, ahead
        self._expected = expected
        self._first = self.end = self.number = 0
        self._chunk: tuple[object, Floats] = None, np.empty(0)

    def go(self, number: int, call: int) -> None:
        """`call` counts the calls since the start of the episode."""
        if not self._first <= call < self.end:
            self._look_ahead(call)
        self.number, self._origin, self.drawn = number, number - (call - self._first), 0

    def uniform(self) -> float:
        nth = self.drawn
        self.drawn = nth + 1
        try:
            return self._uniforms[nth][self.number - self._origin]
        except KeyError:
            return self._draw(streams.to_uniform, self._uniforms, nth)

    def normal(self) -> float:
        nth = self.drawn
        self.drawn = nth + 1
        try:
            return self._normals[nth][self.number - self._origin]
        except KeyError:
            return self._draw(streams.to_normal, self._normals, nth)

    def shuffled(self, n: int) -> int:
        if self.number >= n:
            raise ValueError(views.NO_ROW)
        if n not in self._rows:
            self._rows[n] = rows_of(self._key, np.arange(self._first, self.end) // self._calls_a_step, n).tolist()
        return self._rows[n][self.number - self._origin]

    def _look_ahead(self, call: int) -> None:
        # Only a little at first, so that a short episode is cheap too.
        self._first, self.end = (
            call,
            call + max(_FEWEST_CALLS_AHEAD, min(16 * call or self._expected, self._most_ahead)),
        )
        self._bits: Keys | None = None
        self._uniforms: dict[int, array[float]] = {}
        self._normals: dict[int, array[float]] = {}
        self._rows: dict[int, list[int]] = {}

    def _draw(self, transform: Transform, ahead: "dict[int, array[float]]", nth: int) -> float:
        if self._bits is None:
            calls = np.arange(self._first, self.end)
            numbers = calls // self._calls_a_step
            self._bits = bits_of(self._key, self._purpose, numbers, calls - numbers * self._calls_a_step)
        if nth < _DRAWS_AHEAD:
            ahead[nth] = array("d", _nth_draws(self._bits, transform, nth).tobytes())
            return ahead[nth][self.number - self._origin]
        if nth >= _MOST_DRAWS:
            raise ValueError(f"it drew {_MOST_DRAWS:,} numbers in one call; does its loop end?")
        bits, (chunk, place) = self._bits[self.number - self._origin], divmod(nth, _DRAWS_IN_A_CHUNK)
        if self._chunk[0] != (bits, transform, chunk):
            # The positions that nth_bits would give.
            positions = np.arange(_DRAWS_IN_A_CHUNK, dtype=np.uint64) + np.uint64(nth - place + 1)
            self._chunk = (bits, transform, chunk), transform(streams.draw(bits, positions))
        return self._chunk[1].item(place)


class ChangeStep(FloatStep):
    @property
    def context(self) -> NoReturn:  # type: ignore[override]
        raise ValueError(views.CHANGE_READS_CONTEXT)


class ArrayStep(Step):
    """One method's steps in many episodes, for a problem that is `vectorized`. `go` picks some of them by an index.

    `numbers` has the shape (steps, 1, episodes), where the middle axis stands for the arms. `contexts` has one more
    axis in front, for the features.
    """

    def __init__(self, keys: Keys, purpose: np.uint64, numbers: Integers, contexts: Floats, n_arms: int = 1) -> None:
        self._keys, self._purpose, self._numbers, self._contexts, self._n_arms = (
            keys,
            purpose,
            numbers,
            contexts,
            n_arms,
        )
        self._bits: Keys | None = None
        self._draws: dict[tuple[Transform, int], Floats] = {}
        self._rows: dict[int, Integers] = {}
        self.go((slice(None),))

    def go(self, at: tuple[int | slice, ...]) -> None:
        self._at, self._drawn = at, 0

    @property
    def number(self) -> Any:  # type: ignore[override]
        return self._numbers[self._at]

    @property
    def context(self) -> Floats:  # type: ignore[override]
        if self._purpose == streams.DRIFT:
            raise ValueError(views.CHANGE_READS_CONTEXT)
        return self._contexts[:, *self._at]

    def uniform(self) -> Any:
        return self._next(streams.to_uniform)

    def normal(self) -> Any:
        return self._next(streams.to_normal)

    def shuffled(self, n: int) -> Any:
        if n not in self._rows:
            if self._numbers.max() >= n:
                raise ValueError(views.NO_ROW)
            self._rows[n] = rows_of(self._keys, self._numbers, n)
        return self._rows[n][self._at]

    def _next(self, transform: Transform) -> Floats:
        draw, self._drawn = (transform, self._drawn), self._drawn + 1
        if draw not in self._draws:
            if self._bits is None:
                self._bits = bits_of(self._keys, self._purpose, self._numbers, np.arange(self._n_arms)[:, None])
            self._draws[draw] = _nth_draws(self._bits, *draw)
        return self._draws[draw][self._at]


class MeanStep(Step):
    """A step as `mean` sees it: it draws nothing, and can be read only if the problem `varies`."""

    def __init__(self, step: Step, varies: bool) -> None:
        self._step, self._varies = step, varies
        self.was_read = self.luck_was_read = False

    @property
    def number(self) -> int:  # type: ignore[override]
        return self._read(False).number

    @property
    def context(self) -> Floats:  # type: ignore[override]
        return self._read(True).context

    def shuffled(self, n: int) -> int:
        return self._read(True).shuffled(n)

    def uniform(self) -> NoReturn:
        raise ValueError(views.MEAN_DRAWS)

    normal = uniform

    def _read(self, luck: bool) -> Step:
        if not self._varies:
            raise ValueError(views.MEAN_VARIES)
        self.was_read, self.luck_was_read = True, self.luck_was_read or luck
        return self._step


def _nth_draws(bits: Keys, transform: Transform, nth: int) -> Floats:
    if bits.size > 2 * DRAWS_IN_CACHE:
        parts = np.array_split(bits.ravel(), bits.size // DRAWS_IN_CACHE)
        return np.concatenate([_nth_draws(part, transform, nth) for part in parts]).reshape(bits.shape)
    with np.errstate(over="ignore"):
        return transform(streams.nth_bits(bits, nth))
