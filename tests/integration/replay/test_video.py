"""Videos of real emulators' runs, decoded, looked at and listened to."""

import asyncio
import dataclasses
import itertools

import av
import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.consumers.video.render import Options
from longplay.producers.backends.emulator.console_game import Start
from longplay.producers.games.atari.game import GAME as ATARI
from longplay.replay import export
from longplay.replay.video import render_run
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from support import cartridges, runs, sound
from support.cartridges import TONE, TinyGame
from support.runs import calls, wait
from support.video_log import chapters, frames

BEEPER = cartridges.game_boy(beep=True)
FRAME = 70224 / 2**22  # A Game Boy's, in seconds.
TITLE, NOTICE, RESULT = 3, 2.5, 5
GAME = (120, 40)  # A pixel of the game, at a width of 320.
CLOSE = 2 * FRAME  # The cartridge answers a button within a frame.


class Beeper(TinyGame):
    """It sounds while A is down."""

    def __init__(self, folder):
        super().__init__(BEEPER, BEEPER.write(folder))

    def start(self, scenario):
        return Start(seed_frames=range(120, 121))  # After the console's own chime.


def press(*buttons):
    return ("press", {"buttons": buttons, "gap_frames": 30})


@dataclasses.dataclass
class Filmed:
    """A run and its export."""

    played: runs.Played
    log: export.Export
    game: object

    def render(self, path, log=None, find_game=None, **options):
        find_game = find_game or (lambda name: self.game)
        return asyncio.run(render_run(log or self.log, path, Options(width=320, **options), find_game))


def film(broker, folder, game, script, **rules):
    async def write():
        async with connect(broker) as log:
            await export.write(LoggedRun(log, played.run), folder / "run.longplay")

    played = runs.play(broker, folder, script, game=game, **{"max_turns": len(script)} | rules)
    asyncio.run(write())
    return Filmed(played, export.Export(folder / "run.longplay"), game)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mp4"


@pytest.fixture
def beeper(tmp_path):
    return Beeper(tmp_path)


@pytest.fixture(scope="module")
def paused(broker, tmp_path_factory):
    """A is down for frames 60 to 90, and for 780 to 840. There is a checkpoint after each call."""
    folder = tmp_path_factory.mktemp("paused")
    script = [calls(press("none:60", "a:30")), calls(press("none:600", "none:60")), calls(press("a:60"))]
    return film(broker, folder, Beeper(folder), script, checkpoint_seconds=1e-9)


def colour_changes(path, start, end):
    pictures = [(time, image.getpixel(GAME)) for time, image in frames(path) if start <= time < end]
    return [time for (_, old), (time, new) in itertools.pairwise(pictures) if abs(sum(old) - sum(new)) > 60]


def test_paused_play_is_seen_and_heard_at_the_consoles_own_speed(paused, path):
    video = paused.render(path)

    presses = [(TITLE + down * FRAME, TITLE + up * FRAME) for down, up in ((60, 90), (780, 840))]
    assert sound.tones(path) == [pytest.approx(press, abs=CLOSE) for press in presses]
    assert sound.pitch(path, *presses[1]) == pytest.approx(TONE, abs=1)
    changes = colour_changes(path, TITLE, video.seconds - RESULT - 0.1)
    assert changes == pytest.approx([down for down, _ in presses], abs=CLOSE + 1 / 30)
    assert video.sound and video.seconds == pytest.approx(TITLE + 870 * FRAME + RESULT, abs=0.04)
    assert [start for start, _ in chapters(path)] == pytest.approx(
        [0, TITLE + 120 * FRAME, TITLE + 780 * FRAME], abs=0.002
    )


def test_a_later_turn_alone_has_its_own_sound(paused, path):
    paused.render(path, turns=(3, 3))

    assert sound.tones(path) == [pytest.approx((0, 60 * FRAME), abs=CLOSE)]


def test_real_time_is_heard_at_the_frames_that_were_played(broker, tmp_path, beeper, path):
    script = [calls(("controls", {"a": True}), wait(0.4)), calls(("controls", {}), wait(0.2))]
    run = film(broker, tmp_path, beeper, script, real_time=True)

    run.render(path)

    down, up = (TITLE + held.frame * FRAME for held in run.played.of("controls.held"))
    assert sound.tones(path) == [pytest.approx((down, up), abs=CLOSE)]


def test_a_fast_forward_is_silent_and_an_unedited_video_has_none(broker, tmp_path, beeper, path):
    run = film(broker, tmp_path, beeper, [calls(("controls", {"a": True}), wait(24))])

    edited = run.render(path)
    ((start, end),) = sound.tones(path)
    run.render(path, unedited=True)

    assert start == pytest.approx(TITLE, abs=CLOSE) and 15 <= end - start < 15.6
    assert edited.seconds == pytest.approx(end + 1.2 + RESULT, abs=0.1)
    assert [end - start for start, end in sound.tones(path)] == [pytest.approx(24, abs=2 * CLOSE)]


def test_play_that_a_rollback_undid_is_heard_and_then_play_goes_on_from_the_save(broker, tmp_path, path):
    class Mortal(Beeper):
        lives = 0

        def open(self, launch):
            session, self.lives = super().open(launch), self.lives + 1
            if self.lives == 1:
                observe = session.observe

                def until_death():
                    if session.read().clock > 2:
                        session.close()
                    return observe()

                session.observe = until_death
            return session

    script = [calls(press("none:30", "a:30")), calls(press("a:60")), calls(press("none:30", "a:12"))]
    run = film(broker, tmp_path, Mortal(tmp_path), script, checkpoint_seconds=1e-9)

    run.render(path)

    assert [started.frame for started in run.played.of("emulator.started")] == [0, 90]
    starts = [
        TITLE + 30 * FRAME,
        TITLE + 90 * FRAME,
        TITLE + 2 * NOTICE + 210 * FRAME,
    ]  # The watchdog has a card too.
    assert [start for start, _ in sound.tones(path)] == pytest.approx(starts, abs=CLOSE)


def test_a_libretro_core_is_heard_at_its_pitch(broker, tmp_path, path):
    nes = cartridges.nes()

    film(broker, tmp_path, TinyGame(nes, nes.write(tmp_path)), [calls(wait(2))]).render(path)

    assert sound.tones(path) == [pytest.approx((TITLE, TITLE + 2), abs=CLOSE)]
    assert sound.pitch(path, TITLE, TITLE + 2) == pytest.approx(TONE, rel=0.005)  # Within 9 cents.


def test_atari_is_heard_when_a_point_is_scored(broker, tmp_path, path):
    run = film(broker, tmp_path, ATARI, [calls(wait(9, stat="opponent_points", at_least=1), wait(1))])

    run.render(path)

    scored = TITLE + run.played.results[0].standing.clock
    assert pytest.approx(scored, abs=0.05) in [start for start, _ in sound.tones(path)]


def no_rom(name):
    raise UsageError("Give its ROM.")


def test_without_the_rom_the_video_is_the_silent_footage_and_says_so(paused, path, caplog):
    video = paused.render(path, find_game=no_rom)

    assert "has no sound" in caplog.text and "Give its ROM." in caplog.text
    with av.open(str(path)) as file:
        assert (video.sound, video.chapters, len(file.streams.audio)) == (False, 3, 0)


def test_a_run_that_plays_otherwise_than_it_was_logged_is_never_shown_so(paused, path, caplog):
    class Spoilt(export.Export):
        async def raw_batches(self, *args, **options):
            async for batch in super().raw_batches(*args, **options):
                is_input = [isinstance(event.data, events.ControlsHeld) for event in batch]
                yield [
                    replace(event, data=replace(event.data, controls={})) if spoil else event
                    for event, spoil in zip(batch, is_input, strict=True)
                ]

    video = paused.render(path, log=Spoilt(paused.log.path))

    assert not video.sound and "does not play as it was logged" in caplog.text
