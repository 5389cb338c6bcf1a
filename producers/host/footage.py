"""Footage: the game's window as short H.264 pieces, recorded on a thread of its own.

Nothing here may stop a run, so every failure ends in a warning.
"""

import asyncio
import contextlib
import io
import logging
import math
import threading
import time
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

from longplay.broker.blobs import name_of
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.producers.host.outbox import Outbox
from longplay.schemas.events import FootageRecorded

MODEL_FACING = False

if TYPE_CHECKING:
    from PIL.Image import Image

_BYTES_A_SECOND = 120_000  # With all that can be saved up or borrowed, under 0.44 GB in any hour.
PIECE_SECONDS = 4
_MOST_SAVED = 4_000_000
_MOST_BORROWED = 300_000  # Only for frames around an input.
_QUALITIES = ((2_000_000, 26), (1_000_000, 29), (300_000, 32), (-math.inf, 35))  # CRF, by bytes saved up.
_PIECE_BYTES, _FRAME_BYTES = 1500, 40  # What the container and the event add.
_MOST_PIXELS = 1280 * 720

_HURRIED, _USUAL, _RESTING = 0.1, 0.25, 1.0  # Seconds between looks.
_HURRY_SECONDS = 1.5
_REST_AFTER_SECONDS = 2
_FULLEST_STORE = 0.8
_MOST_FAILURES = 3
logger = logging.getLogger("longplay")

Capture = Callable[[], "Image | None"]


class _Piece:
    """One MP4 in memory. It starts with a key frame, so it plays without any other."""

    def __init__(self, size: tuple[int, int], crf: int) -> None:
        import av  # It is slow to import, and a game without pictures needs none of it.

        self.size = size
        self.times: list[float] = []
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", "mp4")
        # Without look-ahead each frame's cost is known at once, which the allowance needs.
        options = {"preset": "veryfast", "tune": "zerolatency", "crf": str(crf)}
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

    def affords(self, now: float, urgent: bool) -> bool:
        """Whether the allowance has room for another frame. An `urgent` one may borrow."""
        self._saved = min(_MOST_SAVED, self._saved + (now - self._saved_at) * _BYTES_A_SECOND)
        self._saved_at = now
        return self._saved >= (-_MOST_BORROWED if urgent else 0)

    def add(self, image: "Image", now: float) -> bool:
        """Records a picture if it has changed, and returns whether it has."""
        pixels = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "RGBX")
        if pixels == self._last:
            return False
        if self._piece and self._piece.size != image.size:
            self.cut(now)
        if self._piece is None:
            crf = next(crf for least, crf in _QUALITIES if self._saved >= least)
            self._piece = _Piece(image.size, crf)
            self._saved -= _PIECE_BYTES
        self._saved -= self._piece.add(pixels, now) + _FRAME_BYTES
        self._last = pixels
        return True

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
            self._deliver(FootageRecorded(name_of(data), *piece.size, times), data)

    def discard(self) -> None:
        self._piece, self._last = None, b""


class Recorder:
    """Films a game's window. It looks often around an input, and seldom while the picture stands still."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox, self._loop = outbox, asyncio.get_running_loop()
        self._thread: threading.Thread | None = None
        self._woken = threading.Event()
        self._input_at = self._active_at = -math.inf
        self._closed = self._store_is_full = False
        self._is_too_late = False  # The outbox may be closed.

    def expect_change(self, by_input: bool = False) -> None:
        """Says, from any thread, that the picture is about to change."""
        self._active_at = time.monotonic()
        if by_input:
            self._input_at = self._active_at
        self._woken.set()

    async def record(self, capture: Capture) -> None:
        """Records until it is closed. It never returns or raises, but must be cancelled."""
        try:
            await self._check_store()
            self._thread = threading.Thread(target=self._film, args=(capture,), daemon=True)
            self._thread.start()
            while self._thread.is_alive():
                await asyncio.sleep(PIECE_SECONDS)
                await self._check_store()
        except Exception as error:  # noqa: BLE001
            self._closed = True
            logger.warning("No more footage is recorded, and play goes on: %r", error)
        await asyncio.Future()

    async def close(self) -> None:
        """Takes a last look and posts the last piece. Call it before the game is closed."""
        self._closed = True
        self._woken.set()
        if self._thread:
            await asyncio.to_thread(self._thread.join, 5)
            if self._thread.is_alive():
                self._is_too_late = True
                logger.warning("The last seconds of footage were not encoded in time, and are left out.")

    async def _check_store(self) -> None:
        """Suspends recording while the store is nearly full, since a full one ends the run."""
        used, limit = await self._outbox.writer.log.usage()
        is_full = bool(limit and used > _FULLEST_STORE * limit)
        if is_full and not self._store_is_full:
            logger.warning("The store is nearly full, so no footage is recorded. Use `longplay archive`.")
        self._store_is_full = is_full

    # On the recorder's thread

    def _film(self, capture: Capture) -> None:
        film = Film(self._deliver, time.monotonic())
        for _ in range(_MOST_FAILURES):
            try:
                with contextlib.suppress(GameExitedError):  # The sampler reports it.
                    while not self._closed:
                        began = time.monotonic()
                        film.cut_if_due(began)
                        self._look(film, capture, urgent=began - self._input_at < _HURRY_SECONDS)
                        self._wait(began)
                    self._look(film, capture, urgent=True)
                film.cut(time.monotonic())
                return
            except Exception as error:  # noqa: BLE001
                film.discard()
                logger.warning("A piece of footage was lost, and play goes on: %r", error)
        logger.warning("After %d failures, no more footage is recorded.", _MOST_FAILURES)

    def _look(self, film: Film, capture: Capture, urgent: bool) -> None:
        if self._store_is_full:
            return
        if not film.affords(time.monotonic(), urgent):
            self._active_at = time.monotonic()  # It may be moving.
            return
        try:
            image = capture()
        except UnreadableError:
            return  # The health check reports a hidden window.
        now = time.monotonic()
        if image and film.add(image, now):
            self._active_at = now

    def _wait(self, began: float) -> None:
        """Waits for the next look after the one that `began`. A change may bring it forward."""
        while not self._closed:
            self._woken.clear()
            now = time.monotonic()
            left = began + self._period(now) - now
            if left <= 0 or not self._woken.wait(left):
                return

    def _period(self, now: float) -> float:
        if now - self._input_at < _HURRY_SECONDS:
            return _HURRIED
        return _USUAL if now - self._active_at < _REST_AFTER_SECONDS else _RESTING

    def _deliver(self, piece: FootageRecorded, data: bytes) -> None:
        if not self._is_too_late:
            self._loop.call_soon_threadsafe(self._post, piece, data)

    def _post(self, piece: FootageRecorded, data: bytes) -> None:
        try:
            self._outbox.post(piece, data)
        except Exception as error:  # noqa: BLE001
            logger.warning("A piece of footage was lost, and play goes on: %r", error)
