"""The index of a run's footage, which finds a frame for a turn that has no screenshot of its own."""

import bisect
import math
import struct

from msgspec import Struct, field

from longplay.broker.log import subjects
from longplay.consumers.followers import RunFollower
from longplay.consumers.web.index import RunIndex
from longplay.projections.timeline import Timeline
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.events import FootageRecorded

_ROW = struct.Struct(">q32sQQI")  # A piece's time, hash and size, and the place and count of its frames.
_FRAME = struct.Struct(">I")  # In milliseconds after its piece's first.


class Still(Struct, frozen=True):
    """The last frame of a piece up to `ms` after its first."""

    blob: Blob
    ms: int


class _Pieces(Struct):
    """The pieces of footage and the times of their frames, packed, since a long run has very many."""

    rows: bytearray = field(default_factory=bytearray)
    frames: bytearray = field(default_factory=bytearray)

    def apply(self, event: Event) -> None:
        piece = event.data
        if isinstance(piece, FootageRecorded) and piece.times:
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


def still_of(blob: Blob, first: int, at: int, timeline: Timeline) -> Still | None:
    """The frame that was taken `at` that time. None if the timeline's screenshot is as new."""
    return None if timeline.screen and timeline.screen.at >= at else Still(blob, at - first)


class FootageIndex:
    """The footage of one run. It is first read when a past turn is shown."""

    def __init__(self, index: RunIndex) -> None:
        self._index = index
        select = subjects(index.run, "feed", "host", FootageRecorded.kind)
        self._follower = RunFollower(index.log, _Pieces, select, index.folder, save_every=1)

    async def still(self, timeline: Timeline) -> Still | None:
        """The game at the timeline's last word from the host. In a run's last turn, its last frame."""
        index = self._index
        if not timeline.agent.run.game.pictures:
            return None
        is_last = timeline.turn.number == index.head.timeline.turn.number
        pieces = await self._follower.catch_up_with(index.source, index.stamp, "feed")
        found = pieces.newest(math.inf if is_last else timeline.host_at)
        return still_of(*found, timeline) if found else None
