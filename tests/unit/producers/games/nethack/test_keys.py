"""How a player writes NetHack's keys."""

import pytest

from longplay.producers.game import ToolError
from longplay.producers.games.nethack.keys import cursor_moves, parse, spell


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("ed<esc>", "ed\x1b"),
        ("#pray<Enter>y\n", "#pray\ry\r"),
        ("<ctrl-d>l<Ctrl+X>", "\x04l\x18"),
        ("<meta-p><alt-A>", "\xf0\xc1"),
        ("<><h>", "<><h>"),
        ("<lt>hh>", "<hh>"),
    ],
)
def test_names_stand_for_keys_and_a_lone_bracket_for_the_stairs(text, keys):
    assert parse(text) == keys


@pytest.mark.parametrize("text", ["h<up>", "<ctrl-1>", "<shift-a>", "é", "\x00", "\t", "<ctrl-p>"])
def test_an_unknown_key_is_invalid(text):
    with pytest.raises(ToolError) as raised:
        parse(text)
    assert raised.value.result.status == "invalid"


def test_keys_are_spelled_as_they_are_written():
    text = "a<space><esc><enter><ctrl-d><meta-p><backspace><"
    assert spell(parse(text)) == text


def test_the_cursor_moves_by_eights_and_ones():
    assert (cursor_moves(18, -3), cursor_moves(-8, 9), cursor_moves(0, 0)) == ("LLllkkk", "HJj", "")
