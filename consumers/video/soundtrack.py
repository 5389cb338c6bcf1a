"""A video's sound: an emulator's samples, fitted to the time that their frames take in the video."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from longplay.consumers.video.mp4 import SAMPLE_RATE

_BLOCK = SAMPLE_RATE // 10  # A frame's count of samples varies, so several frames are fitted at once.
_FADE = SAMPLE_RATE // 200  # Around a silence, where a sudden cut would click.
_HIGH_PASS = ([1, -1], [1, -0.998])  # At 15 Hz. A console's samples need not swing around zero.

Samples = NDArray[np.float32]  # A row for the left and one for the right, from -1 to 1.


class Soundtrack:
    """Takes frames' sound in order, and writes it with silence in each gap. Times are samples of the video.

    Fitting each block to its place, whatever the core's own rate, is what keeps hours of sound in step.
    """

    def __init__(self, write: Callable[[Samples], None]) -> None:
        self._write = write
        self._pending: list[bytes] = []
        self._written = self._end = 0  # What is pending lies between these.
        self._filter: NDArray[np.float64] | None = None  # Its state. None after a silence.

    def add(self, samples: bytes, start: int, end: int) -> None:
        """Takes 16-bit stereo samples that are to fill the time from `start` to `end`."""
        if start > self._end:
            self.silence_until(start)
        elif self._end - self._written >= _BLOCK:
            self._flush(is_last=False)
        self._pending.append(samples)
        self._end = end

    def silence_until(self, end: int) -> None:
        self._flush(is_last=True)
        while self._written < end:
            length = min(SAMPLE_RATE, end - self._written)
            self._write(np.zeros((2, length), np.float32))
            self._written += length
        self._end = self._written

    def _flush(self, is_last: bool) -> None:
        from scipy.signal import lfilter  # It is slow to import, and most videos have no sound.

        given = np.frombuffer(b"".join(self._pending), "<i2").reshape(-1, 2).T / 2**15
        length, is_first = self._end - self._written, self._filter is None
        self._pending, self._written = [], self._end
        if length:
            block = _fitted(given, length)
            state = -block[:, :1] if self._filter is None else self._filter
            block, self._filter = lfilter(*_HIGH_PASS, block, zi=state)
            fade = np.minimum(1, np.arange(length) / _FADE)
            block *= (fade if is_first else 1) * (fade[::-1] if is_last else 1)
            self._write(np.ascontiguousarray(block.clip(-1, 1), np.float32))
        if is_last:
            self._filter = None


def _fitted(given: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """The samples, stretched to `length`."""
    if not (count := given.shape[1]):
        return np.zeros((2, length))
    places = (np.arange(length) + 0.5) * count / length - 0.5
    return np.array([np.interp(places, np.arange(count), channel) for channel in given])
