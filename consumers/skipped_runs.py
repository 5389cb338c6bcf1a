"""One damaged export or one odd run must not hide every other run."""

import contextlib
import logging
import time
from collections.abc import Iterable, Iterator

from longplay.schemas.errors import LongplayError

RETRY_SECONDS = 60.0


class SkippedRuns:
    """The runs that a consumer has left out. It warns of each once, however often it looks."""

    def __init__(self, of: str) -> None:
        self._of = of
        self._retry_at: dict[str, float] = {}

    def note(self, run: str, why: str) -> None:
        if run not in self._retry_at:
            logging.getLogger("longplay").warning("Run %s is left out of %s: %s", run, self._of, why)
        self._retry_at[run] = time.monotonic() + RETRY_SECONDS

    def due(self, runs: Iterable[str]) -> list[str]:
        """Those that have not failed lately, in order."""
        return sorted(run for run in runs if self._retry_at.get(run, 0) <= time.monotonic())

    @contextlib.contextmanager
    def skipping(self, run: str, failure: type[Exception] = Exception) -> Iterator[None]:
        try:
            yield
        except failure as error:
            self.note(run, str(error) if isinstance(error, LongplayError) else repr(error))
