"""The runs that a consumer leaves out, so that one damaged export or odd run does not hide the others."""

import contextlib
import logging
import time
from collections.abc import Iterable, Iterator

from longplay.schemas.errors import LongplayError

RETRY_SECONDS = 60.0


class SkippedRuns:
    """The runs that are left out `of` one output. It warns of each once, however often it is noted."""

    def __init__(self, of: str) -> None:
        self._of = of
        self._retry_at: dict[str, float] = {}

    def note(self, run: str, why: str) -> None:
        if run not in self._retry_at:
            logging.getLogger("longplay").warning("Run %s is left out of %s: %s", run, self._of, why)
        self._retry_at[run] = time.monotonic() + RETRY_SECONDS

    def due(self, runs: Iterable[str]) -> list[str]:
        """Those of the runs that have not failed lately, sorted."""
        return sorted(run for run in runs if self._retry_at.get(run, 0) <= time.monotonic())

    @contextlib.contextmanager
    def skipping(self, run: str, failure: type[Exception] = Exception) -> Iterator[None]:
        """Notes the run, and goes on after the block, if that raises a `failure`."""
        try:
            yield
        except failure as error:
            self.note(run, str(error) if isinstance(error, LongplayError) else repr(error))
