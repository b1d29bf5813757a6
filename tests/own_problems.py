"""Problems as users would write them."""

import math
from dataclasses import dataclass

import numpy as np

from bandit_gym import Problem


@dataclass(frozen=True)
class Poisson(Problem):
    """A loop over its draws, and arms for each episode."""

    n_arms: int = 3
    highest: float = 5.0
    reward_range = (0, math.inf)

    def arms(self, episode):
        return {"rate": 1 + (self.highest - 1) * episode.uniform()}

    def mean(self, arm, step):
        return arm.rate

    def reward(self, arm, step):
        count, time = 0, -math.log(step.uniform())
        while time < arm.rate:
            count += 1
            time -= math.log(step.uniform())
        return count


class Seasons(Problem):
    """Plain arithmetic, a context, changing arms and a second phase."""

    n_arms = 3
    n_features = 2
    phase_starts = (40,)

    def arms(self, episode):
        return {"level": episode.normal() + 10 * episode.phase, "slopes": [[1, 0], [0, 1], [-1, -1]]}

    def context(self, step):
        step.context[0] = step.uniform()
        step.context[1] = step.number % 7

    def mean(self, arm, step):
        return arm.level + arm.slopes[0] * step.context[0] + arm.slopes[1] * step.context[1]

    def reward(self, arm, step):
        return self.mean(arm, step) + step.normal() - step.normal()

    def change(self, arm, step):
        arm.level += 0.1 * step.normal()
        arm.slopes[1] = arm.slopes[1] * 0.99


class Flicker(Problem):
    """Branches in every method, and arms that depend on each other."""

    n_arms = 3
    n_features = 1
    reward_range = (0, 2)

    def arms(self, episode):
        weights = episode.uniform()
        return {"share": weights / np.sum(weights), "on": 1}

    def context(self, step):
        if step.uniform() < 0.5:
            step.context[0] = 1

    def mean(self, arm, step):
        return 2 * arm.share if arm.on and step.context[0] == arm.number % 2 else 0.0

    def reward(self, arm, step):
        chance = self.mean(arm, step) / 2
        return (step.uniform() < chance) + (step.uniform() < chance)

    def change(self, arm, step):
        if step.uniform() < 0.1:
            arm.on = 1 - arm.on


OWN_PROBLEMS = [Poisson(), Seasons(), Flicker()]


@dataclass(frozen=True)
class Adverts(Problem):
    """An advert tires when it is shown, and more when it is clicked. It recovers at rest."""

    n_arms: int = 3
    reacts: bool = True
    reward_range = (0, 1)
    varies = False

    def arms(self, episode):
        return {"appeal": 0.5 + 0.4 * episode.uniform(), "freshness": 1}

    def mean(self, arm, step):
        return arm.appeal * arm.freshness

    def reward(self, arm, step):
        return step.uniform() < self.mean(arm, step)

    def change(self, arm, step):
        if self.reacts and step.pulled == arm.number:
            arm.freshness *= 0.9 - 0.1 * step.paid
        else:
            arm.freshness += 0.1 * step.uniform() * (1 - arm.freshness)


@dataclass(frozen=True)
class Shelf(Problem):
    """Each product shows its price, which wanders, and how well it suits the visitor."""

    vectorized: bool = False
    wander: float = 0.0
    n_arms, n_features = 4, 3

    def arms(self, episode):
        return {"price": episode.uniform(), "style": episode.normal()}

    def context(self, step):
        step.context[1] = step.normal()

    def arm_context(self, arm, step):
        step.context[0] = arm.price
        step.context[1] *= arm.style
        step.context[2] = step.uniform()

    def mean(self, arm, step):
        return step.context[1] - step.context[0]

    def reward(self, arm, step):
        return self.mean(arm, step) + step.normal()

    def change(self, arm, step):
        arm.price += self.wander * step.normal()

    @property
    def changes(self):
        return self.wander > 0
