"""What the commands play when they are not told."""

import math
from collections.abc import Sequence

from bandit_agents import policies
from bandit_agents.results.summary import summarise
from bandit_agents.rules.change_points import RestartingPolicy
from bandit_agents.simulation.deep import DeepAgent
from bandit_agents.simulation.players import AnyPlayer
from bandit_agents.simulation.results import Results
from bandit_gym import CountsBandit, EmpiricalBandit, KArmedBandit, Problem

_REFERENCE_STEPS, _VISITORS, _RUNS = 1_000_000, 100_000, 100
# A neural network learns a thousand times slower than a table.
_DEEP_STEPS, _DEEP_RUNS = 100_000, 3
_MORE_RUNS = (10_000, 5000, 2000, 1000, 500)
# Work is counted in arms scored, and the rest of a pull costs as much as 20 of those. This much takes a few seconds.
_CHEAP_WORK, _WORK_IN_A_PULL = 25 * 10**8, 20


def players(problem: Problem, stops: bool = False) -> list[AnyPlayer]:
    """The textbook's four, an A/B test on a user's own arms, and last those that suit the problem.

    Under a stopping rule, an even split and the policy that is made to stop soon.
    """
    if stops:
        return [policies.UniformRandom(), policies.TopTwo()]
    textbook = [policies.UniformRandom(), policies.Greedy(), policies.EpsilonGreedy(1, decay=0.5), policies.Softmax()]
    if problem == KArmedBandit():
        # Everyone's first command, so it is kept short.
        return [*textbook, suited(problem)[-1]]
    own_arms = isinstance(problem, KArmedBandit | CountsBandit | EmpiricalBandit)
    return [*textbook, *[policies.ExploreThenCommit(pulls_per_arm=1000)] * own_arms, *suited(problem)]


def suited(problem: Problem) -> list[AnyPlayer]:
    """The last is the one to choose."""
    bounded = math.isfinite(problem.reward_range[1] - problem.reward_range[0])
    if problem.n_features:
        return [kind(shared=problem.has_arm_features) for kind in (policies.LinearThompson, policies.LinUCB)]
    if problem.hindsight and bounded:
        return [policies.EXP3(), policies.TsallisINF()]
    steady: list[policies.Policy] = [policies.IMED() if bounded else policies.GaussianThompson()]
    if bounded and None not in problem.known_values:
        steady = [policies.PayoutIMED(), policies.PayoutGittins()]
    if problem.changes or problem.phase_starts or problem.varies:
        return [policies.SlidingWindowUCB(), policies.Restarting(steady[-1])]
    return [*steady]


def steps(problem: Problem, chosen: Sequence[AnyPlayer]) -> int:
    if isinstance(problem, KArmedBandit):
        return _DEEP_STEPS if _deep(chosen) else _REFERENCE_STEPS
    return _VISITORS if isinstance(problem, CountsBandit | EmpiricalBandit) else problem.default_steps


def runs(chosen: Sequence[AnyPlayer]) -> int:
    return _DEEP_RUNS if _deep(chosen) else _RUNS


def more_runs(results: Results) -> int | None:
    """As many runs as are cheap, if these leave the winner in doubt. It does not depend on the machine."""
    experiment, problem = results.experiment, results.experiment.problem
    compiled = all(isinstance(result.policy, policies.Policy) for result in results.values())
    if not compiled or all(row["verdict"] != "cannot tell" for row in summarise(results)):
        return None
    pulls = sum(float(result.pulls.sum()) for result in results.values()) / experiment.runs
    # These put a policy on code that plays one run at a time.
    restarts = any(isinstance(result.policy, RestartingPolicy) for result in results.values())
    slowdown = 10 if experiment.delay or experiment.stop or problem.n_features or restarts else 1
    work = pulls * slowdown * (problem.n_arms * (1 + problem.n_features**2 / 100) + _WORK_IN_A_PULL)
    return next((more for more in _MORE_RUNS if more * work <= _CHEAP_WORK), None)


def _deep(chosen: Sequence[AnyPlayer]) -> bool:
    return any(isinstance(player, DeepAgent) for player in chosen)
