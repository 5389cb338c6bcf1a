"""The overlay's subject. A message replaces the one before, so none is stored or sent again."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from nats import errors
from nats.aio.msg import Msg

from longplay.broker.connection import Connection

_BACKLOG = 64


def subject(run: str) -> str:
    return f"longplay-overlay.{run}"


class OverlayChannel:
    """The sending and receiving end of `longplay-overlay.RUN`."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._client = connection, connection.client

    async def publish(self, run: str, payload: bytes) -> bool:
        """Sends a message, unless the link is down. False once the server has denied this user that."""
        if self._connection.denies(subject(run)):
            return False
        with contextlib.suppress(errors.OutboundBufferLimitError, errors.ConnectionClosedError):
            await self._client.publish(subject(run), payload)
        return True

    @contextlib.asynccontextmanager
    async def subscribe(self, run: str = "*") -> AsyncIterator[asyncio.Queue[bytes]]:
        """The messages from now on. A slow reader loses the oldest."""
        queue: asyncio.Queue[bytes] = asyncio.Queue(_BACKLOG)

        async def receive(message: Msg) -> None:
            if queue.full():
                queue.get_nowait()
            queue.put_nowait(message.data)

        subscription = await self._client.subscribe(subject(run), cb=receive)
        try:
            await self._client.flush()
            yield queue
        finally:
            with contextlib.suppress(errors.Error):  # With the connection gone, so is the subscription.
                await subscription.unsubscribe()
