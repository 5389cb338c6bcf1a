"""Which unfinished runs have lost their processes, for consumers that keep asking."""

import asyncio
import math
import time
from collections.abc import Collection

from longplay.broker.log import Log
from longplay.consumers.catalog import is_running

GRACE_SECONDS = 10.0


class LivenessTracker:
    """One silence proves little: the run's roles may be reconnecting to a broker that has just restarted."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._silent_since: dict[str, float] = {}
        self._answered_at: dict[str, float] = {}

    async def call(self, runs: Collection[str], at_once: bool = False) -> None:
        """For a caller that asks all the time. With `at_once`, a run that does not answer gets no grace."""
        silent = await self._ask(runs)
        self._note(dict.fromkeys(silent, -math.inf if at_once else time.monotonic()))

    async def absent(self, runs: Collection[str]) -> set[str]:
        """For a page, which asks only while it is open.

        The grace counts from a run's last answer or the broker's return, not from this look.
        """
        silent, returned = await self._ask(runs), self._log.reconnected_at
        self._note({run: max(self._answered_at[run], returned) for run in silent})
        return self.gone

    async def _ask(self, runs: Collection[str]) -> list[str]:
        """Returns those that did not answer."""
        answers = await asyncio.gather(*(is_running(self._log, run) for run in runs))
        self._answered_at = {
            run: time.monotonic() if answered else self._answered_at.get(run, -math.inf)
            for run, answered in zip(runs, answers, strict=True)
        }
        return [run for run, answered in zip(runs, answers, strict=True) if not answered]

    def _note(self, silent_since: dict[str, float]) -> None:
        if self._log.connected:
            self._silent_since = {run: self._silent_since.get(run, at) for run, at in silent_since.items()}
        else:  # The broker's absence is not the run's.
            self._silent_since = {run: self._silent_since[run] for run in self.gone}

    def is_silent(self, run: str) -> bool:
        """Whether it missed the last call, even if its grace is not over."""
        return run in self._silent_since

    def heard(self, run: str) -> None:
        """The run has shown another sign of life."""
        self._silent_since.pop(run, None)

    @property
    def gone(self) -> set[str]:
        long_ago = time.monotonic() - GRACE_SECONDS
        return {run for run, since in self._silent_since.items() if since <= long_ago}
