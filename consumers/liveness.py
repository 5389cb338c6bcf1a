"""The tracker of which unfinished runs have lost their processes, for consumers that keep asking."""

import math
import time
from collections.abc import Collection

from longplay.broker.log import Log
from longplay.broker.system.silence import SilenceTimer
from longplay.consumers.catalog import running

GRACE_SECONDS = 10.0


class LivenessTracker(SilenceTimer[str]):
    """A timer of each run's silence. A run is `gone` once none of its processes has answered for the grace.

    One silence proves little: the run's roles may be reconnecting to a broker that has just restarted.
    """

    def __init__(self, log: Log, grace_seconds: float = GRACE_SECONDS) -> None:
        super().__init__(grace_seconds)
        self._log = log
        self._answered_at: dict[str, float] = {}

    async def poll(self, runs: Collection[str], at_once: bool = False) -> set[str]:
        """The runs that are gone, for a caller that asks all the time. `at_once` gives no grace."""
        silent = await self._ask(runs)
        return self._note_since(dict.fromkeys(silent, -math.inf if at_once else time.monotonic()))

    async def absent(self, runs: Collection[str]) -> set[str]:
        """The runs that are gone, for a page, which asks only while it is open.

        The grace counts from a run's last answer or the broker's return, not from this look.
        """
        silent = await self._ask(runs)
        return self._note_since(
            {run: max(self._answered_at[run], self._log.reconnected_at) for run in silent}
        )

    def heard(self, run: str) -> None:
        """Notes another sign of life from the run."""
        self.since.pop(run, None)

    async def _ask(self, runs: Collection[str]) -> list[str]:
        """Returns those that did not answer."""
        alive = set(await running(self._log, runs))
        self._answered_at = {run: self._answered_at.get(run, -math.inf) for run in runs}
        self._answered_at |= dict.fromkeys(alive, time.monotonic())
        return [run for run in runs if run not in alive]

    def _note_since(self, silent_since: dict[str, float]) -> set[str]:
        if not self._log.connected:  # The broker's absence is not the run's.
            return self.note(self.gone & silent_since.keys())
        self.since = silent_since | self.since
        return self.note(silent_since)
