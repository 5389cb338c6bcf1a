"""What follows an input: the pointer leaves what is read, and a game with no clock comes to rest."""

import contextlib
import time
from collections.abc import Callable, Iterator

from longplay.producers.backends.desktop.screen.camera import Camera
from longplay.producers.backends.tomlgame.definition import Definition
from longplay.schemas.game import Input


class Settler:
    """Follows the gestures sent to one game. `read` is called whenever its screen has come to rest."""

    def __init__(self, file: Definition, camera: Camera, read: Callable[[], object]) -> None:
        self._file, self._camera, self._read = file, camera, read
        self._waits = file.clock is None and file.has_sources
        self._is_due = False
        self.is_unsettled = False  # What the game shows now may be part of an animation.
        self.sent_at: float | None = None  # When the last gesture began.

    @contextlib.contextmanager
    def around(self, gesture: Input) -> Iterator[None]:
        """The block in which a gesture is sent. If the screen is read, it ends once that can be done."""
        waits = self._waits and gesture.action != "move"
        self.is_unsettled, self._is_due, self.sent_at = waits, True, time.monotonic()
        try:
            yield
            if self._camera.park and gesture.action != "move":
                self._camera.window.send_motion(self._camera.park)
            if waits:
                self.finish()
        finally:
            self.is_unsettled = False

    def mark(self) -> float | None:
        """A value that stays the same for as long as the screen is at rest. None while it is not."""
        if self.is_unsettled:
            return None
        return (self.sent_at or 0) if self._waits else 0

    def finish(self) -> None:
        """Waits for the screen to rest, unless it has done so since the last gesture."""
        if self._is_due:
            self.settle()

    def settle(self) -> None:
        """Waits for the screen of a game with no clock to rest. One that never does is read as it is."""
        self._is_due = False
        if self._file.waits_for_rest:
            screen = self._file.screen_settings
            self._camera.wait_until_still(screen.settle, screen.seconds, screen.watch)
            self._read()
