"""A stand-in game with a clock, for rules and faults that a real game cannot be made to show on demand.

Its inputs go to a process of its own, which writes each to a journal: the game's view, apart from the log.
Files in the `switches` folder turn faults on: black, small, torn, silent, stuck, unfocused, alarm, nopause.
"""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

from PIL import Image, ImageDraw

from longplay.broker.system import children
from longplay.producers.game import (
    Arguments,
    ClockSession,
    Game,
    GameExitedError,
    Move,
    Reading,
    Result,
    Tool,
    UnreadableError,
)
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import GameSpec, Input, Scenario, Score

JOURNAL_WRITER = """
import sys
for line in sys.stdin:
    with open(sys.argv[1], "a") as journal:
        journal.write(line)
    print(flush=True)
"""


class Dig(Arguments, frozen=True):
    """Dig for gold. `hold` names a switch, and keeps the call open while that is on."""

    mark: str = ""
    gold: int = 10
    hold: str = ""


class Click(Arguments, frozen=True):
    """Click a pixel."""

    x: int
    y: int


class Survey(Arguments, frozen=True):
    """Read the map."""

    size: int = 10
    text: str = "."


class Toy(ClockSession):
    def __init__(self, game, launch):
        self.game, self.launch = game, launch
        self.lock = threading.RLock()
        self.gold, self.clock = json.loads(launch.save) if launch.save else (0, 0.0)
        self.since, self.limit = None, float("inf")
        journal = game.switches / "journal" if game.switches else launch.folder / "journal"
        command = [sys.executable, "-I", "-S", "-c", JOURNAL_WRITER, str(journal)]
        self.process = children.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid

    def on(self, switch):
        if self.process.poll() is not None:
            raise GameExitedError("The toy has exited.")
        return bool(switch and self.game.switches and (self.game.switches / switch).exists())

    def tick(self):
        with self.lock:
            if self.since is not None:
                now = time.monotonic()
                passed = 0 if self.on("stuck") else (now - self.since) * self.game.speed
                self.clock, self.since = min(max(self.limit, self.clock), self.clock + passed), now
            return self.clock

    def read(self):
        while self.on("silent"):
            time.sleep(0.01)
        if self.on("torn"):
            raise UnreadableError("torn", "Two reads differed.")
        with self.lock:
            clock = self.tick()
            stats = {"gold": self.gold, "food": 1000 - clock, "odd": float("nan")}
            warning = "Fire!" if self.on("alarm") else None
            return Reading(stats, {"pid": self.pid}, clock, self.since is None, self.gold >= 10**6, warning)

    def observe(self):
        return Result("ok", json.dumps({"gold": self.gold, "clock": self.tick()}), picture=True)

    def capture(self):
        image = Image.new("RGB", (320, 200) if self.on("small") else (640, 400))
        if not self.on("black"):
            ImageDraw.Draw(image).rectangle((0, 0, 40 + self.gold % 600, 200), "gold")
        return image

    def blocked(self):
        return "The toy has lost the focus." if self.on("unfocused") else None

    def set_paused(self, paused):
        with self.lock:
            if paused and self.on("nopause"):
                raise LongplayError("The toy would not pause.")
            self.tick()
            self.since = None if paused else time.monotonic()

    def advance(self, to, stop):
        self.limit = to
        self.set_paused(False)
        while self.tick() < to and not stop():
            self.on("")
            time.sleep(0.002)
        self.set_paused(True)
        self.limit = float("inf")

    def send(self, gesture):
        self.launch.announce(gesture)
        try:
            self.process.stdin.write(f"{gesture.detail}\n".encode())
            if not self.process.stdout.readline():
                raise BrokenPipeError
        except (BrokenPipeError, ValueError):
            raise GameExitedError("The toy has exited.") from None

    def dig(self, dig):
        self.send(Input("key", detail=dig.mark))
        self.gold += dig.gold
        time.sleep(self.game.input_seconds)
        while self.on(dig.hold):
            time.sleep(0.01)
        if dig.gold < 0:
            raise ZeroDivisionError(f"in {__file__}")
        return Result("ok", f"Dug {dig.gold}; paused={self.since is None}.")

    def click(self, click):
        self.send(Input("click", ((click.x, click.y),), f"click {click.x},{click.y}"))
        return Result("ok", "Clicked.")

    def save(self):
        return json.dumps([self.gold, self.clock]).encode()

    def close(self):
        children.end(self.process)
        self.process.stdin.close()
        self.process.stdout.close()


def digger(seen, memory):
    memory["digs"] = memory.get("digs", 0) + 1
    return Move("Dig, then rest.", [("dig", {"mark": f"dig {memory['digs']}"}), ("wait", {"seconds": 20})])


class ToyGame(Game):
    name, title, tried = "toy", "Toy", "nothing: it is a stand-in"
    players = {"script": digger}
    path_settings = ("switches",)
    quick_saves = False
    tools = (
        Tool("dig", Dig, Toy.dig),
        Tool("click", Click, Toy.click, pixels=("x", "y"), view="screen"),
        Tool(
            "survey",
            Survey,
            lambda toy, survey: Result("ok", survey.text * survey.size),
            "reads",
            view="state",
        ),
    )

    def __init__(
        self, switches=None, speed=5000, acts_paused=True, input_seconds=0, restores="save", repeats=True
    ):
        self.switches = switches and Path(switches)
        self.speed, self.acts_paused = speed, acts_paused
        self.input_seconds, self.restores = input_seconds, restores
        self.repeats = repeats

    def configured(self, options):
        return ToyGame(**options)

    def describe(self):
        return GameSpec(
            name=self.name,
            title=self.title,
            build="Toy 1",
            guide="Dig for gold.",
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=(Scenario("mine", "Get rich.", Score("Gold.", {"gold": 1}), game_seconds=100, seed=1),),
            clock=True,
            acts_paused=self.acts_paused,
            pictures=True,
            restores=self.restores,
            repeats=self.acts_paused and self.repeats,
            resources=("food",),
            quick_saves=self.quick_saves,
        )

    def open(self, launch):
        return Toy(self, launch)


GAME = ToyGame()
