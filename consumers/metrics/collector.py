"""The collector, which keeps the metrics up with the log, and knows when they are not."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from longplay.broker.log import Log
from longplay.broker.system.tasks import first
from longplay.consumers.background import Retry
from longplay.consumers.followers import HomeFollower
from longplay.consumers.liveness import GRACE_SECONDS, LivenessTracker
from longplay.consumers.run_location import Archive
from longplay.projections.metrics import Metrics
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import ReaderSampled

_FRESH_SECONDS = 3.0  # A sample has a known age only if the follower is at most this far behind.


@dataclass(frozen=True)
class Timings:
    """The waits of the metrics, in seconds."""

    stale: float = 15  # A follower that is further behind is not up.
    lag: float = 1  # Between two measurements of that.
    round: float = 3  # Between two looks at the runs' processes and at the archive.
    grace: float = GRACE_SECONDS
    retry: float = 10
    broker: float = 6  # In a scrape. With the next, it is well within the 10 s that Prometheus allows.
    catch_up: float = 1


class Collector:
    """The `follower` of the metrics, and what the log does not say: who is alive, and each sample's age."""

    def __init__(self, log: Log, derived: Path, archive: Archive, timings: Timings) -> None:
        self.log, self.timings = log, timings
        self.follower = HomeFollower(
            log,
            Metrics,
            derived,
            archive,
            "the metrics",
            save_every=1,
            save_seconds=60,
            pace=0.1,
            states=False,
        )
        self.follower.listen = self._note
        self.liveness = LivenessTracker(log, timings.grace)
        self.retry = Retry("The metrics stopped, and will start again", seconds=timings.retry)
        self.sampled_at: dict[str, float] = {}  # When each run's newest valid sample arrived here.
        self._ready = False

    @property
    def up(self) -> bool:
        """Whether the metrics are current."""
        return self._ready and self.log.connected and self.follower.behind_seconds < self.timings.stale

    @property
    def missing(self) -> set[str]:
        """Archived runs whose events are not all in the counts, since their exports cannot be read here."""
        metrics, files = self.follower.view, self.follower.cursor.files
        unread = {run for run in metrics.archived | files.keys() if not files.get(run)}
        return {run for run in unread if not (run in metrics.views and metrics.views[run].scorecard.finished)}

    async def reach(self, seq: int) -> None:
        """Waits until the metrics include the event at `seq`, through any failures of the follower."""
        while not (self._ready and self.follower.cursor.seq >= seq):
            await asyncio.sleep(0.01)

    async def run(self) -> None:
        """Follows the log until it is cancelled. A failure is reported, and it starts again."""
        try:
            await self.retry.run(self._follow)
        finally:
            self.follower.save()

    async def _follow(self) -> None:
        self.sampled_at = {}
        await self.follower.catch_up()
        await self.liveness.poll(self._unfinished(), at_once=not self.retry.failures)
        await self.follower.catch_up()  # A run may have finished, and left, since the first look.
        self.follower.save()
        self._ready = True
        try:
            await first(self.follower.follow(), self._measure_lag(), self._make_rounds())
        finally:
            self._ready = False

    async def _measure_lag(self) -> None:
        """Under steady load, a follower that keeps up may yet never find the log empty."""
        while True:
            await asyncio.sleep(self.timings.lag)
            if self.log.connected and self.follower.behind_seconds > self.timings.lag:
                await self.follower.reach_end()

    async def _make_rounds(self) -> None:
        while True:
            await asyncio.sleep(self.timings.round)
            if not self.log.connected:
                continue
            if await self.follower.has_lost_its_place():
                raise LongplayError("The broker has lost events, or holds another log now.")
            unfinished = self._unfinished()
            await self.liveness.poll(unfinished)
            self.sampled_at = {run: self.sampled_at[run] for run in unfinished if run in self.sampled_at}
            await self.follower.read_archive()

    def _unfinished(self) -> list[str]:
        views = self.follower.view.views
        return [run for run, view in views.items() if view.scorecard.start and not view.scorecard.finished]

    def _note(self, event: Event) -> None:
        if event.lane == "story" and self.follower.cursor.is_at(event):  # If not, it is from the archive.
            self.liveness.heard(event.run)
        elif self._ready and isinstance(event.data, ReaderSampled) and event.data.status == "ok":
            if self.follower.behind_seconds < _FRESH_SECONDS:
                self.sampled_at[event.run] = time.monotonic()  # The host's clock may say anything.
            else:
                self.sampled_at.pop(event.run, None)
