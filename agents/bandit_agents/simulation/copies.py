"""A player or an environment for one run."""

import copy
import random
from typing import TypeVar

import numpy as np

from bandit_agents.agent.agent import Agent

Original = TypeVar("Original")


def reseeded_copy(original: Original, seed: int, run: int, key: int) -> Original:
    """A deep copy with this run's agents, and generators that draw from `key`. Plain copies would act alike."""
    copies: dict[int, object] = {}
    try:
        result = copy.deepcopy(original, copies)
    except TypeError as error:
        raise ValueError(f"each run needs a copy of {type(original).__name__}, but: {error}") from error
    seeds = np.random.default_rng(key)
    for part in copies.values():
        if isinstance(part, Agent):
            part.reseed(seed, run)
        elif isinstance(part, np.random.Generator):
            # Its entropy too, which `spawn` would use.
            bits = part.bit_generator
            bits.__setstate__(type(bits)(seeds.integers(2**63)).__getstate__())  # type: ignore[attr-defined]
        elif isinstance(part, random.Random | np.random.RandomState):
            part.seed(int(seeds.integers(2**32)))
    return result
