"""One policy, ready to run in some number of lanes: its compiled kernels and the shape of its state."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from bandit_agents.engine import compiler
from bandit_agents.engine.definition import Definition
from bandit_agents.engine.state import ARMS_ABREAST, HEADER_DTYPE, PARAMETERS_START, spaced_record
from bandit_agents.policies.base import MAX_WINDOW, Policy
from bandit_gym import checks
from bandit_gym.problems import Floats
from bandit_gym.random.streams import Keys
from bandit_gym.rewards import range_width

_FLOATS_IN_A_CACHE_LINE = 8
# Not powers of two, which would collide in the cache.
_ROOMS = tuple(ARMS_ABREAST * rows for rows in (1, 17, 257, 4097, math.ceil(checks.MAX_ARMS / ARMS_ABREAST)))

_kernels: dict[tuple[object, ...], Callable[..., Any]] = {}


class Rule:
    def __init__(
        self,
        policy: Policy,
        n_arms: int,
        reward_range: tuple[float, float],
        lanes: int = 1,
        most_pulls: int = MAX_WINDOW,
    ) -> None:
        self.definition = definition = Definition(policy)
        policy.check_range(*reward_range)
        self.policy, self.n_arms, self.reward_range, self.lanes = policy, n_arms, reward_range, lanes
        self.fields = definition.fields
        # A run that is shorter than the window never forgets, and needs no room for the rest of it.
        self.window = min(definition.window, most_pulls)

        self._keys_start = _whole_cache_lines(PARAMETERS_START + len(definition.numbers))
        self._arms_start = self._keys_start + lanes
        # The distance between an arm's fields is compiled in, so a single lane's room comes in a few sizes.
        self._spacing = lanes if lanes > 1 else next(room for room in _ROOMS if room >= n_arms)
        self._window_start = self._arms_start + (n_arms if lanes > 1 else 1) * len(self.fields) * self._spacing
        self.size = self._window_start + self.window * 2 * lanes

    def kernel(self, function: Callable[..., Any], signature: Any, *, nogil: bool = False) -> Callable[..., Any]:
        """The function, compiled for this policy. The caller must pass exactly the signature's types."""
        definition = self.definition
        key = (function, definition.code, self.lanes, self._spacing)
        if key not in _kernels:
            slots = definition.slots | {
                "lanes": self.lanes,
                # With one lane, a loop that only scores can be vectorised across the arms instead.
                "one_pass": self.lanes > 1 and not definition.samples,
                "arm": spaced_record(self.fields, self._spacing),
                "arm_stride": len(self.fields) * self.lanes if self.lanes > 1 else 1,
                "parameters": spaced_record(tuple(definition.numbers), 1),
                "keys_start": self._keys_start,
            }
            try:
                # A user's rule may lean on things that no fingerprint sees, so it never outlives the process.
                kernel = compiler.compile_kernel(function, signature, slots, on_disk=self.policy.built_in, nogil=nogil)
            except (numba.NumbaError, numba.core.errors.UnsupportedBytecodeError, KeyError) as error:
                raise definition.explain(error) from error
            definition.check_returns()
            _kernels[key] = kernel
        return _kernels[key]

    def new_states(self, keys: Keys) -> Floats:
        """The states of new runs with these keys, one row for each group of `lanes` runs."""
        groups = len(keys) // self.lanes
        states = aligned_zeros((groups, self.size))
        header, numbers = self.headers(states), list(self.definition.numbers.values())
        header["n_arms"], header["window"], header["width"] = self.n_arms, self.window, range_width(*self.reward_range)
        header["low"], header["high"] = self.reward_range
        states[:, PARAMETERS_START : PARAMETERS_START + len(numbers)] = numbers
        self.keys(states)[:] = keys.reshape(groups, self.lanes)
        for name, value in self.definition.start.items():
            self.field(states, name)[:] = value
        return states

    def headers(self, states: Floats) -> NDArray[Any]:
        return states[:, :PARAMETERS_START].view(HEADER_DTYPE)[:, 0]

    def keys(self, states: Floats) -> Keys:
        return states[:, self._keys_start : self._arms_start].view(np.uint64)

    def field(self, states: Floats, name: str) -> Floats:
        """A view of one field of every arm, in the shape (groups, n_arms, lanes)."""
        arms = states[:, self._arms_start : self._window_start]
        field = arms.reshape(len(states), -1, len(self.fields), self._spacing)[:, :, self.fields.index(name)]
        return field if self.lanes > 1 else field[:, 0, : self.n_arms, None]

    def recent(self, states: Floats) -> Floats:
        """A view of the ring of recent arms and rewards, in the shape (groups, window, 2, lanes)."""
        return states[:, self._window_start :].reshape(len(states), self.window, 2, self.lanes)


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    floats = np.zeros(size + _FLOATS_IN_A_CACHE_LINE)
    skipped = -floats.ctypes.data // 8 % _FLOATS_IN_A_CACHE_LINE
    return floats[skipped : skipped + size].reshape(shape)


def _whole_cache_lines(floats: int) -> int:
    return -(-floats // _FLOATS_IN_A_CACHE_LINE) * _FLOATS_IN_A_CACHE_LINE
