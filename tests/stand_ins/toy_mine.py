"""The toy, made so that any slip of its baseline shows in the score, and able to crash at a chosen step."""

import collections
import itertools
import time

from msgspec.structs import replace

from longplay.producers.game import GameExitedError, Move, Result, Tool
from longplay.schemas.errors import LongplayError
from stand_ins.toy_game import Dig, Survey, Toy, ToyGame

_MOVES = (
    ["survey", "survey", "dig", "survey", "dig"],
    [3, "dig"],
    ["dig", 40],
    ["dig"],
)


def miner(seen, memory):
    """Plays four fixed moves. Each dig is worth as much as all the text that it has seen so far."""
    memory["read"] = memory.get("read", 0) + sum(len(result.text) for result in seen)
    memory["moves"] = memory.get("moves", 0) + 1
    calls = {"survey": ("survey", {}), "dig": ("dig", {"gold": memory["read"]})}
    steps = _MOVES[(memory["moves"] - 1) % len(_MOVES)]
    return Move("Mine.", [calls.get(step, ("wait", {"seconds": step})) for step in steps])


def surveyor(seen, memory):
    """Remembers each map that it is shown."""
    memory.setdefault("maps", []).extend(result.text for result in seen if result.tool == "survey")
    return Move("Look.", [("survey", {})])


def forgetful():
    """A broken baseline: it counts its moves outside its memory."""
    moves = itertools.count(1)
    return lambda seen, memory: Move("Dig.", [("dig", {"gold": next(moves)})] * 2)


class Shaft(Toy):
    def step(self, name):
        self.game.steps[name] += 1
        if f"{name} {self.game.steps[name]}" in self.game.dies_in:
            raise GameExitedError("The mine fell in.")

    def dig(self, dig):
        self.step("dig")
        return super().dig(replace(dig, gold=dig.gold + round(self.clock)))

    def survey(self, survey):
        self.step("survey")
        return Result("ok", f"map {1 if self.game.seeded else self.game.steps['open']}")

    def advance(self, to, stop):
        self.step("advance")
        if (mark := self.game.lingers_at) and self.clock < mark < to:
            super().advance(mark, stop)
            while not stop():
                time.sleep(0.002)
        else:
            super().advance(to, stop)

    def save(self):
        self.game.steps["save"] += 1
        if self.game.steps["save"] > self.game.saves:
            raise LongplayError("No more saves.")
        return super().save()


class Mine(ToyGame):
    """`dies_in` names steps, such as "dig 2", counted over all sessions. Only the first `saves` succeed.

    A wait that passes `lingers_at` on the clock stays there until it is stopped.
    """

    tools = (Tool("dig", Dig, Shaft.dig), Tool("survey", Survey, Shaft.survey, "reads"))

    def __init__(self, dies_in=(), saves=10**6, lingers_at=None, seeded=True, player=miner):
        super().__init__(repeats=False)
        self.dies_in, self.saves, self.lingers_at, self.seeded = dies_in, saves, lingers_at, seeded
        self.players, self.steps = {"script": player}, collections.Counter()

    def configured(self, options):
        return Mine(**options)

    def describe(self):
        return replace(super().describe(), seeded=self.seeded)

    def open(self, launch):
        self.steps["open"] += 1
        return Shaft(self, launch)


GAME = Mine()
