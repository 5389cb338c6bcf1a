"""Running a reader, which is a program that prints a game's state, and following what it prints.

docs/games/stronghold.md has the format of its lines.
"""

import logging
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, Generic, Literal, TypeVar

import msgspec

from longplay.broker.system import children
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

T = TypeVar("T")
logger = logging.getLogger("longplay")

_EXPIRY_SECONDS = 1.5
_SLOWEST_CAPTURE_SECONDS = 1.0
_SILENCE_SECONDS = 10  # With no valid sample for so long, a wait for one gives up.
_LONGEST_LINE = 4 * 2**20
_FINAL_STATUSES = {
    "game_exiting": "The game is closing.",
    "game_exited": "The game has exited.",
    "stream_closed": "The reader has stopped.",
}


class _ShownText(msgspec.Struct):
    text: str = ""
    channel: str = ""


class _ReaderLine(msgspec.Struct):
    """One line of the reader's. Its times are milliseconds of Unix time, on this machine's clock."""

    status: str
    observation: dict[str, Any] | None = None
    generation: int = 0
    capture_started_unix_ms: float | None = None
    captured_unix_ms: float | None = None
    valid_until_unix_ms: float | None = None
    events: list[_ShownText] = []

    def capture_times(self) -> tuple[float, float]:
        """When the capture began and when it ended, on `time.monotonic`."""
        ended = _monotonic(self.captured_unix_ms, latest=time.monotonic())
        return _monotonic(self.capture_started_unix_ms, latest=ended), ended


@dataclass(frozen=True)
class ReaderSample(Generic[T]):
    """One valid observation. Its times are on `time.monotonic`."""

    seen: T
    began: float  # It shows all that the game had done by then.
    at: float
    expires: float


@dataclass(frozen=True)
class ReaderMessage:
    """A message that has just appeared on the game's screen."""

    channel: str
    text: str
    began: float  # When the capture that first showed it began.


class StreamReader(Generic[T]):
    """A running reader, and its newest sample. Safe to use from any thread.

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
        expiry_seconds: float = _EXPIRY_SECONDS,
    ) -> None:
        self._parse, self._expiry_seconds = parse, expiry_seconds
        self._on_sample, self._on_diagnostic, self._on_message = on_sample, on_diagnostic, on_message
        self._changed = threading.Condition()
        self._latest: ReaderSample[T] | UnreadableError
        self._latest = UnreadableError("unavailable", "No sample has come yet.")
        self._end_reason: str | None = None
        self._generation: int | None = None
        self._showing: set[tuple[str, str]] = set()
        self.lines = self.valid_lines = 0
        self.last_diagnostic = ""  # It may hold paths, so it is not for the model.
        self._process = _start(command, environment)
        self._diagnostics_thread = threading.Thread(target=self._follow_diagnostics, daemon=True)
        self._diagnostics_thread.start()
        threading.Thread(target=self._follow_samples, daemon=True).start()

    def now(self) -> ReaderSample[T]:
        """The newest line, if it is valid and has not expired. Never the last good one."""
        with self._changed:
            self._require_running()
            latest = self._latest
        if isinstance(latest, UnreadableError):
            raise UnreadableError(latest.status, str(latest))
        if time.monotonic() > latest.expires:
            raise UnreadableError("stale", "The reader's newest sample has expired.")
        return latest

    def after(self, moment: float, timeout: float = _SILENCE_SECONDS) -> ReaderSample[T]:
        """Waits for a valid sample whose capture began after that moment."""
        deadline = max(moment, time.monotonic()) + timeout
        with self._changed:
            while True:
                problem = UnreadableError("stale", "The reader gives no new samples.")
                try:
                    sample = self.now()
                    if sample.began > moment:
                        return sample
                except UnreadableError as error:
                    problem = error
                if time.monotonic() >= deadline:
                    raise problem
                self._changed.wait(deadline - time.monotonic())

    def await_lines(self, count: int, timeout: float = 60) -> None:
        """Waits until that many lines have come, valid or not."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._end_reason or self.lines >= count, timeout):
                raise LongplayError(f"The reader printed no samples in {timeout:g} s.")
            self._require_running()

    def until(self, holds: Callable[[T], object], seconds: float) -> T | None:
        """The first sample from now on in which it holds. None once two taken `seconds` on still say no.

        The first sample after a stall may come before the game has handled the input that was waiting.
        """
        moment = time.monotonic()
        deadline = moment + seconds
        late_samples = 0
        while late_samples < 2:
            sample = self.after(moment)
            if holds(sample.seen):
                return sample.seen
            moment = sample.began
            if moment >= deadline:
                late_samples += 1
        return None

    def showing(self) -> list[str]:
        """The messages that the newest line has on the screen."""
        return sorted(text for _, text in self._showing)

    def close(self) -> None:
        self._end("The game was closed.")
        children.end(self._process)

    def _require_running(self) -> None:
        if self._end_reason:
            raise GameExitedError(self._end_reason)

    def _follow_samples(self) -> None:
        try:
            for data in _lines_of(self._process.stdout):
                self._take(data)
            self._diagnostics_thread.join(1)  # So that `last_diagnostic` can explain the end.
        finally:
            self._end(f"The reader {children.ending(self._process) or 'has stopped'}.")

    def _follow_diagnostics(self) -> None:
        for data in _lines_of(self._process.stderr):
            line = data.decode(errors="replace").strip()
            self.last_diagnostic = one_line(line)
            self._on_diagnostic(line)

    def _end(self, reason: str) -> None:
        with self._changed:
            self._end_reason = self._end_reason or reason
            self._changed.notify_all()

    def _take(self, data: bytes) -> None:
        """Handles one line, which becomes the newest sample or the reason that there is none."""
        latest: ReaderSample[T] | UnreadableError
        try:
            raw = msgspec.json.decode(data, type=dict[str, Any])
            line = msgspec.convert(raw, _ReaderLine) if "status" in raw else _ReaderLine("ok", raw)
            if line.status in _FINAL_STATUSES:
                self._end(_FINAL_STATUSES[line.status])
                return
            self._pass_on_messages(line)  # Also those of a capture that is too slow to be a sample.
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
            self.lines += 1
            if isinstance(latest, ReaderSample):
                self.valid_lines += 1
            self._changed.notify_all()

    def _sample(self, line: _ReaderLine) -> ReaderSample[T]:
        if line.status != "ok" or line.observation is None:
            status: Literal["stale", "unavailable"] = "stale" if line.status == "stale" else "unavailable"
            raise UnreadableError(status, f"The reader says {one_line(line.status, 40)}.")
        began, ended = line.capture_times()
        if ended - began > _SLOWEST_CAPTURE_SECONDS:
            raise UnreadableError("stale", f"The capture took {ended - began:.1f} s.")
        expires = _monotonic(line.valid_until_unix_ms, latest=ended + self._expiry_seconds)
        return ReaderSample(self._parse(line.observation), began, ended, expires)

    def _pass_on_messages(self, line: _ReaderLine) -> None:
        """Passes on the line's new messages. A new generation announces again all that is still showing."""
        if line.observation is None:
            return
        repeated = self._showing if line.generation != self._generation else set()
        shown = msgspec.convert(line.observation.get("visible_messages") or [], list[_ShownText])
        self._generation = line.generation
        self._showing = {(message.channel, message.text.strip()) for message in shown}
        began, _ = line.capture_times()
        for channel, text in dict.fromkeys((event.channel, event.text.strip()) for event in line.events):
            if text and (channel, text) not in repeated:
                self._on_message(ReaderMessage(channel, text, began))


def _monotonic(unix_ms: float | None, latest: float) -> float:
    """A reader's time on `time.monotonic`, or `latest` if it gives none or a later one."""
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
    # Its own words may hold paths, so they go to the log and not into the error, which a model may read.
    logger.warning("The reader said: %s", one_line(errors[-400:].decode(errors="replace")))
    raise LongplayError(f"The reader {children.ending(process)}, and printed no {prefix.strip(': ')}.")


def _start(command: Sequence[str], environment: Mapping[str, str] | None) -> "subprocess.Popen[bytes]":
    if children.find_program(command[0]) is None:
        raise UsageError(f"The reader's program {command[0]!r} was not found. Correct `reader` in [game].")
    variables = children.bare_environment(environment or {})
    return children.start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=variables)


def _lines_of(pipe: IO[bytes] | None) -> Iterator[bytes]:
    """Each line that is not blank, until the pipe ends. One that is too long comes in pieces."""
    assert pipe
    with pipe:
        while line := pipe.readline(_LONGEST_LINE):
            if line.strip():
                yield line
