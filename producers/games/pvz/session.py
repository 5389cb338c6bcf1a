"""One level of the running game: looking at it, clicking in it, and working its pause."""

import contextlib
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.pausing import confirm_pause
from longplay.producers.backends.desktop.process import GameProcess
from longplay.producers.backends.desktop.session import DesktopSession
from longplay.producers.game import ClockSession, Result, UnreadableError
from longplay.producers.games.pvz import view
from longplay.producers.games.pvz.data import PvzData
from longplay.producers.games.pvz.lawn import Snapshot
from longplay.producers.games.pvz.level_state import LevelState
from longplay.producers.games.pvz.reader import SnapshotReader
from longplay.producers.messages import Inbox
from longplay.schemas.errors import LongplayError

T = TypeVar("T")

_POLL_SECONDS = 0.02
_PAUSE_TRIES = 2
_POLLS_A_STOP = 4


class PvzSession(DesktopSession, ClockSession):
    """The attached game. Its menus can be worked at once, and the rest after `begin`."""

    def __init__(self, process: GameProcess, data: PvzData) -> None:
        super().__init__(process.controls, process.close)
        self.data, self.inbox = data, Inbox()
        self.controls.delay = data.seconds.input
        self._reader = SnapshotReader(process.memory, data)
        self._message = ""  # The one on display.
        self._lock = threading.RLock()
        self._level: LevelState | None = None
        self._intro_needs_a_click = False  # The opening was waited for in vain since the game last ran.

    def begin(self, number: int) -> None:
        """Pauses the game at the start of a level, counted from 1, and follows that level from there."""
        for _ in range(2):  # The second state leaves out the time that the pause took.
            self._level = LevelState(self.now(), number, self.data.seconds, time.monotonic())
            self.set_paused(True)

    @property
    def level(self) -> LevelState:
        assert self._level
        return self._level

    def look(self) -> Snapshot:
        """A new snapshot, which the level's state and the inbox take in too. Raises UnreadableError."""
        with self._lock:
            look = self._reader.look()
            if self._level:
                self._level.update(look, time.monotonic())
                if look.message is not None and look.message != self._message:
                    self._message = look.message
                    self.inbox.add(look.message, self._level.clock)
            return look

    def now(self) -> Snapshot:
        """A look that outlasts a passing failure to read."""
        return self.until(lambda look: look) or self.look()

    def until(self, found: Callable[[Snapshot], T | None], seconds: float | None = None) -> T | None:
        """The first true value that `found` makes of a new look, or None once the time is up."""
        if seconds is None:
            seconds = self.data.seconds.effect
        return poll(lambda: found(self.look()), seconds, _POLL_SECONDS, ignore=(UnreadableError,))

    def press(self, button: str) -> None:
        """Clicks what [pixels] calls `button`."""
        self.controls.click(*getattr(self.data.pixels, button))

    def press_pause_key(self) -> None:
        self.controls.key("space", trusted=True)

    def put_down(self) -> None:
        """Lets go of any card or the shovel, which the next click would otherwise use."""
        if self.now().is_holding:
            self.controls.click(*self.data.pixels.put_down, "right")
            self.until(lambda look: not look.is_holding)

    def showing(self) -> list[str]:
        message = self.now().message
        return [message] if message else []

    def read(self) -> view.LawnReading:
        with self._lock:
            self.look()
            return view.reading(self.level, self.data)

    def observe(self) -> Result:
        self.now()
        with self._lock:
            said = (f"The game said: {line}" for line in self.inbox.take().lines())
            return Result("ok", "\n".join([view.text(self.level, self.data), *said]), picture=True)

    def set_paused(self, paused: bool) -> None:
        self.now()
        if not paused:
            self._intro_needs_a_click = False
        elif self.level.phase == "intro" and not self._intro_needs_a_click:
            # An opening cannot be paused, and would run on into the level while the model thinks.
            has_ended = self.until(lambda _: self.level.phase != "intro", self.data.seconds.intro)
            self._intro_needs_a_click = not has_ended
        with self._lock:
            self.now()
            self.level.running = not paused
        if self._work_the_pause(paused):
            return
        if paused:
            raise LongplayError("The space bar did not pause the game. Check `board.paused`.")
        self.level.give_up_on_pause()
        self.now()

    def _work_the_pause(self, paused: bool) -> bool:
        def is_settled(look: Callable[[], Snapshot] = self.look) -> bool:
            look()
            return self.level.phase != "playing" or self.level.paused == paused

        def toggle() -> None:
            if paused:
                self.keep_picture()
            else:
                self.drop_picture()
            self.press_pause_key()

        seconds = self.data.seconds.effect
        return confirm_pause(is_settled, toggle, seconds, _PAUSE_TRIES, lambda: is_settled(self.now))

    def pause_hides_board(self) -> bool:
        return self.level.phase == "playing" and self.level.paused

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """Runs the game to the mark. It goes on until it has taken the pause, so it may end a little late."""
        level, polls = self.level, 0
        while not level.is_over and level.clock < to:
            if polls % _POLLS_A_STOP == 0:
                if stop():
                    break
                if level.phase == "choosing":  # Nothing would happen, however long the wait.
                    with self._lock:
                        level.skip_to(min(to, level.clock + 1))
                    continue
                with contextlib.suppress(UnreadableError):
                    self.set_paused(False)  # Each time, since the game pauses when it loses the focus.
            polls += 1
            time.sleep(_POLL_SECONDS)
            with contextlib.suppress(UnreadableError):
                self.look()
        self.set_paused(True)
