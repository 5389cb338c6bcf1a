"""One line that says how some work stands, in a notebook, a terminal or a log file."""

import asyncio
import shutil
import sys
import time
from collections.abc import Coroutine
from typing import Any, Self, TypeVar

from longplay.broker.system.tasks import first
from longplay.ops.process.output import write
from longplay.schemas.text import one_line

T = TypeVar("T")

PERIOD_SECONDS = 0.5  # Between two updates.
_FIRST_LOG_SECONDS = 10
_MOST_NOTICES = 20
_PATIENCE_SECONDS = 2


class StatusLine:
    """A status on standard error or in a notebook's cell, within `with`.

    It is rewritten in place. A file, where it cannot be, gets it after ever longer waits.
    """

    def __init__(self) -> None:
        self._in_notebook = _in_notebook()
        self._in_terminal = not self._in_notebook and bool(sys.stderr and sys.stderr.isatty())
        self._began = time.monotonic()
        self._log_after: float = _FIRST_LOG_SECONDS
        self._shown = ""
        self._notices = 0
        self._cell: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def show(self, text: str) -> None:
        """Replaces the status."""
        text = one_line(text, 500)
        if self._in_notebook or self._in_terminal:
            self._draw(text)
        elif (seconds := time.monotonic() - self._began) >= self._log_after:
            self._log_after = 2 * seconds
            write(f"{text}\n")

    def keep(self, text: str) -> None:
        """Shows a last status, which stays."""
        if self._in_notebook:
            self._draw(one_line(text, 500))
            self._shown = ""
        else:
            self._print(text)

    def notice(self, text: str) -> None:
        """Prints a line that stays, unless there have been many."""
        self._notices += 1
        if self._notices <= _MOST_NOTICES:
            self._print(text)
        elif self._notices == _MOST_NOTICES + 1:
            self._print("Further notices are not shown. They are all in the log.")

    def _print(self, text: str) -> None:
        if self._in_terminal:
            self._draw("")
        write(f"{one_line(text, 500)}\n")

    def _draw(self, text: str) -> None:
        if text == self._shown:
            return
        if self._in_notebook:
            self._draw_in_cell(text)
        else:
            width = shutil.get_terminal_size().columns - 1
            write(f"\r{' ' * width}\r{text[:width]}\r")  # Any other output then writes over it.
        self._shown = text

    def _draw_in_cell(self, text: str) -> None:
        if self._cell:
            self._cell.update({"text/plain": text}, raw=True)
        else:
            display = sys.modules["IPython.display"].display
            self._cell = display({"text/plain": text}, raw=True, display_id=True)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


async def showing_time(label: str, work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`. If that takes a while, a status says for how long it has gone on."""

    async def count_seconds() -> T:
        began = time.monotonic()
        await asyncio.sleep(_PATIENCE_SECONDS)
        with StatusLine() as status:
            while True:
                status.show(f"{label}: {time.monotonic() - began:.0f} s")
                await asyncio.sleep(PERIOD_SECONDS)

    return await first(work, count_seconds())
