import contextlib
import hashlib
import queue
import signal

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
from longplay.projections.overlay import Action, Click, Feed, Odds
from longplay.schemas.errors import UsageError
from stand_ins.model_server import Hang, ModelServer
from support.cli import TOY, wait_for
from support.overlay import RED, Desktop
from support.runs import calls
from support.x_client import XClient

PANEL, BOX = "Longplay overlay panel", "Longplay overlay box"
FEED = Feed(
    *("r", "Toy", "chat:stand-in", True, "acting", None, False, "seconds", 25, 100, 7, 1, 1, 0.25),
    *(Action("dig gold=5"), "Dig here.", Odds(0.4, "yellow"), Click((78, 38, 44, 44), 2500), (700, 300)),
)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def desktop(stack, monkeypatch, cli):
    desktop = stack.enter_context(contextlib.closing(Desktop((1400, 800))))
    monkeypatch.setenv("XAUTHORITY", desktop.authority)
    cli.env["XAUTHORITY"] = desktop.authority
    return desktop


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


def colours(image):
    return {colour for _, colour in image.getcolors(2**24)}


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
    present(replace(FEED, click=Click((1, 1, 44, 44), 2500)))
    assert colours(desktop.screenshot()) == {(255, 255, 255)}


def test_a_display_that_is_captured_whole_is_refused(desktop, stack, present, cli):
    game = stack.enter_context(contextlib.closing(XClient(desktop.display, (0, 0, 700, 300))))
    stack.enter_context(
        contextlib.closing(Window.find(desktop.display, game.pid))
    )  # As its own, private one.
    with pytest.raises(UsageError, match="model would see the overlay"):
        present(FEED)
    assert "model would see the overlay" in cli("overlay", "--display", desktop.name, code=2).stderr


def test_a_stale_panel_is_grey_and_any_text_stays_inside_it():
    assert all(red == green == blue for red, green, blue in colours(panel.picture(replace(FEED, stale=True))))
    assert (250, 204, 21) in colours(panel.picture(FEED))
    long = replace(
        FEED, model="m" * 300, is_model=False, action=Action("W" * 160, "interrupted"), score=-1e300
    )
    picture = panel.picture(replace(long, reason="W" * 280, used=1e9, odds=Odds(), cost_usd=None))
    assert len(colours(picture.crop((644, 12, 659, 164)))) == 1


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
