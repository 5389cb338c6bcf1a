"""Footage: the game's window as short H.264 pieces, recorded on a thread of its own.

Nothing here may stop a run, so every failure ends in a warning.
"""

import asyncio
import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from longplay.broker.system.polling import poll
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.producers.host.film import PIECE_SECONDS, Film
from longplay.producers.host.outbox import Outbox
from longplay.schemas.events import FootageRecorded

MODEL_FACING = False

if TYPE_CHECKING:
    from PIL.Image import Image

_HURRIED, _USUAL, _RESTING = 0.1, 0.25, 1.0  # Seconds between looks.
_HURRY_SECONDS = 1.5
_REST_AFTER_SECONDS = 2
_FULLEST_STORE = 0.8
_MOST_FAILURES = 3
_MOST_QUEUED = 20  # Frames of a clip. The game that stages it then waits for the encoder.
logger = logging.getLogger("longplay")

Capture = Callable[[], "Image | None"]
_ClipFrames = queue.Queue["tuple[Image, float, float] | None"]  # With its time and clock. None ends them.


class Recorder:
    """Films a game's window. It looks often around an input, and seldom while the picture stands still.

    It is also the game's `ClipRecorder`, and takes no looks of its own during a clip.
    """

    def __init__(self, outbox: Outbox) -> None:
        self._outbox, self._loop = outbox, asyncio.get_running_loop()
        self._thread: threading.Thread | None = None
        self._film = Film(self._deliver, time.monotonic())
        self._clip: _ClipFrames | None = None  # Until all of it is encoded.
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

    def wants_clip(self) -> bool:
        return self._is_recording() and not self._store_is_full and self._film.affords_clip()

    @contextlib.contextmanager
    def clip(self) -> Iterator[Callable[["Image", float], None]]:
        frames = _ClipFrames(_MOST_QUEUED)

        def put(frame: "tuple[Image, float, float] | None") -> None:
            while self._clip is frames and self._is_recording():  # Otherwise the clip was lost.
                with contextlib.suppress(queue.Full):
                    return frames.put(frame, timeout=_HURRIED)
            return None

        poll(lambda: self._clip is None or not self._is_recording(), math.inf, 0.005)
        self._clip = frames
        self._woken.set()
        try:
            yield lambda image, clock: put((image, time.monotonic(), clock))
        finally:
            put(None)

    def _is_recording(self) -> bool:
        return self._thread is not None and self._thread.is_alive() and not self._closed

    async def record(self, capture: Capture) -> None:
        """Records until it is closed. It never returns or raises, but must be cancelled."""
        try:
            await self._check_store()
            self._thread = threading.Thread(target=self._run, args=(capture,), daemon=True)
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

    def _run(self, capture: Capture) -> None:
        film = self._film = Film(self._deliver, time.monotonic())
        for _ in range(_MOST_FAILURES):
            try:
                with contextlib.suppress(GameExitedError):  # The sampler reports it.
                    while not self._closed:
                        self._encode_clip(film)
                        began = time.monotonic()
                        film.cut_if_due(began)
                        self._look(film, capture, urgent=began - self._input_at < _HURRY_SECONDS)
                        self._wait(began)
                    self._encode_clip(film)
                    self._look(film, capture, urgent=True)
                film.cut(time.monotonic())
                return
            except Exception as error:  # noqa: BLE001
                film.discard()
                logger.warning("A piece of footage was lost, and play goes on: %r", error)
        logger.warning("After %d failures, no more footage is recorded.", _MOST_FAILURES)

    def _encode_clip(self, film: Film) -> None:
        """Encodes the clip that has begun, if one has, to its end."""
        if (frames := self._clip) is None:
            return
        try:
            film.cut(time.monotonic())
            while not (self._closed and frames.empty()):
                with contextlib.suppress(queue.Empty):
                    if (frame := frames.get(timeout=_HURRIED)) is None:
                        break
                    film.add_to_clip(*frame)
            film.cut(time.monotonic())
        finally:
            self._clip = None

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
        if image and self._clip is None and film.add(image, now):  # It would lie among a clip's frames.
            self._active_at = now

    def _wait(self, began: float) -> None:
        """Waits for the next look after the one that `began`. A change may bring it forward."""
        while not self._closed:
            self._woken.clear()
            now = time.monotonic()
            left = began + self._period(now) - now
            if left <= 0 or self._clip or not self._woken.wait(left):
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
