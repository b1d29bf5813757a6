"""Bandit policies, a live agent and a compiled simulator.

Names are imported at their first use, so that the command line can answer before Numba has loaded.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bandit_agents.version import __version__ as __version__

if TYPE_CHECKING:
    from bandit_agents import figures as figures
    from bandit_agents.agent.agent import Agent as Agent
    from bandit_agents.agent.training import train as train
    from bandit_agents.analysis.advice import advise as advise
    from bandit_agents.analysis.off_policy import off_policy_value as off_policy_value
    from bandit_agents.analysis.replay import replay as replay
    from bandit_agents.policies import *  # noqa: F403
    from bandit_agents.reporting.latex import latex_table as latex_table
    from bandit_agents.service import read_log as read_log
    from bandit_agents.service.shared_agent import SharedAgent as SharedAgent
    from bandit_agents.simulation.deep import DeepAgent as DeepAgent
    from bandit_agents.simulation.results import Results as Results
    from bandit_agents.simulation.simulate import simulate as simulate
    from bandit_agents.stopping import *  # noqa: F403


_HOMES = {
    "Agent": "agent.agent",
    "DeepAgent": "simulation.deep",
    "Results": "simulation.results",
    "SharedAgent": "service.shared_agent",
    "advise": "analysis.advice",
    "latex_table": "reporting.latex",
    "off_policy_value": "analysis.off_policy",
    "read_log": "service",
    "replay": "analysis.replay",
    "simulate": "simulation.simulate",
    "train": "agent.training",
}


def _homes() -> dict[str, str]:
    rules = {name: home for home in ("policies", "stopping") for name in import_module(f"{__name__}.{home}").__all__}
    return _HOMES | rules


def __dir__() -> list[str]:
    return sorted([*_homes(), "figures"])


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        if name == "figures":
            return import_module(f"{__name__}.figures")
        if name not in __dir__():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_homes()[name]}"), name)
