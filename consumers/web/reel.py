"""Finds the frame of a run's footage for a moment, since few turns have a screenshot of their own.

This list of pieces is made when a past turn is first shown.
"""

import asyncio
import bisect
import struct
from collections.abc import AsyncIterator

from msgspec import Struct, field

from longplay.broker import files
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun
from longplay.consumers.web.cursor import Cursor
from longplay.consumers.web.index import RunIndex
from longplay.projections.chronicle import Chronicle
from longplay.projections.fold import Gate
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.events import FootageRecorded

_ROW = struct.Struct(">qq32sQ")  # The times of a piece's first and last frames, its hash and its size.


class Still(Struct, frozen=True):
    """The last frame of a piece up to `ms` after its first."""

    blob: Blob
    ms: int


class _Pieces(Struct):
    rows: bytearray = field(default_factory=bytearray)
    gate: Gate = field(default_factory=Gate)
    cursor: Cursor = Cursor()


def still_of(blob: Blob, first: int, until: int, chronicle: Chronicle) -> Still | None:
    """None if the chronicle's screenshot is as new."""
    return None if chronicle.screen and chronicle.screen.at >= until else Still(blob, until - first)


class Reel:
    def __init__(self, log: Log, index: RunIndex) -> None:
        self._log, self._index = log, index
        self._path = index.folder / "footage.json"
        self._pieces: _Pieces | None = None
        self._lock = asyncio.Lock()

    async def still(self, chronicle: Chronicle) -> Still | None:
        """The game at the chronicle's last word from the host."""
        if not chronicle.progress.run.game.pictures:
            return None
        async with self._lock:
            rows = (await self._caught_up()).rows
        starts = range(0, len(rows), _ROW.size)
        count = bisect.bisect_right(starts, chronicle.host_at, key=lambda at: _ROW.unpack_from(rows, at)[0])
        if not count:
            return None
        first, last, digest, size = _ROW.unpack_from(rows, starts[count - 1])
        return still_of(Blob(digest.hex(), size), first, min(last, chronicle.host_at), chronicle)

    async def _caught_up(self) -> _Pieces:
        index = self._index
        pieces = self._pieces = self._pieces or files.load(self._path, _Pieces) or _Pieces()
        before = pieces.cursor
        if isinstance(index.source, LoggedRun):
            select = subjects(index.run, "feed", "host", FootageRecorded.kind)
            newest = await self._log.last(select)
            if (standing := await before.standing(self._log, newest)) == "lost":
                pieces = self._pieces = _Pieces()
            if newest and standing != "current":
                await _read(pieces, self._log.batches(select, pieces.cursor.seq))
        elif before != index.head.cursor:
            pieces = self._pieces = _Pieces()
            await _read(pieces, index.source.batches("feed"))
            pieces.cursor = index.head.cursor
        if pieces.cursor != before:
            files.try_save(self._path, pieces)
        return pieces


async def _read(pieces: _Pieces, batches: AsyncIterator[list[Event]]) -> None:
    async for batch in batches:
        for event in batch:
            if isinstance(piece := event.data, FootageRecorded) and piece.times and pieces.gate.admits(event):
                digest = bytes.fromhex(piece.blob.sha256)
                pieces.rows += _ROW.pack(piece.times[0], piece.times[-1], digest, piece.blob.size)
        pieces.cursor = Cursor.at(batch[-1])
