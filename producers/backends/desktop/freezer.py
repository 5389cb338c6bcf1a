"""Suspending a game's process: the pause of last resort."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from longplay.producers.backends.desktop import running
from longplay.producers.backends.desktop.guardian import Guardian
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import LongplayError

_STOP_SECONDS = 30


class Freezer:
    """Safe to use from any thread. A `guarded` game outlives the host, and is thawed if the host dies."""

    def __init__(self, pid: int, guarded: bool) -> None:
        self.suspended = False
        self._process = running.require(pid)
        self._guarded = guarded
        self._guardian: Guardian | None = None
        self._closed = False
        self._lock = threading.RLock()

    def suspend(self) -> None:
        with self._acting():
            if self.suspended:  # Windows counts suspensions.
                return
            if self._guarded:
                self._guardian = self._guardian or Guardian(self._process.pid)
                self._guardian.will("resume")
            self._process.suspend()
            self.suspended = True
            if sys.platform != "win32":
                self._wait_until_stopped()

    def resume(self) -> None:
        with self._acting():
            if self.suspended:
                self._process.resume()
                self.suspended = False
                if self._guardian:
                    with suppress(OSError):  # With no guardian, there is no will to take back.
                        self._guardian.will("nothing")

    def close(self) -> None:
        with self._lock:
            with suppress(GameExitedError):
                if self._guarded:
                    self.resume()
            self._closed = True
            if self._guardian:
                self._guardian.close()

    def _wait_until_stopped(self) -> None:
        import psutil

        deadline = time.monotonic() + _STOP_SECONDS
        while running.require(self._process).status() != psutil.STATUS_STOPPED:
            if time.monotonic() > deadline:
                raise LongplayError("The game's process did not stop. Close any debugger that holds it.")
            time.sleep(0.0005)

    @contextmanager
    def _acting(self) -> Iterator[None]:
        import psutil

        with self._lock:
            if self._closed:
                raise GameExitedError("The game was closed.")
            try:
                running.require(self._process)
                yield
            except psutil.NoSuchProcess:
                raise GameExitedError(f"The game (process {self._process.pid}) has exited.") from None
            except psutil.AccessDenied:
                raise LongplayError("Not allowed to suspend the game. Run it as this user.") from None
            except OSError as error:
                raise LongplayError(
                    f"The game was not suspended, since nothing would resume it after a crash: {error}."
                ) from None
