"""Listening to a video."""

import av
import numpy as np

RATE = 48_000
_WINDOW = RATE // 200


def samples(path):
    """The left channel, from the video's time 0."""
    with av.open(str(path)) as video:
        frames = list(video.decode(audio=0))
    assert (frames[0].time, frames[0].sample_rate) == (0, RATE)
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def tones(path):
    """The start and end of each stretch with a tone, in seconds. Its samples swing, as a click's do not."""
    heard = samples(path)
    windows = heard[: len(heard) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
    is_loud = np.diff(windows, axis=1).std(axis=1) > 0.002
    edges = np.flatnonzero(np.diff(is_loud, prepend=False, append=False)) * _WINDOW / RATE
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist() if end - start > 0.04]


def pitch(path, start, end):
    """The strongest frequency between two times."""
    part = samples(path)[round(start * RATE) : round(end * RATE)]
    spectrum = abs(np.fft.rfft(part * np.hanning(len(part)), 10 * RATE))
    return spectrum.argmax() / 10
