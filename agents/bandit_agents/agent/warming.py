"""Compiles all the kernels that a live agent's methods can call."""

from collections.abc import Sequence

import numpy as np

from bandit_agents.agent import kernels
from bandit_agents.agent.live_rule import LiveRule
from bandit_agents.engine.steps import learning


def compile_everything(rules: Sequence[LiveRule], n_features: int) -> None:
    """Only the types of the arguments count."""
    (policy, *stops), floats, integers = rules, np.zeros(1), np.zeros(1, np.int64)
    context, contexts = (floats, np.zeros((1, 1))) if n_features else (None, None)
    policy.kernel(kernels.cancel, 0)
    if n_features:
        policy.kernel(kernels.show_context, context)
    for arms in None, integers:
        policy.kernel(kernels.act, arms, context)
        policy.kernel(kernels.update, arms, 1.0, 0, 0.0, 0.0, context)
        policy.kernel(kernels.update_many, arms, integers, floats, floats, floats, contexts)
        policy.kernel(kernels.await_reward, arms, 0)
        policy.kernel(kernels.add_probabilities, floats, arms, 1, 0, 1, floats)
        for stop in stops:
            stop.kernel(kernels.watch, arms, 0, 0.0)
            stop.kernel(learning.decide, arms)
    for stop in stops:
        stop.kernel(kernels.watch_many, integers, floats, floats)
    for rule in rules if all(rule.definition.can_amend for rule in rules) else ():
        rule.kernel(kernels.amend, 0, 0.0, 0.0, context)
