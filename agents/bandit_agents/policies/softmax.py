from dataclasses import dataclass
from typing import TYPE_CHECKING

from bandit_agents.policies.greedy import Greedy
from bandit_agents.policies.maths import exp
from bandit_agents.rules.policy import Policy
from bandit_agents.rules.rule import ArmType, RunType
from bandit_gym.checks import check_positive


def boltzmann_weight(score: float, anchor: float, inverse_temperature: float) -> float:
    """exp(score / temperature), divided by the weight of an anchor at or near the best score, so that none overflows.

    An arm's probability is its share of all the weights.

    >>> round(float(boltzmann_weight(999.0, 1000.0, 1.0)), 4)
    0.3679
    """
    weight = exp((score - anchor) * inverse_temperature)
    return 1.0 if score == anchor else weight


@dataclass(frozen=True)
class BoltzmannPolicy(Policy[ArmType, RunType]):
    """Pulls each arm with a probability proportional to exp(score / `self.temperature`)."""

    if TYPE_CHECKING:

        @property
        def temperature(self) -> float: ...

    else:
        temperature = 1.0


@dataclass(frozen=True)
class Softmax(Greedy, BoltzmannPolicy):
    """Pulls each arm with a probability proportional to exp(mean / temperature).

    Source: Sutton and Barto, "Reinforcement Learning", first edition, section 2.3.

    Args:
        temperature: In the units of the reward. One far below the rewards' size acts greedily.
        step_size: As for `Greedy`.
        initial_value: As for `Greedy`.

    >>> agent = Agent(Softmax(temperature=1), n_arms=2)
    >>> agent.update([0, 1], [999.0, 1000.0])
    >>> agent.probabilities.round(4).tolist()
    [0.2689, 0.7311]
    """

    temperature: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("temperature", self.temperature)
