"""Encoding a game's pictures as short H.264 pieces, within an allowance of bytes."""

import io
import math
import time
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

from longplay.broker.blobs import name_of
from longplay.schemas.events import FootageRecorded

MODEL_FACING = False

if TYPE_CHECKING:
    from PIL.Image import Image

_BYTES_A_SECOND = 116_000  # With all that is saved up, borrowed or kept for clips, under 0.44 GB in any hour.
PIECE_SECONDS = 4
_MOST_SAVED = 4_000_000
_MOST_BORROWED = 300_000  # Only for frames around an input.
_FOR_CLIPS = 15_000_000  # To begin with, since a script plays years in a minute.
_REFILL_CLIPS_TO = 5_000_000  # Below this, they get half of the allowance.
_CLIP_QUALITY = {"qp": "28"}  # A CRF would spend most of the bytes on refining what stands still.
_QUALITIES = ((2_000_000, 26), (1_000_000, 29), (300_000, 32), (-math.inf, 35))  # CRF, by bytes saved up.
_PIECE_BYTES, _FRAME_BYTES = 1500, 40  # What the container and the event add.
_MOST_PIXELS = 1280 * 720


def _pixels(image: "Image") -> bytes:
    return (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "RGBX")


class _Piece:
    """One MP4 in memory. It starts with a key frame, so it plays without any other."""

    def __init__(self, size: tuple[int, int], quality: dict[str, str]) -> None:
        import av  # It is slow to import, and a game without pictures needs none of it.

        self.size = size
        self.times: list[float] = []
        self.clocks: list[float] = []  # Only a clip has them.
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", "mp4")
        # Without look-ahead each frame's cost is known at once, which the allowance needs.
        options = {"preset": "veryfast", "tune": "zerolatency", **quality}
        self._stream = stream = self._container.add_stream("libx264", 10, options)
        shrink = min(1, math.sqrt(_MOST_PIXELS / (size[0] * size[1])))
        stream.width, stream.height = (max(2, round(side * shrink) // 2 * 2) for side in size)
        codec = stream.codec_context
        codec.time_base, codec.thread_count = Fraction(1, 1000), 1
        codec.colorspace = codec.color_primaries = codec.color_trc = 1  # BT.709
        self._pts = -1

    def add(self, pixels: bytes, now: float) -> int:
        """Encodes a frame, and returns how many bytes it took."""
        import av  # It is slow to import, and a game without pictures needs none of it.

        frame = av.VideoFrame.from_bytes(pixels, *self.size).reformat(
            self._stream.width, self._stream.height, "yuv420p", dst_colorspace="ITU709", threads=1
        )
        self.times.append(now)
        frame.pts = self._pts = max(self._pts + 1, round((now - self.times[0]) * 1000))
        packets = self._stream.encode(frame)
        size = sum(packet.size for packet in packets)
        self._container.mux(packets)
        return size

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._file.getvalue()


class Film:
    """Turns pictures into pieces, within the allowance. Each `now` is in seconds on one steady clock."""

    def __init__(self, deliver: Callable[[FootageRecorded, bytes], None], now: float) -> None:
        self._deliver = deliver
        self._piece: _Piece | None = None
        self._last = b""
        self._saved, self._saved_at = 0.0, now
        self._for_clips: float = _FOR_CLIPS

    def affords(self, now: float, urgent: bool) -> bool:
        """Whether the allowance has room for another frame. An `urgent` one may borrow."""
        earned, self._saved_at = (now - self._saved_at) * _BYTES_A_SECOND, now
        refill = min(earned / 2, max(0, _REFILL_CLIPS_TO - self._for_clips))
        self._for_clips += refill
        self._saved = min(_MOST_SAVED, self._saved + earned - refill)
        return self._saved >= (-_MOST_BORROWED if urgent else 0)

    def affords_clip(self) -> bool:
        return self._for_clips > 0

    def add(self, image: "Image", now: float) -> bool:
        """Records a picture if it has changed, and returns whether it has."""
        pixels = _pixels(image)
        if pixels == self._last:
            return False
        if self._piece and self._piece.size != image.size:
            self.cut(now)
        if self._piece is None:
            crf = next(crf for least, crf in _QUALITIES if self._saved >= least)
            self._piece = _Piece(image.size, {"crf": str(crf)})
            self._saved -= _PIECE_BYTES
        self._saved -= self._piece.add(pixels, now) + _FRAME_BYTES
        self._last = pixels
        return True

    def add_to_clip(self, image: "Image", now: float, clock: float) -> None:
        """Records a frame of a clip. A clip is one piece, so cut before its first and after its last."""
        if self._piece is None:
            self._piece, self._last = _Piece(image.size, _CLIP_QUALITY), b""
            self._for_clips -= _PIECE_BYTES
        self._for_clips -= self._piece.add(_pixels(image), now) + _FRAME_BYTES
        self._piece.clocks.append(clock)

    def cut_if_due(self, now: float) -> None:
        if self._piece and now - self._piece.times[0] >= PIECE_SECONDS:
            self.cut(now)

    def cut(self, now: float) -> None:
        """Delivers the open piece, with its frames' times on the clock that stamps the host's events."""
        piece, self._piece = self._piece, None
        if piece:
            offset = time.time() - now
            times = tuple(round((at + offset) * 1000) for at in piece.times)
            data = piece.finish()
            self._deliver(FootageRecorded(name_of(data), *piece.size, times, tuple(piece.clocks)), data)

    def discard(self) -> None:
        self._piece, self._last = None, b""
