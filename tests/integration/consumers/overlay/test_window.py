"""The overlay's windows on a real X display, over a window that stands for a game."""

import contextlib

import pytest
from msgspec.structs import replace
from PIL import ImageChops
from Xlib import X

from longplay.consumers.overlay import panel, x11
from longplay.consumers.overlay.window import Presenter
from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Window
from longplay.producers.backends.desktop.window_location import Tracker, WindowLocation
from longplay.projections.overlay import ClickBox
from longplay.schemas.errors import UsageError
from stand_ins.x_client import XClient
from support.overlay import BOX, FEED, PANEL, RED, colours


@pytest.fixture
def start_game(desktop, stack, tmp_path):
    """A blue window, which the host has found as it finds a game's."""

    def start(left, top):
        game = stack.enter_context(contextlib.closing(XClient(desktop.display, (left, top, 700, 300))))
        game.window = stack.enter_context(
            contextlib.closing(Window.find(Display(desktop.name, (1, 1)), game.pid))
        )
        game.order("focus")
        WindowLocation(desktop.name, game.pid, (700, 300)).save(tmp_path)
        return game

    return start


@pytest.fixture
def present(desktop, stack, tmp_path):
    tracker = stack.enter_context(contextlib.closing(Tracker(tmp_path)))
    return Presenter(stack.enter_context(x11.connect(desktop.name)), tracker.locate).present


def test_the_overlay_follows_a_window_that_moves_hides_or_is_replaced(desktop, start_game, present):
    def check(game, box, corner):
        present(FEED)
        assert (desktop.place(BOX), desktop.place(PANEL)) == ((*box, 44, 44), (*corner, *panel.SIZE))
        screen = desktop.screenshot()
        assert [screen.getpixel((box[0] + n, box[1] + n)) for n in (0, 22)] == [RED, (0, 0, 255)]
        drawn = screen.crop((*corner, corner[0] + panel.SIZE[0], corner[1] + panel.SIZE[1]))
        assert ImageChops.difference(drawn, panel.picture(FEED)).crop((12, 0, 640, 176)).getbbox() is None
        assert colours(game.window.capture()) == {(0, 0, 255), (255, 255, 255)}

    game = start_game(100, 50)
    check(game, box=(178, 88), corner=(120, 362))  # There is room under it.
    game.order("configure", x=300, y=450)
    check(game, box=(378, 488), corner=(320, 550))
    game.order("replace")
    check(game, box=(178, 88), corner=(120, 362))
    for vanish in (lambda: game.order("hide"), game.close):
        vanish()
        present(FEED)
        assert (desktop.place(BOX), desktop.place(PANEL)) == (None, None)
    check(start_game(-20, 480), box=(58, 518), corner=(0, 580))
    present(replace(FEED, click=None))
    assert desktop.place(BOX) is None


def test_clicks_pass_through_and_the_focus_stays(desktop, start_game, present):
    game = start_game(0, 500)
    focus = desktop.x.get_input_focus().focus
    present(FEED)
    controls = Controls(game.window, KeyPolicy(), delay=0)
    for x, y in ((79, 39), (350, 200)):  # The box's line, and the panel.
        assert desktop.screenshot().getpixel((x, 500 + y)) != (0, 0, 255)
        controls.click(x, y)
        assert game.events() == [("down", 1, x, y), ("up", 1, x, y)]
    assert desktop.x.get_input_focus().focus == focus


def test_the_overlay_is_above_a_framed_game_and_below_what_covers_it(desktop, stack, start_game, present):
    game = desktop.x.create_resource_object("window", start_game(0, 0).window.coverable())
    frame = desktop.root.create_window(40, 40, 740, 350, 0, X.CopyFromParent)
    game.reparent(frame, 20, 30)
    frame.map()
    desktop.x.sync()
    present(FEED)
    assert desktop.screenshot().getpixel((60 + 78, 70 + 38)) == RED
    frame.raise_window()
    desktop.x.sync()
    present(FEED)
    assert desktop.screenshot().getpixel((60 + 78, 70 + 38)) == RED
    stack.enter_context(contextlib.closing(XClient(desktop.display, (0, 0, 1400, 800), 0xFFFFFF)))
    present(replace(FEED, click=ClickBox((1, 1, 44, 44), 2500)))
    assert colours(desktop.screenshot()) == {(255, 255, 255)}


def test_a_display_that_is_captured_whole_is_refused(desktop, stack, present):
    game = stack.enter_context(contextlib.closing(XClient(desktop.display, (0, 0, 700, 300))))
    stack.enter_context(contextlib.closing(Window.find(desktop.display, game.pid)))  # As its own, hidden one.
    with pytest.raises(UsageError, match="model would see the overlay"):
        present(FEED)
