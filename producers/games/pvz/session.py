"""One level of the running game."""

import contextlib
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from longplay.producers.backends.desktop.process import DesktopProcess
from longplay.producers.game import ClockSession, Result, UnreadableError
from longplay.producers.games.pvz import menus, view
from longplay.producers.games.pvz.controls import POLL_SECONDS, PvzControls
from longplay.producers.games.pvz.data import PvzData
from longplay.producers.games.pvz.lawn import Snapshot
from longplay.producers.games.pvz.level_state import LevelState
from longplay.producers.games.pvz.view import LawnReading
from longplay.producers.messages import Inbox
from longplay.schemas.errors import LongplayError

if TYPE_CHECKING:
    from PIL.Image import Image

_PAUSE_TRIES = 2
_POLLS_A_STOP = 4


class PvzSession(PvzControls, ClockSession):
    """Takes the game to the start of `level`, counted from 1."""

    def __init__(self, process: DesktopProcess, data: PvzData, level: int) -> None:
        super().__init__(process, data)
        self.pid, self.inbox = process.pid, Inbox()
        self._message = ""  # The one on display.
        self._lock = threading.RLock()
        self._picture: Image | None = None  # From just before the pause, whose dialog hides the lawn.
        self._story: LevelState | None = None
        self._waits_for_a_click = False  # The opening has been waited for since the game last ran.
        menus.open_level(self, level)
        for _ in range(2):  # The second story leaves out the time that the pause took.
            self._story = LevelState(self.now(), level, data.seconds, time.monotonic())
            self.set_paused(True)

    @property
    def story(self) -> LevelState:
        assert self._story
        return self._story

    def look(self) -> Snapshot:
        with self._lock:
            look = super().look()
            if self._story:
                self._story.take(look, time.monotonic())
                self._note_message(look.message)
            return look

    def _note_message(self, message: str | None) -> None:
        if message is not None and message != self._message:
            self._message = message
            self.inbox.add(message, self.story.clock)

    def showing(self) -> list[str]:
        return [message] if (message := self.now().message) else []

    def read(self) -> LawnReading:
        with self._lock:
            self.look()
            return view.reading(self.story, self.data)

    def observe(self) -> Result:
        self.now()
        with self._lock:
            said = (f"The game said: {line}" for line in self.inbox.take().lines())
            return Result("ok", "\n".join([view.text(self.story, self.data), *said]), picture=True)

    def set_paused(self, paused: bool) -> None:
        story = self.story
        self.now()
        if paused and story.phase == "intro" and not self._waits_for_a_click:
            # An opening cannot be paused, and would run on into the level while the model thinks.
            self._waits_for_a_click = not self.until(
                lambda _: story.phase != "intro", self.data.seconds.intro
            )
        self._waits_for_a_click &= paused
        with self._lock:
            self.now()
            story.running = not paused
        if not self._work_the_pause(paused):
            if paused:
                raise LongplayError("The space bar did not pause the game. Check `board.paused`.")
            story.give_up_on_pause()
            self.now()

    def _work_the_pause(self, paused: bool) -> bool:
        def is_settled(_: Snapshot) -> bool:
            return self.story.phase != "playing" or self.story.paused == paused

        for _ in range(_PAUSE_TRIES):
            if is_settled(self.now()):
                return True
            self._picture = None
            if paused:
                with contextlib.suppress(UnreadableError):  # The pause matters more than the picture.
                    self._picture = self.process.window.capture()
            self.pause_key()
            if self.until(is_settled):
                return True
        return False

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """The game runs on until it has taken the pause, so the clock may end a little past `to`."""
        story, polls = self.story, 0
        while not story.is_over and story.clock < to:
            if polls % _POLLS_A_STOP == 0:
                if stop():
                    break
                if story.phase == "choosing":  # Nothing would happen, however long the wait.
                    with self._lock:
                        story.skip_to(min(to, story.clock + 1))
                    continue
                with contextlib.suppress(UnreadableError):
                    self.set_paused(False)  # Each time, since the game pauses when it loses the focus.
            polls += 1
            time.sleep(POLL_SECONDS)
            with contextlib.suppress(UnreadableError):
                self.look()
        self.set_paused(True)

    def capture(self) -> "Image":
        live, kept = self.process.window.capture(), self._picture
        return kept if kept and self.story.phase == "playing" and self.story.paused else live

    def blocked(self) -> str | None:
        return self.controls.blocked()

    def close(self) -> None:
        self.process.close()
