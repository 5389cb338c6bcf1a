"""One running game of a TOML file."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from longplay.producers.backends.desktop.process import DesktopProcess
from longplay.producers.backends.tomlgame.definition import Definition, StepEntry
from longplay.producers.backends.tomlgame.expressions import UnknownError, attempt, evaluate
from longplay.producers.backends.tomlgame.fields import FieldReader, Values
from longplay.producers.backends.tomlgame.messages import MessageFields, is_number
from longplay.producers.backends.tomlgame.steps import POLL_SECONDS, StepError, StepRunner, eventually
from longplay.producers.game import ClockSession, Reading, Result, Session, Tool, UnreadableError
from longplay.producers.host import pictures
from longplay.producers.messages import Inbox
from longplay.schemas.errors import LongplayError

if TYPE_CHECKING:
    from PIL.Image import Image

_START_SECONDS = 60
_DRAW_SECONDS = 20
_PAUSE_SECONDS = 5
_PAUSE_TRIES = 3
_READ_TRIES = 8
_POLLS_A_STOP = 10


@dataclass(frozen=True)
class FieldReading(Reading):
    """A reading that can also answer for the fields that are too large to log."""

    values: Values | None = field(default=None, compare=False, repr=False)


class TomlSession(Session):
    """`given` holds the names that are no fields: constants, options and the scenario's values."""

    def __init__(
        self,
        definition: Definition,
        process: DesktopProcess,
        given: Mapping[str, Any],
        tools: Mapping[str, Tool],
        scenario: str,
    ) -> None:
        self.scenario = scenario
        self.definition, self.process, self.given, self._tools = definition, process, given, tools
        self.pid, self.controls = process.pid, process.controls
        self.controls.delay = definition.input.seconds
        self._layout = FieldReader(process.memory, definition.fields)
        self._lock = threading.RLock()
        self._final: Reading | None = None
        self.inbox = Inbox()
        self._messages = MessageFields(definition)
        self._arrival = threading.Event()  # A message has come since `advance` last asked whether to stop.
        self._closed = threading.Event()

    def start(self) -> None:
        """Takes the game from its first screen to where play begins."""
        for number, step in enumerate(self.definition.start, 1):
            try:
                self.performer(_START_SECONDS).perform([step])
            except StepError as error:
                raise LongplayError(
                    f"Step {number} of `start` failed. {error} Watch the game with `longplay game fields`."
                ) from None
        self.wait_until_drawn()

    def wait_until_drawn(self) -> None:
        """A game that is paused before its first frame stays black. If it never draws, the host says so."""

        def is_drawn() -> bool:
            with contextlib.suppress(UnreadableError):
                image = self.process.window.capture()
                return pictures.flaw(pictures.summary(image), image.size) is None
            return False

        eventually(is_drawn, _DRAW_SECONDS)

    def follow_messages(self) -> None:
        """Watches for messages from now on, since one may come and go between two samples."""

        def follow() -> None:
            with contextlib.suppress(LongplayError):  # The next reading meets the same error, and raises it.
                while not self._closed.wait(POLL_SECONDS):
                    with self._lock:
                        self._note_messages(self.fields())

        if self._messages.names:
            threading.Thread(target=follow, name="messages", daemon=True).start()

    def _note_messages(self, values: Values) -> None:
        """Called under the lock, so that looks are taken in order."""
        if not (self._messages.names and self.is_valid(values)):
            return
        for text in self._messages.arrived(values):
            clock = None
            with contextlib.suppress(UnreadableError):
                clock = self._time(values)[0]
            self.inbox.add(text, clock)
            self._arrival.set()

    def showing(self) -> Sequence[str] | None:
        with self._lock:
            self._note_messages(self.fields())
            says_it_has_none = self.definition.messages == ()
            return self._messages.showing if self._messages.names or says_it_has_none else None

    def fields(self) -> Values:
        """A new look at the game."""
        return Values(self._layout, self.given)

    def use(self, tool: str, /, **arguments: Any) -> Result:
        """Calls another of the game's tools."""
        parsed = self._tools[tool].parse(json.dumps(arguments))
        return parsed if isinstance(parsed, Result) else self._tools[tool].call(self, parsed)

    def wait_for(self, condition: Callable[[Values], object], seconds: float = 3) -> bool:
        """Whether the condition came to hold. One that meets an unknown field does not hold yet."""

        def holds() -> object:
            with contextlib.suppress(UnknownError):
                return condition(self.fields())
            return False

        return eventually(holds, seconds)

    def performer(self, seconds: float = 3) -> StepRunner:
        """For the game's own steps, which may press any key."""
        return StepRunner(self.process, self.definition.routines, self.fields, trusted=True, seconds=seconds)

    def phase(self, values: Values) -> str | None:
        return next((name for name, test in self.definition.phases.items() if attempt(test, values)), None)

    def is_valid(self, values: Values) -> bool:
        return bool(attempt(self.definition.valid, values))

    def is_over(self, values: Values) -> bool:
        return bool(self._final or (self.is_valid(values) and attempt(self.definition.game_over, values)))

    def dismiss_popups(self) -> None:
        for popup in self.definition.popups:
            if attempt(popup.when, values := self.fields()) and not self.is_over(values):
                self.performer().perform(popup.steps)

    def read(self) -> Reading:
        self.process.check_running()
        with self._lock:
            if self._final:  # A game may leave its last screen, and its result stands.
                return self._final
            for tried in range(_READ_TRIES):
                reading = self._reading(values := self.fields())
                self._note_messages(values)
                if values.is_current():
                    self._final = reading if reading.game_over else None
                    return reading
                time.sleep(0.001 * tried)
        raise UnreadableError("torn", "The game's memory changed during every read.")

    def _reading(self, values: Values) -> Reading:
        definition = self.definition
        if not self.is_valid(values):
            raise UnreadableError("unavailable", f"`{definition.valid}` does not hold.")
        stats = {name: values.get(name) for name in definition.stats}
        if odd := next((k for k, v in stats.items() if not isinstance(v, int | float | None)), None):
            raise LongplayError(f"The stat `{odd}` is not a number. List it under `state` instead.")
        clock, paused = self._time(values)
        warning = attempt(definition.warning, values)
        return FieldReading(
            stats={k: int(v) if isinstance(v, bool) else v for k, v in stats.items() if v is not None},
            state={name: values.get(name) for name in definition.state},
            clock=clock,
            paused=paused,
            game_over=self.is_over(values),
            warning=str(warning) if warning else None,
            phase=self.phase(values),
            values=values,
        )

    def _time(self, values: Values) -> tuple[float | None, bool]:
        """The clock, and whether it stands still."""
        return None, True

    def observe(self) -> Result:
        now = self.read()
        messages = self.inbox.take().records(now.clock)
        notes = {"messages": messages, "phase": now.phase, "warning": now.warning, "game_over": now.game_over}
        stats = {name: now.stats.get(name) for name in self.definition.stats}
        told_once = self._messages.names
        state = {
            name: value for name, value in now.state.items() if name not in told_once or is_number(value)
        }
        seen = {"stats": stats, **state, **{name: note for name, note in notes.items() if note}}
        return Result("ok", json.dumps(seen, ensure_ascii=False, separators=(",", ":")), picture=True)

    def capture(self) -> "Image":
        return self.process.window.capture()

    def blocked(self) -> str | None:
        return self.controls.blocked()

    def close(self) -> None:
        self._closed.set()
        self.process.close()


class TomlClockSession(TomlSession, ClockSession):
    """A game whose file has a [clock] and a [pause]."""

    def __init__(
        self,
        definition: Definition,
        process: DesktopProcess,
        given: Mapping[str, Any],
        tools: Mapping[str, Tool],
        scenario: str,
    ) -> None:
        super().__init__(definition, process, given, tools, scenario)
        assert definition.clock and definition.pause
        self._clock, self._pause = definition.clock, definition.pause
        self._origin = 0.0
        self._real = 0.0  # Seconds for which the game was seen to run.
        self._running_at: float | None = None
        self._picture: Image | None = None  # From just before a pause that blanks the board.

    def start(self) -> None:
        super().start()
        self.set_paused(True)
        with self._lock:
            self._origin, self._real = self._time(self.fields())[0] or 0, 0

    def _time(self, values: Values) -> tuple[float | None, bool]:
        with self._lock:
            over = self.is_over(values)
            try:
                paused = over or self._is_paused(values)
                if self._clock.ticks is not None:
                    seconds = evaluate(f"({self._clock.ticks}\n) / {self._clock.per_second}", values)
                    return round(round(seconds, 6) - self._origin, 6), paused
            except UnknownError as error:
                if over:
                    return None, True
                raise UnreadableError("unavailable", f"The clock cannot be read. {error}") from None
            now = time.monotonic()
            self._real += now - (self._running_at or now)
            self._running_at = None if paused else now
            return round(self._real, 3), paused

    def _is_paused(self, values: Values) -> bool:
        if self._pause.paused is None:
            return self.process.suspended
        return bool(evaluate(self._pause.paused, values))

    def _now(self) -> tuple[float | None, bool | None]:
        """Cheaper than a reading. What cannot be read is None."""
        with self._lock, contextlib.suppress(UnreadableError):
            return self._time(self.fields())
        return None, None

    def set_paused(self, paused: bool) -> None:
        def is_settled() -> bool:
            return self._now()[1] == paused or self.is_over(self.fields())

        for _ in range(_PAUSE_TRIES):
            if not self.process.suspended:
                self.dismiss_popups()
            if not eventually(lambda: self._now()[1] is not None, _PAUSE_SECONDS):
                self._time(self.fields())  # Raises, with the reason.
            if not is_settled():
                self._toggle(paused)
            if eventually(is_settled, _PAUSE_SECONDS):
                self._picture = self._picture if paused else None
                return
        raise LongplayError(
            f"The game would not {'pause' if paused else 'go on'}. Check [pause] in its file."
        )

    def _toggle(self, paused: bool) -> None:
        pause = self._pause
        if pause.suspend:
            return self.process.suspend() if paused else self.process.resume()
        if paused and pause.blanks:
            with contextlib.suppress(UnreadableError):  # The pause matters more than the picture.
                self._picture = self.process.window.capture()
        step = StepEntry(click=pause.click, key=pause.key) if paused or not pause.resume else pause.resume
        return self.performer().perform([step])

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        """The game runs on until it has taken the pause, so the clock may end a little past `to`."""
        polls = 0
        while (clock := self._now()[0]) is None or clock < to:
            if polls % _POLLS_A_STOP == 0 or self._arrival.is_set():  # Its warning may soon be gone.
                self._arrival.clear()
                if stop() or self.is_over(self.fields()):
                    break
                if clock is not None:
                    self.set_paused(False)  # Each time, since a game may pause by itself.
            polls += 1
            time.sleep(POLL_SECONDS)
        self.set_paused(True)

    def capture(self) -> "Image":
        live = super().capture()  # Also when it is not used, so that a lost window is noticed.
        return live if self._picture is None or not self._now()[1] else self._picture
