"""The lists of policies and problems, made from their own definitions."""

import inspect

from bandit_agents.cli import specs, terminal
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.rule import fields_as_passed
from bandit_agents.simulation.deep import SETTINGS


def show_policies() -> None:
    rows = [_row(name, kind) for name, kind in specs.POLICY_NAMES.items()]
    deep = [
        {"Name": name.lower(), "What it is": f"Stable-Baselines3's {name}; needs the extra sb3."} for name in SETTINGS
    ]
    terminal.show_table(rows, deep, numbers=False)
    terminal.say(f"Other names: {', '.join(f'{other} for {name}' for other, name in specs.OTHER_NAMES.items())}.")
    terminal.say("Use them as: --agent softmax:temperature=0.5 or --agent epsilon-greedy:epsilon=1/t^0.5")
    terminal.say("Put restarting: before any of them, as in --agent restarting:ucb1:c=1")


def show_problems() -> None:
    terminal.show_table([_row(name, kind) for name, kind in specs.PROBLEM_NAMES.items()], numbers=False)
    terminal.say('Use them as: --problem "gaussian:means=[1,2],deviations=0.5"')


def _row(name: str, kind: type) -> dict[str, str]:
    return {
        "Name": name,
        "Parameters": " ".join(
            _with_default(field.name, field.default) for field in fields_as_passed(kind) if field.init
        ),
        "What it is": (inspect.getdoc(kind) or "").partition("\n")[0],
    }


def _with_default(name: str, default: object) -> str:
    if default is None or isinstance(default, tuple | Policy):
        return name
    return f"{name}={default:.4g}" if isinstance(default, float) else f"{name}={default}"
