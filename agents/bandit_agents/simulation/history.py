"""One run played again, pull by pull."""

from typing import Any

import gymnasium
import numpy as np

from bandit_agents.results.experiment import Experiment
from bandit_agents.simulation.scheduling import check_memory
from bandit_agents.simulation.stepwise import OneRun, step_by_step
from bandit_gym import checks

_PULL = np.dtype([("arm", np.int64), ("reward", np.float64), ("regret", np.float64)])
# With the DataFrame that is made of it.
_BYTES_IN_A_STEP = 120


class _Log(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any], steps: int) -> None:
        super().__init__(env)
        self.pulls, self._steps = np.empty(steps, _PULL), 0

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        outcome = _, reward, _, _, info = self.env.step(action)
        self.pulls[self._steps] = action, reward, info["regret"]
        self._steps += 1
        return outcome


def replay(experiment: Experiment, player: Any, run: int) -> Any:
    """A record array of each pull's arm, reward and regret."""
    run = checks.check_integer("run", run, 0, experiment.runs - 1)
    check_memory(experiment.steps * _BYTES_IN_A_STEP, f"the history of {experiment.steps:,} steps")
    log = _Log(OneRun(experiment, run, lambda pulls: None), experiment.steps)
    step_by_step(experiment, player).play_run(log, run)
    return log.pulls
