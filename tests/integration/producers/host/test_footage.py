"""Recording footage: its pieces, its size, and what the host logs."""

import asyncio
import io
import itertools
import random

import pytest
from PIL import Image

from longplay.broker.log import Log
from longplay.broker.system.polling import poll
from longplay.consumers.video import stills
from longplay.producers.host import footage
from longplay.producers.host.film import Film, _Piece
from stand_ins.toy_game import Toy, ToyGame
from support.raw_log import read_raw
from support.runs import calls, wait
from support.video_log import film, near, plain


def record(pictures, seconds):
    """The pieces from a look at every tenth of a second that the allowance affords."""
    pieces = []
    camera = Film(lambda *piece: pieces.append(piece), 0)
    for now in (tenth / 10 for tenth in range(seconds * 10)):
        camera.cut_if_due(now)
        if camera.affords(now, urgent=True):
            camera.add(pictures(now), now)
    camera.cut(seconds)
    return pieces


def test_nothing_is_recorded_while_the_picture_stands_still():
    pieces = record(lambda now: plain("red" if now < 20 else "blue"), 40)
    assert [len(piece.times) for piece, _ in pieces] == [1, 1]


def test_each_piece_is_short_and_plays_by_itself():
    pieces = record(lambda now: plain((round(now * 20), 0, 0)), 10)
    assert [len(list(stills.frames(data))) for _, data in pieces] == [40, 40, 20]
    for piece, data in pieces:
        assert piece.blob.size == len(data)
        assert {round(b - a, -1) for a, b in itertools.pairwise(piece.times)} == {100}


@pytest.mark.heavy
def test_even_noise_at_720p_stays_under_half_a_gigabyte_an_hour():
    noise = random.Random(1)
    pieces = record(lambda now: Image.frombytes("RGB", (1280, 720), noise.randbytes(1280 * 720 * 3)), 40)
    assert 0.3e9 < sum(len(data) for _, data in pieces) * 3600 / 40 < 0.5e9


def test_a_long_rest_saves_up_only_a_little():
    camera = Film(lambda *piece: None, 0)
    noise = random.Random(1)
    frames = 0
    while camera.affords(10**6, urgent=True):
        frames += camera.add(Image.frombytes("RGB", (640, 360), noise.randbytes(640 * 360 * 3)), 10**6)
        assert frames < 100
    assert frames > 10


@pytest.mark.parametrize(("window", "stored"), [((333, 201), (332, 200)), ((1920, 1080), (1280, 720))])
def test_an_odd_or_large_window_is_scaled_and_keeps_its_size_in_the_event(window, stored):
    piece, data = film(plain("red", window), plain("teal", window).convert("RGBA"))
    still = Image.open(io.BytesIO(stills.last_frame(data)))
    assert ((piece.width, piece.height), still.size, still.format) == (window, stored, "JPEG")
    assert near(still.getpixel((9, 9)), "teal")


def test_a_resized_window_starts_a_new_piece():
    pieces = record(lambda now: plain("red", (64, 64) if now < 0.5 else (128, 64)), 1)
    assert [piece.width for piece, _ in pieces] == [64, 128]


class Waits:
    """Stands for the recorder's event, to note how long it would sleep."""

    def clear(self):
        pass

    set = clear

    def wait(self, seconds):
        self.seconds = round(seconds, 2)


def test_it_looks_most_often_around_an_input_and_least_at_rest(monkeypatch):
    async def periods():
        recorder = footage.Recorder(None)
        recorder._woken = waits = Waits()
        clock = [0]
        with monkeypatch.context() as patch:
            patch.setattr(footage.time, "monotonic", lambda: clock[0])
            recorder.expect_change(by_input=True)
            return [recorder._wait(clock[0]) or waits.seconds for clock[0] in (0, 1.4, 1.6, 2.1)]

    assert asyncio.run(periods()) == [0.1, 0.1, 0.25, 1]


def test_the_host_logs_footage_and_its_last_piece_shows_the_end(play):
    blobs = {}

    async def fetch(stage):
        await asyncio.gather(*stage.tasks.values())
        for event in await read_raw(stage.log, f"longplay.{stage.run}.feed.host.footage.recorded"):
            blobs[event.data.blob] = await stage.log.blobs.get(stage.run, event.data.blob)

    played = play([calls(("dig", {"gold": 400}), wait(100))], fetch)
    last = Image.open(io.BytesIO(stills.last_frame(blobs[played.of("footage.recorded")[-1].blob])))
    assert near(last.getpixel((400, 100)), "gold")
    times = [time for piece in played.of("footage.recorded") for time in piece.times]
    assert played.events[0].at <= times[0] <= times[-1] <= played.events[-1].at + 1


def test_a_host_that_is_told_to_leave_as_it_closes_still_logs_its_last_piece(play, monkeypatch):
    close = footage.Recorder.close

    async def meddle(stage):
        async def interrupted(recorder):
            host.cancel()
            await close(recorder)

        host = stage.tasks.pop("host")
        monkeypatch.setattr(footage, "PIECE_SECONDS", 1000)
        monkeypatch.setattr(footage.Recorder, "close", interrupted)
        await asyncio.wait([host])
        assert host.cancelled()

    assert len(play([calls(wait(100))], meddle).of("footage.recorded")) == 1


def test_a_clip_is_one_piece_with_every_frame_and_its_clock(play, monkeypatch):
    advance, recorders, wanted = Toy.advance, [], []
    opened = ToyGame.open
    monkeypatch.setattr(
        ToyGame, "open", lambda game, launch: recorders.append(launch.clips) or opened(game, launch)
    )

    def staging(toy, to, stop):
        monkeypatch.setattr(Toy, "advance", advance)
        wanted.append(poll(recorders[0].wants_clip, 30))
        with recorders[0].clip() as add:
            for frame in range(50):
                add(plain("red"), frame / 4)
        advance(toy, to, stop)

    monkeypatch.setattr(Toy, "advance", staging)
    pieces = play([calls(wait(100))]).of("footage.recorded")

    (clip,) = (piece for piece in pieces if piece.clocks)
    assert wanted == [True] and clip.clocks == tuple(frame / 4 for frame in range(50))
    assert (len(clip.times), clip.width, clip.height) == (50, 320, 180)
    times = [time for piece in pieces for time in piece.times]
    assert all(later >= earlier - 1 for earlier, later in itertools.pairwise(times))


def test_a_recorder_that_is_not_recording_wants_no_clip_and_never_holds_a_game_up():
    async def stage():
        recorder = footage.Recorder(None)
        with recorder.clip() as add:
            for frame in range(100):
                add(plain("red"), frame)
        return recorder.wants_clip()

    assert not asyncio.run(stage())


def test_clips_have_an_allowance_that_time_refills():
    camera, noise = Film(lambda *piece: None, 0), random.Random(1)
    pictures = [Image.frombytes("RGB", (640, 360), noise.randbytes(640 * 360 * 3)) for _ in range(2)]
    camera._for_clips = 300_000
    for frame in range(6):
        camera.add_to_clip(pictures[frame % 2], 0, frame)
    assert not camera.affords_clip()
    assert camera.affords(60, urgent=False) and camera.affords_clip()


def test_a_rule_switches_it_off(play):
    assert play([calls(wait(100))], footage=False).of("footage.recorded") == []


def test_a_broken_encoder_is_reported_and_the_run_counts(play, monkeypatch, caplog):
    monkeypatch.setattr(_Piece, "add", lambda *_: 1 / 0)
    played = play([calls(wait(100))])
    assert played.card.valid and played.of("footage.recorded") == []
    assert "play goes on: ZeroDivisionError" in caplog.text


def test_footage_leaves_the_last_of_the_store_to_the_run(play, monkeypatch, caplog):
    async def usage(log):
        return 85 * 10**9, 100 * 10**9

    monkeypatch.setattr(Log, "usage", usage)
    played = play([calls(wait(100))])
    assert played.card.valid and played.of("footage.recorded") == []
    assert "no footage is recorded" in caplog.text
