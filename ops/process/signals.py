"""Signals for an event loop, on every system."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Callable, Iterator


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


def hang_up() -> list[int]:
    """SIGHUP, where there is one. A hang-up that nohup ignores stays ignored."""
    if sys.platform == "win32":
        return []
    return [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
