"""Standard input and output as the MCP SDK reads and writes them, and kept from everything else."""

import asyncio
import concurrent.futures
import contextlib
import os
import threading
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

T = TypeVar("T")


class Pipes:
    """The client's two pipes. From now on, whatever this process or a child prints goes to standard error.

    Unlike the SDK's own, a read or write can be cancelled, and never keeps the process from ending.
    """

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.has_written = asyncio.Event()

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await _in_thread(self._input.readline):
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        data = text.encode()
        with contextlib.suppress(OSError):  # The client has gone, which the end of its input shows.
            while data:
                data = data[await _in_thread(os.write, self._output, data) :]
        self.has_written.set()

    async def flush(self) -> None:
        """Nothing is buffered."""


async def _in_thread(function: Callable[..., T], *arguments: object) -> T:
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except OSError as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
