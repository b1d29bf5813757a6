import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from bandit_agents.policies.kl_ucb import entropy_of, upper_bound
from bandit_agents.policies.maths import exp, log
from bandit_agents.rules.learned_prior import LearnedPriorPolicy, LearnedPriorRun
from bandit_agents.rules.moments import MomentsArm
from bandit_agents.rules.payout import needs_hidden_payout, outcomes, share
from bandit_gym.random.elementary import round_to_bits

# For a normal arm, the Gittins index has the budget left / (5 n) when few pulls are left, and its logarithm, less a
# slowly growing term, when many are. Leaving that term out explores a little more where most is at stake.
_PULLS_LEFT_FOR_A_TRY = 5
# A try is worth less if it cannot be stopped as soon as it fails. So the pulls left count half when they last this
# many times as long as the wait for a reward. The batches and delays of benchmarks/regret_kinds.py set it.
_WAITS_FOR_HALF = 100


class GittinsRun(LearnedPriorRun):
    wait: float = 0.0  # the most pulls that have been pending as a reward came


@dataclass(frozen=True)
class PayoutGittins(LearnedPriorPolicy[GittinsRun]):
    """For arms that pay nothing or one amount. It explores only as much as the pulls that are left can repay.

    Take an arm with s payouts of v in n pulls, the prior Beta(a, b), and N = n + a + b - 1. Its index is v · q, for
    the highest q with N · kl((s + a - 1) / N, q) ≤ ln(1 + left / (c (n + 1))). The left side bounds how unlikely it
    is that the arm pays more often than q. c is 5, or √(5K) for K > 5 arms. With no horizon, or past it, `left` is
    five times the pulls so far. It counts for less if rewards come late.
    Source: this library; it approximates the finite-horizon Gittins index, after Lai, "Adaptive treatment allocation
    and the multi-armed bandit problem", 1987.

    Args:
        prior: As for `PayoutThompson`. By default it is learned from all the arms.

    >>> agent = Agent(PayoutGittins(prior=(1, 1)), n_arms=2, reward_range=(0, 4), horizon=42)
    >>> agent.update([0, 1], [0.0, 4.0])  # with 40 left, the right side is ln 5
    >>> agent.scores.round(3).tolist()  # 4 · (1 - 1/√5), and 4 · (1 + √(4/5)) / 2
    [2.211, 3.789]
    """

    prior: Sequence[float] | Sequence[Sequence[float]] | None = field(default=None, kw_only=True)

    order_free = True

    def learn(self, arm: MomentsArm, run: GittinsRun, reward: float) -> None:
        super().learn(arm, run, reward)
        run.wait = max(run.wait, run.pending)

    def clock(self, run: GittinsRun) -> float:
        return signed_pulls_left(run, run.horizon)

    def score(self, arm: MomentsArm, run: GittinsRun) -> float:
        low, high, doubt = outcomes(arm, run)
        a, b = self.prior_of_coin(arm, run, low, high)
        chance, top = share(arm.mean, low, high), run.high
        seen, tried = max(arm.pulls + a + b - 1, 1.0), arm.pulls + arm.pending
        # A pending pull counts as if it will pay as the others did, which spreads a batch.
        rate, pulls = max(chance * arm.pulls + a - 1, 0.0) / seen, seen + arm.pending
        # The index supposes that no other arm is worth a try. The more there are, the less of what is left is this
        # one's. The prior's pulls do not count here, so that an unusual arm gets its chance.
        cost = math.sqrt(_PULLS_LEFT_FOR_A_TRY * max(run.n_arms, _PULLS_LEFT_FOR_A_TRY))
        # A given prior with a below 1 has only about that share of its weight away from a chance of 0.
        weight = min(chance * arm.pulls + a, 1.0)
        budget = log(1 + weight * abs(run.clock) / (cost * (tried + 1)))
        posterior_mean = (rate * pulls + weight) / (pulls + 1)
        index = low + (high - low) * max(upper_bound(rate, entropy_of(rate), budget / pulls), posterior_mean)

        # The mean that the same budget allows an arm that hides a payout at the top of the range.
        # Such an arm is unlike the others, so it is judged by its own pulls alone.
        shortfall = chance * log((top - high) / (top - low))
        hidden = top - (top - low) * exp(shortfall - doubt * budget / max(tried, 1.0))
        may_hide = (doubt > 0) & needs_hidden_payout(hidden, chance, low, high, top)
        return hidden if may_hide & (hidden > index) else index


def signed_pulls_left(run: GittinsRun, horizon: float) -> float:
    """Rounded, since each change scores all arms again. Negative until the top is paid, which changes all scores."""
    made = run.pulls + run.pending
    stride = max(run.n_arms / 4, 1.0)
    left = horizon - stride * math.floor(made / stride)
    left = left if made < horizon < math.inf else _PULLS_LEFT_FOR_A_TRY * max(made, run.n_arms)
    left *= left / (left + _WAITS_FOR_HALF * run.wait)
    return round_to_bits(left if run.top_payouts > 0 else -left, 3)
