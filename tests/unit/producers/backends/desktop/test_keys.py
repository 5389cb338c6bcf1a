import pytest

from longplay.producers.backends.desktop.keys import Chord, KeyPolicy, Typed
from longplay.producers.game import InputBlockedError


@pytest.mark.parametrize(
    ("text", "plain"),
    [("Shift + Control+S", "ctrl+shift+s"), ("Return", "enter"), ("ctrl++", "ctrl++"), (" ", "space")],
)
def test_a_chord_has_one_spelling(text, plain):
    assert str(Chord.parse(text)) == plain


@pytest.mark.parametrize("text", ["", "ctrl", "ctrl+", "a+b", "hello", "\x1b", "XF86PowerOff", "print"])
def test_what_is_not_a_key_is_refused(text):
    with pytest.raises(InputBlockedError, match="is not a key"):
        Chord.parse(text)


@pytest.mark.parametrize("text", ["alt+F4", "shift+alt+tab", "ctrl+alt+t", "win+r", "alt+space", "ctrl+esc"])
def test_no_policy_allows_a_system_shortcut(text):
    with pytest.raises(InputBlockedError, match="system shortcut"):
        KeyPolicy([text]).check(Chord.parse(text), trusted=True)


def test_allowing_a_key_does_not_allow_it_with_modifiers():
    policy = KeyPolicy(["1"], typeable="c")
    policy.check(Chord.parse("1"))
    for text in ("shift+1", "ctrl+c"):
        with pytest.raises(InputBlockedError, match="Allowed: 1, and the characters 'c'"):
            policy.check(Chord.parse(text))


@pytest.mark.parametrize(
    "keys",
    [
        *("f shift+u n d", "f u x backspace n d", "f u backspace n d", "x enter u n d home f"),
        *("f n d left left u", "f u x n d left left backspace", "f x u n d home right delete"),
    ],
)
def test_case_and_editing_do_not_hide_a_cheat(keys):
    *first, last = map(Chord.parse, keys.split())
    typed = Typed().then(first, ["Fund"])
    with pytest.raises(InputBlockedError, match="'fund'"):
        typed.then([last], ["Fund"])
