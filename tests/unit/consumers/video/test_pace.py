"""The running game is most of a video, and the work of helper tools is brief."""

import asyncio
import itertools

import pytest

from longplay.consumers.video.render import Options, _Passes
from support.video_log import MadeUpLog


def edit(log, **options):
    async def shots():
        await passes.plan()
        every = [shot async for shot in passes._shots(passes._editor())]
        return [shot for shot in every if passes.start <= shot.start < passes.end]

    passes = _Passes(log, Options(**options), None)
    return asyncio.run(shots())


def seconds(shots, phase=None):
    chosen = shots if phase is None else [one for one in shots if one.scene.phase == phase and not one.card]
    return sum(shot.end - shot.start for shot in chosen) / 1000


def fast_wait(log, game_seconds, real_seconds=2):
    log.call("wait")
    for _ in range(real_seconds * 10):
        log.clock += game_seconds / (real_seconds * 10) - 0.1
        log.pass_time(0.1, running=True)
    log.answer()


def company(turns, act=lambda log: log.use_helper(1), model="baseline:script", **spec):
    """Each turn acts three times, and then waits for 146 game seconds."""
    log = MadeUpLog(model, **spec)
    for _ in range(turns):
        log.think("Build another line. " * 10)
        for _ in range(3):
            act(log)
        fast_wait(log, 146)
    return log.end()


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"model": "openai:gpt"},
        {"act": MadeUpLog.act},
        {"act": lambda log: log.use_helper(1, running=True), "acts_paused": False},
    ],
    ids=["script", "model", "plain clicks", "menus in a running game"],
)
def test_waits_are_most_of_the_video_of_a_busy_run(how):
    shots = edit(company(30, **how))
    assert seconds(shots, "waiting") > 0.65 * seconds(shots)
    assert seconds(shots, "acting") > 5
    cards = [shot for shot in shots if getattr(shot.card, "kind", "") == "thought"]
    assert {seconds([card]) for card in cards} == {3.388}  # Fewer, but none too short to read.
    assert cards[0].turn == 1 and cards[-1].turn > 20
    assert [shot.at for shot in shots] == sorted(shot.at for shot in shots)


def test_waits_last_by_their_game_time_and_not_by_the_machines():
    log = MadeUpLog()
    for game_seconds, real_seconds in ((100, 30), (300, 10)):
        log.think()
        fast_wait(log, game_seconds, real_seconds)
    shots = edit(log.end())
    assert [seconds([one for one in shots if one.turn == turn], "waiting") for turn in (1, 2)] == [10, 30]


def test_footage_is_not_stretched_to_a_slide_show():
    log = MadeUpLog()
    log.think()
    fast_wait(log, 7300, real_seconds=3)
    assert seconds(edit(log.end()), "waiting") == 6


def test_a_long_wait_moves_on_through_its_footage_at_every_frame():
    log = MadeUpLog()
    log.think()
    log.wait(400)
    waits = [shot for shot in edit(log.end()) if shot.speed]
    moments = [shot.moment(now) for shot in waits for now in range(shot.start, shot.end, 50)]
    assert max(later - earlier for earlier, later in itertools.pairwise(moments)) <= 500


@pytest.mark.parametrize(("real", "shown"), [(0.5, 0.4), (3, 0.75), (60, 1)])
def test_a_helper_tools_work_is_brief_and_shown_from_start_to_end(real, shown):
    log = MadeUpLog()
    log.think()
    log.use_helper(real)
    log.think(seconds=30)
    work = [shot for shot in edit(log.end()) if not shot.card]
    assert seconds(work) == shown
    assert work[-1].at + work[-1].span - work[0].at == real * 1000 - 100


def test_a_few_turns_of_a_long_run_are_shown_whole():
    shots = edit(company(30), turns=(20, 21))
    assert [shot.turn for shot in shots if shot.card] == [20, 21]
    assert seconds(shots, "acting") == 2.4


def test_clips_stand_for_all_waits_with_the_stats_and_the_speed_of_their_moment():
    log = MadeUpLog()
    log.think()
    log.call("wait")
    log.pass_time(2, running=True)
    log.gold = 500
    log.pass_time(9, running=True)
    log.answer()
    log.think()  # The piece is encoded and logged later.
    log.footage({10_500 - 20 * n: (n * 8, 0, 0) for n in range(30)}, clocks=tuple(n / 3 for n in range(30)))
    log.wait(50)
    played = [shot for shot in edit(log.end()) if not shot.card]
    assert (len(played), seconds(played)) == (30, 2)
    assert {(shot.turn, shot.scene.score, round(shot.speed, 6)) for shot in played} == {(1, 0, 5)}


def test_a_game_without_pictures_keeps_every_card():
    assert sum(bool(shot.card) for shot in edit(company(30, pictures=False))) == 32
