"""A turn-based game in which the worth of every move is known. Each move takes a day.

Selling gains 10 gold, and spilling loses 15. A tree costs 5, and pays 100 on the eighth day.
"""

from typing import Literal

from longplay.producers.game import Arguments, Game, Move, Reading, Result, Session, Tool
from longplay.schemas.game import GameSpec, Input, Scenario, Score

GOLD = {"sell": 10, "spill": -15, "plant": -5, "rest": 0}
PLAN = ("sell", "sell", "spill", "spill", "plant", "rest", "rest", "rest")


class Work(Arguments, frozen=True):
    """Work for a day."""

    job: Literal["sell", "spill", "plant", "rest"]


class Orchard(Session):
    def __init__(self, launch):
        self.announce, self.gold, self.trees, self.day = launch.announce, 0, 0, 0

    def work(self, given):
        self.announce(Input("text", detail=given.job))
        self.day += 1
        self.trees += given.job == "plant"
        self.gold += GOLD[given.job] + (100 * self.trees if self.day == len(PLAN) else 0)
        return self.observe()

    def read(self):
        return Reading({"gold": self.gold, "trees": self.trees, "day": self.day})

    def observe(self):
        return Result("ok", f"{self.day} days have passed.")

    def close(self):
        pass


def _work(job):
    return Move(f"Time to {job}.", [("work", {"job": job})])


def by_plan(seen, memory):
    return _work(PLAN[int(seen[-1].text.split()[0]) % len(PLAN)])


def fussy(seen, memory):
    """Rests, but cannot take over after two days."""
    if not memory and seen[-1].text.startswith("2 "):
        raise KeyError("the third day")
    memory["began"] = True
    return _work("rest")


class OrchardGame(Game):
    name, title, tried = "orchard", "Orchard", "nothing: it is a stand-in"
    tools = (Tool("work", Work, Orchard.work, observes=True),)
    players = {"idle": lambda seen, memory: _work("rest"), "script": by_plan, "fussy": fussy}

    def describe(self):
        return GameSpec(
            name=self.name,
            title=self.title,
            build="Orchard 1",
            guide="Earn gold.",
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=(
                Scenario("week", "Get rich.", Score("Gold.", {"gold": 1}), max_turns=len(PLAN), seed=1),
            ),
            clock=False,
            restores="inputs",
            moves=tuple(("work", {"job": job}) for job in GOLD),
            repeats=True,
        )

    def open(self, launch):
        return Orchard(launch)


GAME = OrchardGame()
