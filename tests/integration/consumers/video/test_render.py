"""Videos of made-up logs, decoded and looked at."""

import asyncio
import itertools
import sys

import av
import pytest

from longplay.consumers.video import canvas, theme
from longplay.consumers.video.render import Options, render
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.model import Call
from support.cli import ROOT
from support.peak_memory import output_and_megabytes
from support.video_log import MadeUpLog, chapters, frames, near

GAME = (40, 30)  # A pixel of the game that no card but the title and the result covers, at a width of 320.
NASTY = (
    "日本語 😀👩‍👩‍👧 \u202eאבג العربية e" + "\u0301" * 300 + " \x00\x1b[31m\ud800 \U0010ffff ﷽ " + "x" * 3000
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mp4"


def make(log, path, progress=lambda done, total: None, width=320, **options):
    return asyncio.run(render(log, path, Options(width=width, **options), progress))


def shown(path, *colours):
    """Which of the colours the game shows, in order."""
    seen = (c for _, image in frames(path) for c in colours if near(image.getpixel(GAME), c))
    return [colour for colour, _ in itertools.groupby(seen)]


def three_turns():
    log = MadeUpLog()
    for colour in ("red", "lime", "blue"):
        log.think(f"Go {colour}.")
        log.act(seconds=2)
        log.footage({1900: colour})
    return log


def test_a_video_has_a_chapter_a_turn_and_reports_its_progress(path):
    steps = []
    video = make(three_turns().end(), path, lambda *step: steps.append(step))
    assert [title for _, title in chapters(path)] == [
        "Turn 1: Go red.",
        "Turn 2: Go lime.",
        "Turn 3: Go blue.",
    ]
    assert shown(path, "red", "lime", "blue") == ["red", "lime", "blue"]
    first_blue = next(time for time, image in frames(path) if near(image.getpixel(GAME), "blue"))
    assert 1 < first_blue - chapters(path)[2][0] < 1.5  # After that turn's card.
    with av.open(str(path)) as file:
        assert file.duration / 1e6 == pytest.approx(video.seconds, abs=0.07)
        assert (file.streams.video[0].codec_context.name, len(file.streams.audio)) == ("h264", 0)
    assert steps == sorted(steps) and steps[-1][0] == steps[-1][1]
    assert video.seconds <= video.frames < video.seconds * 5  # Stills are not encoded for each tick.
    assert list(path.parent.iterdir()) == [path]


def test_a_video_with_too_many_shots_to_keep_is_the_same(path, monkeypatch):
    make(three_turns().end(), path)
    kept = path.read_bytes()
    monkeypatch.setattr("longplay.consumers.video.render._MOST_KEPT_SHOTS", 3)
    make(three_turns().end(), path)
    assert path.read_bytes() == kept


def test_a_range_of_turns_shows_those_alone_and_fetches_no_later_footage(path):
    log = three_turns().end()
    video = make(log, path, turns=(2, 2))
    assert chapters(path) == [(0, "Turn 2: Go lime.")]
    assert shown(path, "lime", "blue") == ["lime"]
    assert video.seconds < 3 and len(log.fetched) == 2


def test_a_staged_clip_is_shown_frame_by_frame_in_place_of_its_wait(path):
    log, colours = MadeUpLog(), ("red", "lime", "blue", "yellow")
    log.think()
    log.call("wait")
    log.pass_time(1, running=True)
    log.footage({60 - 15 * n: colour for n, colour in enumerate(colours)}, clocks=(0, 0.25, 0.5, 0.75))
    log.pass_time(5, running=True)
    log.footage({4000: "fuchsia"})
    log.answer()
    make(log.end(), path)
    assert shown(path, *colours, "fuchsia")[-4:] == list(colours)
    make(log, path, unedited=True)
    assert "fuchsia" in shown(path, "fuchsia")


def test_a_clip_keeps_the_end(path):
    assert make(three_turns().end(), path, turns=(2, 99), max_seconds=3).seconds == 3
    assert chapters(path) == [(0, "Turn 3: Go blue.")]
    assert shown(path, "red", "blue") == ["blue"]


def test_hundreds_of_instant_turns_each_get_a_chapter(path):
    log = MadeUpLog()
    for _ in range(300):
        log.think()
        log.add("agent", events.TurnEnded(log.turn))
    make(log.end(), path, unedited=True)
    assert len(chapters(path)) == 300


def test_a_run_with_no_turn_still_has_its_result(path):
    video = make(MadeUpLog().end("provider_refused"), path)
    assert (video.seconds, video.chapters, chapters(path)) == (8, 0, [])


def test_a_click_is_drawn_where_it_landed(path):
    log = MadeUpLog()
    log.footage({0: "blue"})
    log.think()
    log.act(points=((240, 45),))
    make(log.end(), path, width=1280, max_seconds=1)
    image = frames(path)[3][1]
    x, y = 720, 42 + 135  # The game is three times its size, under the header.
    assert near(image.getpixel((x + 4, y + 11)), "white")  # The pointer.
    assert any(image.getpixel((x - left, y))[0] > 180 for left in range(8, 30))  # The ring.
    assert near(image.getpixel((x - 60, y)), "blue")


def test_gestures_at_and_past_the_windows_edge_stay_off_the_panels(path):
    log = MadeUpLog()
    log.footage({0: "blue"})
    log.think()
    log.act("drag", ((-50, 0), (10**9, 10**9)))
    log.act("scroll", ((0, 0),), "-3")
    log.act("text", (), NASTY)
    make(log.end(), path)
    assert all(near(image.getpixel((242, 148)), theme.PANEL) for _, image in frames(path))


def test_a_run_without_footage_shows_its_screenshots(path):
    log = MadeUpLog()
    for colour in ("red", "lime"):
        log.think()
        log.screenshot(colour)
    make(log.end(), path)
    assert shown(path, "red", "lime") == ["red", "lime"]


def test_a_killed_recording_plays_up_to_its_last_piece_and_then_the_screenshots(path):
    log = three_turns()
    log.think()
    log.act(seconds=2)
    log.screenshot("yellow")
    make(log, path)
    assert shown(path, "red", "lime", "blue", "yellow") == ["red", "lime", "blue", "yellow"]


def test_footage_follows_its_own_hosts_clock_and_a_replaced_hosts_is_ignored(path):
    log = three_turns()
    log.now -= 5_000_000
    log.open(restored=True)
    log.think()
    log.act(seconds=2)
    log.footage({1900: "magenta"}, epoch=1)
    log.footage({1000: "yellow"})
    make(log.end(), path)
    assert shown(path, "blue", "magenta", "yellow") == ["blue", "yellow"]


@pytest.mark.parametrize("damage", [dict.pop, lambda blobs, blob: blobs.update({blob: b"not a video"})])
def test_a_missing_or_damaged_piece_is_reported_and_passed_over(path, caplog, damage):
    log = three_turns().end()
    damage(log.blobs, list(log.blobs)[1])
    make(log, path)
    assert shown(path, "red", "lime", "blue") == ["red", "blue"]
    assert caplog.text.count("The video goes on without it") == 1


def test_a_terminal_is_shown_in_colour(path):
    log = MadeUpLog(pictures=False, clock=False)
    log.think()
    log.call("dig")
    log.answer(
        ansi="\n".join(["\x1b[48;2;255;0;255m" + " " * 40 + "\x1b[0m"] * 8 + ["\x1b[32mCommand:\x1b[0m"])
    )
    make(log.end(), path)
    assert shown(path, "magenta") == ["magenta"]


@pytest.mark.parametrize("pictures", [True, False])
@pytest.mark.parametrize("fonts", ["installed", "none"])
def test_any_text_is_drawn_with_any_fonts(path, monkeypatch, request, fonts, pictures):
    if fonts == "none":
        monkeypatch.setattr(canvas, "_FILES", dict.fromkeys(canvas._FILES, ()))
        canvas._font.cache_clear()
        request.addfinalizer(canvas._font.cache_clear)
    log = MadeUpLog("chat:" + NASTY, pictures=pictures, title=NASTY)
    log.think(NASTY)
    log.gold = 1.7e308
    log.call(NASTY, **{NASTY: [NASTY]})
    memory = events.Memory(NASTY, NASTY, (events.Step(NASTY, True), *[events.Step(NASTY)] * 19))
    log.answer(
        NASTY, "failed", memory=memory, ansi="" if pictures else f"{NASTY}\n\t\x1b[38;5;999m\x1b[1;4;7m?"
    )
    assert make(log.end(), path, width=334).frames == len(frames(path))
    assert chapters(path)[0][1].startswith("Turn 1: 日本語 😀")


@pytest.mark.parametrize("fault", [OSError, asyncio.CancelledError])
def test_a_render_that_fails_or_is_cancelled_leaves_the_old_file(path, fault):
    def fail(done, total):
        if done > 5:
            raise fault

    make(three_turns(), path, turns=(1, 1))
    old = path.read_bytes()
    with pytest.raises(fault):
        make(three_turns(), path, fail)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == old


def test_a_turn_past_the_end_is_refused(path):
    with pytest.raises(UsageError, match=r"has no turn 4\. Its last is turn 3"):
        make(three_turns(), path, turns=(4, 9))


def test_turns_in_the_wrong_order_and_a_file_that_is_no_mp4_are_refused(path):
    with pytest.raises(UsageError, match="the first cannot follow the last"):
        Options(turns=(4, 2))
    with pytest.raises(UsageError, match=r"Name an \.mp4 file"):
        make(MadeUpLog(), path.with_suffix(".longplay"))


LONG_RENDER = """
import asyncio, pathlib, sys
from longplay.consumers.video.render import Options, render
from support.video_log import MadeUpLog

class Endless(MadeUpLog):
    async def raw_batches(self, lane=None, follow=False):
        log = MadeUpLog()
        for turn in range(int(sys.argv[1])):
            log.think(f"Turn {turn}.", seconds=10)
            log.gold += 1
            log.act(seconds=1)
            log.footage({900: "red", 500: "lime", 100: "blue"})
            log.wait(49)
            self.blobs.update(log.blobs)
            yield log.stored
            log.stored = []

asyncio.run(render(Endless(), pathlib.Path(sys.argv[2]), Options(width=640)))
"""


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_memory_does_not_grow_with_a_runs_length(path):
    short, long = (
        output_and_megabytes([sys.executable, "-c", LONG_RENDER, minutes, path], cwd=ROOT / "tests")[1]
        for minutes in ("18", "180")
    )
    print(f"Peak memory: {short:.0f} MB for 18 minutes of play, {long:.0f} MB for 3 hours.")
    assert long < 1.1 * short


@pytest.mark.parametrize(("model", "cards"), [("baseline:script", 0), ("chat:stand-in", 2)])
def test_a_stepped_game_shows_each_step_briefly_and_a_card_only_for_a_models_new_reason(path, model, cards):
    log = MadeUpLog(model, stepped=True, clock=False)
    log.footage({0: "yellow"})  # It is as new as the screenshots, and has missed the steps.
    for colour, reason in (("red", "Go."), ("lime", "Go."), ("blue", "Eat")):
        log.think(reason, calls=(Call("1", "observe", "{}"),))
        log.screenshot(colour)

    video = make(log.end(), path)

    assert shown(path, "red", "lime", "blue") == ["red", "lime", "blue"]
    assert video.seconds == pytest.approx(3 + 3 * 0.2 + cards * 1.036 + 5, abs=0.07)
