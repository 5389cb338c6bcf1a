"""`longplay overlay`, on a display that stands for the user's own."""

import contextlib
import hashlib
import queue
import signal

import pytest
from Xlib import X

from longplay.consumers.overlay import panel
from longplay.producers.backends.desktop.window import Window
from stand_ins.model_server import Hang, ModelServer
from stand_ins.x_client import XClient
from support.cli import TOY, wait_for
from support.overlay import BOX, PANEL, RED
from support.runs import calls


@pytest.fixture
def cli(cli, desktop):
    cli.env["XAUTHORITY"] = desktop.authority
    return cli


def test_a_display_that_is_captured_whole_is_refused(desktop, stack, cli):
    game = stack.enter_context(contextlib.closing(XClient(desktop.display, (0, 0, 700, 300))))
    stack.enter_context(contextlib.closing(Window.find(desktop.display, game.pid)))  # As its own, hidden one.
    assert "model would see the overlay" in cli("overlay", "--display", desktop.name, code=2).stderr


def test_bad_arguments_get_one_line(cli):
    assert "Cannot open X display 'nonsense'" in cli("overlay", "--display", "nonsense", code=2).stderr
    assert "There is no run 'absent'" in cli("overlay", "absent", code=2).stderr


@pytest.mark.heavy
def test_a_game_with_no_window_gets_the_panel_alone_until_its_run_is_killed(desktop, stack, cli):
    overlay = cli.start("overlay", "--display", desktop.name)
    wait_for(lambda: "Waiting for a run" in overlay.err.read_text())
    server = stack.enter_context(ModelServer([Hang()]))
    words = ["--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--run-id", "toy"]
    run = cli.start("run", TOY, *words)
    assert wait_for(lambda: desktop.place(PANEL)) == (370, 600, *panel.SIZE)
    run.kill()
    assert overlay.wait(120) == 0
    assert overlay.err.read_text().endswith("the panel is shown alone.\nRun toy has ended: killed.\n")
    assert "is not being played" in cli("overlay", "toy", code=2).stderr


def test_the_box_is_on_screen_over_openttd_and_not_in_the_models_screenshot(desktop, stack, cli):
    requests, moves = queue.Queue(), queue.Queue()

    def model(request):
        requests.put(request.body["messages"])
        return moves.get(timeout=200)

    def play(*made):
        """The last result, and a hash of the last screenshot that the model was then sent."""
        moves.put(calls(*made))
        messages = requests.get(timeout=120)
        parts = [part for one in messages if isinstance(one["content"], list) for part in one["content"]]
        picture = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"][-1]
        result = [one["content"] for one in messages if one["role"] == "tool"][-1]
        return str(result), hashlib.sha256(picture.encode()).hexdigest()

    def box_frozen_on_screen():
        """The overlay is held still, or a busy machine would outlast the box."""
        play(click)
        overlay.send_signal(signal.SIGSTOP)
        if desktop.place(BOX) and shown() == drawn:  # The panel is grey until a sample has come.
            return True
        return overlay.send_signal(signal.SIGCONT)

    def shown():
        return list(map(desktop.screenshot().getpixel, [(618, 338), (315, 600)]))

    drawn = [RED, (17, 22, 31)]
    server = stack.enter_context(ModelServer(model))
    rules = {"prepare_tries": 0, "min_turn_seconds": 0, "blind_turn_seconds": 0, "max_repeats": 999}
    words = [f"--rule={name}={value}" for name, value in rules.items()]
    words += ["--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--display", desktop.name]
    run = cli.start("run", "openttd", *words, "--run-id", "real", "--json")
    game = wait_for(lambda: desktop.window("OpenTTD"))
    game.configure(x=0, y=0)
    game.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)  # As a window manager would.
    desktop.x.sync()
    requests.get(timeout=120)
    click = ("click", {"x": 640, "y": 360})
    _, bare = play(click, "observe")

    overlay = cli.start("overlay")
    assert wait_for(lambda: desktop.place(PANEL)) == (310, 520, *panel.SIZE)
    wait_for(box_frozen_on_screen)
    _, covered = play("observe")
    assert shown() == drawn
    assert covered == bare

    result, after = play(("drag", {"x1": 640, "y1": 600, "x2": 740, "y2": 600, "button": "right"}), "observe")
    assert after != bare, result  # A drag on the panel has moved the map.
    assert desktop.x.get_input_focus().focus == game

    overlay.send_signal(signal.SIGCONT)
    run.terminate()
    assert cli.finish(run, code=1)["tool_results"].keys() == {"ok"}
    assert overlay.wait(120) == 0
    assert (
        overlay.err.read_text() == f"Showing the overlay on {desktop.name}.\nRun real has ended: stopped.\n"
    )
    moves.put(calls("observe"))
