"""Fitting an emulator's samples to the video's time."""

import numpy as np
import pytest

from longplay.consumers.video.soundtrack import Soundtrack


def track_of(frames, end):
    written = []
    soundtrack = Soundtrack(written.append)
    for samples, start, stop in frames:
        soundtrack.add(np.repeat(samples, 2).astype("<i2").tobytes(), start, stop)
    soundtrack.silence_until(end)
    return np.concatenate(written, axis=1)[0]


def test_a_core_whose_rate_is_off_stays_in_step_and_has_no_seams():
    wave = 8000 * np.sin(np.arange(530 * 600) * 0.05)
    frames = [(wave[530 * n : 530 * (n + 1)], 803 * n, 803 * (n + 1)) for n in range(600)]

    track = track_of(frames, 803 * 600 + 100)

    assert len(track) == 803 * 600 + 100 and not track[-100:].any()
    assert abs(track[-1000:-400]).max() == pytest.approx(8000 / 2**15, rel=0.05)
    assert abs(np.diff(track)).max() < 2 * 0.05 * 8000 / 2**15


def test_an_offset_and_a_frame_without_samples_are_silent():
    frames = [(np.full(800, 20_000), 1000, 1800), (np.zeros(0), 5000, 5800)]

    track = track_of(frames, 6000)

    assert len(track) == 6000 and abs(track).max() < 1e-6
