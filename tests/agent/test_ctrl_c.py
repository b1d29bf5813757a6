"""A long call stops at Ctrl-C, and leaves the agent as it was. test_simulate.py has that of `simulate`."""

import signal
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest

from bandit_agents import KLUCB, Agent, BetaThompson, TsallisINF, off_policy_value, replay

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer of CPU time")


def interrupt(job):
    """Each job here would take half a minute or more. It gets Ctrl-C after half a second of CPU time."""
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    started = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            job()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert time.process_time() - started < 5


def uniform_log(rows, n_arms):
    return pd.DataFrame({"arm": np.arange(rows) % n_arms, "reward": np.arange(rows) % 3 / 2, "probability": 1 / n_arms})


def test_split():
    agent = Agent(KLUCB(), 200, (0, 1), seed=0)
    agent.split(2)
    before = agent.to_json()
    interrupt(partial(agent.split, 10**8))
    assert agent.to_json() == before


def test_update_with_long_lists():
    agent = Agent(TsallisINF(), 4000, (0, 1), seed=0)
    agent.update([0, 1], [0.0, 1.0])
    before = agent.to_json()
    interrupt(partial(agent.update, np.arange(10**6) % 4000, np.ones(10**6)))
    assert agent.to_json() == before


def test_probabilities_and_the_value_of_an_agent():
    agent = Agent(BetaThompson(), 300_000, (0, 1), seed=0)
    assert len(agent.scores) == 300_000
    interrupt(lambda: agent.probabilities)
    interrupt(partial(off_policy_value, uniform_log(100, 2), agent))


def test_replay():
    replay(uniform_log(1000, 5), KLUCB())
    interrupt(partial(replay, uniform_log(200_000, 5), KLUCB(), runs=10_000))
