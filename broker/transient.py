"""The messages that are never stored, since they say nothing of the past: presence, and the overlay."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

from nats import errors
from nats.aio.msg import Msg

from longplay.broker.connection import Connection

_BACKLOG = 64


@dataclass(frozen=True)
class _Channel:
    _connection: Connection

    @contextlib.asynccontextmanager
    async def _receiving(
        self, subject: str, receive: Callable[[Msg], Awaitable[None]]
    ) -> AsyncIterator[None]:
        subscription = await self._connection.client.subscribe(subject, cb=receive)
        try:
            yield
        finally:
            with contextlib.suppress(errors.Error):  # With the connection gone, so is the subscription.
                await subscription.unsubscribe()


class Presence(_Channel):
    """Which roles are alive now: requests and answers on `longplay-alive.RUN.ROLE`."""

    def announce(self, run: str, role: str) -> contextlib.AbstractAsyncContextManager[None]:
        """Answers `alive` from this event loop, so a frozen process counts as gone."""

        async def answer(message: Msg) -> None:
            await self._connection.client.publish(message.reply)

        return self._receiving(f"longplay-alive.{run}.{role}", answer)

    async def alive(self, run: str, role: str, timeout: float = 3) -> bool:
        """Whether the role answers. It is False at once if the role's connection, or ours, has closed."""
        try:
            await self._connection.client.call(f"longplay-alive.{run}.{role}", b"", timeout)
        except (errors.Error, OSError, TimeoutError):
            return False
        return True

    async def until_gone(self, run: str, role: str) -> None:
        """Waits for as long as the role answers."""
        while await self.alive(run, role):
            await asyncio.sleep(0.1)


class OverlayChannel(_Channel):
    """Both ends of `longplay-overlay.RUN`. A message replaces the one before, so none is sent again."""

    async def publish(self, run: str, payload: bytes) -> bool:
        """Sends a message, unless the link is down. False once the server has denied this user that."""
        subject = f"longplay-overlay.{run}"
        if self._connection.denies(subject):
            return False
        with contextlib.suppress(errors.OutboundBufferLimitError, errors.ConnectionClosedError):
            await self._connection.client.publish(subject, payload)
        return True

    @contextlib.asynccontextmanager
    async def subscribe(self, run: str = "*") -> AsyncIterator[asyncio.Queue[bytes]]:
        """The messages from now on. A slow reader loses the oldest."""
        queue: asyncio.Queue[bytes] = asyncio.Queue(_BACKLOG)

        async def receive(message: Msg) -> None:
            if queue.full():
                queue.get_nowait()
            queue.put_nowait(message.data)

        async with self._receiving(f"longplay-overlay.{run}", receive):
            await self._connection.client.flush()
            yield queue
