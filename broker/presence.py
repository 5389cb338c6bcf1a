"""Presence: which roles are alive now. That is no fact about the past, so it is asked and not logged."""

import contextlib
from collections.abc import AsyncIterator

from nats import errors
from nats.aio.msg import Msg

from longplay.broker.connection import Connection


class Presence:
    """Requests and answers on `longplay-alive.RUN.ROLE`."""

    def __init__(self, connection: Connection) -> None:
        self._client = connection.client

    @contextlib.asynccontextmanager
    async def announce(self, run: str, role: str) -> AsyncIterator[None]:
        """Answers `alive` from this event loop, so a frozen process counts as gone."""

        async def answer(message: Msg) -> None:
            await self._client.publish(message.reply)

        subscription = await self._client.subscribe(f"longplay-alive.{run}.{role}", cb=answer)
        try:
            yield
        finally:
            with contextlib.suppress(errors.Error):  # With the connection gone, so is the subscription.
                await subscription.unsubscribe()

    async def alive(self, run: str, role: str, timeout: float = 3) -> bool:
        """Whether the role answers. It is False at once if the role's connection, or ours, has closed."""
        try:
            await self._client.call(f"longplay-alive.{run}.{role}", b"", timeout)
        except (errors.Error, OSError, TimeoutError):
            return False
        return True
