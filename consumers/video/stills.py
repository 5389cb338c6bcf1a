"""Decoding a piece of footage into frames."""

import io
import math
from collections import deque
from collections.abc import Generator

import av

from longplay.schemas.errors import LongplayError


class DamagedFootageError(LongplayError):
    """Bytes that are not a piece of footage."""


def frames(piece: bytes) -> Generator[av.VideoFrame]:
    """A piece's frames, decoded one at a time. Raises DamagedFootageError."""
    try:
        # The format is named, since some that FFmpeg would detect make it open other files and addresses.
        with av.open(io.BytesIO(piece), "r", "mp4") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            yield from container.decode(stream)
    except (av.FFmpegError, IndexError, ValueError) as error:
        raise DamagedFootageError(f"A piece of footage cannot be decoded: {error}") from None


def last_frame(piece: bytes, until: float = math.inf) -> bytes:
    """The piece's last frame, up to `until` seconds into it, as a JPEG. Raises DamagedFootageError."""
    last = deque((frame for frame in frames(piece) if frame.time <= until), maxlen=1)
    if not last:
        raise DamagedFootageError("A piece of footage has no frames.")
    file = io.BytesIO()
    last[0].to_image().save(file, "JPEG", quality=85)  # type: ignore[no-untyped-call]
    return file.getvalue()
