import math
from dataclasses import dataclass

from bandit_agents.policies.maths import exp, log, unit
from bandit_agents.rules.policy import Arm, Policy, Run
from bandit_gym.random.elementary import SMALLEST_NORMAL, quiet
from bandit_gym.rewards import ROUNDING


class EntropyArm(Arm):
    entropy: float = 0.0


@dataclass(frozen=True)
class KLUCB(Policy[EntropyArm]):
    """Pulls the arm with the highest q for which n · kl(mean, q) ≤ ln t.

    It needs bounded rewards, and works on them moved to [0, 1].
    Source: Garivier and Cappé, "The KL-UCB algorithm for bounded stochastic bandits and beyond", 2011.

    >>> agent = Agent(KLUCB(), n_arms=3, reward_range=(0, 1))
    >>> agent.update([0] * 10 + [1] * 10 + [2] * 80, [0.0] * 10 + [0.5] * 10 + [1.0] * 80)
    >>> agent.scores.round(5).tolist()
    [0.36904, 0.88791, 1.0]
    """

    reward_range = "required"
    order_free = True

    def score(self, arm: EntropyArm, run: Run) -> float:
        n, p, entropy = arm.pulls + arm.pending, unit(arm.mean, run), arm.entropy
        if n == 0:
            return math.inf
        if run.pending > 0:
            # Each pending pull counts at Laplace's estimate. At a mean of 0 or 1, one result would decide a batch.
            p = p if arm.pulls > 0 else unit(run.assumed_mean, run)
            seen = max(arm.pulls, 1.0)
            p += arm.pending / n * ((seen * p + 1) / (seen + 2) - p)
            entropy = entropy_of(p)
        return run.low + run.width * upper_bound(p, entropy, math.log(run.pulls + run.pending) / n)

    def learn(self, arm: EntropyArm, run: Run, reward: float) -> None:
        arm.entropy = entropy_of(unit(arm.mean, run))

    def rescale(self, arm: EntropyArm, before: Run, run: Run) -> None:
        arm.entropy = entropy_of(unit(arm.mean, run))


@quiet
def entropy_of(p: float) -> float:
    entropy = -p * log(p) - (1 - p) * log(1 - p)
    return entropy if (p >= SMALLEST_NORMAL) & (p < 1) else 0.0


@quiet
def upper_bound(p: float, entropy: float, budget: float) -> float:
    """The q ≥ p at which kl(p, q) = budget.

    In y = -ln(1 - q) the equation is convex and nearly straight, so two steps of Halley's method do.
    """
    # The divergence is near (q - p)² / 2V, with V the variance a third of the way from p to q.
    linear, scale = budget * (1 - 2 * p) / 3, 1 + 2 * budget / 9
    guess = p + (linear + math.sqrt(linear * linear + 2 * budget * p * (1 - p) * scale)) / scale
    level = budget + entropy
    ceiling = level / (1 - p)
    y, q = min(-log(max(1 - guess, 0.0)), ceiling), min(guess, 1 - exp(-ceiling))
    y -= _halley_step(y, q, p, level)
    q = 1 - exp(-y)
    last_step = _halley_step(y, q, p, level)
    # The steps would lose a tiny budget to rounding, and the guess is then good enough.
    bound = q - (1 - q) * last_step * (1 + last_step / 2) if budget > ROUNDING else guess
    return bound if (p < 1) & (budget > 0) else p


def _halley_step(y: float, q: float, p: float, level: float) -> float:
    excess = (1 - p) * y - p * log(q) - level
    return 2 * excess * q * (q - p) / (2 * (q - p) ** 2 - excess * p * (1 - q))
