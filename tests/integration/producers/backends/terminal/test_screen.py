from hypothesis import given, settings
from hypothesis import strategies as st

from longplay.producers.backends.terminal.screen import TerminalScreen


def screen(*pieces, whole=False, encoding="utf-8"):
    made = TerminalScreen(20, 5, encoding, whole, lambda reply: None)
    for piece in pieces:
        made.feed(piece)
    return made


FRAGMENTS = [
    b"\x1b[",
    b"\x1b",
    b"\r\n",
    b"38;2;999;",
    *(b"\x1b]P", b"\x1b[11m", b"\x1b(0", b"\x0e"),
    "城é".encode(),
    *(bytes([c]) for c in b"?;0123JKHmhrLMdP@X x"),
]


@settings(deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=2), max_size=60), st.integers(0, 60))
def test_any_output_gives_one_view_however_it_is_split(fragments, cut):
    data = b"".join(fragments)
    view = screen(data).view()
    assert screen(data[:cut], data[cut:]).view() == view
    assert "\x1b" not in screen(data).with_legend(cursor=True, colour=True)
