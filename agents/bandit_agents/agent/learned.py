"""What a live rule has learned, as plain data: read from its state, written into another, or shown to a user."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bandit_agents.agent.live_rule import MOST_PULLS, LiveRule
from bandit_agents.engine.steps import ledger
from bandit_agents.engine.steps.restarting import horizon_after
from bandit_agents.engine.steps.slots import StoredArm
from bandit_agents.rules.fields import Arm, Run
from bandit_agents.storage.agent_file import Learned
from bandit_gym import checks
from bandit_gym.arrays import Floats

# The engine's own fields. They are left out while they have their first values, and a rule may not need them.
_OPTIONAL_FIELDS = {"pending", *StoredArm.__annotations__}


def read(live: LiveRule) -> Learned:
    # Unlike NumPy's copy, this holds the interpreter's lock, as the kernels do: no other thread comes between.
    layout, state = live.layout, np.frombuffer(bytearray(live.state.data))
    header, ring = layout.headers(state[None])[0], layout.recent(state[None])[0, :, :, 0]
    recent = np.roll(ring, -header["oldest"], axis=0)[max(layout.window - int(header["pulls"]), 0) :]
    arms = {name: live.field_in(state, name) for name in _arm_fields(live)}
    unused = {name for name in _OPTIONAL_FIELDS & arms.keys() if (arms[name] == _first_value(live, name)).all()}
    run = {name: layout.run_field(state[None], name)[0] for name in _run_fields(live)}
    return {
        "choices": int(header["choices"]),
        "next_fade": float(header["next_fade"]),
        "arms": {name: field for name, field in arms.items() if name not in unused},
        "run": {name: value if name in live.definition.run_arrays else value[0] for name, value in run.items()},
        "recent_arms": recent[:, 0].astype(np.int64),
        "recent_rewards": recent[:, 1],
        "memory": np.trim_zeros(layout.memory(state[None])[0], "b"),
    }


def write(live: LiveRule, learned: Learned) -> None:
    """Into a new rule. Compiled code trusts the counts and the recent arms, so they are checked."""
    layout, states, arms, header = live.layout, live.state[None], learned["arms"], live.header
    _check_fields(live, "arms have", set(arms) - _OPTIONAL_FIELDS, set(_arm_fields(live)) - _OPTIONAL_FIELDS)
    _check_fields(live, "run has", set(learned["run"]), set(_run_fields(live)))
    pulls = _whole_numbers("pulls", arms["pulls"], MOST_PULLS).sum()
    for name in arms.keys() & set(_arm_fields(live)):
        live.fields[name][:] = np.asarray(arms[name], np.float64)
    for name, value in learned["run"].items():
        layout.run_field(states, name)[:] = np.asarray(value, np.float64)
    header["pulls"][0], header["next_fade"][0] = pulls, learned["next_fade"]
    header["choices"][0] = checks.check_integer("choices", learned["choices"], 0, MOST_PULLS)
    header["resting_until"][0] = live.fields["rests_until_choice"].max()
    if live.definition.restarts:
        earlier = _whole_numbers("pulls_before_restart", live.fields["pulls_before_restart"], MOST_PULLS).sum()
        _whole_numbers("restarts", learned["run"]["restarts"], int(earlier))
        header["pulls_before_restart"][0], header["horizon"][0] = earlier, horizon_after(live.run.horizon, earlier)
    if live.definition.uses_pending:
        header["pending"][0] = live.fields["pending"].sum()
    if "reward_ledger" in live.fields:
        _whole_numbers("a ledger's amounts", live.fields["reward_ledger"][:, ledger.DISTINCT], ledger.MOST_AMOUNTS)
    recent = layout.recent(states)[0, max(layout.window - int(pulls), 0) :, :, 0]
    recent[:, 0] = _whole_numbers("recent_arms", learned["recent_arms"], layout.n_arms - 1)
    recent[:, 1] = learned["recent_rewards"]
    memory = np.asarray(learned["memory"], np.float64)
    layout.memory(states)[0, : len(memory)] = memory
    if live.fields["is_retired"].all():
        raise ValueError("all its arms are retired")
    live.retire(live.fields["is_retired"] != 0)


def with_another_arm(live: LiveRule, run: Run, leader: int) -> Learned:
    """For one more arm, and the perhaps wider range of this run. The leader passes on `inherited` fields."""
    learned, rule = read(live), live.definition.rule
    arms = {name: np.array(field) for name, field in learned["arms"].items()}
    if (run.low, run.high) != (live.run.low, live.run.high) and live.definition.overrides("rescale"):
        wider = rule.new_run(**vars(run) | learned["run"])
        for number in range(live.layout.n_arms):
            arm = rule.new_arm(run, number=number, **{name: field[number] for name, field in arms.items()})
            rule.rescale(arm, live.run, wider)
            for name, field in arms.items():
                field[number] = getattr(arm, name)
        learned["run"] = {name: getattr(wider, name) for name in learned["run"]}
    learned["run"] |= {"next_fit": 0.0} if live.definition.overrides("fit_prior") else {}
    learned["arms"] = {
        name: np.concatenate([field, [field[leader] if name in rule.inherited else _first_value(live, name)]])
        for name, field in arms.items()
    }
    return learned


def as_objects(live: LiveRule) -> tuple[list[Arm], Run]:
    """Copies of the arms and the run, as `score` sees them."""
    rule, definition = live.definition.rule, live.definition
    fields = {name: field for name, field in live.fields.items() if name not in StoredArm.__annotations__}
    arms = [
        rule.new_arm(live.run, number=number, **{name: field[number] for name, field in fields.items()})
        for number in range(live.layout.n_arms)
    ]
    best = fields["mean"][(fields["pulls"] > 0) & (live.fields["is_retired"] == 0)].max(initial=-math.inf)
    shared = {name: live.header[name].item() for name in ("pulls", "pending", "n_arms", "horizon")}
    shared |= {"best_mean": best, "assumed_mean": best if best > -math.inf else 0.0}
    arrays = {"memory": live.layout.memory(live.state[None])[0], "context": np.zeros(live.run.n_features)}
    run = rule.new_run(**vars(live.run) | shared | arrays | read(live)["run"])
    if definition.overrides("fit_prior") and run.pulls >= vars(run)["next_fit"]:
        definition.method("fit_prior")(rule, arms, run)
    run.clock = definition.method("clock")(rule, run)
    return arms, run


def _first_value(live: LiveRule, name: str) -> float | Floats:
    return live.layout.arm_arrays[name] if name in live.layout.arm_arrays else live.layout.arm_fields[name]


def _arm_fields(live: LiveRule) -> list[str]:
    derived = ("score", "value") if live.definition.uses_value else ("score",)
    return [name for name in live.fields if name not in derived]


def _run_fields(live: LiveRule) -> list[str]:
    return [*live.definition.run_fields, *live.definition.run_arrays]


def _check_fields(live: LiveRule, owner_has: str, found: set[str], needed: set[str]) -> None:
    if found != needed:
        name = live.definition.name
        raise ValueError(f"its {owner_has} the fields {sorted(found)}, but {name} needs {sorted(needed)}")


def _whole_numbers(name: str, values: ArrayLike, highest: int) -> Floats:
    numbers = np.asarray(values, np.float64)
    for number in numbers[~((numbers >= 0) & (numbers <= highest) & (numbers == np.floor(numbers)))][:1]:
        checks.check_integer(name, float(number), 0, highest)
    return numbers
