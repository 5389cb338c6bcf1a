"""Pausing OpenTTD on an exact tick.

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

from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.world import World
from longplay.schemas.errors import LongplayError

TICKS_A_SECOND = 37

_NO_LIMIT = -1
_NO_GATE = 2**31 - 1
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


def allow(file: Path, limit: int, gate: int = _NO_GATE, scroll: tuple[int, int] = (0, 0)) -> None:
    """Lets the game run until it has done `limit` ticks since it started. The file changes in one step.

    From `gate` ticks on, it only crawls. `scroll` is a new number, and a tile to put the view on.
    """
    draft = file.with_suffix(".new")
    draft.write_text(f"::limit <- {limit}; ::gate <- {gate}; ::scroll <- {list(scroll)};\n")
    draft.replace(file)


class TickClock:
    """The game's clock, as the script runs it. Make it while the script holds a game that has not yet run."""

    stuck_seconds = 30.0

    def __init__(self, world: World, limit_file: Path) -> None:
        self._world = world
        self._file = limit_file
        self._origin = world.tick()
        self._moving = False  # The script may have a limit that it has not reached.
        self._legs = (0, 0)  # The last tick of the last wait, and the length of its legs.
        self._scrolls = 0
        self._lock = threading.Lock()

    def hold(self) -> None:
        """Pauses the game, and returns once it will stay paused."""
        with self._lock:
            if not self._moving and self._world.is_held():
                return
            allow(self._file, 0)
            # The script may have read an earlier limit and not acted on it yet.
            turn = self._world.script_turns()
            self._wait_until(lambda: self._world.script_turns() > turn + 1 and self._world.is_held())
            self._moving = False

    def release(self) -> None:
        """Lets the game run until the next `hold`."""
        with self._lock:
            self._moving = True
            allow(self._file, _NO_LIMIT)
            self._wait_until(lambda: not self._world.is_held())

    def advance(
        self, to: float, stop: Callable[[], bool], begin_leg: Callable[[int], None] | None = None
    ) -> None:
        """Runs a held game to the first tick at or after `to`, or to the end of a leg if `stop()`.

        A wait that was suspended goes on with the same legs, so it ends where it would have.
        `begin_leg` gets the last tick of each, and may `creep` towards it.
        """
        end = structs.FIRST_TICK + math.ceil(round(to * TICKS_A_SECOND, 6))
        if self._legs[0] != end:
            seconds = (end - self._world.tick()) // TICKS_A_SECOND
            self._legs = end, min(max(seconds // _LEGS, _SHORTEST_LEG), _LONGEST_LEG) * TICKS_A_SECOND
        leg = self._legs[1]
        while self._world.tick() < end and not stop():
            last_tick = min(self._world.tick() + leg, end)
            if begin_leg:
                begin_leg(last_tick)
            self._run_to(last_tick)

    def creep(self, ticks: int, last_tick: int) -> None:
        """Runs so many ticks of a leg. The script then holds the game back, which is quicker than a pause."""
        with self._lock:
            self._moving = True
            gate = min(self._world.tick() + ticks, last_tick)
            allow(self._file, last_tick - self._origin, gate - self._origin)
            self._wait_until(lambda: self._world.tick() >= gate)

    def scroll_to(self, tile_index: int) -> None:
        """Has the script of a held game put the view on a tile, which would take a mouse many drags."""
        with self._lock:
            self._scrolls += 1
            allow(self._file, 0, scroll=(self._scrolls, tile_index))
            turn = self._world.script_turns()
            self._wait_until(lambda: self._world.script_turns() > turn + 1)

    def _run_to(self, tick: int) -> None:
        with self._lock:
            self._moving = True
            allow(self._file, tick - self._origin)
            self._wait_until(lambda: self._world.tick() >= tick and self._world.is_held())
            self._moving = False
            if self._world.tick() != tick:
                raise LongplayError(f"The game paused on tick {self._world.tick()}, not on tick {tick}.")

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        """Waits for as long as the game's ticks go on."""
        last_tick, since = self._world.tick(), time.monotonic()
        while not is_done():
            if (tick := self._world.tick()) != last_tick:
                last_tick, since = tick, time.monotonic()
            elif time.monotonic() - since > self.stuck_seconds:
                allow(self._file, 0)
                raise LongplayError(f"The game's clock is stuck: no tick for {self.stuck_seconds:g} s.")
            time.sleep(0.002)
