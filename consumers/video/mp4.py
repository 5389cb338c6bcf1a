"""Writing the MP4: H.264 at a variable frame rate, with AAC sound and chapters, whole or not at all."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av

from longplay.broker.system.disk import remove_abandoned, replacing

FRAME_RATE = 15  # At most: a picture that stands still is not encoded again for each tick.
EMULATED_FRAME_RATE = 30
SAMPLE_RATE = 48_000
# With B-frames, FFmpeg miscounts the length of a video whose frames are unevenly spaced.
X264 = {"preset": "veryfast", "crf": "24", "bf": "0", "g": "120"}


@dataclass(frozen=True)
class Chapter:
    """A titled stretch of the video, in ms."""

    start: int
    end: int
    title: str


class Encoder:
    """Writes frames to a file. A tick is a frame's time, at `rate` ticks a second.

    The video of an `emulated` game is smoother, and has sound.
    """

    def __init__(self, file: IO[bytes], size: tuple[int, int], emulated: bool = False) -> None:
        self.container = av.open(file, "w", "mp4")
        self.rate = EMULATED_FRAME_RATE if emulated else FRAME_RATE
        self._stream = stream = self.container.add_stream("libx264", self.rate, X264)
        stream.width, stream.height = size
        codec = stream.codec_context
        codec.colorspace = codec.color_primaries = codec.color_trc = 1  # BT.709
        codec.thread_type = "FRAME"
        self._sound = self.container.add_stream("aac", SAMPLE_RATE, layout="stereo") if emulated else None
        self.frames = self._samples = 0

    def write(self, frame: av.VideoFrame, tick: int) -> None:
        frame.pts = tick
        self.container.mux(self._stream.encode(frame))
        self.frames += 1

    def write_sound(self, samples: Any) -> None:
        """Appends an array of 32-bit floats, with a row for each of the two channels."""
        assert self._sound
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
        frame.sample_rate, frame.pts = SAMPLE_RATE, self._samples
        self.container.mux(self._sound.encode(frame))
        self._samples += frame.samples

    def drain(self) -> None:
        self.container.mux(self._stream.encode(None))
        if self._sound:
            self.container.mux(self._sound.encode(None))


@contextlib.asynccontextmanager
async def writing(
    path: Path, size: tuple[int, int], title: str, chapters: Sequence[Chapter], emulated: bool = False
) -> AsyncIterator[Encoder]:
    """An encoder whose video appears at `path` when the block ends without an error.

    Until then, frames go to a file without a name, of which even a killed process leaves nothing.
    """
    with tempfile.TemporaryFile(dir=path.parent) as draft:
        encoder = Encoder(draft, size, emulated)
        with encoder.container:
            yield encoder
            encoder.drain()
        draft.seek(0)
        remove_abandoned(path)
        with replacing(path) as partial:
            await _write_streamable(draft, partial, title, chapters)


async def _write_streamable(draft: IO[bytes], path: Path, title: str, chapters: Sequence[Chapter]) -> None:
    """Copies the frames behind their index, so that the video can play while it downloads."""
    with (
        av.open(draft, "r", "mp4") as source,
        av.open(str(path.absolute()), "w", "mp4", container_options={"movflags": "faststart"}) as target,
    ):
        streams = [target.add_stream_from_template(stream) for stream in source.streams]
        target.metadata["title"] = title
        ms = Fraction(1, 1000)
        target.set_chapters(
            [
                {"id": n, "start": c.start, "end": c.end, "time_base": ms, "metadata": {"title": c.title}}
                for n, c in enumerate(chapters)
            ]
        )
        for packet in source.demux():
            if packet.size:
                packet.stream = streams[packet.stream.index]
                target.mux(packet)
                await asyncio.sleep(0)


def title_of(path: Path) -> str:
    """A video's title. It is empty for a file that has none, or is no MP4."""
    try:
        with av.open(str(path.absolute()), "r", "mp4", metadata_errors="replace") as video:
            return video.metadata.get("title", "")
    except av.FFmpegError:
        return ""
