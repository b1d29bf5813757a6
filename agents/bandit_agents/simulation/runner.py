"""What the scheduler asks of whatever plays a policy's runs."""

from typing import Protocol

from bandit_agents.results.described import Description
from bandit_agents.results.experiment import Block, CountPulls, Experiment


class Runner(Protocol):
    """Plays the runs of one policy, or of whatever stands in for one."""

    experiment: Experiment
    thread_safe: bool
    work_in_a_pull: int  # roughly, beside other runners

    def describe(self) -> Description: ...
    def prepare(self) -> object: ...
    def blocks(self) -> list[range]: ...
    def play(self, runs: range, count: CountPulls) -> Block: ...
