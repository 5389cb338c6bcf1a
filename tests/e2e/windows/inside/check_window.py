"""Capture, input and the overlay. These run on Windows: see ../test_under_wine.py."""

from contextlib import ExitStack, closing
from ctypes import c_void_p

import pytest
from mss import MSS
from PIL import Image
from stage import Stage, wait_for

from longplay.broker.system.win32 import library
from longplay.consumers.overlay import panel
from longplay.consumers.overlay.win32 import Win32WindowSystem
from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Window
from longplay.producers.game import GameExitedError, InputBlockedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError

KEYS = KeyPolicy(["ctrl+s", "left", "f5", "escape"], typeable="aB!")
BLUE, GREEN = (0, 0, 255), (0, 255, 0)


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def game(keep):
    return keep(Stage())


@pytest.fixture
def window(keep, game):
    found = keep(Window.find(Display(None, (0, 0)), game.pid))
    found.bring_forward()
    wait_for(lambda: found.capture().getcolors() == [(200 * 150, BLUE)])
    return found


@pytest.fixture
def controls(window):
    return Controls(window, KEYS)


def on_screen(x, y):
    with MSS() as screen:
        return screen.grab((x, y, x + 1, y + 1)).pixel(0, 0)


def test_the_picture_is_the_client_area_wherever_it_is(game, window):
    game.order("geometry", "+400+300")
    assert wait_for(lambda: window.capture().getcolors() == [(200 * 150, BLUE)])
    with pytest.raises(LongplayError, match=r"no 300x200 window .* largest is 200x150"):
        Window.find(Display(None, (0, 0)), game.pid, (300, 200), timeout=0)
    with pytest.raises(UsageError, match="X display"):
        Display(":0", (0, 0))


def test_the_mouse_lands_on_the_very_pixel(game, controls):
    controls.click(0, 0)
    controls.click(199, 149, "right")
    controls.drag(20, 30, 41, 53, "middle")
    controls.scroll(15, 16, -2)
    assert game.events(8) == [
        *[("down", 1, 0, 0), ("up", 1, 0, 0), ("down", 3, 199, 149), ("up", 3, 199, 149)],
        *[("down", 2, 20, 30), ("up", 2, 41, 53), ("wheel", -120), ("wheel", -120)],
    ]


def test_a_press_lands_where_it_was_aimed_though_the_pointer_has_gone_back(game, window):
    window.send_motion((20, 30))
    library("user32").SetCursorPos(250, 200)  # As Wine does on the late report of an earlier move.
    window.send_button("left", down=True)
    window.send_button("left", down=False)
    assert game.events(2) == [("down", 1, 20, 30), ("up", 1, 20, 30)]


def test_keys_arrive_and_none_stays_held(game, window, controls):
    controls.type("aB!")
    for chord in ("ctrl+s", "left", "F5", "escape"):
        controls.key(chord)
    names = ["a", "Shift_L", "B", "Shift_L", "exclam", "Control_L", "s", "Left", "F5", "Escape"]
    assert game.events(10) == [("key", name) for name in names]
    window.verify_nothing_held()
    with pytest.raises(InputBlockedError, match="no key for"):
        controls.type("ж", trusted=True)


def test_a_held_modifier_stops_input(window, controls):
    window.send_key(0x11, down=True)
    try:
        with pytest.raises(InputBlockedError, match="modifier"):
            controls.click(5, 5)
    finally:
        window.send_key(0x11, down=False)


def test_nothing_is_sent_while_another_window_has_the_focus(keep, game, window, controls):
    other = keep(Stage("100x100+600+100"))
    keep(Window.find(Display(None, (0, 0)), other.pid)).bring_forward()
    assert "focus" in wait_for(controls.blocked)
    for gesture in (lambda: controls.key("left"), lambda: controls.click(5, 5)):
        with pytest.raises(InputBlockedError, match="focus"):
            gesture()
    window.bring_forward()
    wait_for(lambda: controls.blocked() is None)
    controls.key("f5")
    assert (game.events(1), other.events(0)) == ([("key", "F5")], [])


def test_a_covering_window_is_neither_clicked_nor_captured(keep, window, controls):
    cover = keep(Stage("150x150+200+150", "#ff0000"))
    cover.order("attributes", "-topmost", True)
    with pytest.raises(InputBlockedError, match="covers"):
        controls.click(190, 140)
    with pytest.raises(UnreadableError, match="covers"):
        window.capture()
    assert cover.events(0) == []


def test_a_resized_hidden_or_dead_window_gives_no_picture(game, window):
    for order, why in [
        (("geometry", "+-50+100"), "off the screen"),
        (("geometry", "250x150+100+100"), "now 250x150"),
        (("withdraw",), "hidden"),
    ]:
        game.order(*order)
        with pytest.raises(UnreadableError, match=why):
            window.capture()
    game.close()
    with pytest.raises(GameExitedError):
        window.capture()


def test_the_overlay_is_shown_beside_the_game_and_never_gets_into_its_picture(keep, window, controls):
    screen, game = keep(Win32WindowSystem()), window.coverable()
    left, top, _, height = screen.place_of(game)
    screen.paint(Image.new("RGB", panel.SIZE, GREEN))
    below, over = (left, top + height + 10), (left, top)
    wait_for(lambda: screen.arrange(game, below, None) or on_screen(below[0] + 50, below[1] + 50) == GREEN)
    screen.arrange(game, over, (left + 10, top + 10, 40, 40))
    assert window.capture().getcolors() == [(200 * 150, BLUE)]
    assert controls.blocked() is None


def test_the_overlay_takes_no_click_and_capture_refuses_one_that_it_would_see(keep, game, window, controls):
    screen = keep(Win32WindowSystem())
    for handle in (screen._panel, screen._box):  # As on a Windows that cannot hide them.
        library("user32").SetWindowDisplayAffinity(handle, 0)
    left, top, _, _ = screen.place_of(window.coverable())
    box = (left + 10, top + 10, 40, 40)
    wait_for(lambda: screen.arrange(None, None, box) or on_screen(left + 11, top + 11) == panel.BOX_COLOUR)
    assert on_screen(left + 30, top + 30) == BLUE
    assert c_void_p(library("user32").GetForegroundWindow()).value == window.coverable()
    controls.click(11, 11)
    assert game.events(2) == [("down", 1, 11, 11), ("up", 1, 11, 11)]
    with pytest.raises(UnreadableError, match="covers"):
        window.capture()
