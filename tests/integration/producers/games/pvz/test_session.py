"""Reaching a level, pausing it, and telling how it ended."""

import contextlib

import pytest

from longplay.producers.games.pvz.game import GAME
from longplay.schemas.errors import LongplayError, UsageError
from stand_ins.pvz import PATIENT, hurry
from support.cli import wait_for


def opened(pvz, name, corrections=PATIENT):
    with contextlib.closing(pvz.open(name, corrections)) as session:
        now = session.read()
    assert (now.phase, now.paused, now.clock, now.stats["wave"]) == ("playing", True, 0, 0)
    return pvz.ask("app.level, board.level, len(board.plants)")


def test_the_menus_lead_to_a_level_again_and_only_a_win_leads_to_the_next(pvz):
    won = "board.sow(0, 2, 2); board.wave = board.waves; board.step(1)"
    pvz.reset(3, "TITLE")
    assert opened(pvz, "1-3") == [3, 3, 0]
    for leaving in ("board.sow(0, 2, 2)", "app.dialog, app.screen = None, world.LOST", won):
        pvz.do(leaving)
        assert opened(pvz, "1-3") == [3, 3, 0]

    with pytest.raises(LongplayError, match=r"at level 1-3 .* Play --scenario 1-3"):
        pvz.open("1-4")
    assert pvz.ask("app.dialog") == "paused"  # It was sent no input.
    pvz.do(won)
    assert opened(pvz, "1-4") == [4, 4, 0]
    pvz.do("app.mode = 11")
    with pytest.raises(LongplayError, match="not in Adventure"):
        pvz.open("1-4")


def test_a_paused_picture_shows_the_lawn_and_a_wait_ends_paused(pvz, level):
    session = level("1-7")

    session.advance(mark := session.read().clock + 0.2, lambda: False)

    assert pvz.ask("app.dialog") == "paused" and session.read().clock >= mark
    dialog = (0x70, 0x70, 0x90)
    assert session.controls.window.capture().getpixel((400, 300)) == dialog
    assert session.capture().getpixel((400, 300)) != dialog


def test_what_the_space_bar_cannot_close_is_handed_to_the_player(pvz, level):
    session = hurry(level("1-7"))
    pvz.do("app.dialog = 'almanac'")

    session.set_paused(False)

    now = session.read()
    assert (now.phase, now.paused) == ("covered", False) and "in front of the level" in now.warning
    wait_for(lambda: session.read().clock > now.clock)
    session.controls.click(400, 450)
    wait_for(lambda: session.read().phase == "playing")


def test_a_loss_is_told_in_facts_that_outlast_the_screen(pvz, level):
    session = level("1-7")
    pvz.do("board.sow(1, 3, 0).health = 1")
    session.read()
    pvz.do("board.spawn(4, 3, 30); board.mowers[3].dead = True; app.speed = 20")

    wait_for(lambda: session.read().game_over)
    pvz.reset(7, "MENU")

    now, text = session.read(), session.observe().text
    assert (now.phase, now.stats["won"], now.stats["plants_lost"]) == ("lost", 0, 1)
    assert "A buckethead zombie with 1370 health reached the house in row 3" in text
    assert "Mowers used: row 3 at" in text and "Plants lost: 1 sunflower." in text


@pytest.mark.parametrize(
    ("doing", "phase", "score"),
    [("board.wave = 2", "won", 200), ("app.press('Main Menu')", "left", 50), ("app.begin()", "left", 50)],
)
def test_a_level_is_scored_when_it_is_won_left_or_restarted(pvz, level, doing, phase, score):
    session = level("1-7")
    pvz.do("board.wave = 1")
    wait_for(lambda: session.read().clock)

    pvz.do(doing)

    now = wait_for(lambda: (now := session.read()).game_over and now)
    assert (now.phase, pvz.game().describe().scenarios[0].score.of(now.stats)) == (phase, score)


def test_another_build_and_a_game_that_is_not_running_are_refused(pvz):
    with pytest.raises(UsageError, match=r"layout is unknown.*GOTY 1.2.0.1096 \(0x4d02b058\)"):
        GAME.configured({"program": pvz.program.name}).describe()
    with pytest.raises(UsageError, match=f"not running.*likeliest are: .*{pvz.program.name}"):
        GAME.configured({"program": pvz.program.name + "x"}).describe()


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ("app.board = 0x4b4", "`app.board` leads nowhere"),
        ("app.tick_ms = 0x4b8", "`app.tick_ms` reads 0"),
        ("mower.used = 0x118", "`mower.used` reads .* not from 0 to 1024"),
    ],
)
def test_an_offset_that_reads_nonsense_is_named(pvz, wrong, words):
    pvz.reset(7)
    with pytest.raises(LongplayError, match=words):
        pvz.open("1-7", f"seconds.effect = 0\n{wrong}")


def test_corrections_are_part_of_the_build(pvz):
    assert pvz.game("").describe().build != pvz.game("board.sun = 4").describe().build


def test_a_reader_that_fails_ends_the_first_run_check_with_one_finding(pvz, level):
    session = hurry(level("1-6"))
    pvz.do("board.sun = -1")

    *_, last = GAME.first_run(session)

    assert last.name == "the reader" and "`board.sun` reads -1" in last.problem
