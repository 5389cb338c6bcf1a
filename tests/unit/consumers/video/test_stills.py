"""Frames out of a piece of footage."""

import pytest

from longplay.consumers.video import stills
from support.video_log import film, plain


def test_bytes_that_are_not_footage_have_no_last_frame():
    with pytest.raises(stills.DamagedFootageError):
        stills.last_frame(film(plain("red"))[1][:200])
