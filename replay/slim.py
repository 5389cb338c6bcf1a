"""A run's log without its footage, which is most of its bytes and no part of its result."""

import contextlib
from collections.abc import AsyncGenerator

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.schemas import envelope
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.events import FootageOmitted, FootageRecorded, Lane


def without_footage(event: Event) -> Event:
    """The event, or a `footage.omitted` in its place. That keeps its id, so that no event seems lost."""
    if not isinstance(piece := event.data, FootageRecorded):
        return event
    body = FootageOmitted(piece.blob.sha256, piece.blob.size)
    return replace(event, kind=body.kind, v=body.v, data=body, raw=envelope.encode_data(body))


class Slim(Source):
    """A source whose footage is left out."""

    def __init__(self, source: Source) -> None:
        self.run, self._source = source.run, source

    async def raw_batches(
        self, lane: Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[Event]]:
        async with contextlib.aclosing(self._source.raw_batches(lane, follow)) as batches:
            async for batch in batches:
                yield [without_footage(event) for event in batch]

    async def blob(self, blob: Blob) -> bytes:
        return await self._source.blob(blob)
