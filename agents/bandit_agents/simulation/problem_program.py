"""A problem as the compiled loop takes it: its linked methods, its parameters, and tables of its arms."""

from dataclasses import replace
from typing import Any

import numpy as np

from bandit_agents.engine.layout import aligned_zeros
from bandit_agents.engine.parameters import Parameters
from bandit_agents.engine.reach import Hook, Reader
from bandit_agents.engine.views import Kind, Member, View
from bandit_agents.simulation.pulling import PlayedProblem, StoredStep
from bandit_gym import checks
from bandit_gym.arrays import Floats
from bandit_gym.problems import Arm, Problem
from bandit_gym.random.streams import Keys
from bandit_gym.rules import views

_KINDS: dict[type, Kind] = {np.uint64: "key", int: "int", float: "float"}
_STEP_WORDS = {
    name: Member(_KINDS[kind], index) for index, (name, kind) in enumerate(StoredStep.__annotations__.items())
}


class ProblemProgram:
    def __init__(self, problem: Problem, compiled: bool) -> None:
        self.problem, kind, reader = problem, type(problem), Reader(problem, {"step": StoredStep})
        used = {"mean": True, "reward": True, "change": problem.changes, "context": bool(problem.n_features)}
        used["arm_context"] = problem.has_arm_features
        self._methods = {name: reader.part(getattr(kind if wanted else Problem, name)) for name, wanted in used.items()}
        mentioned = frozenset().union(*(method.attributes for method in self._methods.values()))
        self._parameters = parameters = Parameters(problem, mentioned if compiled else ())
        self.parameters = np.zeros(parameters.length + parameters.array_size + 1)
        parameters.pack(self.parameters, 0, parameters.length)
        self._shapes = {name: field.shape[2:] for name, field in problem.arm_fields(np.zeros(1, np.uint64)).items()}
        self.words_in_an_arm = max(sum(int(np.prod(shape)) for shape in self._shapes.values()) + problem.hindsight, 1)
        self.needs_one_lane = bool(problem.n_features or any(self._shapes.values()) or "shuffled" in mentioned)
        # Means that cannot read the step would come out the same at each one.
        may_read_step = not compiled or bool({"number", "context", "shuffled"} & self._methods["mean"].attributes)
        self.means_move = (problem.varies and may_read_step) or problem.hindsight

    def played(self, lanes: int) -> PlayedProblem:
        problem, members, index = self.problem, {"number": Member("number")}, 0
        for name, shape in self._shapes.items():
            members[name] = Member("array" if shape else "float", index * lanes, shape=shape)
            index += int(np.prod(shape))
        if problem.hindsight:
            members["sum_of_means"] = Member("float", index * lanes)
        arm = View("arm", members, Arm, frozenset(["sum_of_means"]))
        shown = {"number": Member("number"), "context": Member("array", 0, "second", (problem.n_features,))}
        step = View("step", shown | _STEP_WORDS, StoredStep, frozenset(_STEP_WORDS))
        # To the loop, a Hook is a function and a View is a class.
        parts: dict[str, Any] = {"itself": self._parameters.view, "arm": arm, "step": step}
        for name, method in self._methods.items():
            sees = () if method.built_in else self._seen_by(name, arm, step)
            parts[name] = Hook(method, name, sees, returns_number=name in ("mean", "reward"), in_a_rule=False)
        return PlayedProblem(
            **parts,
            parameters_length=self._parameters.length,
            fields=index,
            stride=self.words_in_an_arm * lanes,
            context_length=max(problem.n_features, 1),
            has_context=bool(problem.n_features),
            context_range=(0.0, 0.0) if problem.built_in else checks.finite_range(*problem.context_range),
            context_stride=problem.n_features * problem.has_arm_features,
            changes=problem.changes,
            reacts=problem.reacts,
            means_move=self.means_move,
            hindsight=problem.hindsight,
            has_best_arm=problem.has_best_arm,
            is_checked=not problem.built_in,
        )

    def _seen_by(self, hook: str, arm: View, step: View) -> tuple[View, View]:
        """The same limits as in an environment."""
        reasons = {"change": {"context": views.CHANGE_READS_CONTEXT}, "mean": {"draws": views.MEAN_DRAWS}}.get(hook, {})
        if hook == "mean" and not self.problem.varies:
            reasons |= dict.fromkeys(("number", "context", "shuffled_rows"), views.MEAN_VARIES)
        if not (hook == "change" and self.problem.reacts):
            why = views.CHANGE_READS_PULL if hook == "change" else views.ONLY_CHANGE_READS_PULL
            reasons |= dict.fromkeys(("pulled", "paid"), why)
        arm = arm.restricted({}, self._shapes if hook == "change" else (), views.SETS_ARM.format)
        step = step.restricted(reasons, _STEP_WORDS.keys() - {"pulled", "paid"}, "step.{} cannot be set".format)
        sets_context = hook in ("context", "arm_context")
        return arm if hook == "change" else _read_only(arm), step if sets_context else _read_only(step)

    def tables(self, keys: Keys, phase: int, earlier: Floats | None) -> Floats:
        """A table of arms for each group of keys, or one for all if the kernel will find them alike and leave them so.

        Each has the shape (arms, fields, lanes), made flat. `earlier` are those of the phase before.
        """
        problem, (groups, lanes) = self.problem, keys.shape
        apart = problem.redrawn or problem.changes or problem.hindsight
        tables = aligned_zeros((groups if apart else 1, problem.n_arms, self.words_in_an_arm, lanes))
        if earlier is not None:
            tables[:] = earlier.reshape(tables.shape)
        fields, index = problem.arm_fields(keys.ravel(), phase), 0
        for name in self._shapes:
            episodes = (1, 1) if len(fields[name]) == 1 else (groups, lanes)
            field = fields[name].reshape(*episodes, problem.n_arms, -1).transpose(0, 2, 3, 1)
            tables[:, :, index : index + field.shape[2]] = field
            index += field.shape[2]
        return tables.reshape(len(tables), -1)


def _read_only(seen: View) -> View:
    return replace(seen, members={name: it._replace(read_only_items=True) for name, it in seen.members.items()})
