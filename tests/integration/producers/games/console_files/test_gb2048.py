"""2048, on a cartridge of our own that has the game's addresses."""

import pytest

from longplay.producers.games.gb2048 import GAME
from stand_ins.game_boy_slides import standing_in
from support.contract import keeps_the_contract

GRID, SCORE, ENDING, SCORE_TILES = 0xC800, 0xFFB0, 0xFFB8, 0x9A23


def score(points, shown=None):
    tiles = [0xE8 + int(digit) for digit in f"{points if shown is None else shown:06}"]
    return {SCORE: bytes.fromhex(f"{points:06}"), SCORE_TILES: tiles}


NEW_GAME = [{}, {GRID: [1, 1], **score(0)}]
MERGED = {GRID: [2, 0, 0, 0, 0, 0, 0, 1], **score(4)}


def test_it_keeps_the_contract(tmp_path):
    not_tried = keeps_the_contract(standing_in(GAME, [*NEW_GAME, MERGED], tmp_path))

    assert not_tried == {"tells each message once", "notices a crash"}


def test_the_board_shows_tiles_by_their_numbers_even_while_they_merge(play, tmp_path):
    played = play(
        standing_in(GAME, [*NEW_GAME, {GRID: [0x87, 0, 0, 0, 0, 0, 0, 1], **score(1204)}], tmp_path)
    )

    seen = played.press("left")

    assert seen["stats"] == {"score": 1204, "largest": 128}
    assert seen["board"] == [[128, 0, 0, 0], [0, 0, 0, 2], [0] * 4, [0] * 4]


@pytest.mark.parametrize(("ending", "power", "won"), [(1, 8, False), (2, 11, True)])
def test_the_run_ends_once_the_screen_shows_the_last_score(play, tmp_path, ending, power, won):
    last_move = {GRID: [power], ENDING: [ending], **score(20292, shown=18236)}
    played = play(standing_in(GAME, [*NEW_GAME, last_move, score(20292)], tmp_path))

    played.press("left")
    assert not played.session.read().game_over
    played.press("left")

    reading = played.session.read()
    assert (reading.game_over, reading.stats["score"]) == (True, 20292)
    assert GAME.scenarios[0].win.of(reading.stats) is won


def test_no_button_that_begins_another_game_can_be_pressed(play, tmp_path):
    played = play(standing_in(GAME, [*NEW_GAME, MERGED], tmp_path))

    results = [played.call("press", buttons=[button]) for button in ("a", "b", "start", "select")]

    assert {result.status for result in results} == {"invalid"}
    assert played.session.read().clock == 0
