"""One running game of a TOML file that has no clock, and waits for input."""

import contextlib
import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from longplay.broker.system.polling import poll
from longplay.producers.backends.fields.messages import is_number
from longplay.producers.backends.tomlgame.session import TomlSession
from longplay.producers.game import (
    Arguments,
    GameExitedError,
    InputBlockedError,
    Reading,
    Result,
    Tool,
    UnreadableError,
)

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")
_QUIT_SECONDS = 10  # A game that closes itself later than this after an input does so for another reason.
_LAST_FILES_SECONDS = 2
_QUIT = "The game closed itself after that input, so it is over."


def settled(tool: Tool) -> Tool:
    """A tool whose result, if it acts, comes once the screen is at rest."""

    def run(session: TomlTurnSession, arguments: Arguments) -> Result:
        return session.act(tool, arguments)

    return replace(tool, run=run) if tool.effect == "acts" else tool


class TomlTurnSession(TomlSession):
    """A game with no clock. If a player's input makes it close itself, it is over and has not crashed."""

    _last_picture: "Image | None" = None  # None until play has begun.
    _began_at = 0.0
    _has_quit = False

    def start(self) -> None:
        super().start()
        if self.definition.has_sources or self.definition.repeats:
            self.settler.settle()
            with contextlib.suppress(UnreadableError):
                self.capture()
            self._began_at = time.monotonic()

    def act(self, tool: Tool, arguments: Arguments) -> Result:
        """Calls a tool, and waits for the screen to rest."""
        if self._has_quit:
            return Result("refused", "The game is over.", "Nothing more can be played.")
        try:
            result = tool.call(self, arguments)
            self.settler.finish()
        except (GameExitedError, InputBlockedError):
            if not self._notice_quit():
                raise
            result = Result("ok", _QUIT, screen=_QUIT)
        return replace(result, digest=self._digest()) if self.definition.repeats else result

    def read(self) -> Reading:
        return self._unless_quit(super().read, self._last_reading)

    def read_fully(self) -> Reading:
        return self._unless_quit(super().read_fully, self._last_reading)

    def capture(self) -> "Image":
        self._last_picture = self._unless_quit(super().capture, lambda: self._last_picture)
        assert self._last_picture
        return self._last_picture

    def blocked(self) -> str | None:
        return self._unless_quit(super().blocked, lambda: None)

    def _digest(self) -> str:
        """A hash of the readings, by which a game that is played again is known to be the same."""
        try:
            now = self.read_fully()
        except UnreadableError:
            return "unreadable"
        seen = json.dumps([now.stats, now.state, now.game_over], sort_keys=True)
        return hashlib.sha256(seen.encode()).hexdigest()[:16]

    def _unless_quit(self, ask: Callable[[], T], otherwise: Callable[[], T]) -> T:
        try:
            return otherwise() if self._has_quit else ask()
        except GameExitedError:
            if not self._notice_quit():
                raise
        return otherwise()

    def _notice_quit(self) -> bool:
        """Whether the game's exit was the player's doing. If so, what it left in files is read."""
        sent_at = self.settler.sent_at or 0
        follows_input = 0 < self._began_at < sent_at and time.monotonic() - sent_at < _QUIT_SECONDS
        with self._lock:
            if not self._has_quit and follows_input and self._last_picture and self.process.has_quit():
                left = poll(self._what_is_left, _LAST_FILES_SECONDS)
                self._final = self._final or left or Reading({}, game_over=True)
                self._has_quit = True
            return self._has_quit

    def _what_is_left(self) -> Reading | None:
        """The stats of a game that has closed, or None while it is still writing them."""
        look, stats = self.fields(), {}
        for name in self.definition.stats:
            with contextlib.suppress(GameExitedError):
                if is_number(value := look.get(name)):
                    stats[name] = value + 0  # A bool becomes a number.
        try:
            is_valid = self.is_valid(look)
        except GameExitedError:  # The condition reads the window or the memory.
            is_valid = False
        return None if look.is_changing else Reading(stats if is_valid else {}, game_over=True)

    def _last_reading(self) -> Reading:
        assert self._final
        return self._final
