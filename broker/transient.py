"""The messages that are never stored, since they say nothing of the past: presence, and the overlay."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from nats import errors
from nats.aio.msg import Msg

from longplay.broker.connection import Connection


@dataclass
class Presence:
    """Which roles are alive now: requests and answers on `longplay-alive.RUN.ROLE`."""

    _connection: Connection

    @contextlib.asynccontextmanager
    async def announce(self, run: str, role: str) -> AsyncIterator[None]:
        """Answers `alive` from this event loop, so a frozen process counts as gone."""

        async def answer(message: Msg) -> None:
            await self._connection.client.publish(message.reply)

        subscription = await self._connection.client.subscribe(f"longplay-alive.{run}.{role}", cb=answer)
        try:
            yield
        finally:
            with contextlib.suppress(errors.Error):  # With the connection gone, so is the subscription.
                await subscription.unsubscribe()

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


@dataclass
class OverlayChannel:
    """The subject `longplay-overlay.RUN`. A message replaces the one before, so none is sent again."""

    _connection: Connection

    async def publish(self, run: str, payload: bytes) -> bool:
        """Sends a message, unless the link is down. False once the server has denied this user that."""
        subject = f"longplay-overlay.{run}"
        if self._connection.denies(subject):
            return False
        with contextlib.suppress(errors.OutboundBufferLimitError, errors.ConnectionClosedError):
            await self._connection.client.publish(subject, payload)
        return True
