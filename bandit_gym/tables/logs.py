"""Tables with a row for each visit."""

import numpy as np

from bandit_gym.tables import events, headings, ids, shared_log, time_columns, times
from bandit_gym.tables.choices import WINDOW_COLUMN, Choices, option
from bandit_gym.tables.column import Column, Table
from bandit_gym.tables.data import Floats, Integers, Log
from bandit_gym.tables.description import counted, describe
from bandit_gym.tables.duplicates import without_copies
from bandit_gym.tables.durations import DAY
from bandit_gym.tables.features import contexts
from bandit_gym.tables.gaps import without_gaps
from bandit_gym.tables.headings import Header
from bandit_gym.tables.names import categories, check_names
from bandit_gym.tables.numbers import MISSING, Numbers, decimal_marks
from bandit_gym.tables.sheet import Sheet
from bandit_gym.tables.summary_rows import SUMMARY, is_summary
from bandit_gym.tables.visitors import by_visitor

_NUMERIC = ("reward", "price", "probability", "window")


def read(sheet: Sheet, choices: Choices) -> Log:
    header = sheet.header
    described = [header.place_of(name) for name in choices.features]
    roles = _roles(header, described, choices)
    table = _loaded(sheet, roles, described, choices)
    clock = _find_times(header, table, roles, described)
    notes: list[str] = []
    table = _tidied(table, roles, header, clock, choices, notes)
    columns = {role: table[position] for role, position in roles.items()}
    numbers = {role: Numbers(columns[role]) for role in _NUMERIC if role in roles}
    marks = decimal_marks(numbers.values(), sheet.marks)

    arms, names = categories(columns["arm"], notes)
    visit_times, reward_times, dated = _times(columns, None if clock is None else table[clock], marks, choices)
    if "event" in roles:
        rewards = events.conversions(columns["event"], choices.event)
        if visit_times is not None and reward_times is None:
            reward_times = np.where(rewards > 0, visit_times, np.nan)
    else:
        rewards = _rewards(columns, numbers.get("reward"), marks, reward_times, notes)
    if "reward" in roles and "id" not in roles:
        _check_is_a_log(header, columns["reward"], rewards, len(names))
    combined, prices = _combined(columns.get("reward"), rewards), None
    if "price" in roles:
        rewards, prices = _priced(rewards, columns.get("reward"), numbers["price"], marks, arms, notes)
    probabilities = None
    if "probability" in roles:
        probabilities = numbers["probability"].probabilities(marks, sheet.hides_percent_signs)
        columns["probability"].refuse(probabilities == 0, "cannot be the probability of an arm that was shown")
    matrix, feature_names = contexts([table[position] for position in described], marks)
    if described:
        notes.append(f"{counted(len(feature_names), 'feature')} from {counted(len(described), 'column')}")

    visitors = ids.visitors(columns["id"]) if "id" in roles else None
    what = counted(len(arms), "event" if "event" in roles else "row")
    what += "" if visitors is None else f" by {counted(visitors.max() + 1, 'visitor')}"
    used = [*roles.values(), *described, *([] if clock is None else [clock])]
    price = numbers["price"].column if prices is not None and "reward" in roles else None
    unused = [column for at, column in enumerate(table) if at not in used]
    log = Log(
        names=tuple(names),
        arms=arms,
        rewards=rewards,
        probabilities=probabilities,
        times=visit_times,
        reward_times=reward_times,
        prices=prices,
        contexts=matrix,
        feature_names=feature_names,
        description=describe(f"a log of {what} on {counted(len(names), 'arm')}", header, roles, notes, used),
        dated=dated,
        outcome=_outcome(columns, choices, price),
        other_outcomes=tuple(column.title for column in unused if column.key in headings.MONEY),
        rows=columns["arm"].cells.index.to_numpy(),
        visitors=visitors,
        combined=combined,
        possible_id="" if visitors is not None or "id" in header.named else ids.possible(unused, arms),
        window=_window(numbers["window"], marks) if "window" in roles else None,
        odd_id="" if visitors is None else ids.odd(columns["id"], visitors),
    )
    return by_visitor(log, "max") if "event" in roles else log


def _roles(header: Header, described: list[int], choices: Choices) -> dict[str, int]:
    """All but the visits' times, which take a look at the cells."""
    found: dict[str, int | None] = {"arm": None}
    for role in "reward", "price", "probability", "reward_time":
        if role != "reward" or choices.event is None:
            found[role] = header.find(role, [*described, *found.values()])
    if shared_log.is_one(header):
        found["window"] = header.place_of(WINDOW_COLUMN)
    if found["price"] and "price" not in header.named and header.has("id", "arm", "probability", "rewardtime"):
        raise ValueError(f"if the price is a SharedAgent's context, use {option('price', '')}; if not, name its column")
    if header.named.get("time") == "":
        found["reward_time"] = None
    if choices.event is not None or (found["reward"] is None and found["reward_time"] is None):
        found["event"] = _events_position(header, choices)
    found["arm"] = header.require("arm", [*described, *found.values()])
    found["id"] = ids.position(header, [*described, *found.values()])
    if "event" in found and found["id"] is None:
        raise header.missing("id")
    for role in "arm", "reward":
        if found.get(role) in described:
            raise ValueError(f"the {role} cannot be a feature too: it is not known before the choice")
    if found["arm"] == found.get("reward"):
        raise ValueError("the arm and the reward cannot be the same column")
    return {role: position for role, position in found.items() if position is not None}


def _loaded(sheet: Sheet, roles: dict[str, int], described: list[int], choices: Choices) -> Table:
    used, as_text = [*roles.values(), *described], [roles[role] for role in ("arm", "event") if role in roles]
    table = sheet.load(used, as_text)
    check_names(table[roles["arm"]])
    if (at := roles.get("id")) is not None:
        if table[at].is_numeric and not table[at].is_unique:
            # Numbers are quick to read, and ids that differ as numbers differ as text. But 007 is not 7.
            table = sheet.load(used, [*as_text, at])
        if choices.unknown_id is not None:
            table[at] = ids.without(table[at], str(choices.unknown_id))
    return table


def _events_position(header: Header, choices: Choices) -> int:
    if choices.event is not None and header.named.get("reward"):
        return header.require("reward")
    # "action" is the arm in a bandit's log, and the event where something else is the arm.
    for position in header.candidates("event"):
        if header.candidates("arm", [position]) or header.keys[position] != "action":
            return position
    if choices.event is not None:
        raise ValueError(f"{header.where}name the column of events among {header.shown()} with {option('reward')}")
    raise ValueError(
        f"{header.where}the header {header.shown()} has no column 'reward' or 'visitors'; name a log's reward "
        f"with {option('reward')}, or counts with --visitors and --conversions"
    )


def _find_times(header: Header, table: Table, roles: dict[str, int], described: list[int]) -> int | None:
    """Gives the visits' times their role, and returns the column of their times of day. No dates go unasked."""
    if header.named.get("time") == "":
        return None
    taken = [*roles.values(), *described]
    position, clock = time_columns.find(header, table, taken)
    others = time_columns.unnamed(header, table, [*taken, position])
    if position is None:
        if "reward_time" in roles:
            raise header.missing("time")
        return None
    roles["time"] = position
    if others and "reward" in roles and "reward_time" not in roles and "reward_time" not in header.named:
        paid = np.abs(Numbers(table[roles["reward"]]).read(".", truths=True)) > 0
        for column in others:
            # Unlike a date of birth, the time of a reward is there more often where there is a reward.
            filled = ~column.holds(*MISSING)
            if paid.any() and not paid.all() and filled[paid].mean() > 2 * filled[~paid].mean():
                raise time_columns.ask_about(column, "reward_time", "when each reward came")
    return clock


def _tidied(
    table: Table, roles: dict[str, int], header: Header, clock: int | None, choices: Choices, notes: list[str]
) -> Table:
    """Without the rows that are copies or have blanks."""
    arm = table[roles["arm"]]
    codes, labels = arm.labels()
    if is_summary(labels[codes[-1]]) and codes[-1] not in codes[:-1]:
        arm.fail(len(codes) - 1, SUMMARY)
    if "event" in roles:
        table = events.with_arms(table, roles["arm"], table[roles["id"]], notes)
    elif "id" in roles and "id" not in header.named and ids.are_of_arms(header, table[roles["id"]], arm):
        del roles["id"]
    elif "id" in roles and ids.visitors(table[roles["id"]]) is not None:
        table = without_copies(table, table[roles["id"]], choices.duplicates, notes)
    # An empty amount is a visitor who bought nothing. Any other gap could be a lost result, unless times explain it.
    reward = roles.get("reward")
    explained = reward is None or "reward_time" in roles or table[reward].key in headings.MONEY
    needed = [position for position in (roles.get("time"), clock) if position is not None]
    return without_gaps(table, roles["arm"], needed, None if explained else reward, choices.blanks, notes)


def _times(
    columns: dict[str, Column], clock: Column | None, marks: str, choices: Choices
) -> tuple[Floats | None, Floats | None, bool]:
    if "time" not in columns:
        return None, None, False
    visit, reward = columns["time"], columns.get("reward_time")
    found, dated = times.read([visit] if reward is None else [visit, reward], marks, choices.date_order, clock)
    if reward is None:
        return found[0], None, dated
    visit_times, reward_times = found
    if dated and not np.nansum(reward_times % DAY):
        # A reward that has only its date may have come at any time on the day of the visit.
        reward_times = np.where(visit_times - reward_times < DAY, np.maximum(reward_times, visit_times), reward_times)
    reward.refuse(reward_times < visit_times, f"is before the row's {visit.title!r}")
    return visit_times, reward_times, dated


def _window(numbers: Numbers, marks: str) -> float:
    seconds = numbers.amounts(marks)
    numbers.column.refuse((seconds <= 0) | (seconds != seconds[0]), "must be above 0, and the same in every row")
    return float(seconds[0])


def _rewards(
    columns: dict[str, Column], numbers: Numbers | None, marks: str, reward_times: Floats | None, notes: list[str]
) -> Floats:
    if numbers is None:
        assert reward_times is not None
        notes.append("the reward is 1 where it has a time")
        return np.isfinite(reward_times).astype(np.float64)
    rewards = numbers.amounts(marks, truths=True, optional=True)
    empty = np.isnan(rewards)
    if reward_times is not None:
        numbers.column.refuse(empty & np.isfinite(reward_times), "is empty, but the row has a reward time")
        columns["reward_time"].refuse(
            np.isnan(reward_times) & ~empty & (rewards != 0), "is empty, but the row has a reward"
        )
    if empty.any() and (reward_times is not None or numbers.column.key in headings.MONEY):
        notes.append(f"{counted(empty.sum(), 'empty reward')} read as 0")
    return np.where(empty, 0.0, rewards)


def _check_is_a_log(header: Header, reward: Column, rewards: Floats, n_arms: int) -> None:
    """A report, or counts whose visitors have an unknown heading, would otherwise be one visitor to a row."""
    if header.named.get("reward") or header.has("arm", "reward") or _are_yes_or_no(rewards):
        return
    if len(rewards) == n_arms or (rewards.max() > 1 and reward.key not in headings.MONEY + headings.AMOUNTS):
        raise ValueError(
            f"{reward.title!r} looks like a total for many visitors; name their column with {option('visitors')}, "
            f"or if each row is one visitor, name the reward with {option('reward')}"
        )


def _are_yes_or_no(rewards: Floats) -> bool:
    return bool(((rewards == 0) | (rewards == 1)).all())


def _combined(reward: Column | None, rewards: Floats) -> str | None:
    """How the rewards of a visitor's rows make one. For a rating or a latency, only the user can say."""
    if reward is not None and reward.key in headings.MONEY + headings.REPEATABLE:
        return "sum"
    return "max" if _are_yes_or_no(rewards) else "sum" if (rewards == 0).any() else None


def _outcome(columns: dict[str, Column], choices: Choices, price: Column | None) -> str:
    if "event" in columns:
        return repr(choices.event)
    reward = columns["reward" if "reward" in columns else "reward_time"]
    return repr(reward.title) + ("" if price is None or reward.key in headings.MONEY else f" × {price.title!r}")


def _priced(
    rewards: Floats, reward: Column | None, price: Numbers, marks: str, arms: Integers, notes: list[str]
) -> tuple[Floats, Floats | None]:
    """The rewards in money, and each arm's price if it pays nothing else."""
    by_row = price.amounts(marks, optional=True)
    known = ~np.isnan(by_row)
    word = reward.key if reward else ""
    if word in headings.TALLIES or (word not in headings.MONEY and _are_yes_or_no(rewards)):
        price.column.refuse(~known & (rewards != 0), "is empty, but the row has a conversion")
        rewards = np.where(known, rewards * by_row, 0.0)
        notes.append("a conversion pays its price")
    prices = np.full(arms.max() + 1, np.nan)
    prices[arms[known]] = by_row[known]
    expected = prices[arms]
    fixed = ((by_row == expected) | ~known).all() and ((rewards == expected) | (rewards == 0)).all()
    return rewards, prices if fixed and not np.isnan(prices).any() else None
