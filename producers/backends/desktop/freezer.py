"""Suspending a game's process: the pause of last resort."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import psutil

from longplay.producers.backends.closable import Closable
from longplay.producers.backends.desktop import running
from longplay.producers.backends.desktop.guardian import Guardian
from longplay.producers.backends.desktop.platform_api import exited
from longplay.producers.backends.polling import poll
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import LongplayError

_STOP_SECONDS = 30


class Freezer(Closable):
    """Suspends and resumes one process, from any thread.

    A `guarded` game outlives the host, so a guardian resumes it if the host dies.
    """

    def __init__(self, pid: int, guarded: bool) -> None:
        super().__init__()
        self.suspended = False
        self._process = running.require(pid)
        self._guarded = guarded
        self._guardian: Guardian | None = None

    def suspend(self) -> None:
        """Stops every thread of the game, which then takes no input. The time of day goes on for it."""
        with self._acting():
            if self.suspended:  # Windows counts suspensions.
                return
            if self._guarded:
                if self._guardian is None:
                    self._guardian = self._resources.enter_context(closing(Guardian(self._process.pid)))
                self._guardian.will("resume")
            self._process.suspend()
            self.suspended = True
            if sys.platform != "win32" and not poll(self._has_stopped, _STOP_SECONDS, 0.0005):
                raise LongplayError("The game's process did not stop. Close any debugger that holds it.")

    def resume(self) -> None:
        with self._acting():
            if self.suspended:
                self._process.resume()
                self.suspended = False
                if self._guardian:
                    with suppress(OSError):  # A guardian that is gone will do nothing anyway.
                        self._guardian.will("nothing")

    def close(self) -> None:
        with self._lock:
            with suppress(GameExitedError):
                if self._guarded:
                    self.resume()
            super().close()

    def _has_stopped(self) -> bool:
        return running.require(self._process).status() == psutil.STATUS_STOPPED

    @contextmanager
    def _acting(self) -> Iterator[None]:
        """Holds the lock while the running process is acted on, and explains what goes wrong."""
        with self._while_open():
            try:
                running.require(self._process)
                yield
            except psutil.NoSuchProcess:
                raise exited(self._process.pid) from None
            except psutil.AccessDenied:
                raise LongplayError("Not allowed to suspend the game. Run it as this user.") from None
            except OSError as error:
                raise LongplayError(
                    f"The game was not suspended, since nothing would resume it after a crash: {error}."
                ) from None
