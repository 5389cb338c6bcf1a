"""A run's pictures, read forwards: its footage, and its screenshots wherever those are newer."""

import contextlib
import io
import logging
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass

import av
from msgspec.structs import replace
from PIL import Image

from longplay.broker.blobs import MissingBlobError
from longplay.broker.source import Source
from longplay.consumers.video import stills
from longplay.consumers.video.planes import frame_of
from longplay.consumers.video.scene import HostTimeline
from longplay.consumers.video.shot import Shot
from longplay.schemas.base import Picture
from longplay.schemas.events import FootageRecorded

_SAME_MOMENT_MS = 1000
logger = logging.getLogger("longplay")


@dataclass(frozen=True, eq=False)
class GameFrame:
    """A picture of the game, with its time on the host's timeline."""

    at: int
    pixels: av.VideoFrame
    window: tuple[int, int]  # The size that gestures are measured in.


class FrameSource:
    """Finds the picture for each moment. It holds one piece of footage, and fetches none that is skipped.

    A piece is logged seconds after its first frame, so this reads the log apart from the edit.
    A game that `is_stepped` is shown by its screenshots, since its footage misses quick steps.
    """

    def __init__(self, source: Source, is_stepped: bool) -> None:
        self._is_stepped = is_stepped
        self._source, self._pieces = source, _pieces(source)
        self._started = False
        self._next: FootageRecorded | None = None
        self._window = (0, 0)
        self._times: list[int] = []  # Of the open piece's frames that are still to be decoded.
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._footage_frame: GameFrame | None = None
        self._screenshot: tuple[Picture, GameFrame | None] | None = None  # The last one opened.

    async def aclose(self) -> None:
        await self._pieces.aclose()

    async def at(self, shot: Shot, now: int) -> GameFrame | None:
        """The newest picture at that time in the video. Times must not go back."""
        time, scene = shot.moment(now), shot.scene
        try:
            await self._advance(time)
        except (MissingBlobError, stills.DamagedFootageError) as error:
            self._times = []
            logger.warning("%s The video goes on without it.", error)
        footage = self._footage_frame
        if not scene.screenshot:
            return footage
        taken, picture = scene.screenshot
        if footage and taken < footage.at + _SAME_MOMENT_MS and not self._is_stepped:
            return footage
        if not (self._screenshot and self._screenshot[0] == picture):
            pixels = await self._open(picture)
            window = scene.window or (picture.width, picture.height)
            frame = GameFrame(taken, pixels, window) if pixels else None
            self._screenshot = picture, frame
        return self._screenshot[1] or footage

    async def leave(self, shot: Shot) -> None:
        """Footage has no sound, so nothing of a shot is left to play."""

    async def _advance(self, time: int) -> None:
        """Decodes the footage up to that time."""
        if not self._started:
            self._started, self._next = True, await anext(self._pieces, None)
        if self._footage_frame is None and self._next and self._next.times[0] < time + _SAME_MOMENT_MS:
            time = max(time, self._next.times[0])  # The first frame comes just after the game opens.
        piece = None
        while self._next and self._next.times[0] <= time:
            piece, self._next = self._next, await anext(self._pieces, None)
        if piece:
            self._frames = stills.frames(await self._source.blob(piece.blob))
            self._times, self._window = list(piece.times), (max(1, piece.width), max(1, piece.height))
        while self._times and self._times[0] <= time:
            frame = next(self._frames, None)
            if frame is None:
                raise stills.DamagedFootageError("A piece of footage has too few frames.")
            self._footage_frame = GameFrame(self._times.pop(0), frame, self._window)

    async def _open(self, picture: Picture) -> av.VideoFrame | None:
        try:
            file = io.BytesIO(await self._source.blob(picture.blob))
            return frame_of(Image.open(file, formats=("JPEG", "PNG", "WEBP")))
        except (MissingBlobError, OSError, Image.DecompressionBombError) as error:
            logger.warning("A screenshot cannot be read, and the video goes on without it: %s", error)
            return None


async def _pieces(source: Source) -> AsyncGenerator[FootageRecorded]:
    """The pieces of footage, with their frames' times on the host's timeline."""
    timeline = HostTimeline()
    async with contextlib.aclosing(source.events()) as events:
        async for event in events:
            timeline.apply(event)
            piece = event.data
            if isinstance(piece, FootageRecorded) and piece.times:
                yield replace(piece, times=tuple(map(timeline.place, piece.times)))
