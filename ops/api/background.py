"""An event loop on a thread of its own, through which blocking code calls Longplay's coroutines."""

import asyncio
import concurrent.futures
import contextlib
import functools
import sys
import threading
from collections.abc import Coroutine, Iterator
from typing import Any, Self, TypeVar

T = TypeVar("T")

_WAKE_SECONDS = 0.1  # On Windows, Ctrl-C does not end a wait for a lock.


class _Flag:
    """As `threading.Event` for one waiter, but an interrupt at any moment leaves no lock held."""

    def __init__(self) -> None:
        self.is_set = False
        self._bell = threading.Lock()
        self._bell.acquire()

    def set(self) -> None:
        self.is_set = True
        self._bell.release()

    def wait(self) -> None:
        while not self.is_set:
            self._bell.acquire(timeout=_WAKE_SECONDS)


class BackgroundLoop:
    """An event loop that runs within `with`. Any thread may wait on it, even one that has its own loop.

        with BackgroundLoop() as loop:
            card = loop.wait(start_run(home, log, prepared, None, loop.interrupted))

    It installs no signal handler. Leaving the block cancels the tasks that are left, and waits for them.
    """

    def __init__(self) -> None:
        self.interrupted = asyncio.Event()  # Set by a KeyboardInterrupt in a caller that waits.
        self._closing = asyncio.Event()
        self._started: concurrent.futures.Future[asyncio.AbstractEventLoop] = concurrent.futures.Future()
        self._ended = _Flag()
        self._watchers = 0  # Of `interrupted`, by way of `interruptions`.
        # Held here, and so by the loop's thread: a task that Python collects as it exits prints an error.
        self._tasks: list[asyncio.Task[None]] = []

    def __enter__(self) -> Self:
        # A daemon, so that a program which never leaves the block can still end.
        self._thread = threading.Thread(target=self._serve, name="longplay", daemon=True)
        self._thread.start()
        self._loop = self._started.result()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._ended.is_set:
            self._loop.call_soon_threadsafe(self._closing.set)
        # The garbage collector may leave the block: on the loop's thread, or once Python has frozen that.
        if threading.current_thread() is not self._thread and not sys.is_finalizing():
            self._ended.wait()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` on the loop until it ends or the block is left."""
        self._loop.call_soon_threadsafe(lambda: self._tasks.append(self._loop.create_task(work)))

    def wait(self, work: Coroutine[Any, Any, T], *, stops_itself: bool = True) -> T:
        """Runs `work` on the loop, and returns its result or raises its error.

        A KeyboardInterrupt sets `interrupted`, and is raised again once `work` has ended. A second one
        cancels `work`. Unless it `stops_itself` or is within `interruptions`, the first one cancels it.
        """
        ended = _Flag()

        @functools.cache  # Whichever of the two callbacks comes first starts it.
        def task() -> asyncio.Task[T]:
            started = self._loop.create_task(work)
            started.add_done_callback(lambda _: ended.set())
            return started

        def interrupt(is_first: bool) -> None:
            self.interrupted.set()
            working = task()
            if not (is_first and (stops_itself or self._watchers)):
                working.cancel()

        try:
            self._loop.call_soon_threadsafe(task)
            ended.wait()
        except KeyboardInterrupt as interruption:
            try:
                self._loop.call_soon_threadsafe(interrupt, True)
                ended.wait()
            except KeyboardInterrupt:
                self._loop.call_soon_threadsafe(interrupt, False)
                ended.wait()
            raise interruption from None if task().cancelled() else task().exception()
        return task().result()

    @contextlib.contextmanager
    def interruptions(self) -> Iterator[asyncio.Event]:
        """Yields `interrupted` to the part of some work that watches it, as `signals.interruptions` does."""
        self._watchers += 1
        try:
            yield self.interrupted
        finally:
            self._watchers -= 1

    def _serve(self) -> None:
        async def stay_open() -> None:
            self._started.set_result(asyncio.get_running_loop())
            await self._closing.wait()

        try:
            asyncio.run(stay_open())
        except BaseException as error:
            if self._started.done():
                raise
            self._started.set_exception(error)  # As when the process has no file descriptors left.
        finally:
            self._ended.set()


def complete(work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`, on a loop of its own. An interrupt cancels it."""
    with BackgroundLoop() as loop:
        return loop.wait(work, stops_itself=False)
