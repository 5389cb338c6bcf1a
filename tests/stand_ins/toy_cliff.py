"""A game on the back end for environments that needs no Gymnasium: walk on for gold, or jump and die."""

import random
import threading

from longplay.producers.backends.gym import actions
from longplay.producers.backends.gym.episode import Episode
from longplay.producers.backends.gym.game import EnvironmentGame
from longplay.schemas.game import Scenario, Score

ACTIONS = actions.Choices(3, names=("noop", "walk", "jump"))
_GAMES = {}


class Cliff(Episode):
    def __init__(self, game, seed):
        super().__init__(None, 0)
        self._chance = random.Random(seed if game.seeded else None)
        self._game_id = id(game)  # So that a copy goes on with the test's own game.

    @property
    def _game(self):
        return _GAMES[self._game_id]

    def transition(self, action):
        self._game.before_step(self.steps + 1)
        gold = self._chance.randrange(1, 100) if action == 1 else 0
        return (self._chance.random(), self._game.hidden), gold, action == 2, False, {}

    def takes(self, action):
        return ACTIONS.takes(action)

    def stats(self):
        return super().stats() | {"gold": int(self.total_reward)}

    def interruption(self):
        return "You stumbled." if self.steps == self._game.stumbles_at else ""

    def text(self):
        return f"Gold: {self.total_reward:g}."

    def close(self):
        pass


class CliffGame(EnvironmentGame):
    """`faults` has, by step, what to do the next times that it is reached: an error to raise, or "hold"."""

    name = title = tried = "cliff"
    tools = actions.action_tools(ACTIONS)
    players = {"idle": actions.idle}

    def __init__(self, faults=None, stumbles_at=None, seeded=True, snapshot_seconds=None):
        _GAMES[id(self)] = self
        self.seeded, self.snapshot_seconds, self.steps_made = seeded, snapshot_seconds, 0
        self.faults, self.stumbles_at = faults or {}, stumbles_at
        self.hidden = 0  # A part of the observation that no text tells.
        self.holding, self.released = threading.Event(), threading.Event()

    def before_step(self, step):
        self.steps_made += 1
        if self.faults.get(step):
            if (fault := self.faults[step].pop()) != "hold":
                raise fault
            self.holding.set()
            self.released.wait()

    def describe(self):
        scenario = Scenario("walk", "Find gold.", Score("The gold.", {"gold": 1}))
        return self.spec("cliff 1", "Walk.", [scenario], moves=actions.moves(ACTIONS), seeded=self.seeded)

    def begin(self, scenario, seed):
        return Cliff(self, seed)
