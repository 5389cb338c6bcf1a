"""Where milestones lie among a video's chapters."""

import asyncio

import pytest
from msgspec.structs import replace

from longplay.consumers.video.chapters import caption_at
from longplay.consumers.video.render import Options, _Passes
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.game import Milestone
from support.video_log import MadeUpLog

MILESTONES = tuple(Milestone(f"{n} gold", f"gold >= {n}") for n in (1, 2, 3, 9))


def earning(*golds, log=None):
    """A turn for each amount, which comes with its first call. A second call follows."""
    log = log or MadeUpLog(milestones=MILESTONES)
    for gold in golds:
        log.think("Dig.", seconds=3)
        log.call("wait")
        log.pass_time(20, running=True)
        log.gold = gold
        log.answer()
        log.act(seconds=1)
    return log


def plan(log, playback=None, **options):
    passes = _Passes(log, Options(**options), playback)
    return asyncio.run(passes.plan())[1], passes


def titles(log, **options):
    return [chapter.title for chapter in plan(log, **options)[0]]


# Edited: the card, and a third of 60 game seconds at a speed of 3.87.
@pytest.mark.parametrize(("unedited", "into_turn"), [(False, 1048 + 5164), (True, 23_000)])
def test_a_milestones_chapter_begins_where_the_edit_shows_it(unedited, into_turn):
    chapters, passes = plan(earning(0, 2, 2).end(), unedited=unedited)

    _, turn, milestone, after = chapters
    assert milestone.title == "Milestones: 1 gold; 2 gold (turn 2)"
    assert milestone.start - turn.start == pytest.approx(into_turn, abs=400)
    assert (turn.end, milestone.end) == (milestone.start, after.start)
    captions = [caption_at(passes.reached, milestone.start + ms) for ms in (-1, 0, 2500)]
    assert captions == ["", "Milestones: 1 gold; 2 gold", ""]


def test_a_part_of_a_video_has_only_its_own_at_its_own_times():
    log = earning(1, 2, 3).end()
    part, _ = plan(log, turns=(2, 2))
    assert [(one.start, one.title) for one in part] == [
        (0, "Turn 2: Dig."),
        (1048 + round(20_000 / (20**0.5 / 2)), "Milestone: 2 gold (turn 2)"),
    ]


def test_one_that_a_rollback_undid_has_a_chapter_only_where_it_was_reached_again():
    log = earning(1)
    log.add("host", events.GameSaved(Blob("0" * 64, 1), log.standing))
    earning(3, log=log)
    log.gold = 1
    log.open(restored=True, rolled_back=True)
    found = [title for title in titles(earning(2, log=log).end()) if title.startswith("Mile")]
    assert found == ["Milestone: 1 gold (turn 1)", "Milestone: 2 gold (turn 3)"]


def test_one_from_a_turns_last_instant_stays_in_that_turn():
    log = MadeUpLog(milestones=MILESTONES, frame_rate=60)
    log.add("host", events.EmulatorStarted(None, 0, "", ""))
    for gold in (1, 1):
        log.think("Dig.")
        log.call("wait")
        log.clock, log.gold = log.clock + 1, gold
        log.answer()
    assert titles(log.end(), playback=object(), turns=(1, 1)) == [
        "Turn 1: Dig.",
        "Milestone: 1 gold (turn 1)",
    ]


def test_a_name_from_a_log_is_one_line():
    log = earning(1, log=MadeUpLog(milestones=[replace(MILESTONES[0], name="a\n[CHAPTER]\x00")]))
    assert titles(log.end())[-1] == "Milestone: a [CHAPTER]? (turn 1)"
