"""A game that costs nothing: one tool with a 200-byte result. Its player is the instant model."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from longplay.producers.game import Arguments, Game, Launch, Move, Reading, Result, Session, Tool
from longplay.schemas.game import GameSpec, Scenario, Score


class Step(Arguments, frozen=True):
    """Take a step."""

    number: int


class Walk(Session):
    """With `marks`, it notes the CPU time of the run's processes and the server after each `every` steps."""

    def __init__(self, steps: int, marks: str | None = None, every: int = 0, server: int = 0) -> None:
        self._marks, self._every, self._server, self._steps = marks, every, server, steps
        self._used: list[dict[str, float]] = []

    def step(self, step: Step) -> Result:
        if self._marks and self._steps % self._every == 0:
            if not self._steps:
                time.sleep(5)  # The other roles are still starting.
            supervisor = psutil.Process().parent()
            assert supervisor
            named = {"server": psutil.Process(self._server), "supervisor": supervisor}
            named |= {role.cmdline()[-2]: role for role in supervisor.children()}
            self._used.append({name: sum(process.cpu_times()[:2]) for name, process in named.items()})
            Path(self._marks).write_text(json.dumps(self._used), encoding="utf-8")
        self._steps += 1
        return Result("ok", f"Step {step.number}. ".ljust(200, "."))

    def read(self) -> Reading:
        return Reading({"steps": self._steps})

    def observe(self) -> Result:
        return Result("ok", "A road.")

    def save(self) -> bytes:
        return b"%d" % self._steps

    def close(self) -> None:
        pass


def _walk(seen: object, memory: dict[str, Any]) -> Move:
    memory["number"] = memory.get("number", 0) + 1
    return Move("One more step.", [("step", {"number": memory["number"]})])


class Instant(Game):
    name, title, tried = "instant", "Instant", "nothing"
    tools = (Tool("step", Step, Walk.step, observes=True),)
    players = {"script": _walk}

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self._options = options or {}

    def configured(self, options: Mapping[str, Any]) -> Game:
        return Instant(options)

    def describe(self) -> GameSpec:
        scenario = Scenario("road", "Walk.", Score("Steps.", {"steps": 1}))
        tools = tuple(tool.spec() for tool in self.tools)
        return GameSpec(
            self.name,
            self.title,
            "Instant 1",
            "",
            tools,
            (scenario,),
            clock=False,
            seeded=False,
            restores="save",
        )

    def open(self, launch: Launch) -> Session:
        return Walk(int(launch.save or 0), **self._options)


GAME = Instant()
