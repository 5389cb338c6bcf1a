"""One running game of a TOML file that has a clock."""

import contextlib
import itertools
import time
from collections.abc import Callable

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.pausing import confirm_pause
from longplay.producers.backends.fields.reader import Values
from longplay.producers.backends.tomlgame.definition import PauseEntry
from longplay.producers.backends.tomlgame.session import TomlSession
from longplay.producers.backends.tomlgame.steps import POLL_SECONDS
from longplay.producers.game import ClockSession, UnreadableError
from longplay.schemas.errors import LongplayError
from longplay.schemas.expressions import UnknownError, evaluate

_PAUSE_SECONDS = 5
_POLLS_A_STOP = 10
_SUSPEND_TRIES = 5


class TomlClockSession(TomlSession, ClockSession):
    """A game whose file has a [clock] and a [pause]."""

    _origin = 0.0  # The game's own clock at the start of play.
    _real_seconds = 0.0  # For which the game was seen to run.
    _running_at: float | None = None  # When it was last seen, if it was running then.

    @property
    def pause(self) -> PauseEntry:
        assert self.definition.pause
        return self.definition.pause

    def start(self) -> None:
        super().start()
        self.set_paused(True)
        values = self.fields()
        with self._lock:
            self._origin = self._time(values)[0] or 0
            self._real_seconds = 0

    def _time(self, values: Values) -> tuple[float | None, bool]:
        clock = self.definition.clock
        assert clock
        with self._lock:
            over = self.is_over(values)
            try:
                paused = over or self._is_paused(values)
                if clock.ticks is not None:
                    seconds = evaluate(f"({clock.ticks}\n) / {clock.per_second}", values)
                    return round(round(seconds, 6) - self._origin, 6), paused
            except UnknownError as error:
                if over:
                    return None, True
                raise UnreadableError("unavailable", f"The clock cannot be read. {error}") from None
            now = time.monotonic()
            if self._running_at is not None:
                self._real_seconds += now - self._running_at
            self._running_at = None if paused else now
            return round(self._real_seconds, 3), paused

    def _is_paused(self, values: Values) -> bool:
        if self.pause.paused is None:
            return self.process.freezer.suspended
        return bool(evaluate(self.pause.paused, values))

    def _time_now(self) -> tuple[float | None, bool | None]:
        """The clock and the pause, more cheaply than in a reading. What cannot be read is None."""
        with contextlib.suppress(UnreadableError):
            return self._time(self._quick_look())
        return None, None

    def set_paused(self, paused: bool) -> None:
        def is_settled() -> bool:
            return self._time_now()[1] == paused or self.is_over(self._quick_look())

        def is_settled_once_ready() -> bool:
            if not self.process.freezer.suspended:
                self.dismiss_popups()
            if not poll(lambda: self._time_now()[1] is not None, _PAUSE_SECONDS, POLL_SECONDS):
                self._time(self.fields())  # Raises, with the reason.
            return is_settled()

        toggle = self._stop_clock if paused else self._start_clock
        if self.pause.suspend:
            toggle = self._suspend if paused else self.process.freezer.resume
        if not confirm_pause(is_settled, toggle, _PAUSE_SECONDS, first_look=is_settled_once_ready):
            wanted = "pause" if paused else "go on"
            raise LongplayError(f"The game would not {wanted}. Check [pause] in its file.")
        if paused:
            self._read_at_rest()
        else:
            self.drop_picture()

    def _suspend(self) -> None:
        """Stops the game, if it can at a moment when no region that is read is half drawn."""
        freezer, camera, regions = self.process.freezer, self._reader.camera, self.regions
        for _ in range(_SUSPEND_TRIES if regions else 0):
            with contextlib.suppress(UnreadableError):
                before = camera.shot()
                freezer.suspend()
                if before.is_steady(list(regions.values()), camera.window.capture()):
                    return
            freezer.resume()
        freezer.suspend()

    def _stop_clock(self) -> None:
        if self.pause.blanks:
            self.keep_picture()
        self._run_own_steps([self.pause.step])

    def _start_clock(self) -> None:
        self._run_own_steps([self.pause.resume or self.pause.step])

    def pause_hides_board(self) -> bool:
        return bool(self._time_now()[1])

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """Runs the game to the mark. It goes on until it has taken the pause, so it may end a little late."""
        for polls in itertools.count():
            clock, _ = self._time_now()
            if clock is not None and clock >= to:
                break
            if polls % _POLLS_A_STOP == 0 or self._arrival.is_set():  # Its warning may soon be gone.
                self._arrival.clear()
                if stop() or self.is_over(self._quick_look()):
                    break
                if clock is not None:
                    self.set_paused(False)  # Each time, since a game may pause by itself.
            time.sleep(POLL_SECONDS)
        self.set_paused(True)
