"""What the engine knows of a rule: what it declares, and the work that its methods need."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bandit_agents.engine import bytecode
from bandit_agents.engine.parameters import Parameters
from bandit_agents.engine.reach import Part, Reader
from bandit_agents.engine.steps.slots import Header, Needs, StoredArm
from bandit_agents.policies.softmax import BoltzmannPolicy
from bandit_agents.rules.change_points import RestartingPolicy
from bandit_agents.rules.fields import Floats, Run, next_bits
from bandit_agents.rules.policy import MAX_WINDOW, Policy
from bandit_agents.rules.rule import Fields, Rule, kinds_of
from bandit_agents.rules.stopping_rule import StoppingRule
from bandit_gym import checks

LEARNING = ("mean_step", "learn", "learn_every_arm", "forget")
CHOOSING = ("score", "survey", "fit_prior", "set_probabilities", "exploration", "clock", "merit")
RESTARTING = ("has_changed", "probed_arm")
_SCORING = ("score", "survey", "set_probabilities")
_TAKEN = ("chosen", "pulls", "score", "probability", *StoredArm.__annotations__)
# A score with more arithmetic than this, such as a logarithm of `maths`, is worth keeping or doing many at a time.
_COSTLY = 24


class Definition:
    """A rule's methods, parameters and fields as they are at this moment, for a run like this one.

    If the rule that is `given` restarts another, that other is the `rule`, and has the fields of both.
    """

    def __init__(self, given: Rule, run: Run, compiled: bool = True) -> None:
        self.given, self.restarts = given, isinstance(given, RestartingPolicy)
        rule = given.policy if isinstance(given, RestartingPolicy) else given
        self.rule, self.name, self.compiled = rule, type(rule).__name__, compiled
        self._base = Policy if isinstance(rule, Policy) else StoppingRule
        self.method("check")(rule, run)
        needed = ("score", "set_probabilities") if self._base is Policy else ("decide",)
        if not any(map(self.overrides, needed)):
            raise ValueError(f"{self.name} must define {' or '.join(needed)}")
        self.arm_class, self.run_class = kinds_of(type(rule))
        reader = Reader(rule, {"arm": self.arm_class, "run": self.run_class})
        self.methods = {name: reader.part(self.method(name)) for name in (*LEARNING, *CHOOSING, "decide")}
        self.methods |= {name: Reader(given).part(getattr(type(given), name)) for name in RESTARTING if self.restarts}
        self.built_in = all(method.built_in for method in self.methods.values())
        self.arm_fields, self.arm_arrays = self._split(given.arm_fields(run), _TAKEN)
        self.run_fields, self.run_arrays = self._split(given.run_fields(run), (*vars(Run), *vars(Header)))
        self.run_fields |= {"next_fit": 0.0} if self.overrides("fit_prior") else {}
        mentioned, own = self._mentioned_by(*self.methods), {*self.arm_fields, *self.arm_arrays}
        self.parameters = Parameters(rule, mentioned if compiled else ())
        self.restarter = Parameters(given, self._mentioned_by(*RESTARTING) if self.restarts else ())

        self.sets_probabilities = self.overrides("set_probabilities")
        self.boltzmann = isinstance(rule, BoltzmannPolicy) and not self.sets_probabilities
        self.temperature = checks.check_positive("temperature", rule.temperature) if self.boltzmann else 1.0  # type: ignore[attr-defined]
        self.window = 0
        if self.overrides("forget"):
            self.window = checks.check_integer("window", getattr(rule, "window", None), 1, MAX_WINDOW)
        self.counts_pending = isinstance(rule, Policy) and rule.counts_pending

        # Uncompiled, a user's code may reach a field or draw in ways that do not show in it.
        self.all_in_sight = compiled or self.built_in
        self.uses_pending = (
            self.counts_pending or self._may_read({"pending", "assumed_mean"})
        ) and "pending" not in own
        self.uses_value = self._may_read({"value"}) and "value" not in own
        self.uses_chosen = self._may_read({"chosen"})
        self.uses_arm_features = isinstance(rule, Policy) and rule.uses_arm_features
        self.uses_context = self.uses_arm_features or "context" in mentioned - own
        if self.restarts and self.uses_context and not self.overrides("merit"):
            raise ValueError(f"to be restarted, {self.name} must define merit: the reward that it expects in a context")
        self.uses_probability = "probability" in self._mentioned_by(*LEARNING, "score", "survey")
        self.samples = self.draws(*CHOOSING)
        self.mentioned_in_learning = self._mentioned_by("mean_step", "learn")
        if self.draws("score") and "probability" in self._mentioned_by(*LEARNING) - vars(rule).keys():
            raise ValueError(f"{self.name} learns from a probability, which is not known when scores are random")

        self.keeps_scores = self._keeps_scores()
        self.costly_score = (
            sum(bytecode.read(it.code).operations for it in self.methods["score"].reach if it.code) > _COSTLY
        )
        self.sees_all_arms = self.sets_probabilities or self.overrides("survey")
        self.remembers_choices = self.uses_pending or self.uses_chosen or self.sees_all_arms
        arrays = self.arm_arrays or self.run_arrays or self.uses_context or self.overrides("memory")
        self.needs_one_lane = bool(arrays or self.sets_probabilities or not compiled)
        # Such a score reads no array, and so can be worked out for an arm that only fills a row.
        items = {*self.arm_arrays, *self.run_arrays, "context", "memory"} & self._mentioned_by("score")
        self.score_is_arithmetic = not (items or self.parameters.array_size or self.sets_probabilities or not compiled)

    @property
    def needs(self) -> Needs:
        return Needs(
            boltzmann=self.boltzmann,
            sets_probabilities=self.sets_probabilities,
            surveys=self.overrides("survey"),
            fits_prior=self.overrides("fit_prior"),
            learns_every_arm=self.overrides("learn_every_arm"),
            forgets=bool(self.window),
            has_clock=self.overrides("clock"),
            counts_pending=self.counts_pending,
            restarts=self.restarts,
            may_retry=self.draws("score") or not self.methods["score"].built_in,
            explores_by_lane=self._may_read({"key", "clock", *self.run_fields}, "exploration"),
            best_mean=self._may_read({"best_mean"}, *_SCORING),
            assumed_mean=self.counts_pending or self._may_read({"assumed_mean"}, *_SCORING),
            probability=self.uses_probability,
            scores_choices=self._may_read({"pending", "chosen"}, *_SCORING),
        )

    @property
    def order_free(self) -> bool:
        """Whether rewards can be learned many at once, and taken back."""
        learning = [name for name in LEARNING if self.overrides(name)]
        declared = not learning or (self.rule.order_free and self._still_holds("order_free", *learning))
        return declared and not self.restarts

    @property
    def can_amend(self) -> bool:
        """A rule that notes things down as it chooses, such as a rejected arm, cannot take those back."""
        notes = self.sets_probabilities and bool(self.arm_fields.keys() - {"mean"} or self.run_fields)
        return self.order_free and (self.rule.order_free or not notes)

    @property
    def learns_as_built_in(self) -> bool:
        return all(self.methods[name].built_in for name in LEARNING)

    def method(self, name: str) -> Callable[..., Any]:
        """A parameter may have the name of a method that the rule does not write, such as `memory`."""
        default = getattr(Policy, name, None) or getattr(StoppingRule, name)
        found: Callable[..., Any] = getattr(type(self.rule), name) if hasattr(self._base, name) else default
        return found if callable(found) else default

    def overrides(self, name: str) -> bool:
        return hasattr(self._base, name) and self.method(name) is not getattr(self._base, name)

    def draws(self, *methods: str) -> bool:
        """Whether any of these methods can reach the run's random numbers."""
        return any(part.value is next_bits for name in methods for part in self.methods[name].reach)

    def _still_holds(self, declaration: str, *methods: str) -> bool:
        """A declaration does not cover the methods that a subclass has written anew."""
        owners = type(self.rule).__mro__
        declarer = next(index for index, owner in enumerate(owners) if declaration in vars(owner))
        return not any(method in vars(owner) for owner in owners[:declarer] for method in methods)

    def _keeps_scores(self) -> bool:
        """Whether a score lasts until its arm changes or the clock moves."""
        promised = self.overrides("clock") and self._still_holds("clock", "score")
        if not (promised or (self.all_in_sight and _ignores_the_run(self.methods["score"]))):
            return False
        moving = {"best_mean", "assumed_mean", "context", "probability"} & self._mentioned_by("score")
        whole_run = any(map(self.overrides, ("survey", "set_probabilities", "learn_every_arm", "forget")))
        return not (moving or self.uses_arm_features or whole_run or self.counts_pending or self.draws("score"))

    def _may_read(self, fields: set[str], *methods: str) -> bool:
        return not self.all_in_sight or bool(fields & self._mentioned_by(*methods or self.methods))

    def _mentioned_by(self, *methods: str) -> frozenset[str]:
        return frozenset().union(*(self.methods[name].attributes for name in methods))

    def _split(self, fields: Fields, taken: tuple[str, ...]) -> tuple[dict[str, float], dict[str, Floats]]:
        """The numbers, and the arrays."""
        numbers, arrays = {}, {}
        for name, value in fields.items():
            if name in taken:
                raise ValueError(f"{self.name} names {name!r} as a field, which exists already; choose another name")
            if isinstance(value, list) and not value:
                raise ValueError(
                    f"{self.name}'s field {name!r} is empty, but a field cannot grow; give it all the room that it "
                    f"needs, as in np.zeros(10_000), or keep every reward in run.memory"
                )
            if checks.is_list(value):
                arrays[name] = np.array(value, np.float64)
            else:
                numbers[name] = checks.check_number(f"{self.name}'s field {name!r}", value, -np.inf, np.inf)
        return numbers, arrays


def _ignores_the_run(score: Part) -> bool:
    code = score.code
    if code is None or code.co_argcount != 3 or "score" in score.attributes:
        return False
    return code.co_varnames[2] not in bytecode.read(code).variables
