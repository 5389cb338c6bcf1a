"""Which unfinished runs have lost their processes, for consumers that keep asking."""

import asyncio
import math
import time
from collections.abc import Collection

from longplay.broker.log import Log
from longplay.consumers.catalog import is_running

GRACE_SECONDS = 10.0


class RollCall:
    """One silence proves little: the run's roles may be reconnecting to a broker that has just restarted."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._silent_since: dict[str, float] = {}
        self._called = False

    async def call(self, runs: Collection[str], at_once: bool = False) -> None:
        """With `at_once`, a run that does not answer gets no grace."""
        answers = await asyncio.gather(*(is_running(self._log, run) for run in runs))
        now = -math.inf if at_once else time.monotonic()
        silent = [run for run, answered in zip(runs, answers, strict=True) if not answered]
        if self._log.connected:
            self._silent_since = {run: self._silent_since.get(run, now) for run in silent}
        else:  # The broker's absence is not the run's.
            self._silent_since = {run: self._silent_since[run] for run in self.gone}
        self._called = True

    async def absent(self, runs: Collection[str]) -> set[str]:
        """For a page: a run that is silent at the very first look is not shown as playing for a while."""
        await self.call(runs, at_once=not self._called)
        return self.gone

    def heard(self, run: str) -> None:
        """The run has shown another sign of life."""
        self._silent_since.pop(run, None)

    @property
    def gone(self) -> set[str]:
        long_ago = time.monotonic() - GRACE_SECONDS
        return {run for run, since in self._silent_since.items() if since <= long_ago}
