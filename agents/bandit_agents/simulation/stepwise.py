"""Runs played through the environment, for players and environments that cannot be compiled."""

import inspect
from functools import partial
from types import SimpleNamespace
from typing import cast

from bandit_agents.agent.agent import Agent
from bandit_agents.agent.training import Player, as_context, pulls
from bandit_agents.engine.bytecode import digest
from bandit_agents.results.described import Description
from bandit_agents.results.experiment import Block, CountPulls, Experiment
from bandit_agents.rules.policy import Policy
from bandit_agents.simulation.copies import global_generators_seeded, parts_of, reseed, reseeded_copy
from bandit_agents.simulation.deep import DeepAgent
from bandit_agents.simulation.factory import SEED_LIMIT, Factory
from bandit_agents.simulation.one_run import OneRun, agent_for
from bandit_agents.simulation.players import AnyPlayer, ReadyPlayer, entrant, made_by, name_and_parameters
from bandit_agents.storage.description import describe_player, describe_rule
from bandit_agents.storage.identity import fingerprint_of
from bandit_gym.random import streams

_PULLS_IN_A_BLOCK = 100_000


class StepwiseRunner:
    """How `simulate` plays any object with `act` and `update`, and any class or function that makes one."""

    # Such players hold the interpreter's lock anyway, and may share a global random generator.
    thread_safe = False
    # They keep the caller's thread busy, so they go last, while other threads finish.
    work_in_a_pull = 0

    def __init__(self, experiment: Experiment, player: AnyPlayer) -> None:
        self.experiment, self.player = experiment, entrant(player, experiment)
        self._last_made: ReadyPlayer | None = None
        if not isinstance(self.player, Factory):
            self._check(self.player)

    def describe(self) -> Description:
        player = self.player
        if isinstance(player, Policy):
            return describe_rule(player)
        if isinstance(player, DeepAgent):
            plain = all(isinstance(value, int | float | str) for value in player.settings.values())
            return describe_player(player, player.algorithm, plain, player.settings)
        name, parameters = name_and_parameters(player, self.experiment)
        if isinstance(player, Factory):
            arguments = fingerprint_of(sorted(player.arguments.items()))
            described = describe_player(player.make, name, False, parameters)
            return described | {"code": digest(described["code"], arguments), "told": player.told}
        return describe_player(self._player_for(0), name, False, parameters) | {"told": []}

    def prepare(self) -> None:
        """There is nothing to compile."""

    def blocks(self) -> list[range]:
        deep = isinstance(self.player, DeepAgent)
        return self.experiment.split(1 if deep else max(1, _PULLS_IN_A_BLOCK // self.experiment.steps))

    def play(self, runs: range, count: CountPulls) -> Block:
        whole = self.experiment.empty_block(len(runs))
        for index, run in enumerate(runs):
            env = OneRun(self.experiment, run, count)
            whole.add(range(index, index + 1), env.block(_recommended(self.play_run(env, run), env)))
        return whole

    def play_run(self, env: OneRun, run: int) -> object:
        """Returns the player as it is after the run."""
        experiment, key = self.experiment, self._key_of(run)
        # The key's upper half, since its lower half is the seed that a player may be given.
        with global_generators_seeded(key >> 32):
            player, steps = self._player_for(run), experiment.steps
            env.player = player
            if isinstance(player, DeepAgent):
                return player.train(env, steps, seed=key % SEED_LIMIT, until=lambda: env.is_over([env.latest_pull]))
            feedback = experiment.seed, run, experiment.batch_size, experiment.delay
            for _, arrived in pulls(self._told_values(player), env, steps, *feedback):
                if env.is_over(arrived) or (isinstance(player, Agent) and player.winner is not None):
                    break
        return player

    def _check(self, player: ReadyPlayer) -> None:
        experiment = self.experiment
        if isinstance(player, Policy):
            agent_for(experiment, player)
        elif isinstance(player, DeepAgent):
            player.check(experiment.steps)
            if experiment.batch_size != 1 or experiment.delay:
                raise ValueError(f"batch_size must be 1 and delay 0 for {player.algorithm}, which sets its own batches")
        elif isinstance(player, Agent) and experiment.known_values and player.values is None:
            raise ValueError("known_values cannot reach a ready Agent: give it values=, or pass its policy")

    def _key_of(self, run: int) -> int:
        return int(self.experiment.keys(streams.AGENTS, range(run, run + 1))[0])

    def _player_for(self, run: int) -> Player | DeepAgent:
        experiment, key = self.experiment, self._key_of(run)
        player = self.player
        if isinstance(player, Factory):
            player = self._new_player(player, run)
        elif not isinstance(player, Policy | DeepAgent):
            player = reseeded_copy(player, experiment.seed, run, key)
        return agent_for(experiment, player, run) if isinstance(player, Policy) else player

    def _new_player(self, factory: Factory, run: int) -> ReadyPlayer:
        player = made_by(factory, self.experiment, key := self._key_of(run))
        if player is self._last_made and not isinstance(player, Policy | DeepAgent):
            raise ValueError(f"{factory.name} gave two runs the same player, which remembers; it must make a new one")
        self._last_made = player
        self._check(player)
        if "seed" not in factory.told:
            reseed(parts_of(player), self.experiment.seed, run, key)
        return player

    def _told_values(self, player: Player) -> Player:
        """A player of the user's own learns the known values if its `act` has a parameter for them."""
        if not (self.experiment.known_values and "values" in inspect.signature(player.act).parameters):
            return player
        act = partial(player.act, values=self.experiment.problem.known_values)
        return cast(Player, SimpleNamespace(act=act, update=player.update))


def _recommended(trained: object, env: OneRun) -> int:
    if env.winner is not None:
        return env.winner
    if not isinstance(trained, Agent):
        return env.best_by_mean
    if trained.winner is not None:
        return trained.winner
    observation = as_context(trained, env.observation) if trained.n_features else 0
    return int(trained.predict(observation, deterministic=True)[0].item())
