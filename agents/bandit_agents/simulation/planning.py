"""How a policy's runs are divided into lanes and blocks. It depends on the experiment alone, never on the machine."""

import math
from itertools import pairwise

from bandit_agents.engine.definition import Definition
from bandit_agents.results.experiment import Experiment

# The wide groups are quicker, but would leave few runs in too few blocks to share among cores.
LANES, _WIDE_LANES, _FEWEST_RUNS_IN_WIDE_GROUPS = 16, 32, 512
# Fewer runs than this are quicker one at a time than in a group of lanes that is mostly empty.
_FEWEST_RUNS_IN_LANES = 4
# With more arms, one lane is quicker: it has a tournament tree, or takes a costly score many arms at once.
_MOST_ARMS_WITHOUT_A_TREE, _MOST_COSTLY_ARMS_IN_LANES = 200, 4000
MOST_BYTES_IN_A_GROUP, _MOST_BYTES_IN_A_BLOCK = 64 * 2**20, 4 * 2**20
# Work is counted in cheap scores, of about a tenth of a nanosecond. The rest of a pull costs as much as this many.
_WORK_IN_A_PULL, _WORK_IN_A_COSTLY_SCORE, _SLOWDOWN_OF_ONE_LANE = 20, 25, 5
_WORK_IN_A_KEPT_SCORE, _SLOWDOWN_OF_PYTHON = 100, 10_000
_LEAST_WORK_IN_A_BLOCK, _MOST_WORK_IN_A_BLOCK = 5 * 10**7, 2 * 10**9
# Between calls of the kernel, Python can show progress and stop.
WORK_IN_A_CALL = 2 * 10**8
_ENOUGH_BLOCKS = 64


def lanes_for(experiment: Experiment, definition: Definition) -> int:
    n_arms = experiment.problem.n_arms
    # Delays and stopping put the runs out of step.
    apart = definition.needs_one_lane or experiment.delay or experiment.stop
    tree = definition.keeps_scores and n_arms > _MOST_ARMS_WITHOUT_A_TREE
    costly = definition.costly_score and n_arms > _MOST_COSTLY_ARMS_IN_LANES
    if experiment.runs < _FEWEST_RUNS_IN_LANES or apart or tree or costly:
        return 1
    return _WIDE_LANES if experiment.runs >= _FEWEST_RUNS_IN_WIDE_GROUPS else LANES


def work_in_a_pull(experiment: Experiment, definition: Definition, lanes: int, means_move: bool) -> int:
    problem = experiment.problem
    scores = problem.n_arms.bit_length() if definition.keeps_scores and lanes == 1 else problem.n_arms
    costly = definition.costly_score and not definition.keeps_scores
    arrays = sum(array.size for array in definition.arm_arrays.values()) // _SLOWDOWN_OF_ONE_LANE
    work = _WORK_IN_A_PULL + scores * ((_WORK_IN_A_COSTLY_SCORE if costly else 1) + arrays)
    work += problem.n_arms * _WORK_IN_A_COSTLY_SCORE * (problem.changes or means_move)
    work += _WORK_IN_A_KEPT_SCORE * (definition.costly_score and definition.keeps_scores)
    arm_features = problem.has_arm_features * problem.n_arms * problem.n_features
    work += arm_features * (_WORK_IN_A_COSTLY_SCORE + problem.n_features // _SLOWDOWN_OF_ONE_LANE)
    return work * (_SLOWDOWN_OF_ONE_LANE if lanes == 1 else 1) * (1 if definition.compiled else _SLOWDOWN_OF_PYTHON)


def blocks(runs: int, lanes: int, work_in_a_run: int, bytes_in_a_group: int) -> list[range]:
    """Enough blocks to keep many cores busy, if each is still worth its overhead, and all of about one size."""
    groups = math.ceil(runs / lanes)
    work = groups * lanes * work_in_a_run
    wanted = max(
        min(work // _LEAST_WORK_IN_A_BLOCK, _ENOUGH_BLOCKS),
        math.ceil(work / _MOST_WORK_IN_A_BLOCK),
        math.ceil(groups * bytes_in_a_group / _MOST_BYTES_IN_A_BLOCK),
    )
    # Otherwise some blocks would have one group and some two.
    if 2 * wanted > groups:
        starts = [runs * block // groups for block in range(groups)]
    else:
        starts = [groups * block // wanted * lanes for block in range(wanted)]
    return [range(start, end) for start, end in pairwise([*starts, runs])]
