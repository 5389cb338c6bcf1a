"""A game on its user's own desktop: in a container, under a window manager, and on Xwayland."""

import subprocess
import sys
from contextlib import closing, contextmanager

import psutil
import pytest

from longplay.ops.doctor.machine import display_check
from longplay.producers.backends.desktop import held_input
from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.window import Window
from longplay.producers.game import InputBlockedError
from longplay.schemas.errors import UsageError
from stand_ins.x_client import XClient
from support import desktops
from support.cli import wait_for

GAME = """
import os, sys, Xlib.display
x = Xlib.display.Display()
x.screen().root.create_window(0, 0, 90, 60, 0, 0).map()
x.sync()
print(os.getpid(), flush=True)
sys.stdin.read()
"""
IDLE = "import os, sys; print(os.getpid(), flush=True); sys.stdin.read()"


@contextmanager
def started(words, code):
    """The id of a Python program that the words start."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*words, sys.executable, "-c", code], **pipes) as process:
        yield int(process.stdout.readline())


@pytest.fixture
def no_cookie(monkeypatch, tmp_path):
    monkeypatch.setenv("XAUTHORITY", str(tmp_path / "none"))


@pytest.mark.parametrize("number", [None, 4099], ids=["same number", "another number"])
def test_a_game_in_a_container_is_found_with_the_cookie_that_it_has_there(xvfb, no_cookie, number):
    with started(desktops.in_container(xvfb, number), GAME) as pid:
        assert psutil.Process(pid).environ()["XAUTHORITY"] == desktops.COOKIE_INSIDE
        display = Display.of(pid, None)
        with closing(Window.find(display, pid)) as window:
            assert (display.name, window.capture().size) == (xvfb.name, (90, 60))


def test_the_users_own_cookie_serves_when_the_games_does_not(xvfb, monkeypatch, no_cookie):
    with started(["env", f"DISPLAY={xvfb.name}", "XAUTHORITY=/nowhere/Xauthority"], IDLE) as pid:
        with pytest.raises(UsageError, match=r"Cannot open X display.*in the game's desktop session"):
            Display.of(pid, None)
        monkeypatch.setenv("XAUTHORITY", xvfb.environment["XAUTHORITY"])

        assert Display.of(pid, None).environment == xvfb.environment


@pytest.fixture(params=["no manager", "Openbox"])
def desktop(request, own_screen, tmp_path):
    own_screen.is_managed = request.param == "Openbox"
    if own_screen.is_managed:
        own_screen.stack.enter_context(desktops.openbox(own_screen.private, tmp_path))
    return own_screen


def behind_another(desktop):
    """A game, and its controls, once a window of the screen's size has come over it and taken the focus."""
    game = desktop.client()
    controls = Controls(desktop.window(game, given=True), KeyPolicy(allowed=("a",)), delay=0)
    other = desktop.client((0, 0, 640, 480))
    thief = desktop.window(other, given=True)
    other.order("activate" if desktop.is_managed else "focus")
    wait_for(lambda: Controls(thief, KeyPolicy()).blocked() is None)
    return game, other, controls


def test_a_window_is_brought_in_front_of_one_that_took_the_focus(desktop):
    game, other, controls = behind_another(desktop)
    with pytest.raises(InputBlockedError):
        controls.click(50, 50)

    controls.window.bring_forward()
    wait_for(lambda: controls.blocked() is None)
    controls.key("a")

    assert (game.events(), other.events()) == ([("down", "a"), ("up", "a")], [])


def test_the_focus_is_taken_back_only_during_a_start(desktop):
    game, other, controls = behind_another(desktop)

    with controls.window.keeping_focus():
        controls.click(50, 50)
    other.order("activate" if desktop.is_managed else "focus")
    wait_for(controls.blocked)

    with pytest.raises(InputBlockedError, match="focus"):
        controls.key("a")
    assert (game.events(), other.events()) == ([("down", 1, 50, 50), ("up", 1, 50, 50)], [])


def test_a_minimised_window_is_restored_during_a_start(own_screen, tmp_path):
    own_screen.stack.enter_context(desktops.openbox(own_screen.private, tmp_path))
    game = own_screen.client()
    controls = Controls(own_screen.window(game, given=True), KeyPolicy(allowed=("a",)), delay=0)
    game.order("iconify")
    wait_for(lambda: "hidden" in (controls.blocked() or ""))

    with controls.window.keeping_focus():
        controls.key("a")

    assert game.events() == [("down", "a"), ("up", "a")]


class Gate:
    """Holds a surface's input until it is opened, as Xwayland does while the desktop asks a person."""

    def __init__(self, window, monkeypatch):
        self.held, self.is_open, surface = [], False, window._surface
        self._send = surface._send
        monkeypatch.setattr(surface, "may_hold_input", True)
        monkeypatch.setattr(surface, "_send", self._take)
        monkeypatch.setattr(held_input, "SECONDS", 0.1)

    def _take(self, event, **fields):
        self.held.append((event, fields))
        if self.is_open:
            self.open()

    def open(self):
        self.is_open = True
        while self.held:
            event, fields = self.held.pop(0)
            self._send(event, **fields)


def test_a_start_without_permission_is_refused_though_a_person_moves_the_mouse(screen, monkeypatch):
    game = screen.client()
    window, announced = screen.window(game), []
    gate = Gate(window, monkeypatch)
    monkeypatch.setattr(
        "longplay.producers.backends.desktop.window.logger.warning",
        lambda *_: game.order("warp", to=(120, 70)),
    )

    with pytest.raises(UsageError, match="Allow remote interaction"):
        window.await_permission(announced.append, seconds=0.2)
    gate.open()

    assert ([one.action for one in announced], game.events()) == (["move"], [])


def test_a_start_goes_on_once_permitted_though_the_hand_moves_on(screen, monkeypatch):
    game = screen.client()
    window = screen.window(game)
    gate = Gate(window, monkeypatch)

    def allow(*_):
        gate.open()
        game.order("warp", to=(120, 70))

    monkeypatch.setattr("longplay.producers.backends.desktop.window.logger.warning", allow)
    announced = []
    window.await_permission(announced.append)

    assert gate.is_open and held_input.is_near(window.pointer(), announced[0].points[0])


def test_input_that_is_held_in_play_blocks_the_game_and_leaves_no_click_waiting(screen, monkeypatch):
    game = screen.client()
    game.order("warp", to=(120, 70))
    controls = Controls(screen.window(game), KeyPolicy(allowed=("a",)), delay=0)
    gate = Gate(controls.window, monkeypatch)

    for gesture in (lambda: controls.click(90, 90), lambda: controls.key("a")):
        with pytest.raises(InputBlockedError, match="does not pass on"):
            gesture()
    assert "does not pass on" in controls.blocked()
    gate.open()

    assert (controls.blocked(), game.events()) == (None, [])


def test_the_doctor_passes_a_plain_x_server_and_names_one_that_it_cannot_open(
    xvfb, monkeypatch, tmp_path, capsys
):
    (empty := tmp_path / "empty").touch()
    monkeypatch.setenv("XAUTHORITY", str(empty))
    closed = display_check(xvfb.name)
    monkeypatch.setenv("XAUTHORITY", xvfb.environment["XAUTHORITY"])

    assert (closed.state, "Cannot open" in closed.detail, capsys.readouterr().out) == ("note", True, "")
    assert display_check(xvfb.name).state == "ok"


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({}, "takes input without asking"),
        ({"LIBEI_SOCKET": "eis-0"}, "holds input to a game until you allow"),
    ],
)
def test_the_doctor_notices_xwayland_and_whether_it_was_told_to_ask(cli, tmp_path, variables, words):
    with desktops.xwayland(tmp_path, **variables) as display:
        cli.env["DISPLAY"] = display.name
        (check,) = (check for check in cli.json("doctor") if check["name"] == "display")

    assert (check["state"], f"is Xwayland, which {words}" in check["detail"]) == ("note", True)


@pytest.mark.heavy
def test_a_window_on_xvfb_outlasts_a_connection_to_xwayland(screen, tmp_path):
    window = screen.window(screen.client(), given=True)

    with desktops.xwayland(tmp_path):
        assert window.capture().size == (200, 150)


@pytest.mark.heavy
def test_input_is_tried_first_on_xwayland_and_reaches_the_game(tmp_path):
    with (
        desktops.xwayland(tmp_path) as display,
        closing(XClient(display, (0, 0, 200, 150))) as game,
        closing(Window.find(display, game.pid)) as window,
    ):
        announced = []
        window.await_permission(announced.append)
        window.send_motion((50, 60))  # Not through Controls: this Weston has no keyboard, and so no focus.
        window.send_button("left", down=True)

        assert [one.points for one in announced] == [((100, 75),)]
        assert game.events() == [("down", 1, 50, 60)]
