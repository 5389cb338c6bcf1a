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
