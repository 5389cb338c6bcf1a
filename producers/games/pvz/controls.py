"""The attached game's eyes and hands: looking, clicking, and waiting for what a click should do."""

import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from longplay.producers.backends.desktop.process import DesktopProcess
from longplay.producers.game import UnreadableError
from longplay.producers.games.pvz.data import PvzData
from longplay.producers.games.pvz.lawn import Snapshot
from longplay.producers.games.pvz.reader import SnapshotReader

T = TypeVar("T")

POLL_SECONDS = 0.02


class PvzControls:
    def __init__(self, process: DesktopProcess, data: PvzData) -> None:
        self.process, self.data, self.controls = process, data, process.controls
        self.controls.delay = data.seconds.input
        self._reader = SnapshotReader(process.memory, data)

    def look(self) -> Snapshot:
        """Raises UnreadableError."""
        return self._reader.look()

    def now(self) -> Snapshot:
        """A look that outlasts a passing failure to read."""
        return self.until(lambda look: look) or self.look()

    def until(self, found: Callable[[Snapshot], T | None], seconds: float | None = None) -> T | None:
        """The first true value, or None once the time is up. The last look is taken after that."""
        deadline = time.monotonic() + (self.data.seconds.effect if seconds is None else seconds)
        while True:
            is_last = time.monotonic() > deadline
            with contextlib.suppress(UnreadableError):
                if value := found(self.look()):
                    return value
            if is_last:
                return None
            time.sleep(POLL_SECONDS)

    def press(self, button: str) -> None:
        """Clicks what [pixels] calls `button`."""
        self.controls.click(*getattr(self.data.pixels, button))

    def pause_key(self) -> None:
        self.controls.key("space", trusted=True)

    def put_down(self) -> None:
        """With a card or the shovel in hand, the next click would use it."""
        if (lawn := self.now().lawn) and lawn.holding:
            self.controls.click(*self.data.pixels.put_down, "right")
            self.until(lambda look: not (look.lawn and look.lawn.holding))
