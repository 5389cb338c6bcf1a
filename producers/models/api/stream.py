"""A response's bytes, as server-sent events, lines of JSON or one body, made into one JSON value."""

import contextlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from typing import Any

from longplay.producers.models.lenient_json import MAX_RESPONSE_BYTES, dig, loads
from longplay.producers.models.provider import ProviderError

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


async def receive(chunks: AsyncIterator[bytes], content_type: str, assembler: Assembler | None) -> Any:
    """The response's JSON, or its text if it is not JSON, or the error that ended it. Raises ValueError.

    It raises ProviderError for a stream that just ends, with no stop reason.
    The first bytes say whether it is an event stream, since servers and proxies label those wrongly.
    """
    start, after_blanks = bytearray(), b""
    async for chunk in chunks:
        start += chunk
        after_blanks = (after_blanks + chunk).lstrip()
        if len(after_blanks) >= 16 or len(start) > MAX_RESPONSE_BYTES:
            break
    first, tail = bytes(start).removeprefix(b"\xef\xbb\xbf"), bytearray()
    events: AsyncGenerator[str | bytes, None]
    if assembler and "ndjson" in content_type:
        events = _lines(_streamed(first, chunks, tail))
    elif assembler and re.match(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry|error|):", start):
        events = _events(_streamed(first, chunks, tail))
    else:
        return _parsed(await read(_chained(first, chunks)))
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
        if stray := _stray_error(bytes(tail)) or last_text:
            return {"error": stray}
        raise ProviderError("transient", "The reply's stream ended before the reply did.")
    if len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) > MAX_RESPONSE_BYTES:
        raise TooLargeError(MAX_RESPONSE_BYTES)
    return body


async def read(chunks: AsyncIterable[bytes], limit: int = MAX_RESPONSE_BYTES) -> bytes:
    """A body that is not a stream. Raises TooLargeError."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > limit:
            raise TooLargeError(limit)
    return bytes(content)


async def _chained(first: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield first
    async for chunk in rest:
        yield chunk


async def _streamed(first: bytes, rest: AsyncIterator[bytes], tail: bytearray) -> AsyncIterator[bytes]:
    """A stream's chunks, within its limit. It keeps the last bytes in `tail`."""
    size = 0
    async for chunk in _chained(first, rest):
        size += len(chunk)
        if size > MAX_STREAM_BYTES:
            raise TooLargeError(MAX_STREAM_BYTES)
        tail[:] = (tail + chunk)[-_TAIL_BYTES:]
        yield chunk
    yield b"\n\n"  # Some servers leave out the line breaks after their last event.


async def _events(source: AsyncIterator[bytes]) -> AsyncGenerator[str, None]:
    """The data of each server-sent event."""
    import httpx2  # Only a request that is sent needs it.

    headers = {"content-type": "text/event-stream"}
    response = httpx2.Response(200, headers=headers, content=source, request=httpx2.Request("POST", "/"))
    try:
        async for event in httpx2.EventSource(response, MAX_RESPONSE_BYTES):
            if event.data.strip():
                yield event.data.strip()
    except httpx2.SSEError:
        raise TooLargeError(MAX_RESPONSE_BYTES) from None


async def _lines(source: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    pending = b""
    async for chunk in source:
        *lines, pending = (pending + chunk).split(b"\n")
        for line in filter(bytes.strip, lines):
            yield line
        if len(pending) > MAX_RESPONSE_BYTES:
            raise TooLargeError(MAX_RESPONSE_BYTES)


def _parsed(data: str | bytes) -> Any:
    """The data's JSON, or else its text."""
    return loads(data, otherwise=data if isinstance(data, str) else data.decode(errors="replace"))


def _stray_error(tail: bytes) -> Any:
    """An error that a server wrote as bare JSON, or in a field `error`, near the end of its stream."""
    blocks = (block.strip().removeprefix(b"error:") for block in re.split(rb"\r?\n\r?\n", tail))
    return next(filter(None, (stated_error(_parsed(block)) for block in blocks)), None)
