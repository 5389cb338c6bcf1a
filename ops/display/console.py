"""The console on standard error, and a progress bar on it for long work."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import IO, cast

from rich import progress
from rich.console import Console

from longplay.ops.display.status import StatusLine

_QUIET_SECONDS = 1  # Quick work shows no bar, so that its result or its refusal is the only line.
SECONDS_BETWEEN_LINES = 10


class _LossyStderr:
    """Standard error, which drops what a closed terminal or pipe will not take."""

    def __init__(self) -> None:
        self._stream = sys.stderr

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def error_console(quiet: bool = False) -> Console:
    """A console that never fails, since an error as a display closes would hide its task's cancellation."""
    return Console(file=cast(IO[str], _LossyStderr()), highlight=False, soft_wrap=True, quiet=quiet)


@contextlib.contextmanager
def progress_bar(description: str, quiet: bool = False) -> Iterator[Callable[[float, float], None]]:
    """Gives `show(done, total)`. A terminal gets a bar, a notebook a status, and a file some lines."""
    console = error_console(quiet)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        *columns,
        console=console,
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
    )
    task, began = bar.add_task(description), time.monotonic()
    last_line = began

    def show(done: float, total: float) -> None:
        nonlocal last_line
        now = time.monotonic()
        if console.is_jupyter:  # Rich's bar would need ipywidgets there.
            if total and not quiet and now - began >= _QUIET_SECONDS:
                status.show(f"{description}: {done / total:.0%}")
        elif console.is_terminal:
            bar.update(task, completed=done, total=total)
            if now - began >= _QUIET_SECONDS:
                bar.start()
        elif total and now - last_line >= SECONDS_BETWEEN_LINES:
            console.print(f"{description}: {done / total:.0%}", markup=False)
            last_line = now

    try:
        with StatusLine() as status:
            yield show
    finally:
        if bar.live.is_started:
            bar.stop()
