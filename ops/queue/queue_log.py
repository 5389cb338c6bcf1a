"""One process's view of the queue, and its way to append to it."""

import asyncio
import secrets
from pathlib import Path

from longplay.broker.follower import Follower
from longplay.broker.log import Log, Writer, subjects
from longplay.projections.queue import QueueState
from longplay.schemas.events import Body

SCOPE = "_queue"


class QueueLog:
    """The queue's events, as one process of some `kind` reads and writes them.

    Each process writes under a role of its own, so none fences out another. The fold settles races.
    """

    def __init__(self, log: Log, derived: Path, kind: str, save_every: int = 200) -> None:
        self.log, self.role = log, f"{kind}_{secrets.token_hex(8)}"
        self._follower = Follower(log, QueueState, subjects(SCOPE), derived, save_every=save_every)
        self._writer: Writer | None = None
        self._claiming = asyncio.Lock()

    async def state(self) -> QueueState:
        """The queue, with all that is in the log now."""
        return await self._follower.catch_up()

    async def append(self, body: Body) -> QueueState:
        """Appends an event and returns the queue with it, which alone can say whether it counted."""
        async with self._claiming:
            self._writer = self._writer or await self.log.claim(SCOPE, self.role)
        await self._writer.append(body)
        return await self.state()

    async def online(self, role: str | None) -> bool:
        """Whether the process with that role answers."""
        return role is not None and await self.log.presence.alive(SCOPE, role)
