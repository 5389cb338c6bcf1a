"""nats-py's client, with a short path for the two kinds of message that are many: replies and deliveries.

The client passes each message through two queues and three tasks, and each write through another task.
Here a message goes from the socket straight to a function. Connecting, TLS, signing in, pings and
reconnecting stay the client's. This is the only code that knows the client's private names.
"""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from typing import Any

from nats import errors
from nats.aio.client import Client
from nats.aio.subscription import Subscription
from nats.protocol.parser import Parser

_READ_BYTES = 100_000

Handler = Callable[[bytes, bytes, bytes, bytes], None]  # Subject, reply subject, headers, payload.


def status_of(headers: bytes) -> bytes:
    """The status in a message's headers, such as `404 No Messages`. Empty if there is none."""
    return headers[: headers.find(b"\r\n")].partition(b" ")[2]


class Splitter(Parser):
    """A parser that cuts the stream into frames. The client's own gets those that have no handler."""

    def __init__(self, client: Client, handlers: dict[bytes, Handler]) -> None:
        self._handlers = handlers
        super().__init__(client)

    def reset(self) -> None:
        super().reset()
        self._pieces: list[bytes] = []
        self._missing = 0

    async def parse(self, data: bytes = b"") -> None:
        pieces = self._pieces
        if pieces:
            pieces.append(data)
            self._missing -= len(data)
            if self._missing > 0:
                return
            data, self._missing = b"".join(pieces), 0
            pieces.clear()
        start = 0
        while (line_end := data.find(b"\r\n", start)) >= 0:
            # MSG SUBJECT ID [REPLY] SIZE, or HMSG SUBJECT ID [REPLY] HEADERS_SIZE SIZE, or a bare line.
            body = line_end + 2
            words = data[start:body].split()
            has_headers = words[0] == b"HMSG"
            end = body + int(words[-1]) + 2 if has_headers or words[0] == b"MSG" else body
            if end > len(data):
                self._missing = end - len(data)
                break
            if end > body and (handle := self._handlers.get(words[2])):
                payload = body + int(words[-2]) if has_headers else body
                reply = words[3] if len(words) == (6 if has_headers else 5) else b""
                handle(words[1], reply, data[body:payload], data[payload : end - 2])
            else:
                await super().parse(data[start:end])
                if pieces is not self._pieces:  # The client has begun to reconnect.
                    return
            start = end
        if start < len(data):
            pieces.append(data[start:])


class Wire(Client):
    """The NATS client, with handlers that are called straight from the socket."""

    def __init__(self) -> None:
        super().__init__()
        self._handlers: dict[bytes, Handler] = {}
        self._ps = Splitter(self, self._handlers)
        self._replies: dict[bytes, asyncio.Future[bytes]] = {}
        self._numbers = itertools.count()
        self._inbox = ""

    @property
    def has_jetstream(self) -> bool:
        return bool(self._server_info.get("jetstream"))

    async def expect_replies(self) -> None:
        """Subscribes to the replies to `call`. Use it once, after connecting."""
        self.read_small()
        self._inbox = self.new_inbox()
        await self.handle(f"{self._inbox}.*", self._handle_reply)

    def read_small(self) -> None:
        """Shrinks asyncio's read buffer, which is so large that the allocator maps it anew for each read."""
        with contextlib.suppress(AttributeError):  # Another event loop's transport has no such setting.
            self._socket.max_size = _READ_BYTES

    @property
    def _socket(self) -> Any:
        """asyncio's transport, below any TLS. None between links."""
        writer = getattr(self._transport, "_bare_io_writer", None)
        return writer and writer.transport

    async def _process_connect_init(self) -> None:
        """Connects, and tells the stream of an upgrade to TLS. Else asyncio would warn at each close."""
        try:
            await super()._process_connect_init()
        finally:
            writer = getattr(self._transport, "_io_writer", None)
            if writer and writer.transport is not self._socket:
                writer._protocol._over_ssl = True

    async def _attempt_reconnect(self) -> None:
        """Drops the old link first. The client would wait to send what is left, even to a frozen peer."""
        old = self._socket
        if old and (not old.is_closing() or old.get_write_buffer_size()):
            old.abort()
        self._ps.reset()  # Of what was read since the link was given up.
        await super()._attempt_reconnect()

    async def handle(self, subject: str, handler: Handler) -> Subscription:
        subscription = await self.subscribe(subject)
        self._handlers[b"%d" % subscription._id] = handler
        return subscription

    async def stop_handling(self, subscription: Subscription) -> None:
        del self._handlers[b"%d" % subscription._id]
        await subscription.unsubscribe()

    async def call(
        self, subject: str, payload: bytes, timeout: float, headers: dict[str, str] | None = None
    ) -> bytes:
        """One request, and its reply's payload."""
        loop, inbox = asyncio.get_running_loop(), f"{self._inbox}.{next(self._numbers)}"
        reply: asyncio.Future[bytes] = loop.create_future()
        name = inbox.encode()
        self._replies[name] = reply
        timer = loop.call_later(timeout, _expire, reply)
        try:
            await self.publish(subject, payload, inbox, headers)
            return await reply
        finally:
            timer.cancel()
            del self._replies[name]

    def _handle_reply(self, subject: bytes, _: bytes, headers: bytes, payload: bytes) -> None:
        if (reply := self._replies.get(subject)) and not reply.done():
            if headers and status_of(headers).startswith(b"503"):
                reply.set_exception(errors.NoRespondersError())
            else:
                reply.set_result(payload)

    async def _flush_pending(self, force_flush: bool = False) -> None:
        """Writes at once, where the client would wake another task to."""
        if self.is_connected and self._transport and self._pending:
            self._transport.write(b"".join(self._pending))
            self._pending, self._pending_data_size = [], 0


def _expire(reply: asyncio.Future[bytes]) -> None:
    if not reply.done():
        reply.set_exception(errors.TimeoutError())
