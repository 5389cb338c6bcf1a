"""Where the output of Longplay's own child processes goes: to this process's standard error."""

import asyncio
import contextlib
import contextvars
import os
import sys
import threading
from collections.abc import AsyncIterator

_LAST_WORDS_SECONDS = 1  # A process that the child left behind may hold the pipe open for longer.


@contextlib.asynccontextmanager
async def child_output() -> AsyncIterator[int]:
    """Yields the file descriptor for a child to write UTF-8 to. Leave the block once the child has ended.

    It is a pipe if `sys.stderr` is not the real one, as in a notebook. It always is on Windows, where a
    child has a console of its own.
    """
    if sys.platform != "win32" and sys.stderr and sys.stderr is sys.__stderr__:
        yield 2
        return
    reading, writing = os.pipe()
    context = contextvars.copy_context()  # It tells a notebook which cell the output belongs to.
    copier = threading.Thread(target=context.run, args=(_copy, reading), daemon=True)
    copier.start()
    try:
        yield writing
    finally:
        os.close(writing)
    await asyncio.to_thread(copier.join, _LAST_WORDS_SECONDS)


def _copy(pipe: int) -> None:
    with open(pipe, encoding="utf-8", errors="replace") as lines:
        for line in lines:
            write(line)


def write(text: str) -> None:
    """Writes to standard error, and drops what that will not take, since play must not depend on it."""
    if sys.stderr:  # A program with no console has none.
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(text)
            sys.stderr.flush()
