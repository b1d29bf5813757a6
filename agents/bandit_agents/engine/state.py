"""Where a group of runs keeps its state: one flat array of floats, which is cheap to hand to a kernel.

    header | parameters | a key for each lane | arms | recent rewards (window, 2, lanes)

A lane is one run. With many lanes the arms have the shape (n_arms, fields, lanes), so that one vector
instruction serves neighbouring runs. With one lane it is (fields, room for arms), and serves neighbouring arms.
"""

from typing import Any

import numba
import numpy as np

from bandit_agents.engine.compiler import Slot
from bandit_agents.engine.memory import record_at
from bandit_agents.storage.identity import digest

ARM_FIELDS = ("chosen", "pulls", "mean", "score", "probability")
# A single lane may score this many arms at once, so its room for arms must be a multiple of it.
ARMS_ABREAST = 16

HEADER_DTYPE = np.dtype(
    [(name, np.float64) for name in ("pulls", "n_arms", "low", "high", "width", "best_mean")]
    + [(name, np.uint64) for name in ("key", "choices")]
    + [("window", np.int64), ("oldest", np.int64), ("single_try", np.bool_), ("rejected", np.bool_)],
    align=True,
)
HEADER = numba.from_dtype(HEADER_DTYPE)
PARAMETERS_START = HEADER_DTYPE.itemsize // 8
_KEY = numba.from_dtype(np.dtype([("key", np.uint64)]))


def slot(name: str) -> Any:
    return Slot(name)


LANES: int = slot("lanes")
PARAMETERS = slot("parameters")
_ARM = slot("arm")
_KEYS_START: int = slot("keys_start")
_ARM_STRIDE: int = slot("arm_stride")


def spaced_record(fields: tuple[str, ...], spacing: int) -> Any:
    """The Numba type of a record of floats that lie `spacing` apart."""
    offsets = {name: 8 * spacing * place for place, name in enumerate(fields)}
    # A field that no other record has, or Numba would take one record for a subtype of another and warn.
    offsets[digest(fields, spacing)] = 0
    layout: Any = {name: (np.float64, offset) for name, offset in offsets.items()}
    return numba.from_dtype(np.dtype(layout))


def header_of(state: Any) -> Any:
    return record_at(state, 0, HEADER)


def parameters_of(state: Any) -> Any:
    return record_at(state, PARAMETERS_START, PARAMETERS)


def key_of(state: Any, lane: int) -> Any:
    return record_at(state, _KEYS_START + lane, _KEY).key


def arm_of(state: Any, arm: int, lane: int) -> Any:
    return record_at(state, _KEYS_START + LANES + arm * _ARM_STRIDE + lane, _ARM)
