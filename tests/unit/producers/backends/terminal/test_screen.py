import pytest

from longplay.producers.backends.terminal.screen import TerminalScreen


def screen(*pieces, whole=False, encoding="utf-8"):
    made = TerminalScreen(20, 5, encoding, whole, lambda reply: None)
    for piece in pieces:
        made.feed(piece)
    return made


def test_cursor_movement_is_emulated():
    assert screen(b"10%\r99%\r\nab\x08c\x1b[1;6Hdone").view().text == "99%  done\nac"


def test_a_message_that_is_cleared_before_the_prompt_is_kept():
    shown = screen(b"old menu\r\n> ")
    shown.begin_turn("1\r")
    shown.feed(b"1\r\nYou found gold.\x1b[H\x1b[Jnew menu\r\n> ")
    assert shown.view().text == "You found gold.\nnew menu\n>"


def test_a_whole_screen_keeps_a_status_line_that_is_not_redrawn():
    shown = screen(b"Gold: 5\r\nHuh?\x1b[1;1H", whole=True)
    shown.begin_turn("x")
    shown.feed(b"\x1b[4;1HMoved.")
    view = shown.view()
    assert (view.printed, view.answer) == ("Gold: 5\nHuh?\n\nMoved.", "Moved.")


def test_colours_and_old_encodings_survive():
    view = screen(b"\x1b[38;5;196;104m\xdb\x1b[0;7m \x1b[m", encoding="cp437").view()
    assert (view.text, view.ansi) == ("█", "\x1b[38;2;255;0;0;104m█\x1b[0m\x1b[7m \x1b[0m")


def test_unknown_sequences_and_characters_lose_no_text():
    assert screen(b"a\x1ab\x1b[?4mc\x1b[9Kd\x1b[1;2;3Ae\xff").view().text == "abcde\ufffd"


@pytest.mark.parametrize(
    ("output", "ansi"),
    [
        (b"\x1b(0lqk\x1b(Blqk", "┌─┐lqk"),
        (b"\x1b)0\x0e+,-.0`afg~\x0fa", "→←↑↓█◆▒°±·a"),
        (b"\x1b[11m\xc9\xcd\x01\x18\x1b[10m\xc3\xa9", "╔═☺↑é"),
        (b"\x1b(U\xb0\x1b(B.", "░."),
        (b"\x1b[31ma\x1b]P1ff8000b", "\x1b[38;2;255;128;0mab\x1b[0m"),
        (b"\x1b[31ma\x1b]P1ff8000\x1b]Rb", "\x1b[31mab\x1b[0m"),
        (b"\x1b[7ma\x1b[27mb\x1b[?5h\x1b[?5lc", "\x1b[7ma\x1b[0mbc"),
        (b"\x1b[2ma\x1b[22mb", "\x1b[2ma\x1b[0mb"),
        (b"a\x1b[44;7;4m\x1b[2Xb\x1b[m\x1b[4Gc", "a\x1b[4;7;44mb\x1b[0m\x1b[44m \x1b[0mc"),
        (b"a\x1b[44m\x1b[K", "a\x1b[44m" + " " * 19 + "\x1b[0m"),
        (b"a\r\x1b[44m\x1b[L\x1b[m\x1b[2Cb", "\x1b[44m  \x1b[0mb\x1b[44m" + " " * 17 + "\x1b[0m\na"),
        (b"a\x1b[sbc\x1b[uX\x1b[3`Y\x1bEd", "aXY\nd"),
        (b"a\x1b]0;title\x07b\x1bPq\x1b\\c\x1b[>4;2md\x1b[2 qe\x1b[4:3mf\x1b%Gg\x1b[[Ah", "abcdefgh"),
        (b"a" * 19 + "城".encode(), "a" * 19 + "\n城"),
    ],
)
def test_characters_colours_and_sequences_that_only_the_linux_console_has(output, ansi):
    assert screen(output).view().ansi == ansi


def test_the_terminal_says_what_it_is_and_where_its_cursor_is():
    replies = []
    TerminalScreen(20, 5, "utf-8", False, replies.append).feed(b"\x1b[?25h\x1b[?0c\x1b[c\x1b[2;3H\x1b[6n")
    assert replies == ["\x1b[?6c", "\x1b[2;3R"]


@pytest.mark.parametrize(
    ("output", "text"),
    [
        (b"Name? ", "Name?"),
        (b"Hello\r\n\r\n", "Hello"),
        (b"\x1b[2;1H.@.\x1b[2;2H", '\n.@.\n\nCursor: line 2, column 2, on "@"'),
        ("城@\x1b[3G".encode(), '城@\n\nCursor: line 1, column 2, on "@"'),
        (b"Where? \r\nmap\x1b[1;8H", "Where?\nmap\n\nCursor: line 1, column 8, on a blank"),
        (b".@.\x1b[2G\x1b[?25l", ".@."),
    ],
)
def test_the_cursor_is_told_unless_it_is_hidden_or_follows_the_text(output, text):
    assert screen(output, whole=True).with_legend(cursor=True, colour=False) == text


def test_colours_are_listed_by_name_with_their_places():
    shown = screen(
        b'\x1b[31m d "\x1b[37;40mx\x1b[1;33m+\r\n\x1b[0;44m  \x1b[0;31mD\x1b[0;4;38;5;208my', whole=True
    )

    assert shown.with_legend(cursor=False, colour=False) == ' d "x+\n  Dy'
    assert shown.with_legend(cursor=False, colour=True).splitlines()[3:] == [
        "Colours, at line:column",
        'red: "d \\"" 1:2, "D" 2:3',
        'yellow: "+" 1:6',
        "on blue: 2 blank 2:1",
        'underlined #ff8700: "y" 2:4',
    ]


def test_a_long_list_of_colours_says_how_much_it_leaves_out():
    assert screen(b"\x1b[31mx\x1b[m." * 70).with_legend(False, True).endswith('"x" 6:19, and 10 more')
