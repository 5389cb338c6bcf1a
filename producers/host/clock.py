"""Working the game's clock, from whichever thread needs to, one at a time."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from longplay.producers.game import ClockSession, InputBlockedError, Reading, Session, UnreadableError
from longplay.producers.host.sampler import SAMPLE_SECONDS, Sampler
from longplay.schemas.events import ToolCalled
from longplay.schemas.rules import Rules

BRAKE_SECONDS = 1  # Of game time. This far from the budget's end, a running game is taken from the player.
TIME_IS_UP = "The game's time is used up."

Early = Callable[[Reading], bool]


@dataclass
class Signals:
    """What the host's event loop and its tool thread tell each other."""

    stopping: bool = False  # The run is ending: cut waits short.
    closed: bool = False  # The host has given up this game.
    away: str | None = None  # The agent or the broker is gone: stay paused.
    barred: str | None = None  # Why a tool may send no more input.
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)  # Held by whoever has the game's controls.
    call: ToolCalled | None = None  # The one whose input is being sent.
    timing: int | None = None  # The thread that is working the clock.


class GameClock:
    def __init__(self, session: Session, senses: Sampler, signals: Signals, rules: Rules) -> None:
        self._session, self._senses, self._signals = session, senses, signals
        self._real_time, self.budget = rules.pace.real_time, rules.budget.game_seconds or math.inf
        self._lock = threading.Lock()
        self._ran = 0.0
        self._running_since: float | None = None

    def seconds_run(self) -> float:
        """The real time for which the game has been left running."""
        since = self._running_since
        return self._ran + (0 if since is None else time.monotonic() - since)

    def pause(self) -> None:
        if isinstance(self._session, ClockSession):
            with self._timing():
                self._session.set_paused(True)

    def run(self) -> None:
        """Leaves the game running, unless its time is up."""
        assert isinstance(self._session, ClockSession)
        with self._timing():
            if not self._signals.barred:
                self._session.set_paused(False)
                self._running_since = time.monotonic()

    def advance(self, to: float, early: Early = lambda now: False) -> None:
        """Lets the clock reach `to`, within the budget. It stands still while nobody could play.

        In real time the game keeps its own pace and is left running. Otherwise it ends paused.
        """
        (self._keep_pace if self._real_time else self._run_to)(min(to, self.budget), early)

    def brake(self) -> None:
        """Takes a running game to the exact end of its budget."""
        self._signals.barred = TIME_IS_UP
        self._run_to(self.budget, lambda now: False)

    def _keep_pace(self, to: float, early: Early) -> None:
        while not (self._signals.stopping or self._signals.closed):
            left = math.inf
            with contextlib.suppress(UnreadableError):
                now = self._session.read()
                if now.game_over:
                    return None
                if (clock := now.clock or 0) >= self.budget - BRAKE_SECONDS:
                    return self.brake()
                if (left := to - clock) <= 0 or early(now):
                    return None
            if not self._held() and self._running_since is None:  # A person's own pause is left alone.
                self.run()
            time.sleep(min(SAMPLE_SECONDS / 2, max(0.002, left / 4)))
        return None

    def _run_to(self, to: float, early: Early) -> None:
        assert isinstance(self._session, ClockSession)
        held = True

        def done() -> bool:
            # Not the last sample, whose age would make the same wait end elsewhere in another run.
            with contextlib.suppress(UnreadableError):
                if (now := self._session.read()).game_over or early(now):
                    return True
            return self._signals.stopping

        def stop() -> bool:
            nonlocal held
            held = held or bool(self._signals.away or self._senses.stopped_locally())
            return held or done()

        while held:
            if done():
                return self.pause()
            if self._held():
                continue
            held = False
            with self._timing():
                reading = self._senses.sample_until_valid()
                if reading and reading.clock is not None and reading.clock >= to:
                    return self._session.set_paused(True)
                self._session.advance(to, stop)
        return None

    def _held(self) -> bool:
        """If nobody could play just now, pauses the game and lets a moment pass."""
        if not (self._signals.away or self._senses.blocked()):
            return False
        if (now := self._senses.sample()) and not now.paused:
            with contextlib.suppress(InputBlockedError):  # Tried again once there is focus.
                self.pause()
        time.sleep(SAMPLE_SECONDS)
        return True

    @contextlib.contextmanager
    def _timing(self) -> Iterator[None]:
        """Gestures that work the clock pass even when input is barred, so that no budget burns."""
        with self._lock:
            self._ran, self._running_since = self.seconds_run(), None
            self._signals.timing = threading.get_ident()
            try:
                yield
            finally:
                self._signals.timing = None
