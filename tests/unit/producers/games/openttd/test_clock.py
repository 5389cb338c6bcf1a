from types import SimpleNamespace

import pytest

from longplay.producers.games.openttd.clock import TickClock
from longplay.schemas.errors import LongplayError


def test_a_clock_is_stuck_30_s_after_its_last_tick(tmp_path, monkeypatch):
    naps = []
    world = SimpleNamespace(tick=lambda: min(len(naps), 5), is_held=lambda: True)
    with (
        monkeypatch.context() as patch
    ):  # Each sleep counts as a second, and the game ticks in the first five.
        patch.setattr("time.sleep", naps.append)
        patch.setattr("time.monotonic", lambda: len(naps))

        with pytest.raises(LongplayError, match="no tick for 30 s"):
            TickClock(world, tmp_path / "limit.nut").release()

    assert len(naps) == 5 + 31
