"""What the analyst tells `advise` about the test, checked."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from bandit_agents.analysis.advice.visits import Visits
from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.tables import Counts, Log, Means
from bandit_gym.tables.durations import seconds_in

MAX_ARMS = 1000

Split = str | Sequence[float] | Mapping[str, float]
Window = str | float | timedelta


@dataclass(frozen=True)
class Question:
    """The arguments of `advise` that outlast the reading of the data."""

    names: tuple[str, ...]
    tested: int  # the arms, with those left out, since they may have been left out for their results
    goal: str
    floor: float
    delta: float
    tolerance: float | None
    tolerance_in_percent: bool
    control: int | None
    lower_is_better: bool
    finished: bool
    reward_range: tuple[float, float] | None
    lift: float | None
    split: Floats | None


def arm_names(argument: str, names: str | Iterable[str]) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str | int | np.integer) and str(name).strip() for name in listed):
        raise ValueError(f"{argument} must list the names of arms, got {checks.shown(names)}")
    return list(dict.fromkeys(str(name).strip() for name in listed))


def compared_arms(known: Sequence[str], added: list[str], left_out: list[str]) -> tuple[list[str], int]:
    """The arms to compare, and how many were tested in all."""
    tested = list(dict.fromkeys([*known, *added]))
    if len(tested) > MAX_ARMS:
        raise ValueError(
            f"advice is for up to {MAX_ARMS:,} arms, got {len(tested):,}; is the arm's column the right one?"
        )
    for name in left_out:
        checks.check_choice("arm", name, tested)
    names = [name for name in tested if name not in left_out]
    if len(names) < 2:
        raise ValueError(f"advice needs two arms or more to compare, got {checks.shown(names)}")
    return names, len(tested)


def amount(argument: str, given: float | str) -> float:
    """A number of 0 or more, which may be written as a percentage."""
    if isinstance(given, str):
        try:
            given = float(given.strip().removesuffix("%")) / (100 if "%" in given else 1)
        except ValueError:
            raise ValueError(f"{argument} must be a number such as 0.005 or 0.5%, got {checks.shown(given)}") from None
    return checks.check_number(argument, given, low=0)


def checked_lift(lift: float | str) -> float:
    size = checks.check_positive("lift", amount("lift", lift))
    if size > 1 and "%" not in str(lift):
        raise ValueError(f"lift is a share of the mean, such as 0.1 or 10%; for {size:g} times it, write {size:.0%}")
    return size


def checked_range(given: Sequence[float] | str) -> tuple[float, float]:
    parts = given.split(",") if isinstance(given, str) else given
    try:
        low, high = map(float, parts)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high or any(checks.MAX_MAGNITUDE < abs(end) < math.inf for end in (low, high)):
        raise ValueError(
            f"reward_range must be the lowest reward and the highest, as in 0,99; got {checks.shown(given)}"
        )
    return low, high


def checked_window(window: Window, dated: bool) -> float:
    """In the unit of the table's times."""
    if dated:
        if not isinstance(window, str | timedelta):
            raise ValueError(f"window must have a unit, as in '7d' or '12h', got {checks.shown(window)}")
        return seconds_in("window", window)
    if isinstance(window, timedelta) or (isinstance(window, str) and window.strip()[-1:].isalpha()):
        raise ValueError(f"the times are plain numbers, so window must be a number in their unit, got {window!r}")
    return amount("window", window)


def intended_shares(split: Split, names: Sequence[str], left_out: Sequence[str]) -> Floats:
    """From "even", "A=90,B=10", "90,10" or their like in Python. A list is in the order of the names."""
    if isinstance(split, str):
        split = _parsed_split(split, names)
    if isinstance(split, Mapping):
        by_name = {checks.check_choice("arm", str(name), [*names, *left_out]): share for name, share in split.items()}
        if missing := [name for name in names if name not in by_name]:
            raise ValueError(f"split has no share for {checks.shown(missing)}")
        split = [by_name[name] for name in names]
    shares: Floats = np.array(checks.check_numbers("split", split, len(names), low=0))
    if not shares.all():
        raise ValueError("every share in split must be above 0; leave an arm out with exclude")
    return shares / float(shares.sum())


def _parsed_split(split: str, names: Sequence[str]) -> list[float] | dict[str, float]:
    if split.strip() == "even":
        return [1.0] * len(names)
    parts = [part.rpartition("=") for part in split.split("," if "=" in split or "," in split else "/")]
    shares = [amount("each share in split", share) for _, _, share in parts]
    return dict(zip((name.strip() for name, _, _ in parts), shares, strict=True)) if "=" in split else shares


def check_rewards(table: Counts | Means | Log, visits: Visits, asked: Question) -> None:
    """The range and the tolerance must fit the rewards."""
    if isinstance(table, Means):
        rewards, rates = table.means[table.visitors > 0], False
    else:
        rewards = np.append(visits.rewards, [] if visits.prices is None else visits.prices[visits.visitors > 0])
        rates = bool(((rewards == 0) | (rewards == 1)).all())
    if asked.reward_range is not None:
        low, high = asked.reward_range
        if len(outside := rewards[(rewards < low) | (rewards > high)]):
            raise ValueError(f"a visitor's reward of {outside[0]:,.10g} is outside reward_range, {low:g} to {high:g}")
    if asked.tolerance_in_percent and not rates:
        raise ValueError("a tolerance in % is for rates; these rewards are amounts, so give it in their units")
    width = 1.0 if rates else float(np.ptp(np.append(visits.rewards, [0.0, *rewards])))
    if asked.tolerance is not None and 0 < width <= asked.tolerance:
        raise ValueError(
            f"tolerance must be less than {width:g}, the range of the rewards, or any arms would be as good as equal; "
            f"got {asked.tolerance:g}" + (". One percentage point is 0.01, or 1%" if rates else "")
        )
