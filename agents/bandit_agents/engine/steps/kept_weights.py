"""Boltzmann weights that last from one choice to the next, so that lanes need one exponential a pull.

Weights are measured from an anchor, which is the best score of some earlier time. Each lies in its arm's `probability`.
"""

import numpy as np

from bandit_agents.engine.steps.scanning import find_best_scores, weigh
from bandit_agents.engine.steps.scoring import score_arms
from bandit_agents.engine.steps.scratch import local_array
from bandit_agents.engine.steps.slots import HOOKS, LANES, Header, StoredArm
from bandit_agents.engine.steps.state import arm_of, header_of, run_of
from bandit_agents.rules.rule import Rule
from bandit_gym.arrays import Floats
from bandit_gym.random.streams import Keys

# While a total lies between these, no weight has overflowed, and none that could be drawn has vanished.
_LEAST_TOTAL, _GREATEST_TOTAL = 1e-100, 1e100


def reweigh(policy: Rule, arm: StoredArm, run: Header) -> None:
    """After this arm has learned."""
    score = HOOKS.score_or_nan(policy, arm, run)
    arm.probability = HOOKS.boltzmann_weight(score, run.weights_anchor, run.inverse_temperature)


def add_up_weights(state: Floats, keys: Keys, best_means: Floats, totals: Floats) -> None:
    """If the scores have left an anchor behind, or there are no weights yet, all are worked out anew."""
    for lane in range(LANES):
        totals[lane] = 0.0
    for number in range(header_of(state).all_arms):
        for lane in range(LANES):
            totals[lane] += arm_of(state, number, lane).probability
    usable = True
    for lane in range(LANES):
        usable &= (totals[lane] > _LEAST_TOTAL) & (totals[lane] < _GREATEST_TOTAL)
    if not usable:
        best = local_array(LANES, np.float64)
        score_arms(state, None, keys, best_means, False)
        find_best_scores(state, None, best)
        weigh(state, None, best, totals)
        for lane in range(LANES):
            run_of(state, state, lane).weights_anchor = best[lane]
