"""Where a running game's window is. A file in the game's folder says so, since the log names no machine."""

from pathlib import Path

import msgspec

from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Point, Window
from longplay.schemas.errors import LongplayError

_FILE = "window.json"


class WindowLocation(msgspec.Struct, frozen=True):
    """What another process needs to find a game's window."""

    display: str
    pid: int
    size: Point

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(msgspec.json.encode(self))


def read(folder: Path) -> WindowLocation | None:
    """The location in a game's folder. None unless that game has a window on a display of the user's."""
    try:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=WindowLocation)
    except (FileNotFoundError, msgspec.DecodeError):  # It may be half written.
        return None


class Tracker:
    """Follows a game's window from another process, also when the game is started again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._location: WindowLocation | None = None
        self._window: Window | None = None

    def locate(self) -> int | None:
        """The id of the window, which is then safe to cover. None while there is none to be seen."""
        now = read(self._folder)
        if now != self._location:
            self.close()
            self._location = now
        if now is None:
            return None
        try:
            if self._window is None:
                self._window = Window.find(Display(now.display, now.size), now.pid, now.size, timeout=0)
            return self._window.coverable()
        except LongplayError:  # The host reports a game that is hidden or gone.
            return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
