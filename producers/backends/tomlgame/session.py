"""One running game of a TOML file."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.process import GameProcess
from longplay.producers.backends.desktop.session import DesktopSession
from longplay.producers.backends.fields.definition import scenario_of
from longplay.producers.backends.fields.messages import MessageFields, is_number
from longplay.producers.backends.fields.reader import Values, stats_of
from longplay.producers.backends.tomlgame.definition import Definition, StepEntry
from longplay.producers.backends.tomlgame.looks import AnyFieldReader, Look
from longplay.producers.backends.tomlgame.settling import Settler
from longplay.producers.backends.tomlgame.steps import POLL_SECONDS, StepRunner
from longplay.producers.game import InputBlockedError, Reading, Result, Tool, ToolError, UnreadableError
from longplay.producers.host import pictures
from longplay.producers.messages import Inbox
from longplay.schemas.errors import LongplayError
from longplay.schemas.expressions import UnknownError, attempt

_START_SECONDS = 60
_STEP_SECONDS = 3
_DRAW_SECONDS = 20
_READ_TRIES = 8
_RETRY_SECONDS = 0.02
_QUICK_SECONDS = 0.3  # For how long a sample waits for a field that is changing, or for OCR.


@dataclass(frozen=True)
class FieldReading(Reading):
    """A reading that can also answer for the fields that are too large to log."""

    values: Values | None = field(default=None, compare=False, repr=False)


class TomlSession(DesktopSession):
    """A running game. `given` holds its constants, options and scenario's values."""

    def __init__(
        self,
        definition: Definition,
        process: GameProcess,
        reader: AnyFieldReader,
        given: Mapping[str, Any],
        tools: Mapping[str, Tool],
        scenario: str,
    ) -> None:
        super().__init__(process.controls, process.close)
        self.definition, self.process, self.given = definition, process, given
        self.scenario, self._tools = scenario, tools
        self.controls.delay = definition.input.seconds
        self._reader, self.regions = reader, reader.regions
        self.settler = Settler(definition, reader.camera, self._read_at_rest)
        self.controls.around = self.settler.around
        self._latest: Reading | None = None
        self._lock = threading.RLock()
        self._final: Reading | None = None
        self.inbox = Inbox()
        self._messages = MessageFields(definition)
        self._arrival = threading.Event()  # A message has come since `advance` last asked whether to stop.
        self._closed = threading.Event()

    def start(self) -> None:
        """Takes the game from its first screen to where play begins."""
        if park := self._reader.camera.park:
            with contextlib.suppress(InputBlockedError):  # The host waits, and the first gesture parks it.
                self.controls.move(*park)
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
                        self._note_messages(self._quick_look())

        if self._messages.names:
            threading.Thread(target=follow, name="messages", daemon=True).start()

    def _note_messages(self, values: Look) -> None:
        """Puts a look's new messages in the inbox. Called under the lock, so that looks come in order."""
        if self.settler.is_unsettled or not (self._messages.names and self.is_valid(values)):
            return
        if not all(values.is_sure(name) for name in self._messages.names):  # It would be told again later.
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

    def fields(self) -> Look:
        """A new look at the game."""
        return Look(self._reader, self.given)

    def _quick_look(self) -> Look:
        """A new look, in which text that OCR does not read at once is unknown."""
        return Look(self._reader, self.given, _QUICK_SECONDS)

    def use(self, tool: str, /, **arguments: Any) -> Result:
        """Calls another of the game's tools."""
        return self.call_tool(self._tools[tool], arguments)

    def wait_for(self, condition: Callable[[Values], object], seconds: float = 3) -> bool:
        """Whether the condition came to hold. One that meets an unknown field does not hold yet."""
        return bool(poll(lambda: condition(self.fields()), seconds, POLL_SECONDS, ignore=(UnknownError,)))

    def _runner(self, seconds: float) -> StepRunner:
        """A runner for the game's own steps, which may press any key."""
        return StepRunner(self.controls, self.definition, self.fields, trusted=True, seconds=seconds)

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
        """Whether the game shows its ending, or has shown it."""
        return bool(self._final or (self._latest and self._latest.game_over) or self._shows_ending(values))

    def _shows_ending(self, values: Values) -> bool:
        return bool(self.is_valid(values) and attempt(self.definition.game_over, values))

    def dismiss_popups(self) -> None:
        for popup in self.definition.popups:
            values = self.fields()
            if attempt(popup.when, values) and not self.is_over(values):
                self._run_own_steps(popup.steps)

    def read(self) -> Reading:
        """The state now. While an input's screen has yet to settle, it is the state before that input."""
        self.process.check_running()
        if self._final:  # A game may leave its last screen, and its result stands.
            return self._final
        mark = self.settler.mark()
        if mark is not None:
            look = self._steady_look(_QUICK_SECONDS, waits_for_ocr=False)
            if self.settler.mark() == mark:
                return self._read(look)
        if self._latest is None:
            raise UnreadableError("torn", "The screen has not settled.")
        return self._latest

    def read_fully(self) -> Reading:
        """The state once the screen has settled, with all of its text read."""
        self.settler.finish()
        self.process.check_running()
        is_running = self.definition.clock and not (self._latest and self._latest.paused)
        seconds = _QUICK_SECONDS if is_running else self.definition.screen_settings.seconds
        return self._final or self._read(self._steady_look(seconds, waits_for_ocr=True))

    def _read_at_rest(self) -> None:
        """Reads a screen that has come to rest, so that no later sample has to wait for its text."""
        if self.definition.has_sources:
            self._steady_look(self.definition.screen_settings.seconds, waits_for_ocr=True)

    def _steady_look(self, seconds: float, waits_for_ocr: bool) -> Look:
        """A look in which no field is in mid-change, or else the last that was taken in that time."""
        deadline = time.monotonic() + seconds
        while True:
            left = max(0, deadline - time.monotonic())
            look = Look(self._reader, self.given, None if waits_for_ocr else left)
            look.read_sources()
            if not look.is_changing or time.monotonic() >= deadline:
                return look
            time.sleep(_RETRY_SECONDS)

    def _read(self, look: Look) -> Reading:
        with self._lock:
            for tried in range(_READ_TRIES):
                if self._final:
                    return self._final
                reading = self._reading(look)
                self._note_messages(look)
                if not look.is_torn():
                    return self._keep(reading, look)
                time.sleep(0.001 * tried)
                look = look.with_new_memory()
        raise UnreadableError("torn", "The game's memory changed during every read.")

    def _keep(self, reading: Reading, look: Look) -> Reading:
        """Notes a reading. An ending whose score is unknown may still get one, until its screen has gone."""
        if self._latest and self._latest.game_over and not reading.game_over:
            has_gone = attempt(self.definition.game_over, look) is not None
            self._final = self._latest if has_gone else None
            return self._latest
        self._latest = reading
        entry = next(one for one in self.definition.scenarios if one.name == self.scenario)
        is_scored = scenario_of(self.definition, entry, None).is_judged_by(reading.stats)
        if reading.game_over and (is_scored or not self.definition.has_sources):
            self._final = reading
        return reading

    def _reading(self, values: Values) -> Reading:
        definition = self.definition
        if not self.is_valid(values):
            raise UnreadableError("unavailable", f"`{definition.valid}` does not hold.")
        stats = stats_of(values, definition.stats)
        clock, paused = self._time(values)
        warning = attempt(definition.warning, values)
        return FieldReading(
            stats=stats,
            state={name: values.get(name) for name in definition.state},
            clock=clock,
            paused=paused,
            game_over=self._shows_ending(values),
            warning=str(warning) if warning else None,
            phase=self.phase(values),
            values=values,
        )

    def _time(self, values: Values) -> tuple[float | None, bool]:
        """The clock, and whether it stands still."""
        return None, True

    def observe(self) -> Result:
        now = self.read_fully()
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
