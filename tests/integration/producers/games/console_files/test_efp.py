"""Escape from Pong, on Debian's ROM."""

import hashlib

import pytest

from longplay.producers.backends.consolefile.game import ConsoleFileGame
from longplay.producers.games.efp import GAME
from support.contract import keeps_the_contract

HIDDEN_ROWS = 8


@pytest.mark.heavy
def test_it_keeps_the_contract():
    assert keeps_the_contract(GAME) == {"tells each message once"}


def test_the_ball_the_paddle_and_the_walls_are_where_the_screen_has_them(play):
    played = play(GAME, seed=20)
    seen, picture = played.look(), played.session.capture().resize((256, 224), 0)
    stats = seen["stats"]

    def is_lit(x, y):
        return min(picture.getpixel((x, y - HIDDEN_ROWS))) > 200

    assert is_lit(stats["ball_x"] + 4, stats["ball_y"] + 4)
    assert not is_lit(stats["ball_x"] + 14, stats["ball_y"] + 4)
    assert [is_lit(stats["paddle_x"] + 4, stats["paddle_y"] + down) for down in (-4, 4, 28, 36)] == [
        0,
        1,
        1,
        0,
    ]
    rows = [min(max(16 * row + 4, HIDDEN_ROWS), 231) for row in range(15)]
    assert ["".join(".#"[is_lit(16 * column + 12, y)] for column in range(16)) for y in rows] == seen["walls"]


def test_leaving_the_screen_scores_and_waiting_does_not(play):
    played = play(GAME)
    played.press("none:120")
    assert played.stats["cleared"] == 0

    played = play(GAME)
    played.press("right+up:40")

    assert (played.stats["cleared"], played.stats["level"]) == (1, 2)
    assert played.press("none:30")["walls"][5] == "#..............#"


def test_the_score_rises_level_by_level_and_ends_at_13_though_the_game_begins_again(play, tmp_path):
    """In this copy of the ROM the field ends just below the ball, so thrust downwards clears each level."""
    rom = GAME.rom.read_bytes().replace(bytes.fromhex("7c0074008583"), bytes.fromhex("7c0032008583"))
    (tmp_path / "low.nes").write_bytes(rom)
    text = GAME.path.read_text().replace(GAME.definition.hashes[0], hashlib.sha256(rom).hexdigest())
    (path := tmp_path / "efp.toml").write_text(text)
    played, scores = play(ConsoleFileGame(path).configured({"rom": str(tmp_path / "low.nes")})), []

    played.call("controls", direction="up")
    played.session.advance(60, lambda: scores.append(played.stats["cleared"]))

    assert (sorted(scores), set(scores)) == (scores, set(range(14)))
    assert played.session.read().game_over
    assert GAME.scenarios[0].win.of(played.stats)
