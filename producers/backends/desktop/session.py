"""The base class of every session whose game is in a window."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from longplay.producers.backends.desktop.controls import Controls
from longplay.producers.backends.desktop.window import Window
from longplay.producers.game import Result, Session, Tool, UnreadableError

if TYPE_CHECKING:
    from PIL.Image import Image


class DesktopSession(Session):
    """A running game in a window. A subclass adds `read` and `observe`, and ClockSession if it has a clock.

    `end` releases all that the session started, and must be safe to call twice. Screenshots are taken through
    `filmed`, if a game has a second connection to its window so that no click waits for a frame.
    """

    def __init__(self, controls: Controls, end: Callable[[], object], filmed: Window | None = None) -> None:
        self.controls = controls
        self.pid = controls.window.pid
        self._filmed = filmed or controls.window
        self._kept_picture: Image | None = None
        self._end = end
        self._ending = threading.Lock()

    def capture(self) -> "Image":
        """The window, or the picture that was kept while a pause hides the board."""
        live = self._filmed.capture()  # Also when it is not used, so that a lost window is noticed.
        kept = self._kept_picture
        return kept if kept is not None and self.pause_hides_board() else live

    def keep_picture(self) -> None:
        """Takes the picture for `capture` to show. Call it just before a pause that hides the board."""
        self._kept_picture = None
        with suppress(UnreadableError):  # The pause matters more than the picture.
            self._kept_picture = self._filmed.capture()

    def drop_picture(self) -> None:
        """Forgets the kept picture, once the game has gone on."""
        self._kept_picture = None

    def pause_hides_board(self) -> bool:
        """Whether a pause hides the board just now. A game that calls `keep_picture` overrides it."""
        return False

    def call_tool(self, tool: Tool, arguments: Mapping[str, Any]) -> Result:
        """Calls a tool from code, with its arguments checked as a model's are."""
        parsed = tool.parse(json.dumps(arguments))
        return parsed if isinstance(parsed, Result) else tool.call(self, parsed)

    def blocked(self) -> str | None:
        return self.controls.blocked()

    def close(self) -> None:
        with self._ending:
            self._end()
