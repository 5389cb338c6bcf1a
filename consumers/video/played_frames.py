"""An emulated run's pictures and sound, from an emulator that plays the logged inputs again."""

from typing import Protocol

from PIL import Image

from longplay.consumers.video.frame_source import GameFrame
from longplay.consumers.video.mp4 import SAMPLE_RATE
from longplay.consumers.video.planes import frame_of
from longplay.consumers.video.shot import Frames, Shot
from longplay.consumers.video.soundtrack import Soundtrack

_SCALE = 4  # Pixels are repeated so often before any smoothing, which keeps their edges and colours.


class Playback(Protocol):
    """An emulator with a run's inputs. Its sessions count from 0, one for each `emulator.started`."""

    async def seek(self, session: int, frame: int) -> None:
        """Goes on to a frame, with no sound."""

    def step(self) -> bytes:
        """Plays the next frame, and returns its sound as 16-bit stereo samples."""

    def picture(self) -> Image.Image: ...


class PlayedFrames:
    """Finds the picture for each moment of a shot, and gives the soundtrack each frame at natural speed.

    The soundtrack begins at `start`, in ms of the whole run's video.
    """

    def __init__(self, playback: Playback, soundtrack: Soundtrack, start: int) -> None:
        self._playback, self._soundtrack, self._start = playback, soundtrack, start
        self._place = (-1, 0)  # The session and the frame.
        self._shown: tuple[Image.Image, GameFrame] | None = None
        self._shown_place = self._place

    async def at(self, shot: Shot, now: int) -> GameFrame | None:
        if (frames := shot.frames) is None:
            return None
        begun = (frames.last - frames.first) * (now - shot.start) // (shot.end - shot.start) + 1
        await self._go_to(shot, frames, min(frames.last, frames.first + begun))
        if self._shown_place != self._place:
            self._shown_place, image = self._place, self._playback.picture()
            if not self._shown or image != self._shown[0]:
                large = image.resize((image.width * _SCALE, image.height * _SCALE), Image.Resampling.NEAREST)
                self._shown = image, GameFrame(shot.at, frame_of(large), large.size)
        return self._shown[1] if self._shown else None

    async def leave(self, shot: Shot) -> None:
        """Plays what is left of a shot after its last picture."""
        if shot.frames and shot.live:
            await self._go_to(shot, shot.frames, shot.frames.last)

    async def _go_to(self, shot: Shot, frames: Frames, frame: int) -> None:
        heard_from = frames.session, frames.first if shot.live else frame
        if self._place < heard_from:
            await self._playback.seek(*heard_from)
        for number in range(max(self._place, heard_from)[1], frame):
            samples = self._playback.step()
            start, end = (self._sample_at(shot, frames, edge) for edge in (number, number + 1))
            if start >= 0:
                self._soundtrack.add(samples, start, end)
        self._place = frames.session, frame

    def _sample_at(self, shot: Shot, frames: Frames, frame: int) -> int:
        """Where in the soundtrack a frame of a shot ends."""
        start, end = ((ms - self._start) * SAMPLE_RATE // 1000 for ms in (shot.start, shot.end))
        return start + (end - start) * (frame - frames.first) // (frames.last - frames.first)
