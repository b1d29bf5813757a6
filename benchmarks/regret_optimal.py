"""How near the policies come to the best possible, on two Bernoulli arms whose chances are drawn from U[0, 1]."""

import numpy as np
from timing import print_header, print_row

from bandit_agents import IMED, KLUCB, BetaThompson, PayoutGittins, PayoutIMED, simulate
from bandit_gym import RandomBernoulliBandit

HORIZONS, RUNS = (10, 50, 200), 200_000
BEST_MEAN = 2 / 3  # of the higher of two uniform draws


def optimal_reward(horizon: int) -> float:
    """The most that any policy can expect, by dynamic programming from the last pull back to the first."""
    # to_come[n][s, r]: the first arm has had n of the pulls so far, and the arms have paid s and r times.
    to_come = [np.zeros((first + 1, horizon - first + 1)) for first in range(horizon + 1)]
    for made in reversed(range(horizon)):
        earlier = []
        for first in range(made + 1):
            p = (np.arange(first + 1)[:, None] + 1) / (first + 2)
            q = (np.arange(made - first + 1) + 1) / (made - first + 2)
            pull_first = p * (1 + to_come[first + 1][1:]) + (1 - p) * to_come[first + 1][:-1]
            pull_second = q * (1 + to_come[first][:, 1:]) + (1 - q) * to_come[first][:, :-1]
            earlier.append(np.maximum(pull_first, pull_second))
        to_come = earlier
    return float(to_come[0][0, 0])


def main() -> None:
    print_header("Policy", *(f"{horizon} pulls" for horizon in HORIZONS))
    print_row("The best possible", *(f"{horizon * BEST_MEAN - optimal_reward(horizon):.3f}" for horizon in HORIZONS))
    for policy in PayoutGittins(), PayoutIMED(), BetaThompson(), IMED(), KLUCB():
        regrets = [simulate(RandomBernoulliBandit(2), policy, steps, RUNS)[policy.label].regret for steps in HORIZONS]
        print_row(policy.label, *(f"{each.mean():.3f} ± {1.96 * each.std() / RUNS**0.5:.3f}" for each in regrets))


if __name__ == "__main__":
    main()
