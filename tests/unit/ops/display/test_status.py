"""The status line, outside a notebook."""

import io
import sys
from types import SimpleNamespace

import pyte

from longplay.ops.display import status
from longplay.ops.display.status import StatusLine


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_is_left_with_the_notices_and_the_last_status(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("COLUMNS", "40")

    with StatusLine() as line:
        for turn in range(500):
            line.show(f"turn {turn} " + "long " * 20)
            if turn == 7:
                line.notice("Trouble\x1b[2J")
        line.keep("Done")

    pyte.Stream(screen := pyte.Screen(40, 5)).feed(terminal.getvalue().replace("\n", "\r\n"))
    first, *rest = (row.rstrip() for row in screen.display)
    assert first.startswith("Trouble")
    assert rest == ["Done", "", "", ""]


def test_a_log_file_gets_few_lines_from_a_night_of_play_and_trouble(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(status, "time", clock)

    with StatusLine() as line:
        for second in range(0, 36_000, 5):
            clock.monotonic = lambda now=second: now
            line.show(f"second {second}")
            line.notice("Trouble")

    lines = capsys.readouterr().err.splitlines()
    assert lines.count("Trouble") == 20
    assert "Further notices are not shown. They are all in the log." in lines
    assert [one for one in lines if "second" in one] == [f"second {10 * 2**n}" for n in range(12)]
