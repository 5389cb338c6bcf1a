"""The index of a run's footage, which finds a frame for a turn that has no screenshot of its own."""

import bisect
import struct

from msgspec import Struct, field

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


class FootageIndex(Struct):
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
