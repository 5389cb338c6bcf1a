"""Server-sent events that carry state, not changes, so that a client that was away has missed nothing.

State is a few named parts. A message holds those that the client lacks, and its id holds a checksum of
each. So a client that comes back with its last id, even to a restarted server, is sent only what changed.
"""

import asyncio
import math
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from longplay.schemas.errors import LongplayError

_RETRY_SECONDS = 2
_KEEP_ALIVE_SECONDS = 15
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}

StateParts = dict[str, Any]


class Topic:
    """A state that clients follow. It calls `look` at most every `seconds`, however many of them ask."""

    def __init__(self, look: Callable[[], Awaitable[StateParts]], seconds: float) -> None:
        self._look, self.seconds = look, seconds
        self._lock = asyncio.Lock()
        self._looked_at = -math.inf
        self._parts: dict[str, msgspec.Raw] = {}

    async def parts(self) -> dict[str, msgspec.Raw]:
        """Each part of the state, as JSON."""
        async with self._lock:
            if time.monotonic() >= self._looked_at + self.seconds:
                parts = await self._look()
                self._parts = {name: msgspec.Raw(msgspec.json.encode(part)) for name, part in parts.items()}
                self._looked_at = time.monotonic()
            return self._parts


def stream_route(address: str, find: Callable[..., Topic]) -> Route:
    """A route that sends a topic.

    `find` gets the address's parameters. It is called for each look, so no client keeps a topic in memory.
    """

    async def respond(request: Request) -> StreamingResponse:
        return _EventStream(_messages(request, find), 200, _HEADERS, "text/event-stream")

    return Route(address, respond)


class _EventStream(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The base class cancels when a client leaves, perhaps in a look that others wait for.
        await self.stream_response(send)


async def _messages(request: Request, find: Callable[..., Topic]) -> AsyncIterator[bytes]:
    last_id = request.headers.get("last-event-id") or request.query_params.get("after", "")
    client_has = set(last_id.split("."))
    yield f"retry: {_RETRY_SECONDS * 1000}\n\n".encode()
    quiet_since = time.monotonic()
    while request.method == "GET" and not await request.is_disconnected():
        try:
            topic = find(**request.path_params)
            parts = await topic.parts()
        except (LongplayError, OSError) as error:
            yield b"event: problem\nid: -\ndata: %b\n\n" % msgspec.json.encode(str(error))
            client_has = set()
            await asyncio.sleep(_RETRY_SECONDS)
            continue
        sums = {name: f"{zlib.crc32(part, zlib.crc32(name.encode())):08x}" for name, part in parts.items()}
        changed = {name: part for name, part in parts.items() if sums[name] not in client_has}
        if changed:
            client_has, quiet_since = set(sums.values()), time.monotonic()
            yield b"id: %b\ndata: %b\n\n" % (".".join(sums.values()).encode(), msgspec.json.encode(changed))
        elif time.monotonic() > quiet_since + _KEEP_ALIVE_SECONDS:
            quiet_since = time.monotonic()
            yield b":\n\n"
        await asyncio.sleep(topic.seconds)
