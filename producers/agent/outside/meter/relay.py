"""A response on its way to the agent, and what is taken out of it on that way."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping

from longplay.producers.models import failures
from longplay.producers.models.lenient_json import dig, loads

_SHORTEST_KEY = 8  # A shorter one is a placeholder, such as a local server's, and may be a word of a reply.
_USAGE_LINE = re.compile(rb'^data:(.*"usage".*)\n', re.MULTILINE)


class Relay:
    """One response. The meter fills it, and never waits for the agent to read."""

    def __init__(self) -> None:
        self.status, self.headers = 0, dict[str, str]()
        self.begun = asyncio.Event()
        self.hung_up = asyncio.Event()  # The server sets this once the agent no longer listens.
        self._chunks: asyncio.Queue[bytes | None] = asyncio.Queue()

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.status, self.headers = status, dict(headers)
        self.begun.set()

    def send(self, chunk: bytes) -> None:
        if chunk and not self.hung_up.is_set():
            self._chunks.put_nowait(chunk)

    def end(self) -> None:
        self._chunks.put_nowait(None)

    async def chunks(self) -> AsyncIterator[bytes]:
        while (chunk := await self._chunks.get()) is not None:
            yield chunk


def error_without_key(content: bytes, key: str) -> bytes:
    """An error's body with `[key]` for the key, and for the ends of it that some providers quote."""
    text = content.decode(errors="surrogateescape")
    forms = [key, json.dumps(key)[1:-1], key.replace("/", r"\/")]
    return failures.without_secrets(text, forms).encode(errors="surrogateescape")


class KeyFilter:
    """Puts `[key]` in the key's place. It holds back only an end that may be the start of the key."""

    def __init__(self, key: str) -> None:
        self._key = key.encode() if len(key) >= _SHORTEST_KEY else b""
        self._held = b""

    def passed(self, chunk: bytes, is_last: bool = False) -> bytes:
        if not self._key:
            return chunk
        data, self._held = (self._held + chunk).replace(self._key, b"[key]"), b""
        if is_last or data.endswith(b"\n"):  # A key has no line break.
            return data
        size = next((size for size in range(len(self._key) - 1, 0, -1) if data.endswith(self._key[:size])), 0)
        data, self._held = data[: len(data) - size], data[len(data) - size :]
        return data


class UsageFilter:
    """Drops a Chat stream's chunk of usage. It has no choice, which would break a client that did not ask.

    It holds back only a line that has not ended, which no client could use.
    """

    def __init__(self) -> None:
        self._held = bytearray()

    def passed(self, chunk: bytes, is_last: bool = False) -> bytes:
        end = len(chunk) if is_last else chunk.rfind(b"\n") + 1
        if not (end or is_last):
            self._held += chunk
            return b""
        lines, self._held = bytes(self._held) + chunk[:end], bytearray(chunk[end:])
        return _USAGE_LINE.sub(lambda line: b"" if _is_only_usage(line[1]) else line[0], lines)


def _is_only_usage(data: bytes) -> bool:
    event = loads(data)
    return bool(dig(event, "usage")) and not (dig(event, "choices") or dig(event, "error"))
