"""A reader that is a program of its own. docs/stronghold.md has the format of its lines."""

import contextlib
import logging
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, Generic, Literal, TypeVar

import msgspec

from longplay.broker.system import children
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

T = TypeVar("T")
logger = logging.getLogger("longplay")

EXPIRY_SECONDS = 1.5
_SLOWEST_CAPTURE_SECONDS = 1.0
_SILENCE_SECONDS = 10  # With no valid sample for so long, a wait for one gives up.
_LONGEST_LINE = 4 * 2**20
_GONE = {
    "game_exiting": "The game is closing.",
    "game_exited": "The game has exited.",
    "stream_closed": "The reader has stopped.",
}


class _Text(msgspec.Struct):
    text: str = ""
    channel: str = ""


class _ReaderLine(msgspec.Struct):
    status: str
    observation: dict[str, Any] | None = None
    generation: int = 0
    capture_started_unix_ms: float | None = None
    captured_unix_ms: float | None = None
    valid_until_unix_ms: float | None = None
    events: list[_Text] = []


@dataclass(frozen=True)
class ReaderSample(Generic[T]):
    """Times are on `time.monotonic`."""

    seen: T
    began: float  # It shows all that the game had done by then.
    at: float
    expires: float


@dataclass(frozen=True)
class ReaderMessage:
    channel: str
    text: str
    began: float  # When the capture that first showed it began.


class StreamReader(Generic[T]):
    """Runs `command` and follows it. Safe to use from any thread.

    `parse` types an observation, or raises ValueError. `on_sample` gets every valid sample, `on_message`
    each new message, and `on_diagnostic` every line of standard error, all on the reader's own threads.
    """

    def __init__(
        self,
        command: Sequence[str],
        parse: Callable[[dict[str, Any]], T],
        environment: Mapping[str, str] | None = None,
        on_sample: Callable[[ReaderSample[T]], None] = lambda sample: None,
        on_diagnostic: Callable[[str], None] = lambda line: None,
        on_message: Callable[[ReaderMessage], None] = lambda message: None,
    ) -> None:
        self._parse, self._on_sample, self._on_diagnostic = parse, on_sample, on_diagnostic
        self._on_message = on_message
        self._changed = threading.Condition()
        self._latest: ReaderSample[T] | UnreadableError = UnreadableError(
            "unavailable", "No sample has come yet."
        )
        self._gone: str | None = None
        self._generation: int | None = None
        self._showing: set[tuple[str, str]] = set()
        self.lines = self.valid = 0
        self.last_words = ""  # They may hold paths, so they are not for the model.
        self._process = _start(command, environment)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        threading.Thread(target=self._follow, daemon=True).start()

    def now(self) -> ReaderSample[T]:
        """The newest line, if it is valid and has not expired. Never the last good one."""
        with self._changed:
            if self._gone:
                raise GameExitedError(self._gone)
            if isinstance(latest := self._latest, UnreadableError):
                raise UnreadableError(latest.status, str(latest))
        if time.monotonic() > latest.expires:
            raise UnreadableError("stale", "The reader's newest sample has expired.")
        return latest

    def after(self, moment: float, patience: float = _SILENCE_SECONDS) -> ReaderSample[T]:
        """Waits for a valid sample whose capture began after that moment."""
        deadline = max(moment, time.monotonic()) + patience
        with self._changed:
            while True:
                problem = UnreadableError("stale", "The reader gives no new samples.")
                try:
                    if (sample := self.now()).began > moment:
                        return sample
                except UnreadableError as error:
                    problem = error
                if (left := deadline - time.monotonic()) <= 0:
                    raise problem
                self._changed.wait(left)

    def await_lines(self, count: int, patience: float = 60) -> None:
        """Waits until that many lines have come, valid or not."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._gone or self.lines >= count, patience):
                raise LongplayError(f"The reader printed no samples in {patience:g} s.")
            if self._gone:
                raise GameExitedError(self._gone)

    def until(self, holds: Callable[[T], object], seconds: float) -> ReaderSample[T] | None:
        """The first sample from now on in which it holds. None once two taken `seconds` on still say no.

        The first sample after a stall may come before the game has handled the input that was waiting.
        """
        start = moment = time.monotonic()
        late = 0
        while not holds((sample := self.after(moment)).seen):
            late += (moment := sample.began) >= start + seconds
            if late == 2:
                return None
        return sample

    def showing(self) -> list[str]:
        """The messages that the newest line has on the screen."""
        return sorted(text for _, text in self._showing)

    def close(self) -> None:
        self._end("The game was closed.")
        children.end(self._process)

    def _follow(self) -> None:
        assert self._process.stdout
        try:
            _each_line(self._process.stdout, self._take)
            self._listener.join(1)
        finally:
            self._end(f"The reader {children.ending(self._process) or 'has stopped'}.")

    def _listen(self) -> None:
        def take(data: bytes) -> None:
            line = data.decode(errors="replace").strip()
            self.last_words = one_line(line)
            self._on_diagnostic(line)

        assert self._process.stderr
        _each_line(self._process.stderr, take)

    def _end(self, reason: str) -> None:
        with self._changed:
            self._gone = self._gone or reason
            self._changed.notify_all()

    def _take(self, data: bytes) -> None:
        latest: ReaderSample[T] | UnreadableError
        try:
            raw = msgspec.json.decode(data, type=dict[str, Any])
            line = msgspec.convert(raw, _ReaderLine) if "status" in raw else _ReaderLine("ok", raw)
            if line.status in _GONE:
                return self._end(_GONE[line.status])
            for message in self._new_messages(line):  # Also of a capture that is too slow to be a sample.
                self._on_message(message)
            latest = self._sample(line)
        except UnreadableError as error:
            latest = error
        except (ValueError, RecursionError) as error:
            reason = f"A line of the reader's is malformed: {one_line(str(error))}"
            latest = UnreadableError("unavailable", reason)
        else:
            self._on_sample(latest)
        with self._changed:
            self._latest = latest
            self.lines, self.valid = self.lines + 1, self.valid + isinstance(latest, ReaderSample)
            self._changed.notify_all()
        return None

    def _sample(self, line: _ReaderLine) -> ReaderSample[T]:
        if line.status != "ok" or line.observation is None:
            status: Literal["stale", "unavailable"] = "stale" if line.status == "stale" else "unavailable"
            raise UnreadableError(status, f"The reader says {one_line(line.status, 40)}.")
        at, began = _times(line)
        if at - began > _SLOWEST_CAPTURE_SECONDS:
            raise UnreadableError("stale", f"The capture took {at - began:.1f} s.")
        expires = _moment(line.valid_until_unix_ms, at + EXPIRY_SECONDS)
        return ReaderSample(self._parse(line.observation), began, at, expires)

    def _new_messages(self, line: _ReaderLine) -> list[ReaderMessage]:
        """A new generation announces again all that is still on the screen."""
        if line.observation is None:
            return []
        repeated = self._showing if line.generation != self._generation else set()
        shown = msgspec.convert(line.observation.get("visible_messages") or [], list[_Text])
        self._generation, self._showing = line.generation, {(m.channel, m.text.strip()) for m in shown}
        new = dict.fromkeys((event.channel, event.text.strip()) for event in line.events)
        _, began = _times(line)
        return [ReaderMessage(*pair, began) for pair in new if pair[1] and pair not in repeated]


def _times(line: _ReaderLine) -> tuple[float, float]:
    """When its capture ended, and when it began."""
    at = _moment(line.captured_unix_ms, time.monotonic())
    return at, _moment(line.capture_started_unix_ms, at)


def _moment(unix_ms: float | None, latest: float) -> float:
    return latest if unix_ms is None else min(latest, time.monotonic() + unix_ms / 1000 - time.time())


def query(
    command: Sequence[str], prefix: str, into: type[T], environment: Mapping[str, str] | None = None
) -> T:
    """Runs a one-off query, and decodes the JSON of the line that starts with `prefix`."""
    process = _start(command, environment)
    try:
        output, errors = process.communicate(timeout=60)
    except subprocess.TimeoutExpired:
        children.kill(process)
        process.communicate()
        raise LongplayError("The reader did not answer a query within 60 s.") from None
    for line in output.splitlines():
        if line.startswith(prefix.encode()):
            try:
                return msgspec.json.decode(line[len(prefix) :], type=into)
            except ValueError as error:
                raise LongplayError(f"The reader's answer is malformed: {one_line(str(error))}") from None
    logger.warning(
        "The reader said: %s", one_line(errors[-400:].decode(errors="replace"))
    )  # It may hold paths.
    raise LongplayError(f"The reader {children.ending(process)}, and printed no {prefix.strip(': ')}.")


def _start(command: Sequence[str], environment: Mapping[str, str] | None) -> "subprocess.Popen[bytes]":
    if children.find_program(command[0]) is None:
        raise UsageError(f"The reader's program {command[0]!r} was not found. Correct `reader` in [game].")
    variables = children.bare_environment(environment or {})
    return children.start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=variables)


def _each_line(pipe: IO[bytes], take: Callable[[bytes], None]) -> None:
    with contextlib.closing(pipe):
        while line := pipe.readline(_LONGEST_LINE):
            if line.strip():
                take(line)
