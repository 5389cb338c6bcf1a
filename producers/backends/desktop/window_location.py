"""Where a running game's window is. A file in the game's folder says so, since the log names no machine."""

import contextlib
from pathlib import Path

import msgspec

from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Point, Window
from longplay.schemas.errors import LongplayError

_FILE = "window.json"


class WindowLocation(msgspec.Struct, frozen=True):
    display: str
    pid: int
    size: Point

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(msgspec.json.encode(self))


def read(folder: Path) -> WindowLocation | None:
    """None unless a game with this folder has a window on a display of the user's."""
    try:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=WindowLocation)
    except (FileNotFoundError, msgspec.DecodeError):  # It may be half written.
        return None


class Tracker:
    """Follows a game's window from another process, also when the game is started again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._found: tuple[WindowLocation, Window] | None = None

    def locate(self) -> int | None:
        """The id of the window, which is then safe to cover. None while there is none to be seen."""
        now = read(self._folder)
        if self._found and self._found[0] != now:
            self.close()
        with contextlib.suppress(LongplayError):  # The host reports a game that is hidden or gone.
            if now and not self._found:
                self._found = now, Window.find(Display(now.display, now.size), now.pid, now.size, timeout=0)
            return self._found[1].coverable() if self._found else None
        return None

    def close(self) -> None:
        if self._found:
            self._found[1].close()
            self._found = None
