"""One running game of a TOML file."""

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.pausing import confirm_pause
from longplay.producers.backends.desktop.process import GameProcess
from longplay.producers.backends.desktop.session import DesktopSession
from longplay.producers.backends.fields.expressions import UnknownError, attempt, evaluate
from longplay.producers.backends.fields.messages import MessageFields, is_number
from longplay.producers.backends.fields.reader import Values
from longplay.producers.backends.tomlgame.definition import Definition, PauseEntry, StepEntry
from longplay.producers.backends.tomlgame.fields import DesktopFieldReader
from longplay.producers.backends.tomlgame.steps import POLL_SECONDS, StepRunner
from longplay.producers.game import ClockSession, Reading, Result, Tool, ToolError, UnreadableError
from longplay.producers.host import pictures
from longplay.producers.messages import Inbox
from longplay.schemas.errors import LongplayError

_START_SECONDS = 60
_STEP_SECONDS = 3
_DRAW_SECONDS = 20
_PAUSE_SECONDS = 5
_READ_TRIES = 8
_POLLS_A_STOP = 10


@dataclass(frozen=True)
class FieldReading(Reading):
    """A reading that can also answer for the fields that are too large to log."""

    values: Values | None = field(default=None, compare=False, repr=False)


class TomlSession(DesktopSession):
    """A running game with no clock. `given` holds its constants, options and scenario's values."""

    def __init__(
        self,
        definition: Definition,
        process: GameProcess,
        given: Mapping[str, Any],
        tools: Mapping[str, Tool],
        scenario: str,
    ) -> None:
        super().__init__(process.controls, process.close)
        self.definition, self.process, self.given = definition, process, given
        self.scenario, self._tools = scenario, tools
        self.controls.delay = definition.input.seconds
        self._reader = DesktopFieldReader(process.memory, definition.fields)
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
                self._runner(_START_SECONDS).run([step])
            except ToolError as error:
                raise LongplayError(
                    f"Step {number} of `start` failed. {error} Watch the game with `longplay game fields`."
                ) from None
        self.wait_until_drawn()

    def wait_until_drawn(self) -> None:
        """Waits for the first frame, since a game that is paused before it stays black."""

        def is_drawn() -> bool:
            image = self.process.window.capture()
            return pictures.flaw(pictures.summary(image), image.size) is None

        poll(is_drawn, _DRAW_SECONDS, ignore=(UnreadableError,))  # If it never draws, the host says so.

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
        """Puts a look's new messages in the inbox. Called under the lock, so that looks come in order."""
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
        return Values(self._reader, self.given)

    def use(self, tool: str, /, **arguments: Any) -> Result:
        """Calls another of the game's tools."""
        return self.call_tool(self._tools[tool], arguments)

    def wait_for(self, condition: Callable[[Values], object], seconds: float = 3) -> bool:
        """Whether the condition came to hold. One that meets an unknown field does not hold yet."""
        return bool(poll(lambda: condition(self.fields()), seconds, POLL_SECONDS, ignore=(UnknownError,)))

    def _runner(self, seconds: float) -> StepRunner:
        """A runner for the game's own steps, which may press any key."""
        return StepRunner(self.controls, self.definition.routines, self.fields, trusted=True, seconds=seconds)

    def _run_own_steps(self, steps: Sequence[StepEntry]) -> None:
        try:
            self._runner(_STEP_SECONDS).run(steps)
        except ToolError as error:  # It is the game's trouble, and no refusal of the player's call.
            raise LongplayError(str(error)) from None

    def phase(self, values: Values) -> str | None:
        return next((name for name, test in self.definition.phases.items() if attempt(test, values)), None)

    def is_valid(self, values: Values) -> bool:
        return bool(attempt(self.definition.valid, values))

    def is_over(self, values: Values) -> bool:
        return bool(self._final or (self.is_valid(values) and attempt(self.definition.game_over, values)))

    def dismiss_popups(self) -> None:
        for popup in self.definition.popups:
            values = self.fields()
            if attempt(popup.when, values) and not self.is_over(values):
                self._run_own_steps(popup.steps)

    def read(self) -> Reading:
        self.process.check_running()
        with self._lock:
            if self._final:  # A game may leave its last screen, and its result stands.
                return self._final
            for tried in range(_READ_TRIES):
                values = self.fields()
                reading = self._reading(values)
                self._note_messages(values)
                if not values.is_outdated():
                    self._final = reading if reading.game_over else None
                    return reading
                time.sleep(0.001 * tried)
        raise UnreadableError("torn", "The game's memory changed during every read.")

    def _reading(self, values: Values) -> Reading:
        definition = self.definition
        if not self.is_valid(values):
            raise UnreadableError("unavailable", f"`{definition.valid}` does not hold.")
        stats = {name: values.get(name) for name in definition.stats}
        for name, value in stats.items():
            if value is not None and not is_number(value):
                raise LongplayError(f"The stat `{name}` is not a number. List it under `state` instead.")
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

    def close(self) -> None:
        self._closed.set()
        super().close()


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
        with self._lock:
            self._origin = self._time(self.fields())[0] or 0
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
            return self._time(self.fields())
        return None, None

    def set_paused(self, paused: bool) -> None:
        def is_settled() -> bool:
            return self._time_now()[1] == paused or self.is_over(self.fields())

        def is_settled_once_ready() -> bool:
            if not self.process.freezer.suspended:
                self.dismiss_popups()
            if not poll(lambda: self._time_now()[1] is not None, _PAUSE_SECONDS, POLL_SECONDS):
                self._time(self.fields())  # Raises, with the reason.
            return is_settled()

        toggle = self._stop_clock if paused else self._start_clock
        if self.pause.suspend:
            toggle = self.process.freezer.suspend if paused else self.process.freezer.resume
        if not confirm_pause(is_settled, toggle, _PAUSE_SECONDS, first_look=is_settled_once_ready):
            wanted = "pause" if paused else "go on"
            raise LongplayError(f"The game would not {wanted}. Check [pause] in its file.")
        if not paused:
            self.drop_picture()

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
                if stop() or self.is_over(self.fields()):
                    break
                if clock is not None:
                    self.set_paused(False)  # Each time, since a game may pause by itself.
            time.sleep(POLL_SECONDS)
        self.set_paused(True)
