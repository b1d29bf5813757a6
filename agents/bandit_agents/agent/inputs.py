"""Checks of what users tell an agent. Each returns the clean value, or raises a ValueError that names it."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from bandit_agents.agent.setting import Setting
from bandit_agents.agent.spaces import Spaces
from bandit_gym import checks, labels
from bandit_gym.arrays import Floats, Integers, Mask

ArmOrName = SupportsIndex | str
Available = ArrayLike | Collection[ArmOrName]
# In the order of the arms or the features, or labelled in a dict or a pandas Series.
ByArm = ArrayLike | Mapping[Any, float]

# The arguments of `setting`.
TOLD = ("n_arms", "names", "reward_range", "values", "n_features", "features", "horizon", "compiled")
_FLOAT32_ROUNDING = 2.0**-23


def setting(
    n_arms: int,
    names: Sequence[object] | None,
    reward_range: object,
    values: object,
    n_features: int,
    features: Sequence[str] | None,
    horizon: int | None,
    compiled: bool,
) -> Setting:
    n_arms = checks.check_integer("n_arms", n_arms, 1, checks.MAX_ARMS)
    if values is not None and (rows := labels.of(names)) and labels.of(values) == rows:
        # They are columns of one table.
        values = checks.check_list("values", values)
    arms = ArmNames(n_arms, None if names is None else _names(checks.check_list("names", names, n_arms), 0, n_arms))
    known = known_values(values, arms)
    n_features = checks.check_integer("n_features", n_features, 0, checks.MAX_FEATURES)
    named = None if features is None else tuple(map(str, checks.check_list("features", features)))
    if named and (
        len(set(named)) != len(named) or n_features not in (0, len(named)) or len(named) > checks.MAX_FEATURES
    ):
        raise ValueError(
            f"features must be {n_features or 'up to 10,000'} different names, got {checks.shown(features)}"
        )
    return Setting(
        n_arms,
        arms.names,
        reward_range_of(reward_range, known),
        known,
        len(named) if named else n_features,
        named,
        None if horizon is None else checks.check_integer("horizon", horizon, 1, checks.MAX_STEPS),
        horizon is not None,
        checks.check_flag("compiled", compiled),
        Spaces(),
    )


def with_another_arm(old: Setting, name: object, value: object, reward_range: object) -> Setting:
    number, names, values, ends = old.n_arms, old.names, old.values, list(old.reward_range)
    checks.check_integer("n_arms", number + 1, 1, checks.MAX_ARMS)
    if name is not None or names:
        names = (*(names or map(str, range(number))), *_names([number if name is None else name], number, number + 1))
        if names[-1] in names[:-1]:
            raise ValueError(f"there is an arm called {names[-1]!r} already")
    amount = None if value is None else checks.check_number("value", value)
    if amount is not None or values:
        values = (*(values or (None,) * number), amount)
    ends += () if amount is None else (amount,)
    ends += () if reward_range is None else reward_range_of(reward_range, None)
    return replace(old, n_arms=number + 1, names=names, reward_range=(min(ends), max(ends)), values=values)


def retired_arm(told: Setting, retired: Mask, name: object, value: object, reward_range: object) -> int | None:
    """The number of the retired arm that `add_arm` names, if it does. An arm without a name goes by its number."""
    names = told.names or tuple(map(str, range(told.n_arms)))
    number = next(
        (arm for arm in np.flatnonzero(retired).tolist() if name is not None and names[arm] == str(name)), None
    )
    if number is not None:
        low, high = told.reward_range if reward_range is None else reward_range_of(reward_range, None)
        within = told.reward_range[0] <= low and high <= told.reward_range[1]
        if value not in (None, told.values and told.values[number]) or not within:
            raise ValueError(f"the retired arm {name!r} has learned what it paid before; give the new arm another name")
    return number


def _names(given: list[object], first: int, n_arms: int) -> tuple[str, ...]:
    for number, name in enumerate(given, first):
        if not isinstance(name, str) and isinstance(name, Integral) and 0 <= int(name) < n_arms and name != number:
            raise ValueError(
                f"the name {name} of arm {number} could be taken for another arm's number; use text, as 'arm {name}'"
            )
    return tuple(map(str, given))


class ArmNames:
    """A string is an arm's name, and an integer its number."""

    def __init__(self, n_arms: int, names: tuple[str, ...] | None) -> None:
        self.n_arms, self.names = n_arms, names

    def number(self, what: str, arm: object) -> int:
        if isinstance(arm, str) and self.names:
            if arm not in self._numbers:
                checks.check_choice(what, str(arm), self.names[:1000])
                raise ValueError(f"{what} {arm!r} is the name of several arms; give its number")
            return self._numbers[arm]
        return checks.check_arm(what, arm, self.n_arms)

    def numbers(self, what: str, arms: object) -> Integers:
        given = np.asarray(arms)
        if given.ndim != 1:
            raise ValueError(f"{what} must be one arm or a list of arms, got {checks.shown(arms)}")
        if given.dtype.kind in "iu" and ((given >= 0) & (given < self.n_arms)).all():
            return given.astype(np.int64)
        # A list that mixes names and numbers must not go through NumPy, which would make strings of them all.
        entries = arms if isinstance(arms, list | tuple) else given.tolist()
        known = self._numbers
        return np.array(
            [
                known[arm] if type(arm) is str and arm in known else self.number(f"{what}[{row}]", arm)
                for row, arm in enumerate(entries)
            ],
            np.int64,
        )

    def one_for_each(self, what: str, given: Any, missing: object = ...) -> list[Any]:
        """`missing` stands for an arm that labelled values leave out, if they may."""
        if (found := labels.of(given)) is None:
            return checks.check_list(what, given, self.n_arms)
        numbers = list(map(str, range(self.n_arms)))
        texts = any(isinstance(label, str) for label, _ in given.items())
        as_numbers = set(found) <= set(numbers) and not (self.names and texts)
        if as_numbers and self.names and list(self.names) != numbers:
            # The index of a table that was only sorted has no name, and holds the numbers of rows, not of arms.
            rows = getattr(getattr(given, "index", None), "name", "") is None and found != numbers
            if rows or (found and set(found) <= set(self.names)):
                raise ValueError(
                    f"{what} is labelled {checks.shown(found)}, which may or may not be the arms' numbers; "
                    "label it by name, or pass a list"
                )
        return labels.in_order(what, given, numbers if as_numbers or not self.names else self.names, missing)

    def counts(self, what: str, given: object) -> Floats:
        return column(what, self.one_for_each(what, given, 0), self.n_arms, 0, checks.MAX_STEPS, whole=True)

    def available(self, given: Any) -> Integers:
        """The numbers, in rising order, of the arms in a mask or a list of arms."""
        listed = list(given) if isinstance(given, set | frozenset) else given
        if isinstance(given, Mapping) or (labels.of(given) and self._may_be_mask(np.asarray(given))):
            listed = self.one_for_each("available", given)
        mask = np.asarray(listed)
        whole = mask.dtype.kind in "iu" and mask.ndim == 1
        if mask.shape == (self.n_arms,) and self._may_be_mask(mask):
            if mask.dtype.itemsize == 1 or not np.array_equal(np.sort(mask), np.arange(self.n_arms)):
                return mask.nonzero()[0].astype(np.int64)
            if self.n_arms == 2 and not isinstance(given, set | frozenset | range):
                raise ValueError(
                    f"available={checks.shown(given)} is ambiguous: it could be a mask, or both arms' numbers; "
                    "write a mask of True and False"
                )
        if mask.ndim == 1 and (whole or not mask.size or (mask.dtype.kind in "UO" and self.names)):
            arms = np.unique(self.numbers("available", listed))
            if not whole or len(arms) == len(mask):
                return arms
        advice = "; pass an observation as context=" if mask.dtype.kind == "f" or mask.ndim == 0 else ""
        raise ValueError(
            f"available must be a list of different arms, or a mask of {self.n_arms} booleans, "
            f"got {checks.shown(given)}{advice}"
        )

    def _may_be_mask(self, given: np.ndarray) -> bool:
        if given.dtype.kind not in "iu":
            return given.dtype.kind == "b"
        return len(given) == self.n_arms and bool(((given == 0) | (given == 1)).all())

    @cached_property
    def _numbers(self) -> dict[str, int]:
        uses = Counter(self.names)
        return {name: number for number, name in enumerate(self.names or ()) if uses[name] == 1}


class Rewards:
    """The rewards that an agent accepts. `relied_on_by` is the rule that needs them to lie in the range, if any."""

    def __init__(self, reward_range: tuple[float, float], values: Floats | None, relied_on_by: str | None) -> None:
        self._range, self._rule = reward_range, relied_on_by
        self._sales = None if values is None else np.nan_to_num(values, nan=1.0)
        low, high = reward_range if relied_on_by else (-math.inf, math.inf)
        # A float32 copy of an extreme reward, as Stable-Baselines3 makes, can lie just outside the range.
        low, high = low - _FLOAT32_ROUNDING * abs(low), high + _FLOAT32_ROUNDING * abs(high)
        self.lowest, self.highest = checks.finite_range(low, high)

    def one(self, what: str, arm: int, reward: object) -> float:
        """True is a sale, which pays the arm's value. The integer 1 could be a sale or an amount."""
        if isinstance(reward, (float, int)) and reward != 1 and self.lowest <= reward <= self.highest:
            return float(reward)
        reward = reward.item() if isinstance(reward, np.generic | np.ndarray) and reward.ndim == 0 else reward
        if self._sales is not None and isinstance(reward, int) and reward == 1 and (sale := self._sales.item(arm)) != 1:
            if reward is not True:
                raise ValueError(
                    f"{what} is 1, which is ambiguous: write True for a sale of {sale:g}, or 1.0 for an amount"
                )
            reward = sale
        return self.amount(what, reward)

    def many(self, what: str, arms: Integers, rewards: object) -> Floats:
        given = np.asarray(rewards)
        if given.shape != arms.shape:
            raise ValueError(f"arm and {what} must be lists of one length, got {len(arms)} and the shape {given.shape}")
        if self._sales is None or (given.dtype.kind == "f" and not isinstance(rewards, list | tuple)):
            return self.amounts(what, given)
        if given.dtype == np.bool_:
            return self.amounts(what, np.where(given, self._sales[arms], 0.0))
        # NumPy has made one type of all the entries of a list, so each 1 is looked up there.
        entries: Any = rewards if isinstance(rewards, list | tuple) else given
        numeric = given.dtype.kind in "iuf"
        amounts = given.astype(np.float64 if numeric else object)
        has_amounts = numeric and bool(((given != 0) & (given != 1)).any())
        for row in np.flatnonzero(given == 1) if numeric else range(len(arms)):
            # Among other amounts, 1 is an amount too.
            if not has_amounts or isinstance(entries[row], bool | np.bool_):
                amounts[row] = self.one(f"{what}[{row}]", arms[row], entries[row])
        return self.amounts(what, amounts.astype(np.float64))

    def amount(self, what: str, reward: object) -> float:
        amount = checks.check_number(what, reward)
        if not self.lowest <= amount <= self.highest:
            raise ValueError(
                f"{what} must lie in the reward_range {self._range} that {self._rule} relies on, got {amount}"
            )
        return amount

    def amounts(self, what: str, given: np.ndarray) -> Floats:
        numeric = given.dtype.kind in "biuf"
        for row in (
            np.flatnonzero(~((given >= self.lowest) & (given <= self.highest))) if numeric else range(len(given))
        ):
            self.amount(f"{what}[{row}]", given[row])
        return given.astype(np.float64)


def reward_range_of(given: Any, values: Sequence[float | None] | None) -> tuple[float, float]:
    """By default, the range that known values imply."""
    known = [value for value in values or () if value is not None]
    if given is None:
        return (min(0.0, *known), max(0.0, *known)) if values and len(known) == len(values) else (-math.inf, math.inf)
    if not checks.is_list(given) or len(given) != 2:
        raise ValueError(f"reward_range must be (lowest, highest), got {checks.shown(given)}")
    low, high = given
    low = low if low == -math.inf else checks.check_number("reward_range[0]", low)
    high = high if high == math.inf else checks.check_number("reward_range[1]", high)
    if low > high:
        raise ValueError(f"reward_range must be (lowest, highest), got {checks.shown(given)}")
    if known and not low <= min(known) <= max(known) <= high:
        raise ValueError(f"values must lie in the reward_range {checks.shown(given)}, got {checks.shown(values)}")
    return float(low), float(high)


def known_values(values: object, arms: ArmNames) -> tuple[float | None, ...] | None:
    if values is None:
        return None
    entries = enumerate(arms.one_for_each("values", values))
    return tuple(None if value is None else checks.check_number(f"values[{arm}]", value) for arm, value in entries)


def check_aligned(arms: Any, **columns: Any) -> None:
    """Refuses pandas columns that have the rows of `arms` in another order."""
    for what, given in columns.items() if hasattr(arms, "iloc") else ():
        if hasattr(given, "iloc") and not given.index.equals(arms.index) and set(given.index) == set(arms.index):
            raise ValueError(f"arm and {what} have their rows in different orders; take both from one table")


def probability(given: SupportsFloat | ArrayLike) -> float:
    return checks.check_number("probability", given, 1e-100, 1)


def column(what: str, given: object, length: int, low: float, high: float, *, whole: bool = False) -> Floats:
    """One number for all rows, or one for each."""
    numbers = np.asarray(given)
    if numbers.shape not in ((), (length,)) or numbers.dtype.kind not in "iuf":
        raise ValueError(f"{what} must be a number, or a list of {length} numbers, got {checks.shown(given)}")
    bad = ~((numbers >= low) & (numbers <= high)) | (whole & (numbers != np.floor(numbers)))
    if bad.any():
        kind = "whole numbers" if whole else "numbers"
        raise ValueError(f"{what} must be {kind} from {low:g} to {high:g}, got {checks.shown(numbers[bad][0])}")
    return np.full(length, numbers, np.float64)
