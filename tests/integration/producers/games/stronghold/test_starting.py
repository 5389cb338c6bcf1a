"""From the start command to a loaded save, among what an owner's desktop puts in the way."""

from contextlib import ExitStack, closing

import pytest

from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Window
from longplay.schemas.errors import LongplayError
from stand_ins.stronghold.installed import Installed
from stand_ins.x_client import XClient
from support import desktops
from support.cli import wait_for

pytestmark = pytest.mark.heavy


def assert_loaded(installed):
    assert installed.truth("game.loaded").startswith("longplay")
    assert installed.truth("[game.screen, game.paused, game.speed]") == ["map", True, 40]
    assert list(installed.saves.iterdir()) == [installed.scenario]


@pytest.mark.parametrize(
    "setup",
    [{"boot": 4}, {"quirks": ["notice"]}, {"quirks": ["lose a letter"], "corrections": "load = 3"}],
    ids=["opening screens", "another screen before the dialog", "a lost letter"],
)
def test_a_save_loads_and_only_the_menu_and_the_dialog_are_clicked(display, tmp_path, setup):
    installed = Installed(tmp_path, display, **setup)

    with closing(installed.open()) as session:
        assert_loaded(installed)
        assert installed.truth("sorted(game.screens_clicked)") == ["load", "main"]
        assert session.capture().size == (960, 540)


@pytest.mark.parametrize(
    ("setup", "words", "clicks"),
    [
        ({"boot": 600, "startup": 1, "size": (960, 540)}, "480x480. Set a 16:9", 0),
        (
            {
                "startup": 1,
                "corrections": '[screens]\nmain_menu = [{ colour = "#00ff00", at = [[400, 600]] }]',
            },
            r"no main menu in 1 s. At \[400, 600\] the window has #b08858, and `main_menu` .* has #00ff00",
            0,
        ),
        (
            {"quirks": ["deaf"], "corrections": "load = 1"},
            "Load dialog did not open. At .* `load_dialog`",
            None,
        ),
    ],
)
def test_a_screen_that_never_comes_is_named_and_nothing_is_typed(display, tmp_path, setup, words, clicks):
    installed, sent = Installed(tmp_path, display, **setup), []

    with pytest.raises(LongplayError, match=words):
        installed.open(announce=sent.append)

    assert {one.points for one in sent} == (set() if clicks == 0 else {((335, 509),)})
    assert installed.processes() == []


def test_a_game_in_steams_container_loads_though_steams_window_keeps_taking_the_focus(tmp_path, monkeypatch):
    monkeypatch.setenv("XAUTHORITY", str(tmp_path / "none"))
    with ExitStack() as stack:
        display = stack.enter_context(closing(Display(None, (1280, 720))))
        stack.enter_context(desktops.openbox(display, tmp_path))
        steam = stack.enter_context(closing(XClient(display, (0, 0, 1280, 720))))
        steams = stack.enter_context(closing(Window.find(display, steam.pid)))
        installed, thefts = Installed(tmp_path / "game", display, speed=55, contained=True), []

        def steal(gesture):
            """Before each gesture, and so also just after the save has loaded."""
            steam.order("activate")
            wait_for(lambda: steams._surface._is_ours(steams._surface._x.get_input_focus().focus))
            thefts.append(gesture.action)

        stack.enter_context(closing(installed.open(announce=steal)))

        assert_loaded(installed)
        assert installed.session.blocked() is None
        assert (set(thefts), steam.events()) == ({"click", "text", "key"}, [])
