"""The base class of what a running game holds open: its process, memory, window or terminal."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from longplay.producers.game import GameExitedError


class Closable:
    """Something that any thread may use or close. Once it is closed, using it raises GameExitedError."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._closed = False
        self._resources = ExitStack()

    def close(self) -> None:
        """Releases all that it holds. Safe to call twice."""
        self._closed = True  # First: on Windows, this frees a write that holds the lock behind a flood.
        with self._lock:
            self._resources.close()

    @contextmanager
    def _opening(self) -> Iterator[ExitStack]:
        """A block that fills a stack for `close` to release. If the block fails, that happens at once."""
        with self._resources as stack:
            yield stack
            self._resources = stack.pop_all()

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise GameExitedError("The game was closed.")
            yield
