"""The game's time.

A pause key pressed from outside lands some ticks late, and under load nothing bounds how late. So a small
game script (clock_main.nut) counts ticks inside the game and pauses it at a limit that it reads from a file.
No click or key can lift a script's pause.
"""

import math
import threading
import time
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from longplay.producers.games.openttd import layout
from longplay.producers.games.openttd.world import World
from longplay.schemas.errors import LongplayError

TICKS_A_SECOND = 37

_NO_LIMIT = -1
# A wait runs in legs, so that it can end early: about this many, each within these bounds in game seconds.
# The paused game takes two slow frames to go on, in which it could have run 80 game seconds.
_LEGS, _SHORTEST_LEG, _LONGEST_LEG = 20, 20, 183


def install(folder: Path) -> Path:
    """Puts the script where a game with this home finds it. Returns the file that holds its limit."""
    script = folder / "game" / "clock"
    script.mkdir(parents=True)
    for name in ("info", "main"):
        source = resources.files(__package__).joinpath(f"clock_{name}.nut")
        (script / f"{name}.nut").write_bytes(source.read_bytes())
    allow(script / "limit.nut", 0)
    return script / "limit.nut"


def allow(file: Path, limit: int) -> None:
    draft = file.with_suffix(".new")
    draft.write_text(f"::limit <- {limit};\n")
    draft.replace(file)


class TickClock:
    """Make it while the script holds a game that has not run since it was started."""

    stuck_seconds = 30.0

    def __init__(self, world: World, limit_file: Path) -> None:
        self._world = world
        self._file = limit_file
        self._origin = world.tick()
        self._moving = False  # The script may have a limit that it has not reached.
        self._lock = threading.Lock()

    def held(self) -> bool:
        return bool(self._world.pause_mode() & layout.PAUSED_BY_SCRIPT)

    def hold(self) -> None:
        with self._lock:
            if not self._moving and self.held():
                return
            allow(self._file, 0)
            # The script may have read an earlier limit and not acted on it yet.
            turn = self._world.script_turns()
            self._until(lambda: self._world.script_turns() > turn + 1 and self.held())
            self._moving = False

    def release(self) -> None:
        with self._lock:
            self._moving = True
            allow(self._file, _NO_LIMIT)
            self._until(lambda: not self.held())

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """From a held game to the first tick at or after `to`, or to the end of a leg if `stop()`."""
        end = layout.FIRST_TICK + math.ceil(round(to * TICKS_A_SECOND, 6))
        seconds = (end - self._world.tick()) // TICKS_A_SECOND
        leg = min(max(seconds // _LEGS, _SHORTEST_LEG), _LONGEST_LEG) * TICKS_A_SECOND
        while (now := self._world.tick()) < end and not stop():
            self._run(min(now + leg, end))

    def _run(self, tick: int) -> None:
        with self._lock:
            self._moving = True
            allow(self._file, tick - self._origin)
            self._until(lambda: self._world.tick() >= tick and self.held())
            self._moving = False
            if (reached := self._world.tick()) != tick:
                raise LongplayError(f"The game paused on tick {reached}, not on tick {tick}.")

    def _until(self, done: Callable[[], bool]) -> None:
        tick, since = self._world.tick(), time.monotonic()
        while not done():
            if (now := self._world.tick()) != tick:
                tick, since = now, time.monotonic()
            elif time.monotonic() - since > self.stuck_seconds:
                allow(self._file, 0)
                raise LongplayError(f"The game's clock is stuck: no tick for {self.stuck_seconds:g} s.")
            time.sleep(0.002)
