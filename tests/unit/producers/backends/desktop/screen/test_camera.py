"""Pictures in mid-change are not believed."""

import itertools
from types import SimpleNamespace

import psutil
import pytest
from PIL import Image

from longplay.producers.backends.desktop.screen import camera
from longplay.producers.game import UnreadableError

LEFT, RIGHT = (0, 0, 9, 9), (90, 0, 99, 9)


def filming(monkeypatch, shades, status=psutil.STATUS_SLEEPING, used=None):
    """A camera on a window whose left part takes each of the shades in turn."""
    game = SimpleNamespace(status=lambda: status, cpu_times=lambda: (next(used) if used else 0, 0))
    monkeypatch.setattr(camera.psutil, "Process", lambda pid: game)

    def capture():
        image = Image.new("RGB", (100, 10), "white")
        image.paste((next(shades), 0, 0), (0, 0, 10, 10))
        return image

    return camera.Camera(SimpleNamespace(pid=1, capture=capture), None)


def test_a_region_that_changes_is_doubtful_and_its_neighbour_is_not(monkeypatch):
    shot = filming(monkeypatch, itertools.count()).shot()

    assert shot.region(RIGHT).getcolors() == [(100, (255, 255, 255))]
    with pytest.raises(UnreadableError, match="changing"):
        shot.region(LEFT)
    with pytest.raises(UnreadableError, match="no part of the window"):
        shot.region((90, 0, 100, 9))


def test_a_game_that_gets_no_processor_may_have_stopped_in_the_middle_of_a_frame(monkeypatch):
    running = psutil.STATUS_RUNNING

    assert filming(monkeypatch, itertools.repeat(1), running, itertools.count()).shot().region(LEFT)
    with pytest.raises(UnreadableError, match="too busy"):
        filming(monkeypatch, itertools.repeat(1), running).shot()


def test_only_the_watched_region_need_come_to_rest(monkeypatch):
    restless = filming(monkeypatch, itertools.count())

    assert restless.wait_until_still(0.01, 60, RIGHT)
    assert not restless.wait_until_still(0.01, 0.1, None)
