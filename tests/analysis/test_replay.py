import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from bandit_agents import Agent, EpsilonGreedy, ExploreThenCommit, Policy, UniformRandom, off_policy_value, replay
from bandit_gym.tables import Log

# The conversion rates of two arms, for two kinds of visitor who are equally common.
RATES = np.array([[0.1, 0.3], [0.5, 0.4]])
MEANS = RATES.mean(0)


@dataclass(frozen=True)
class FollowTheFeature(Policy):
    """Arm 0 when the last feature is 1, and arm 1 otherwise."""

    def score(self, arm, run):
        return 1.0 if (arm.number == 0) == (run.context[run.n_features - 1] == 1) else 0.0


def skewed_log(rng, rows):
    """Arm 0 goes mostly to the visitors who convert, so that its raw mean is 0.42, though its true mean is 0.3."""
    kind = rng.integers(2, size=rows)
    first = np.where(kind, 0.8, 0.2)
    arms = (rng.random(rows) >= first).astype(int)
    rewards = (rng.random(rows) < RATES[kind, arms]) * 1.0
    return Log(("a", "b"), arms, rewards, np.where(arms, 1 - first, first), contexts=kind[:, None] * 1.0)


def ab_test_value(pulls, steps):
    """Exactly, for an A/B test that then commits to the arm with more conversions, and tosses a coin on a tie."""
    first, second = (
        np.array([math.comb(pulls, k) * p**k * (1 - p) ** (pulls - k) for k in range(pulls + 1)]) for p in MEANS
    )
    joint = np.outer(first, second)
    wrong = np.tril(joint, -1).sum() + np.trace(joint) / 2
    return (pulls * MEANS.sum() + (steps - 2 * pulls) * (MEANS @ [wrong, 1 - wrong])) / steps


@pytest.mark.parametrize(
    ("policy", "truth"),
    [
        (UniformRandom(), lambda steps: MEANS.mean()),
        (ExploreThenCommit(50), lambda steps: ab_test_value(50, steps)),
        (FollowTheFeature(), lambda steps: (0.3 + 0.5) / 2),
    ],
    ids=["uniform", "learning", "contextual"],
)
def test_no_bias_and_intervals_that_cover_on_a_skewed_log(policy, truth):
    rng, logs = np.random.default_rng(0), 150
    outcomes = [replay(skewed_log(rng, 5000), {"it": policy}, seed=seed)["it"] for seed in range(logs)]
    misses = np.array([outcome.mean_reward - truth(outcome.rows_used) for outcome in outcomes])
    assert abs(misses.mean()) < 4 * misses.std() / math.sqrt(logs)
    covered = np.mean([outcome.low <= truth(outcome.rows_used) <= outcome.high for outcome in outcomes])
    assert covered > 0.95 - 3 * math.sqrt(0.95 * 0.05 / logs)
    assert np.median([outcome.high - outcome.low for outcome in outcomes]) < 2.5 * 2 * 1.96 * misses.std()
    # The least probability is 0.2, and some rows are left over at the end.
    assert 900 < np.mean([outcome.rows_used for outcome in outcomes]) <= 1000


def test_rows_are_played_in_the_order_of_their_times():
    # The arms swap halfway. The test commits to "a" after 10 visitors each, and "a" pays until step 500.
    log = pd.DataFrame({"arm": ["a", "b"] * 1000, "reward": [1, 0] * 500 + [0, 1] * 500, "time": range(2000)})
    for rows in log, log[::-1]:
        replayed = replay(rows, {"test": ExploreThenCommit(10)})
        assert replayed.summary().loc["test", ["mean_reward", "rows_used"]].tolist() == pytest.approx([0.49, 1000])
        assert "no probabilities" in repr(replayed)


def test_categories_are_features():
    rng = np.random.default_rng(0)
    country, arm = rng.choice(["DE", "FR"], 2000), rng.choice(["blue", "red"], 2000)
    log = pd.DataFrame({"country": country, "group": arm, "converted": (country == "FR") == (arm == "blue")})
    assert replay(log, {"it": FollowTheFeature()}, features=["country"])["it"].mean_reward == 1
    with pytest.raises(ValueError, match="needs a context"):
        replay(log, FollowTheFeature())


@pytest.mark.parametrize("noise", [0, 1])
def test_an_agent_with_a_context_as_a_fixed_target(noise):
    log = skewed_log(np.random.default_rng(0), 1000)
    contexts = np.column_stack([noise * np.arange(1000.0), log.contexts])
    log = Log(log.names, log.arms, log.rewards, log.probabilities, contexts=contexts)
    by_hand = np.mean((log.arms == 1 - contexts[:, 1]) * log.rewards / log.probabilities)
    assert off_policy_value(log, Agent(FollowTheFeature(), 2, n_features=2)).ips == pytest.approx(by_hand)


def test_an_interval_allows_for_a_conversion_that_was_not_seen():
    log = pd.DataFrame({"arm": ["a"] * 100 + ["b"] * 10_000, "reward": [0] * 10_099 + [1]})
    # No conversion in 100 visitors leaves rates of up to 3% (the rule of three).
    assert replay(log, {"it": UniformRandom()})["it"].high > 0.03


@pytest.mark.parametrize(
    ("arms", "chances", "message"),
    [
        ([1, 1] + [0] * 9998, [0.0002] * 2 + [0.9998] * 9998, "rows of the arm '1' are worth 2,"),
        # Arm 1 was added halfway.
        ([0] * 5000 + [0, 1] * 2500, [1] * 5000 + [0.5] * 5000, "only 50% as many visitors could be shown '1'"),
        ([0] * 9000 + [1] * 1000, [0.5] * 10_000, "only 11% as many"),
    ],
)
def test_a_log_that_cannot_answer_gives_no_number(arms, chances, message):
    log = pd.DataFrame({"arm": arms, "reward": np.arange(10_000) % 2, "probability": chances})
    with pytest.raises(ValueError, match=f"cannot answer.*{message}"):
        replay(log, EpsilonGreedy(0.1))
