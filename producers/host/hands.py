"""Carrying out one call against the game. All of it blocks, on the host's one tool thread."""

import asyncio
import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from longplay.producers.game import (
    Arguments,
    ClockSession,
    Game,
    GameExitedError,
    InputBlockedError,
    Reading,
    Result,
    Session,
    Tool,
    UnreadableError,
)
from longplay.producers.host import pictures
from longplay.producers.host.senses import SAMPLE_SECONDS, Senses, standing_of
from longplay.schemas.errors import LongplayError, unknown
from longplay.schemas.events import RunStarted, Settle, ToolCalled, ToolFinished
from longplay.schemas.game import GameSpec
from longplay.schemas.text import clip, encodable, one_line

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_RESULT_BYTES = 4 * 2**20
logger = logging.getLogger("longplay")


class Observe(Arguments, frozen=True):
    """Look at the game: its state, new messages and a screenshot. Free."""


class Wait(Arguments, frozen=True):
    """Let game seconds pass, then look. With `stat`, stop once it is `at_least` or `at_most` a value."""

    seconds: Annotated[float, Meta(gt=0, le=1e9)]
    stat: str | None = None
    at_least: float | None = None
    at_most: float | None = None


@dataclass
class Signals:
    """What the host's event loop tells the tool thread."""

    stopping: bool = False  # The run is ending: cut waits short.
    away: str | None = None  # The agent or the broker is gone: stay paused.
    barred: str | None = None  # Why a tool may send no more input.
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)  # Held while a call has the game.
    timing: int | None = None  # The thread that is working the clock.


def describe(game: Game) -> GameSpec:
    """The game's spec with the tools that the host adds."""
    spec = game.describe()
    tools = (*(tool.spec() for tool in _clock_tools(spec)), *spec.tools)
    return replace(spec, tools=tools, reflexes=tuple(reflex.name for reflex in game.reflexes))


def _clock_tools(spec: GameSpec) -> list[Tool]:
    if not spec.clock:
        return []
    return [
        Tool("observe", Observe, lambda hands, _: hands.session.observe(), "reads", observes=True),
        Tool("wait", Wait, Hands.wait, "waits", observes=True),
    ]


class Hands:
    def __init__(
        self, game: Game, session: Session, start: RunStarted, senses: Senses, signals: Signals
    ) -> None:
        self.session, self._senses, self._signals = session, senses, signals
        self._spec, self._rules = start.game, start.rules
        self._own = {tool.name: tool for tool in _clock_tools(start.game)}
        self._tools = {tool.name: tool for tool in game.tools} | self._own
        self._clock_lock = threading.Lock()
        self._not_before = 0.0

    def carry_out(self, call: ToolCalled) -> tuple[ToolFinished, bytes]:
        """The call's result, and its picture's bytes. Raises only if the game has gone."""
        self._not_before = call.not_before
        if call.by == "harness":
            result = self._guarded(lambda: self._settle(msgspec.json.decode(call.arguments, type=Settle)))
        else:
            result = self.use(call.name, call.arguments)
        picture, data = None, b""
        if result.picture and (image := self._good_picture()):
            picture, data = pictures.encode(image, self._rules.picture_width)
        reading = self._senses.sample_until_valid()
        if call.by == "harness" and result.status == "ok" and not (reading and reading.paused):
            result = Result("failed", "No valid sample shows the game paused.")
        standing = standing_of(reading) if reading else None
        ansi = clip(encodable(result.ansi), _MAX_RESULT_BYTES // 4)
        return ToolFinished(
            call.call_id, result.status, result.text, result.remedy, picture, ansi, standing
        ), data

    def use(self, name: str, arguments: str) -> Result:
        if (tool := self._tools.get(name)) is None:
            return Result("invalid", str(unknown("tool", name, self._tools)), "Call one of those tools.")
        parsed = tool.parse(arguments)
        return parsed if isinstance(parsed, Result) else self._guarded(lambda: self._run(tool, parsed))

    def _guarded(self, work: Callable[[], Result]) -> Result:
        try:
            result = work()
        except GameExitedError:
            raise
        except InputBlockedError as error:
            result = Result("refused", f"An input was not sent. {error}", "Look before you try again.")
        except UnreadableError as error:
            result = Result("failed", f"The game could not be read. {error}", "Look before you try again.")
        except LongplayError as error:
            result = Result("failed", str(error), "Look before you try again.")
        except Exception as error:
            # A fault in one tool must not cost the night. The model gets no traceback: it holds paths.
            logger.exception("A tool of %s failed", self._spec.name)
            result = Result("failed", f"The tool broke ({type(error).__name__}).", "Try another way.")
        text = clip(encodable(result.text), _MAX_RESULT_BYTES)
        return Result(result.status, text, one_line(result.remedy, 2000), result.picture, result.ansi)

    def _run(self, tool: Tool, arguments: Arguments) -> Result:
        if tool.name in self._own:
            return tool.run(self, arguments)
        if tool.effect == "acts" and self._spec.clock and not self._spec.acts_paused:
            if self._signals.barred:
                return Result("refused", self._signals.barred, "Nothing more can be played.")
            self.set_paused(False)
        if tool.pixels and (size := self._senses.size) and size[0] > self._rules.picture_width:
            scale = size[0] / self._rules.picture_width
            given = {name: getattr(arguments, name) for name in tool.pixels}
            arguments = replace(
                arguments, **{k: int((v + 0.5) * scale) for k, v in given.items() if v is not None}
            )
        return tool.run(self.session, arguments)

    def _good_picture(self) -> "Image | None":
        """Withholds the result while the window is black or misshapen, so no model is paid to look at it."""
        while True:
            image, _, flaw = self._senses.look()
            if flaw is None:
                return image
            if self._signals.stopping:
                return None
            self.set_paused(True)
            time.sleep(2 * SAMPLE_SECONDS)

    # Time

    def wait(self, wait: Wait) -> Result:
        if (before := self._senses.sample_until_valid()) is None or before.clock is None:
            raise UnreadableError("unavailable", "Its clock is unknown.")
        if (wait.stat is None) != (wait.at_least is None and wait.at_most is None):
            return Result(
                "invalid", "`stat` needs `at_least` or `at_most`.", "Give both, or `seconds` alone."
            )
        if wait.stat is not None and wait.stat not in before.stats:
            return Result("invalid", str(unknown("stat", wait.stat, before.stats)), "Wait on one of those.")
        warnings: list[str] = []

        def early(reading: Reading) -> bool:
            if reading.warning and reading.warning != before.warning:
                warnings.append(reading.warning)
            value = reading.stats.get(wait.stat or "")
            low = -math.inf if wait.at_most is None else wait.at_most
            high = math.inf if wait.at_least is None else wait.at_least
            return bool(warnings) or (value is not None and not low < value < high)

        self.advance(self._not_before)
        self.advance(before.clock + wait.seconds, early)
        seen = self.session.observe()
        if cut := "The run was stopped." if self._signals.stopping else next(iter(warnings), None):
            return Result("partial", seen.text, f"The wait ended early. {cut}", seen.picture)
        return seen

    def _settle(self, settle: Settle) -> Result:
        if settle.to is not None:
            self.advance(settle.to)
            if self._signals.stopping:
                return Result("partial", "")
        self.set_paused(True)
        if not settle.observe:
            return Result("ok", "")
        seen = self.session.observe()
        return Result(
            seen.status, seen.text or "(Nothing to see.)", "", seen.picture and settle.picture, seen.ansi
        )

    def advance(self, to: float, early: Callable[[Reading], bool] = lambda now: False) -> None:
        """Runs the clock to `to`, within the budget. It stands still while nobody could play."""
        assert isinstance(self.session, ClockSession)
        to = min(to, self._rules.game_seconds or math.inf)
        held = True

        def done() -> bool:
            # Not the last sample, whose age would make the same wait end elsewhere in another run.
            with contextlib.suppress(UnreadableError):
                if (now := self.session.read()).game_over or early(now):
                    return True
            return self._signals.stopping

        def stop() -> bool:
            nonlocal held
            held = held or bool(self._signals.away or self._senses.stopped_locally())
            return held or done()

        while held:
            if done():
                return self.set_paused(True)
            if self._signals.away or self._senses.blocked():
                if (now := self._senses.sample()) and not now.paused:
                    with contextlib.suppress(InputBlockedError):  # Tried again once there is focus.
                        self.set_paused(True)
                time.sleep(SAMPLE_SECONDS)
                continue
            held = False
            with self._timing():
                reading = self._senses.sample_until_valid()
                if reading and reading.clock is not None and reading.clock >= to:
                    return self.session.set_paused(True)
                self.session.advance(to, stop)
        return None

    def set_paused(self, paused: bool) -> None:
        if isinstance(self.session, ClockSession):
            with self._timing():
                self.session.set_paused(paused)

    @contextlib.contextmanager
    def _timing(self) -> Iterator[None]:
        """Gestures that work the clock pass even when input is barred, so that no budget burns."""
        with self._clock_lock:
            self._signals.timing = threading.get_ident()
            try:
                yield
            finally:
                self._signals.timing = None
