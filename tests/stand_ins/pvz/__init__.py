"""A stand-in for Plants vs. Zombies: a process of its own, with a window on a display of its own."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from msgspec.structs import replace

from longplay.broker.system import children
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.display import Display
from longplay.producers.game import Launch
from longplay.producers.games.pvz.game import GAME
from stand_ins.pvz.records import APP_POINTER

PROGRAM = Path(__file__).with_name("program.py")
# The stand-in has no animations to wait for, and a busy machine may hold it up for long.
PATIENT = "seconds = { input = 0, dialog = 0, effect = 30, covered = 60 }\n"


def hurry(session):
    """The session, changed so that it soon gives up on an effect that is not meant to come."""
    session.data = replace(session.data, seconds=replace(session.data.seconds, effect=0.2))
    return session


class Remote:
    """Gives orders to a running stand-in, as if by the game's own doing."""

    def __init__(self, command, environment):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = children.start(command, env=children.bare_environment(environment), **pipes)
        self.pointer = self.ask("pointer")

    def do(self, code):
        self.process.stdin.write(json.dumps(code).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def ask(self, expression):
        return self.do(f"answer = {expression}")

    def reset(self, level, screen="PLAYING", **terms):
        """Starts the game anew, with its profile at `level`. `terms` are those of App and Board."""
        self.do(f"app = world.App({level}, world.{screen}, **{terms})")

    def planted(self):
        return self.ask("[(p.kind, p.row, p.column) for p in world.live(board.plants if board else ())]")

    def moved(self):
        """The correction for a Python that leaves no room at the documented address."""
        return "" if self.pointer == APP_POINTER else f"app.address = {self.pointer}\n"

    def close(self):
        children.end(self.process)
        self.process.stdin.close()
        self.process.stdout.close()


class StandIn(Remote):
    """The stand-in on Linux. It runs from a copy of Python with a name of its own, to be found by that."""

    def __init__(self, folder):
        self.folder, self.display = folder, Display(None, (860, 640))
        self.program = Path(
            shutil.copy(Path(sys.executable).resolve(), folder / f"popcap{uuid.uuid4().hex[:8]}")
        )
        python = {
            "PYTHONHOME": sys.base_prefix,
            "PYTHONPATH": os.pathsep.join(path for path in sys.path if path.endswith("site-packages")),
            "LD_LIBRARY_PATH": str(Path(sys.base_prefix) / "lib"),
        }
        super().__init__([self.program, "-S", PROGRAM], self.display.environment | python)

    def options(self, corrections=PATIENT):
        """The [game] settings that reach it. Its build is not the game's, so that is always corrected."""
        file = self.folder / f"{uuid.uuid4().hex[:8]}.toml"
        file.write_text(
            f'builds.{Executable(self.program).build_id} = "stand-in"\n{self.moved()}{corrections}'
        )
        return {"program": self.program.name, "corrections": str(file)}

    def game(self, corrections=PATIENT):
        return GAME.configured(self.options(corrections))

    def open(self, level, corrections=PATIENT):
        game = self.game(corrections)
        (scenario,) = (scenario for scenario in game.describe().scenarios if scenario.name == level)
        return game.open(Launch(scenario, None, self.folder))

    def close(self):
        super().close()
        self.display.close()
