import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Window
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError

WHOLE = [(100, (255, 255, 255)), (200 * 150 - 100, (0, 0, 255))]


def assert_whole(image):
    assert (image.size, sorted(image.getcolors())) == ((200, 150), WHOLE)
    assert image.getpixel((9, 9)) == (255, 255, 255)


def test_a_private_display_needs_its_cookie_and_has_no_port(own_screen, monkeypatch, tmp_path):
    authority = Path(own_screen.private.environment["XAUTHORITY"])
    (server,) = [p for p in psutil.Process().children() if str(authority) in p.cmdline()]
    assert server.net_connections("inet") == []
    assert authority.parent.stat().st_mode & 0o077 == 0
    assert os.environ.get("XAUTHORITY") != str(authority)

    monkeypatch.setenv("XAUTHORITY", str(tmp_path / "none"))
    with pytest.raises(UsageError, match="Cannot open X display"):
        Display(own_screen.private.name, (640, 480))

    own_screen.given.close()
    assert server.is_running()
    own_screen.private.close()
    assert not server.is_running()
    assert not authority.parent.exists()


def test_a_malformed_display_name_is_a_usage_error():
    with pytest.raises(UsageError, match="Cannot open X display 'nonsense'"):
        Display("nonsense", (640, 480))


def test_a_window_that_only_claims_the_process_is_not_found(screen):
    screen.client().order("claim", pid=os.getpid())
    with pytest.raises(LongplayError, match="showed no window"):
        Window.find(screen.private, os.getpid(), timeout=0)


def test_capture_follows_the_window_from_any_thread(screen):
    game = screen.client()
    window = screen.window(game)
    assert_whole(window.capture())
    game.order("configure", x=300, y=200)
    with ThreadPoolExecutor(4) as threads:
        for image in threads.map(lambda _: window.capture(), range(12)):
            assert_whole(image)
    game.order("configure", x=-50, y=400)
    assert_whole(window.capture())


def test_capture_on_a_users_display_leaves_out_frames_and_covers(screen):
    game = screen.client()
    screen.client((40, 40, 300, 300), 0x00FF00).order("frame")
    window = screen.window(game, given=True)
    screen.client((0, 0, 150, 150), 0xFF0000)
    assert_whole(window.capture())


def test_a_window_that_the_game_replaces_is_found_again(screen):
    game = screen.client()
    window = screen.window(game, given=True)
    game.order("replace")
    assert_whole(window.capture())


def test_a_resized_hidden_or_dead_window_gives_no_picture(screen):
    game = screen.client()
    window = screen.window(game)
    game.order("configure", width=250)
    with pytest.raises(UnreadableError, match="now 250x150"):
        window.capture()
    game.order("hide")
    with pytest.raises(UnreadableError, match="hidden"):
        window.capture()
    game.close()
    with pytest.raises(GameExitedError):
        window.capture()


def test_losing_the_display_is_the_end_of_the_game(own_screen):
    window = own_screen.window(own_screen.client())
    window.capture()
    own_screen.private.close()
    with pytest.raises(GameExitedError, match="display"):
        window.capture()
