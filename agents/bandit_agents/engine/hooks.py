"""What each of a rule's methods may read and set, and what it must return."""

from dataclasses import replace
from typing import cast

from bandit_agents.engine.definition import CHOOSING, LEARNING, RESTARTING, Definition
from bandit_agents.engine.reach import Hook, Reader
from bandit_agents.engine.steps.slots import Hooks, Places
from bandit_agents.engine.views import View
from bandit_agents.policies.softmax import boltzmann_weight
from bandit_agents.rules.change_points import RestartingPolicy
from bandit_agents.rules.stopping_rule import StoppingRule

_RETURNING = ("mean_step", "score", "exploration", "clock", "merit", "decide")
# These may set the rule's own fields, and those named here.
_SETTING = {
    **dict.fromkeys(("learn", "learn_every_arm", "forget"), ("mean",)),
    **{"survey": (), "decide": (), "set_probabilities": ("probability",)},
}
_SEEING_THE_BEST = ("score", "survey", "set_probabilities")
_SAMPLERS_FIELDS = ("key", "rejected")


def hooks_of(definition: Definition, places: Places) -> Hooks:
    hooks = {}
    for name in (*LEARNING, *CHOOSING, "decide"):
        method = definition.methods[name]
        sees = () if method.built_in else _seen_by(name, definition, cast(View, places.arm), cast(View, places.run))
        hooks[name] = Hook(method, name, sees, name in _RETURNING)
    hooks["score_or_nan"] = replace(hooks["score"], or_nan=not hooks["score"].method.built_in)
    hooks["boltzmann_weight"] = Hook(Reader().part(boltzmann_weight), "boltzmann_weight", returns_number=True)
    for name in RESTARTING:
        method = definition.methods.get(name) or Reader().part(getattr(RestartingPolicy, name))
        hooks[name] = Hook(method, name, returns_number=True)
    # To the steps, a Hook is a function.
    return Hooks(**hooks)  # type: ignore[arg-type]


def _seen_by(hook: str, definition: Definition, arm: View, run: View) -> tuple[View, View]:
    own_arm, own_run = (
        {*definition.arm_fields, *definition.arm_arrays},
        {*definition.run_fields, *definition.run_arrays},
    )
    # `start` may give the mean's first value, which does not make it a field of the rule's own.
    own_arm.discard("mean")
    own_run -= {"next_fit"} if definition.overrides("fit_prior") else set()
    unknown = {"best_mean", "assumed_mean"} if hook not in _SEEING_THE_BEST else set()
    unknown |= {"score"} if hook in LEARNING else set()
    unknown |= {"context", "probability", "pending"} if isinstance(definition.rule, StoppingRule) else set()
    unknown |= {"context", "probability", "score"} if hook == "fit_prior" else set()
    reasons = {name: f"{hook} reads {name!r}, which is not known when it is called" for name in unknown - own_arm}
    reasons |= {"key": f"{hook} must not draw random numbers"} if hook in ("clock", "fit_prior") else {}
    arm_sets, run_sets = (own_arm | {*_SETTING[hook]}, own_run) if hook in _SETTING else (set(), set())
    run_sets = own_run if hook == "fit_prior" else run_sets
    allowed = ", ".join(sorted(arm_sets | run_sets)) or "nothing"

    def why_not(name: str) -> str:
        return f"{hook} sets {name!r}, but it may set {allowed}"

    return arm.restricted(reasons, arm_sets, why_not), run.restricted(reasons, (*run_sets, *_SAMPLERS_FIELDS), why_not)
