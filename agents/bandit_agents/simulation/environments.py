"""What can be known of an environment from the outside, and the problem that stands for it in an experiment."""

import math
from dataclasses import replace

import gymnasium
from gymnasium import wrappers
from gymnasium.spaces import Box, Discrete

from bandit_agents.agent.wrapped import layers_of, reward_range_of
from bandit_agents.results.described import AnyEnv, DescribedProblem, Description
from bandit_agents.results.experiment import Experiment
from bandit_agents.simulation.copies import reseeded_copy
from bandit_agents.storage.description import facts_of, this_build
from bandit_agents.storage.identity import fingerprint_of
from bandit_gym import BanditEnv, ObservePreviousPull, Problem, checks

# These change nothing that a run of `simulate` sees on a bandit.
_HARMLESS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.RecordEpisodeStatistics)
# A wrapper with one of these as its `step` leaves actions and rewards alone.
_FAITHFUL_STEPS = tuple(
    kind.step for kind in (gymnasium.Wrapper, gymnasium.ObservationWrapper, ObservePreviousPull, *_HARMLESS)
)


def problem_of(env: AnyEnv | Problem | str) -> tuple[Problem, int | None]:
    """The problem to play, and the usual length of a run, if there is one."""
    if isinstance(env, DescribedProblem) and env.env is None:
        raise ValueError(f"results do not hold the code of {env.id}: pass the problem or the environment itself")
    if isinstance(env, Problem):
        return env, env.default_steps
    if isinstance(env, str):
        try:
            env = gymnasium.make(env)
        except gymnasium.error.Error as error:
            raise ValueError(f"env {env!r} is not registered: {error}") from None
    if not isinstance(env, gymnasium.Env):
        hint = f": write {env.__name__}()" if isinstance(env, type) else f", got {checks.shown(env)}"
        raise ValueError(f"env must be a problem, a single Gymnasium environment or its id{hint}")
    *layers, inner = layers_of(env)
    limits = [layer._max_episode_steps for layer in layers if isinstance(layer, wrappers.TimeLimit)]
    if not isinstance(inner, BanditEnv):
        return _described(env), min(limits, default=None)
    plain = type(inner) is BanditEnv and all(type(layer) in _HARMLESS for layer in layers)
    steps = min(min(limits, default=inner.problem.default_steps), inner.problem.max_steps)
    return inner.problem if plain else _described(env), steps


def with_facts(experiment: Experiment) -> Experiment:
    """A wrapper that only changes the observation leaves all that is known of the arms true."""
    problem = experiment.problem
    if not (isinstance(problem, DescribedProblem) and problem.env and (bandit := faithful_bandit(problem.env))):
        return experiment
    facts = facts_of(replace(experiment, problem=bandit.problem))
    facts |= {"n_features": problem.n_features, "context_shape": list(problem.context_shape)}
    return replace(experiment, problem=DescribedProblem.of(problem.description | {"facts": facts}, problem.env))


def faithful_bandit(env: AnyEnv) -> BanditEnv | None:
    """The bandit inside, if it gets the player's actions and the player its rewards."""
    inner = env.unwrapped
    return inner if isinstance(inner, BanditEnv) and may_tell_regret(env) else None


def may_tell_regret(env: AnyEnv) -> bool:
    """Whether a regret in its `info` holds for the player: nothing has changed the actions or rewards behind it."""
    *layers, inner = layers_of(env)
    overridden = isinstance(inner, BanditEnv) and type(inner).step is not BanditEnv.step
    return not overridden and all(type(layer).step in _FAITHFUL_STEPS for layer in layers)


def discrete_actions(env: AnyEnv) -> range:
    space = env.action_space
    if not isinstance(space, Discrete):
        raise ValueError(f"env must have a Discrete action space, got {space}")
    return range(int(space.start), int(space.start + space.n))


def _described(env: AnyEnv) -> DescribedProblem:
    actions, (*layers, inner) = discrete_actions(env), layers_of(env)
    checks.check_integer("the number of actions", len(actions), 1, checks.MAX_ARMS)
    seen = env.observation_space
    n_features = math.prod(seen.shape) if isinstance(seen, Box) else 0
    facts: Description = {
        "reward_range": list(reward_range_of(env) or (-math.inf, math.inf)),
        # Nothing says that its arms have one mean each.
        "varies": True,
        "n_features": n_features if n_features <= checks.MAX_FEATURES else 0,
    }
    if isinstance(seen, Box) and len(seen.shape) == 2:
        facts["context_shape"] = list(seen.shape)
    name = inner.spec.id if inner.spec else type(inner).__name__
    if isinstance(inner, BanditEnv):
        name, facts["max_steps"] = inner.problem.id, inner.problem.max_steps
        facts["reacts"] = inner.problem.reacts
        if isinstance(seen, Box) and seen.shape == inner.problem.context_shape:
            facts["n_features"] = inner.problem.n_features
        if env.action_space == inner.action_space and not any(isinstance(it, gymnasium.ActionWrapper) for it in layers):
            facts["names"] = list(inner.names)
        if faithful_bandit(env):
            facts["known_values"] = inner.problem.known_values
    facts.setdefault("names", list(map(str, actions)))
    for layer in reversed(layers):
        name = name if type(layer) in _HARMLESS else f"{type(layer).__name__}({name})"
    described = {"id": name, "built_in": False, "parameters": {}, "code": _fingerprint(env), **this_build()}
    return DescribedProblem.of(described | {"facts": facts}, env)


def _fingerprint(env: AnyEnv) -> str:
    """Of a copy that has been reset, so that the episode which it was in does not count."""
    fresh = reseeded_copy(env, 0, 0, 0)
    fresh.reset(seed=0)
    parts: list[object] = []
    for layer in layers_of(fresh):
        ignored = {"env", "spec", "_cached_spec"}
        if isinstance(layer, BanditEnv):
            ignored |= {*vars(BanditEnv()), *(name for name in vars(layer) if name[0] == "_")} - {"problem", "one_pull"}
        if type(layer) not in _HARMLESS or isinstance(layer, wrappers.TimeLimit):
            parts += [type(layer), sorted(item for item in vars(layer).items() if item[0] not in ignored)]
    return fingerprint_of(parts)
