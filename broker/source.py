"""One run's events and blobs, wherever they are kept."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol

from longplay.broker.log import Log, subjects
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.events import Lane


class Source(Protocol):
    @property
    def run(self) -> str: ...

    def batches(self, lane: Lane | None = None, follow: bool = False) -> AsyncIterator[list[Event]]:
        """In the log's order. With `follow`, a run in the broker never ends by itself."""

    async def blob(self, blob: Blob) -> bytes: ...


@dataclass(frozen=True)
class LoggedRun:
    """A run in the broker."""

    log: Log
    run: str

    def batches(self, lane: Lane | None = None, follow: bool = False) -> AsyncIterator[list[Event]]:
        return self.log.batches(subjects(self.run, lane), follow=follow)

    async def blob(self, blob: Blob) -> bytes:
        return await self.log.blobs.get(self.run, blob)
