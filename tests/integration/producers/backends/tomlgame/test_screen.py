"""A game that is read without addresses, on a real display."""

import json
import signal
import threading
from contextlib import ExitStack, closing

import psutil
import pytest

from longplay.producers import game_files
from longplay.producers.backends.desktop.screen import ocr
from longplay.producers.contract.driver import meanwhile
from longplay.producers.game import GameExitedError, Launch
from longplay.producers.host import screen_view
from longplay.schemas.errors import LongplayError
from stand_ins import counter
from support.cli import wait_for
from support.contract import keeps_the_contract
from support.runs import calls

OCR = ("#FIELDS", "read = { region = [10, 10, 200, 45], ocr = true, pattern = 'Score: ?(\\d+)' }")
CLOCK = ("[screen]", "[clock]\n[pause]\nsuspend = true\n[screen]"), ("repeats = true", "")
CLICK = ("click", {"x": 250, "y": 20})


@pytest.fixture
def opened(tmp_path):
    with ExitStack() as stack:

        def open_session(*changes):
            game = counter.write(tmp_path, *changes)
            (folder := tmp_path / "game").mkdir()
            return stack.enter_context(closing(game.open(Launch(game.describe().scenarios[0], 1, folder))))

        yield open_session


def test_every_source_gives_the_settled_game_and_a_doubtful_one_is_unknown(opened):
    session = opened()
    assert not hasattr(session.process, "memory")

    session.use("click", x=95, y=105)  # Its pointer is drawn over the third lamp, until it is parked.

    assert json.loads(session.observe().text) == {
        "stats": {"points": 2, "lit": 2},
        "titled": "Zähler. Points: 2",
        "logged": 2,
        "saved": 2,
        "bar": 0.2,
        "lamps": [["on", "on", "off"]],
    }
    session.controls.move(95, 105)
    wait_for(lambda: session.capture().getpixel((110, 120)) == (0, 255, 0))
    assert (session.read().state["lamps"], session.read().stats) == (None, {"points": 2})

    session.use("key", key="c")
    assert [session.read().state[name] for name in ("bar", "lamps")] == [None, None]

    session.use("key", key="b")
    assert [session.read().state[name] for name in ("bar", "lamps", "saved")] == [None, None, 2]


@pytest.mark.heavy
def test_no_sample_has_a_frame_of_an_animation_and_a_game_that_is_held_up_is_waited_for(opened):
    session, bars = opened(), set()
    game = psutil.Process(session.pid)

    with meanwhile(lambda: bars.add(session.read().state["bar"]), 0):
        game.send_signal(signal.SIGSTOP)
        threading.Timer(0.5, game.resume).start()
        session.use("key", key="s")
        after = session.read().state["bar"]

    assert after == 0.2
    assert bars <= {0.1, 0.2}


def test_text_is_read_once_and_a_slow_reading_holds_up_no_sample(opened, monkeypatch):
    session = opened(OCR, ('"lit"]', '"lit", "read"]'), *CLOCK)
    begun, may_end, read_lines = [], threading.Event(), ocr.read_lines

    def slowly(*arguments):
        begun.append(arguments)
        assert may_end.wait(100)
        return read_lines(*arguments)

    monkeypatch.setattr(ocr, "read_lines", slowly)
    assert (session.read().stats["read"], begun) == (1, [])
    session.set_paused(False)
    session.controls.click(250, 20)

    wait_for(lambda: session.read().state["bar"] == 0.2 and begun)
    assert session.read().stats == {"points": 2, "lit": 2}
    may_end.set()
    session.set_paused(True)
    assert (session.read().stats["read"], len(begun)) == (2, 1)


def test_a_function_is_a_file_of_the_game_and_its_error_names_its_line(opened, tmp_path):
    (tmp_path / "odd.py").write_text("def odd(look):\n    return 1 / (look['points'] - 2)\n")
    change = ("#FIELDS", "odd.python = 'odd.py:odd'")
    names = [file.name for file in game_files.of(counter.write(tmp_path, change))]
    assert names == ["counter.toml", "counting.py", "odd.py"]

    with pytest.raises(LongplayError, match=r"`fields.odd.python` broke: ZeroDivision.*\(odd.py, line 2\)"):
        opened(change).use("click", x=250, y=20)


def test_a_killed_game_has_crashed_though_it_has_just_had_input(opened):
    session = opened()
    session.use("click", x=250, y=20)

    psutil.Process(session.pid).kill()

    with pytest.raises(GameExitedError):
        wait_for(lambda: not session.read())


@pytest.mark.parametrize(
    ("more", "valid"), [([], False), pytest.param([CLICK], True, marks=pytest.mark.heavy)]
)
def test_a_score_that_is_hidden_at_the_end_is_not_taken_from_before(play, tmp_path, more, valid):
    script = [calls(CLICK, ("key", {"key": "h"}), *more)]

    card = play(script, game=counter.write(tmp_path), max_turns=1).card

    assert (card.ending, card.valid) == ("turn_cap", valid)
    assert valid or "could not be read when the run ended" in card.invalid_reasons[0]


@pytest.mark.parametrize(
    ("scored", "score"), [("saved", 2), pytest.param("points", None, marks=pytest.mark.heavy)]
)
def test_a_game_that_the_player_closes_is_over_and_is_not_undone(play, tmp_path, scored, score):
    game = counter.write(tmp_path, ('"lit"]', '"saved"]'), ("{ points = 1 }", f"{{ {scored} = 1 }}"))

    played = play([calls(("key", {"key": "q"}), CLICK)], game=game)

    assert (played.card.ending, played.card.restores, played.card.valid) == ("game_over", 0, bool(score))
    assert played.card.stats.get(scored) == score


@pytest.mark.parametrize(
    ("seed", "ending"), [(1, "turn_cap"), pytest.param(0, "host_failed", marks=pytest.mark.heavy)]
)
def test_a_lost_game_is_restored_by_its_inputs_if_its_readings_repeat(play, tmp_path, seed, ending):
    """The screenshots are narrower than the window, and tell the player nothing of the readings."""
    game, may_go_on = counter.write(tmp_path), threading.Event()

    def script(received):
        if "See the screenshot" in str(received.body) and "was sent" in str(received.body):
            assert may_go_on.wait(100)
        return calls(("click", {"x": 50, "y": 5}))

    async def kill_the_game(stage):
        await stage.until("model.requested", count=2)
        (program,) = (one for one in psutil.Process().children() if counter.SCRIPT in one.cmdline())
        program.kill()
        await stage.until("game.closed")
        await stage.until(*(("game.opened",) if seed else ("game.closed",)), count=2)
        may_go_on.set()

    played = play(script, kill_the_game, game=game, seed=seed, max_turns=2, view="screen", picture_width=150)

    assert played.card.ending == ending
    if seed:
        assert (played.card.score, played.card.restores, played.card.rollbacks) == (3, 1, 0)
        clicks = [sent.input.points for sent in played.of("input.sent") if sent.input.action == "click"]
        assert clicks == [((101, 11),)] * 3
    else:
        assert "another screen after input 1" in played.card.detail


@pytest.mark.heavy
@pytest.mark.parametrize("changes", [(OCR,), (OCR, *CLOCK)], ids=["waiting", "running"])
def test_it_keeps_the_contract(tmp_path, changes):
    keeps_the_contract(
        counter.write(tmp_path, *changes, ("#TOP", "moves = ['key']"), ('"b", "c", "h", "q", ', ""))
    )


def test_an_ending_without_a_score_does_not_take_that_of_the_next_screen(opened):
    session = opened(("#TOP", "game_over = \"titled == 'Shop'\""))
    session.use("key", key="h")
    assert session.read().game_over

    session.controls.click(250, 20)  # As if the game had gone on to a demonstration by itself.

    assert session.fields()["points"] == 1
    assert (session.read().game_over, session.read().stats.get("points")) == (True, None)


def test_what_a_closed_game_left_counts_only_if_it_is_valid(opened):
    session = opened(('"lit"]', '"saved"]'), ("#TOP", "valid = 'saved < 2'"))

    session.use("key", key="q")

    assert (session.read().game_over, session.read().stats) == (True, {})


def test_a_refusal_tells_the_view_screen_nothing_hidden_and_nothing_untrue(opened):
    tools = """
        [phases]
        ambush = "saved == 1"
        calm = "saved > 1"
        [tools.rest]
        view = "screen"
        description = "Rest."
        phase = "calm"
        steps = [{ key = "s" }]
        confirm = "points > 1"
        [screen]"""
    session = opened(("[screen]", tools), ("[input]", "[input]\nareas = [[0, 0, '100 / (points - 1)', 99]]"))

    rested, clicked = session.use("rest"), session.use("click", x=5, y=5)

    assert "ambush" in rested.text
    assert "ambush" not in screen_view.narrowed(rested, with_picture=True).text
    assert (clicked.status, clicked.text) == ("refused", "The play area cannot be found just now.")
