"""Finds the frame of a run's footage for a moment, since few turns have a screenshot of their own.

This list of pieces is made when a past turn is first shown.
"""

import asyncio
import bisect
import math
import struct
from collections.abc import AsyncIterator

from msgspec import Struct, field

from longplay.broker import snapshots
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun
from longplay.consumers.web.cursor import Cursor
from longplay.consumers.web.index import RunIndex
from longplay.projections.timeline import Timeline
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.events import FootageRecorded

_ROW = struct.Struct(">q32sQQI")  # A piece's time, hash and size, and the place and count of its frames.
_FRAME = struct.Struct(">I")  # In milliseconds after its piece's first.


class Still(Struct, frozen=True):
    """The last frame of a piece up to `ms` after its first."""

    blob: Blob
    ms: int


class _Pieces(Struct):
    rows: bytearray = field(default_factory=bytearray)
    frames: bytearray = field(default_factory=bytearray)
    gate: EpochFilter = field(default_factory=EpochFilter)
    cursor: Cursor = Cursor()

    def add(self, piece: FootageRecorded) -> None:
        first, digest = piece.times[0], bytes.fromhex(piece.blob.sha256)
        self.rows += _ROW.pack(first, digest, piece.blob.size, len(self.frames), len(piece.times))
        for at in piece.times:
            self.frames += _FRAME.pack(min(max(0, at - first), 2**31))

    def newest(self, until: float) -> tuple[Blob, int, int] | None:
        """The piece with the newest frame up to a time, the piece's own time, and that frame's."""
        starts = range(0, len(self.rows), _ROW.size)
        before = bisect.bisect_right(starts, until, key=lambda at: _ROW.unpack_from(self.rows, at)[0])
        if not before:
            return None
        first, digest, size, place, count = _ROW.unpack_from(self.rows, starts[before - 1])
        times = (first + ms for (ms,) in _FRAME.iter_unpack(self.frames[place : place + count * _FRAME.size]))
        return Blob(digest.hex(), size), first, max(at for at in times if at <= until)


def still_of(blob: Blob, first: int, at: int, chronicle: Timeline) -> Still | None:
    """The frame that was taken `at` that time. None if the chronicle's screenshot is as new."""
    return None if chronicle.screen and chronicle.screen.at >= at else Still(blob, at - first)


class FootageIndex:
    def __init__(self, log: Log, index: RunIndex) -> None:
        self._log, self._index = log, index
        self._path = index.folder / "footage.json"
        self._pieces: _Pieces | None = None
        self._lock = asyncio.Lock()

    async def still(self, chronicle: Timeline) -> Still | None:
        """The game at the chronicle's last word from the host. In a run's last turn, its last frame."""
        if not chronicle.progress.run.game.pictures:
            return None
        is_last = chronicle.turn.number == self._index.head.chronicle.turn.number
        async with self._lock:
            found = (await self._caught_up()).newest(math.inf if is_last else chronicle.host_at)
        return still_of(*found, chronicle) if found else None

    async def _caught_up(self) -> _Pieces:
        index = self._index
        pieces = self._pieces = self._pieces or snapshots.load(self._path, _Pieces) or _Pieces()
        before = pieces.cursor
        if isinstance(index.source, LoggedRun):
            select = subjects(index.run, "feed", "host", FootageRecorded.kind)
            newest = await self._log.last(select)
            if (standing := await before.standing(self._log, newest)) == "lost":
                pieces = self._pieces = _Pieces()
            if newest and standing != "current":
                await _read(pieces, self._log.raw_batches(select, pieces.cursor.seq))
        elif before != index.head.cursor:
            pieces = self._pieces = _Pieces()
            await _read(pieces, index.source.raw_batches("feed"))
            pieces.cursor = index.head.cursor
        if pieces.cursor != before:
            snapshots.try_save(self._path, pieces)
        return pieces


async def _read(pieces: _Pieces, batches: AsyncIterator[list[Event]]) -> None:
    async for batch in batches:
        for event in batch:
            if isinstance(piece := event.data, FootageRecorded) and piece.times and pieces.gate.admits(event):
                pieces.add(piece)
        pieces.cursor = Cursor.at(batch[-1])
