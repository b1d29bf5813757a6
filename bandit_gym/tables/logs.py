"""Tables with a row for each visitor."""

from collections.abc import Sequence

import numpy as np

from bandit_gym.tables import headings, times
from bandit_gym.tables.column import Column
from bandit_gym.tables.data import Floats, Integers, Log
from bandit_gym.tables.description import counted, describe
from bandit_gym.tables.duplicates import without_copies
from bandit_gym.tables.features import contexts
from bandit_gym.tables.headings import option
from bandit_gym.tables.names import SUMMARY, categories, check_arms, is_summary
from bandit_gym.tables.numbers import EMPTY, MISSING, Numbers, decimal_marks, is_number
from bandit_gym.tables.sheet import Sheet
from bandit_gym.tables.totals import arm_place

_NUMERIC = ("reward", "price", "probability")


def read(sheet: Sheet, features: Sequence[str], duplicates: str | None) -> Log:
    described = [sheet.header.place_of(name) for name in features]
    roles = _roles(sheet, described)
    numeric = [position for role, position in roles.items() if role in _NUMERIC and position != roles["arm"]]
    numeric += [
        position for position in {*roles.values(), *described} - {roles["arm"]} if _has_numbers(sheet.sample(position))
    ]
    notes: list[str] = []
    loaded = _load(sheet, [*roles.values(), *described], numeric, duplicates, notes)
    columns = {role: loaded[position] for role, position in roles.items()}
    numbers = {role: Numbers(columns[role]) for role in _NUMERIC if role in roles}
    marks = decimal_marks(numbers.values(), sheet.marks)

    arms, names = categories(columns["arm"], notes)
    if "" in names:
        columns["arm"].refuse(arms == names.index(""), EMPTY)
    if is_summary(names[arms[-1]]) and arms[-1] not in arms[:-1]:
        columns["arm"].fail(len(arms) - 1, SUMMARY)
    check_arms(len(names))
    visit_times, reward_times = _times(columns, marks, "time" in sheet.header.named, notes)
    if visit_times is None:
        roles.pop("time", None)
    if "reward" in roles:
        rewards = _rewards(numbers["reward"], marks, reward_times, notes)
        _check_not_counts(sheet, columns["reward"], rewards, len(names))
    else:
        assert reward_times is not None
        rewards = np.isfinite(reward_times).astype(np.float64)
        notes.append("the reward is 1 where it has a time")
    if reward_times is not None:
        columns["reward_time"].refuse(np.isnan(reward_times) & (rewards != 0), "is empty, but the row has a reward")
    prices = None
    if "price" in roles:
        rewards, prices = _priced(rewards, columns.get("reward"), numbers["price"], marks, arms, notes)
    probabilities = None
    if "probability" in roles:
        probabilities = numbers["probability"].probabilities(marks)
        columns["probability"].refuse(probabilities == 0, "cannot be the probability of an arm that was shown")
    matrix, feature_names = contexts([loaded[position] for position in described], marks)
    if features:
        notes.append(f"{counted(len(feature_names), 'feature')} from {counted(len(features), 'column')}")
    what = f"a log of {counted(len(arms), 'row')} on {counted(len(names), 'arm')}"
    description = describe(what, sheet.header, roles, notes, described)
    return Log(
        tuple(names),
        arms,
        rewards,
        probabilities,
        visit_times,
        reward_times,
        prices,
        matrix,
        feature_names,
        description,
    )


def _load(
    sheet: Sheet, places: list[int], numeric: list[int], duplicates: str | None, notes: list[str]
) -> dict[int, Column]:
    """The columns, after a look for visitors who are in the log twice. The arm's is the first."""
    keys = sheet.header.keys
    ids = [position for position, word in enumerate(keys) if word in headings.IDENTIFIERS and position not in places]
    # A bare "id" may be the arm's.
    arms = len(sheet.sample(places[0]).distinct[1]) if ids else 0
    ids = [position for position in ids if keys[position] != "id" or len(sheet.sample(position).distinct[1]) > arms]
    if not ids:
        return sheet.load(places, numeric)
    key = ids[0]
    digits = all(map(str.isdigit, sheet.sample(key).labels()[1]))
    if not digits and sheet.is_surely_unique(key):
        return sheet.load(places, numeric)
    loaded = sheet.load(places, [*numeric, key] if digits else numeric, [key])
    if loaded[key].is_unique():
        return loaded
    loaded = without_copies(sheet, loaded, key, duplicates, notes)
    known = loaded[key].comparable()[~loaded[key].holds(*MISSING)]
    if again := len(known) - int(np.count_nonzero(np.bincount(known))):
        notes.append(f"{loaded[key].title!r} repeats in {counted(again, 'row')}, and each row counts as a visitor")
    return loaded


def has_ids(sheet: Sheet) -> bool:
    """Whether a column tells the visitors apart. A bare "id" may be an arm's."""
    return any(word in headings.IDENTIFIERS and word != "id" for word in sheet.header.keys)


def is_binary(column: Column) -> bool:
    return len(column.cells) > 0 and bool(np.isin(Numbers(column).read(".", truths=True), (0, 1)).all())


def _has_numbers(column: Column) -> bool:
    labels = [label for label in column.labels()[1] if label]
    return bool(labels) and all(map(is_number, labels))


def _roles(sheet: Sheet, described: list[int]) -> dict[str, int]:
    header = sheet.header
    found: dict[str, int | None] = {"arm": None}
    for role in "reward", "price", "probability", "reward_time":
        found[role] = header.find(role, [*described, *found.values()])
    # Without the rewards' times, the visits' times only order the rows, and are not worth a refusal.
    taken = [*described, *found.values()]
    if found["reward_time"] is not None and header.named.get("time") != "":
        found["time"] = header.require("time", taken)
    elif len(clocks := header.candidates("time", taken)) == 1:
        found["time"] = clocks[0]
    if "time" not in found:
        found["reward_time"] = None
    if found["reward"] is None and found["reward_time"] is None:
        raise ValueError(
            f"{header.where}the header {header.shown()} has no column 'reward', 'visitors' or 'probability'; name a "
            f"log's reward with {option('reward')}, or counts with --visitors and --conversions"
        )
    found["arm"] = arm_place(sheet, [*described, *found.values()], found["price"])
    for role in "arm", "reward":
        if found[role] in described:
            raise ValueError(f"the {role} cannot be a feature too: it is not known before the choice")
    if found["arm"] == found["reward"]:
        raise ValueError("the arm and the reward cannot be the same column")
    time, reward_time = found.pop("time", None), found.pop("reward_time")
    return {
        role: position
        for role, position in (found | {"time": time, "reward_time": reward_time}).items()
        if position is not None
    }


def _times(
    columns: dict[str, Column], marks: str, named: bool, notes: list[str]
) -> tuple[Floats | None, Floats | None]:
    if "time" not in columns:
        return None, None
    visit, reward = columns["time"], columns.get("reward_time")
    try:
        visit_times = times.seconds(visit, marks, *([reward] if reward else []))
        visit.refuse(np.isnan(visit_times), EMPTY)
    except ValueError as error:
        if named or reward:
            raise
        notes.append(f"the times are left out ({error})")
        return None, None
    if reward is None:
        return visit_times, None
    reward_times = times.seconds(reward, marks, visit)
    if times.holds_dates(visit) != times.holds_dates(reward):
        reward.refuse(np.isfinite(reward_times), f"must be written as {visit.title!r} is: both dates, or both numbers")
    reward.refuse(reward_times < visit_times, f"is before the row's {visit.title!r}")
    return visit_times, reward_times


def _rewards(numbers: Numbers, marks: str, reward_times: Floats | None, notes: list[str]) -> Floats:
    # An empty amount is a visitor who bought nothing. Any other gap could be a lost result, unless times explain it.
    optional = reward_times is not None or numbers.column.key in headings.MONEY
    rewards = numbers.amounts(marks, truths=True, optional=optional)
    if optional and (empty := np.isnan(rewards)).any():
        if reward_times is not None:
            numbers.column.refuse(empty & np.isfinite(reward_times), "is empty, but the row has a reward time")
        notes.append(f"{counted(empty.sum(), 'empty reward')} read as 0")
        return np.where(empty, 0.0, rewards)
    return rewards


def _check_not_counts(sheet: Sheet, reward: Column, rewards: Floats, n_arms: int) -> None:
    """Counts whose visitors have an unknown heading would otherwise be read as one visitor to a row."""
    header = sheet.header
    if header.named.get("reward") or header.has("arm", "reward") or has_ids(sheet):
        return
    if rewards.max() > 1 and (len(rewards) == n_arms or reward.key not in headings.MONEY + headings.AMOUNTS):
        raise ValueError(
            f"{reward.title!r} looks like a total for many visitors; name their column with {option('visitors')}, "
            f"or if each row is one visitor, name the reward with {option('reward')}"
        )


def _priced(
    rewards: Floats, reward: Column | None, price: Numbers, marks: str, arms: Integers, notes: list[str]
) -> tuple[Floats, Floats | None]:
    """The rewards in money, and each arm's price if it pays nothing else."""
    by_row = price.amounts(marks, optional=True)
    known = ~np.isnan(by_row)
    word = reward.key if reward else ""
    if word in headings.TALLIES or (word not in headings.MONEY and ((rewards == 0) | (rewards == 1)).all()):
        price.column.refuse(~known & (rewards != 0), "is empty, but the row has a conversion")
        rewards = np.where(known, rewards * by_row, 0.0)
        notes.append("a conversion pays its price")
    prices = np.full(arms.max() + 1, np.nan)
    prices[arms[known]] = by_row[known]
    expected = prices[arms]
    fixed = ((by_row == expected) | ~known).all() and ((rewards == expected) | (rewards == 0)).all()
    return rewards, prices if fixed and not np.isnan(prices).any() else None
