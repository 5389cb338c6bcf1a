"""Signals for an event loop, on every system."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, TypeVar

from longplay.broker.system.tasks import first

T = TypeVar("T")


@contextlib.contextmanager
def handling(handler: Callable[[int], object], *numbers: int) -> Iterator[None]:
    """Calls `handler(number)` in the running loop. On Windows, Ctrl-Break stands for SIGTERM."""
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as stack:
        for number in numbers:
            if sys.platform == "win32":
                sent = signal.SIGBREAK if number == signal.SIGTERM else number
                before = signal.signal(sent, lambda *_, as_=number: loop.call_soon_threadsafe(handler, as_))
                stack.callback(signal.signal, sent, before)
            else:
                loop.add_signal_handler(number, handler, number)
                stack.callback(loop.remove_signal_handler, number)
        yield


@contextlib.contextmanager
def interruptions() -> Iterator[asyncio.Event]:
    """Yields an event that the first signal sets, for an orderly end. Another Ctrl-C cancels the task."""
    task, interrupted = asyncio.current_task(), asyncio.Event()
    assert task

    def interrupt(number: int) -> None:
        if interrupted.is_set() and number == signal.SIGINT:
            task.cancel()
        interrupted.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)
    with handling(interrupt, *numbers):
        yield interrupted


async def until_terminated(work: Coroutine[Any, Any, T]) -> T | None:
    """The result of `work`, or None after SIGTERM, so that a service cleans up and ends with success."""
    terminated = asyncio.Event()
    with handling(lambda _: terminated.set(), signal.SIGTERM):
        return await first(work, when_set(terminated))


async def when_set(event: asyncio.Event) -> None:
    """Waits for an event. Unlike `event.wait`, it gives None, which tells it from a result in `first`."""
    await event.wait()
