"""A response's bytes, as server-sent events, lines of JSON or one body, made into one JSON value."""

import contextlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from dataclasses import dataclass
from typing import Any

from longplay.producers.models.lenient_json import MAX_RESPONSE_BYTES, dig, loads

MODEL_FACING = False
MAX_STREAM_BYTES = 256 * 2**20  # Each token may come in an event of several hundred bytes.
_TAIL_BYTES = 8192


class Assembler(ABC):
    """Builds, from the events of one stream, the body that its API sends when it does not stream."""

    closed = False  # The stream's last event has come, so the rest of the response is not waited for.

    @abstractmethod
    def add(self, event: Any) -> None:
        """Takes one event's JSON, or its text if it is not JSON. It never raises."""

    @abstractmethod
    def whole(self) -> dict[str, Any] | None:
        """The body, with any error where `error_of` finds it. None if the stream has no ending yet."""


class Pieces(list[str]):
    """A text that comes in deltas. Adding each to a string would take quadratic time."""


def joined(value: Any) -> Any:
    """The JSON value, with a string in place of each `Pieces`."""
    if isinstance(value, Pieces):
        return "".join(value)
    if isinstance(value, dict):
        return {name: joined(item) for name, item in value.items()}
    return [joined(item) for item in value] if isinstance(value, list) else value


def stated_error(event: Any) -> Any:
    """The error that an event reports, in any of the usual shapes, or None."""
    if error := dig(event, "error") or dig(event, 0, "error"):
        return error
    return event if isinstance(dig(event, "message"), str) and "choices" not in event else None


class TooLargeError(ValueError):
    """A response has passed its limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"it is larger than {limit // 2**20} MiB")


@dataclass(frozen=True)
class Unfinished:
    """A stream that ended with no stop reason. `stray` is an error that it gave in some other form."""

    stray: Any = None


async def receive(chunks: AsyncIterator[bytes], content_type: str, assembler: Assembler | None) -> Any:
    """The response's JSON, or its text if it is not JSON, or `Unfinished`. Raises ValueError.

    The first bytes say whether it is an event stream, since servers and proxies label those wrongly.
    """
    start, after_blanks = bytearray(), b""
    async for chunk in chunks:
        start += chunk
        after_blanks = (after_blanks + chunk).lstrip()
        if len(after_blanks) >= 16 or len(start) > MAX_RESPONSE_BYTES:
            break
    source = _Chunks(bytes(start), chunks)
    events: AsyncGenerator[str | bytes, None]
    if assembler and "ndjson" in content_type:
        events = _lines(source)
    elif assembler and re.match(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry|error|):", start):
        events = _events(source)
    else:
        return _parsed(await read(source))
    last_text = None
    async with contextlib.aclosing(events):
        async for data in events:
            event = _parsed(data)
            if isinstance(event, str) and event.startswith("{"):
                raise ValueError("a part of its stream is not JSON")  # The reply would have a gap.
            assembler.add(event)
            if assembler.closed:
                break
            last_text = f"The stream ended with: {event}" if isinstance(event, str) else None
    if (body := assembler.whole()) is None:
        return Unfinished(_stray_error(source.tail) or last_text)
    if len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) > MAX_RESPONSE_BYTES:
        raise TooLargeError(MAX_RESPONSE_BYTES)
    return body


async def read(chunks: AsyncIterable[bytes]) -> bytes:
    """A body that is not a stream. Raises TooLargeError."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > MAX_RESPONSE_BYTES:
            raise TooLargeError(MAX_RESPONSE_BYTES)
    return bytes(content)


class _Chunks:
    """A response's chunks from its start, within the limit for a stream. `tail` is the last of them."""

    def __init__(self, start: bytes, rest: AsyncIterator[bytes]) -> None:
        self._start, self._rest = start.removeprefix(b"\xef\xbb\xbf"), rest
        self._size = 0
        self.tail = b""

    def __aiter__(self) -> "_Chunks":
        return self

    async def __anext__(self) -> bytes:
        chunk = self._start or await anext(self._rest)
        self._start = b""
        self._size += len(chunk)
        if self._size > MAX_STREAM_BYTES:
            raise TooLargeError(MAX_STREAM_BYTES)
        self.tail = (self.tail + chunk)[-_TAIL_BYTES:]
        return chunk


async def _events(source: _Chunks) -> AsyncGenerator[str, None]:
    """The data of each server-sent event."""
    import httpx2  # Only a request that is sent needs it.

    async def ended() -> AsyncIterator[bytes]:
        async for chunk in source:
            yield chunk
        yield b"\n\n"  # Some servers leave out the blank line after their last event.

    headers = {"content-type": "text/event-stream"}
    response = httpx2.Response(200, headers=headers, content=ended(), request=httpx2.Request("POST", "/"))
    try:
        async for event in httpx2.EventSource(response, MAX_RESPONSE_BYTES):
            if event.data.strip():
                yield event.data.strip()
    except httpx2.SSEError:
        raise TooLargeError(MAX_RESPONSE_BYTES) from None


async def _lines(source: _Chunks) -> AsyncGenerator[bytes, None]:
    pending = b""
    async for chunk in source:
        *lines, pending = (pending + chunk).split(b"\n")
        for line in filter(bytes.strip, lines):
            yield line
        if len(pending) > MAX_RESPONSE_BYTES:
            raise TooLargeError(MAX_RESPONSE_BYTES)
    if pending.strip():
        yield pending


def _parsed(data: str | bytes) -> Any:
    """The data's JSON, or else its text."""
    return loads(data, otherwise=data if isinstance(data, str) else data.decode(errors="replace"))


def _stray_error(tail: bytes) -> Any:
    """An error that a server wrote as bare JSON, or in a field `error`, near the end of its stream."""
    blocks = (block.strip().removeprefix(b"error:") for block in re.split(rb"\r?\n\r?\n", tail))
    return next(filter(None, (stated_error(_parsed(block)) for block in blocks)), None)
