"""One run's events and blobs, wherever they are kept."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from longplay.broker.follower import View
from longplay.broker.log import Log, subjects
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.events import Lane


class _RunView(View, Protocol):
    @property
    def lane(self) -> Any: ...


V = TypeVar("V", bound=_RunView)


class Source(ABC):
    """A run's log, in the broker or in an export."""

    run: str

    @abstractmethod
    def raw_batches(self, lane: Lane | None = None, follow: bool = False) -> AsyncGenerator[list[Event]]:
        """All that is stored, in order, repeated and fenced events too. It is for copying and checking.

        With `follow`, a run in the broker never ends. An empty batch says that it has caught up.
        """

    @abstractmethod
    async def blob(self, blob: Blob) -> bytes:
        """The bytes that a blob names."""

    async def events(self, lane: Lane | None = None) -> AsyncGenerator[Event]:
        """The events that count, in order."""
        epochs = EpochFilter()
        async with contextlib.aclosing(self.raw_batches(lane)) as batches:
            async for batch in batches:
                for event in filter(epochs.admits, batch):
                    yield event

    async def fold(self, view: V) -> V:
        """Applies all of the run so far to a projection, and returns that."""
        async for event in self.events(view.lane):
            view.apply(event)
        return view


@dataclass(frozen=True)
class LoggedRun(Source):
    """A run in the broker."""

    log: Log
    run: str

    def raw_batches(self, lane: Lane | None = None, follow: bool = False) -> AsyncGenerator[list[Event]]:
        return self.log.raw_batches(subjects(self.run, lane), follow=follow)

    async def blob(self, blob: Blob) -> bytes:
        return await self.log.blobs.get(self.run, blob)
