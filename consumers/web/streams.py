"""Server-sent events that carry state, not changes, so that a client that was away has missed nothing.

State is a few named parts. A message holds those that the client lacks, and its id holds a checksum of
each. So a client that comes back with its last id, even to a restarted server, is sent only what changed.
"""

import asyncio
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from longplay.schemas.errors import LongplayError

_RETRY_SECONDS = 2
_KEEP_ALIVE_SECONDS = 15

Parts = dict[str, Any]


class Topic:
    """Looks at most every `seconds`, however many clients ask."""

    def __init__(self, look: Callable[[], Awaitable[Parts]], seconds: float) -> None:
        self._look, self.seconds = look, seconds
        self._lock = asyncio.Lock()
        self._looked_at = -float("inf")
        self._parts: dict[str, msgspec.Raw] = {}

    async def parts(self) -> dict[str, msgspec.Raw]:
        async with self._lock:
            if time.monotonic() >= self._looked_at + self.seconds:
                parts = await self._look()
                self._parts = {name: msgspec.Raw(msgspec.json.encode(part)) for name, part in parts.items()}
                self._looked_at = time.monotonic()
            return self._parts


class EventStream(StreamingResponse):
    def __init__(self, request: Request, topic: Callable[[], Topic]) -> None:
        """`topic` is asked again for each look, so that a client does not keep one from being dropped."""
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(_messages(request, topic), headers=headers, media_type="text/event-stream")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The base class cancels when a client leaves, perhaps in a look that others wait for.
        await self.stream_response(send)


async def _messages(request: Request, find: Callable[[], Topic]) -> AsyncIterator[bytes]:
    has = set((request.headers.get("last-event-id") or request.query_params.get("after", "")).split("."))
    yield f"retry: {_RETRY_SECONDS * 1000}\n\n".encode()
    quiet_since = time.monotonic()
    while request.method == "GET" and not await request.is_disconnected():
        try:
            parts = await (topic := find()).parts()
        except (LongplayError, OSError) as error:
            yield b"event: problem\nid: -\ndata: %b\n\n" % msgspec.json.encode(str(error))
            has = set()
            await asyncio.sleep(_RETRY_SECONDS)
            continue
        sums = {name: f"{zlib.crc32(part, zlib.crc32(name.encode())):08x}" for name, part in parts.items()}
        if news := {name: part for name, part in parts.items() if sums[name] not in has}:
            has, quiet_since = set(sums.values()), time.monotonic()
            yield b"id: %b\ndata: %b\n\n" % (".".join(sums.values()).encode(), msgspec.json.encode(news))
        elif time.monotonic() > quiet_since + _KEEP_ALIVE_SECONDS:
            quiet_since = time.monotonic()
            yield b":\n\n"
        await asyncio.sleep(topic.seconds)
