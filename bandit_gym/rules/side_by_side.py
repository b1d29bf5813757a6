"""Many episodes of one problem, played a step at a time: on arrays if it is `vectorized`, and else one by one."""

import numpy as np

from bandit_gym.arrays import Floats, Integers, Mask
from bandit_gym.random.streams import Keys
from bandit_gym.rules.arm_fields import draw_arms
from bandit_gym.rules.episode import RunningEpisode
from bandit_gym.rules.hooks import ProblemRule
from bandit_gym.rules.stretch import Stretch, plays_on_arrays

# The random numbers that all episodes together may keep ready for each draw of a method.
_MOST_DRAWS_AHEAD = 2**18
_MOST_EPISODES_AT_ONCE = 10_000


class OneByOne:
    def __init__(self, problem: ProblemRule, keys: Keys) -> None:
        self._problem, table, ahead = problem, draw_arms(problem, keys, 0), _MOST_DRAWS_AHEAD // len(keys)
        self._episodes = [
            RunningEpisode(problem, key, table.of_episode(index), ahead) for index, key in enumerate(keys[:, None])
        ]

    def restart(self, which: Mask, keys: Keys, same_arms: bool) -> None:
        table = None if same_arms else draw_arms(self._problem, keys[which], 0)
        for place, index in enumerate(np.flatnonzero(which).tolist()):
            self._episodes[index].restart(keys[index : index + 1], same_arms, table and table.of_episode(place))

    def pull(self, arms: Integers, pulling: Mask | None = None) -> tuple[Floats, Floats]:
        """Each episode's reward and regret: 0 for one that is not `pulling`."""
        rewards, regrets = np.zeros((2, len(arms)))
        indices = range(len(arms)) if pulling is None else np.flatnonzero(pulling).tolist()
        for index, arm in zip(indices, arms[indices].tolist(), strict=True):
            rewards[index], regrets[index] = self._episodes[index].outcome(arm)
        for index in indices:
            self._episodes[index].step.number += 1
        return rewards, regrets

    def taken(self) -> Integers:
        return np.array([episode.step.number for episode in self._episodes])

    def contexts(self) -> Floats:
        return np.array([episode.context() for episode in self._episodes])

    def expected_rewards(self) -> Floats:
        return np.array([episode.expected_rewards() for episode in self._episodes])


class AllAtOnce:
    def __init__(self, problem: ProblemRule, keys: Keys) -> None:
        self._problem, self._stretch, self._taken = problem, Stretch.start(problem, keys), 0

    def restart(self, which: Mask, keys: Keys, same_arms: bool) -> None:
        if which.all():
            self._stretch = Stretch.start(self._problem, keys, self._stretch if same_arms else None)
        else:
            self._stretch = self._stretch.restarted(self._taken, which, keys, same_arms)
        self._taken = 0

    def pull(self, arms: Integers, pulling: Mask | None = None) -> tuple[Floats, Floats]:
        if self._taken == self._stretch.length:
            self._move_on(self._taken)
        rewards, regrets = self._stretch.pull(self._taken, arms)
        if pulling is None:
            self._taken += 1
            return rewards, regrets
        self._move_on(self._taken + pulling)
        return np.where(pulling, rewards, 0.0), np.where(pulling, regrets, 0.0)

    def taken(self) -> Integers:
        return self._stretch.first + self._taken

    def contexts(self) -> Floats:
        return np.array(self._stretch.contexts[self._taken], order="C")

    def expected_rewards(self) -> Floats:
        """The shape is (episodes or 1, arms)."""
        if self._taken == self._stretch.length:
            self._move_on(self._taken)
        means: Floats = self._stretch.means[self._taken if len(self._stretch.means) > 1 else 0].T
        return means

    def _move_on(self, taken: int | Integers) -> None:
        self._stretch, self._taken = self._stretch.after(taken), 0


Episodes = OneByOne | AllAtOnce


def start_episodes(problem: ProblemRule, keys: Keys) -> Episodes:
    return (AllAtOnce if plays_on_arrays(problem) else OneByOne)(problem, keys)


def first_means(problem: ProblemRule, keys: Keys) -> Floats:
    """The arms' means at the start of these episodes, in the shape (episodes, arms)."""
    means = np.empty((len(keys), problem.n_arms))
    for first in range(0, len(keys), _MOST_EPISODES_AT_ONCE):
        part = slice(first, first + _MOST_EPISODES_AT_ONCE)
        means[part] = start_episodes(problem, keys[part]).expected_rewards()
    return means
