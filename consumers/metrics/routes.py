"""The route `/metrics`, and its collector, which keeps up with the log and knows when it does not."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from longplay.broker.follower import saved_seq
from longplay.broker.log import Log
from longplay.broker.system.tasks import first
from longplay.consumers import tables
from longplay.consumers.background import Retry, in_background
from longplay.consumers.followers import HomeFollower
from longplay.consumers.liveness import GRACE_SECONDS, LivenessTracker
from longplay.consumers.metrics.families import MetricPoint, Scrape, of_play
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.metrics import Metrics
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import ReaderSampled

_FRESH_SECONDS = 3.0  # A sample has a known age only if the follower is at most this far behind.


@dataclass(frozen=True)
class MetricsTimings:
    """The waits of the metrics, in seconds."""

    stale: float = 15  # A follower that is further behind is not up.
    lag: float = 1  # Between two measurements of that.
    round: float = 3  # Between two looks at the runs' processes and at the archive.
    grace: float = GRACE_SECONDS
    retry: float = 10
    broker: float = 6  # In a scrape. With the next, it is well within the 10 s that Prometheus allows.
    catch_up: float = 1


class _Collector:
    """The follower of the metrics, with what the log does not say: who is alive, and each sample's age."""

    def __init__(self, log: Log, derived: Path, archive: Archive, timings: MetricsTimings) -> None:
        self.log, self.timings = log, timings
        self._tables_snapshot = derived / tables.FOLDER / tables.SNAPSHOT
        self._skipped = SkippedRuns("the metrics by run")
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

    async def scrape(self) -> list[MetricPoint]:
        """Every point. A follower that keeps up is waited for, so they count all that came before."""
        tables_seq = saved_seq(self._tables_snapshot)
        try:
            async with asyncio.timeout(self.timings.broker):
                (used, limit), end = await asyncio.gather(self.log.usage(), self.log.last_seq())
        except (TimeoutError, LongplayError):
            return [MetricPoint("broker_up", 0), *self._of_follower(up=False, lag=None)]
        with contextlib.suppress(TimeoutError):  # The lag shows it.
            async with asyncio.timeout(self.timings.catch_up):
                while not (self._ready and self.follower.cursor.seq >= end):  # It may fail and start again.
                    await asyncio.sleep(0.01)
        up = self._ready and self.log.connected and self.follower.behind_seconds < self.timings.stale
        points = [
            MetricPoint("broker_up", 1),
            *self._of_follower(up, lag=max(0, end - self.follower.cursor.seq)),
            MetricPoint("log_events", end),
            MetricPoint("store_used_bytes", used),
            MetricPoint("store_limit_bytes", limit),
        ]
        if tables_seq is not None and tables_seq <= end:
            points.append(MetricPoint("consumer_lag_events", end - tables_seq, ("tables",)))
        if up:
            ages = {run: time.monotonic() - at for run, at in self.sampled_at.items()}
            points.append(MetricPoint("missing_runs", len(self._missing())))
            points += of_play(self.follower.view, self.liveness.gone, ages, self._skipped)
        return points

    def _of_follower(self, up: bool, lag: int | None) -> list[MetricPoint]:
        behind_seconds = 0 if up and lag == 0 else self.follower.behind_seconds
        return [
            MetricPoint("follower_up", up),
            MetricPoint("follower_failures", self.retry.failures),
            MetricPoint("consumer_lag_events", lag, ("metrics",)),
            MetricPoint("consumer_lag_seconds", behind_seconds, ("metrics",)),
        ]

    def _missing(self) -> set[str]:
        """Archived runs whose events are not all in the counts, since their exports cannot be read here."""
        metrics, files = self.follower.view, self.follower.cursor.files
        unread = {run for run in metrics.archived | files.keys() if not files.get(run)}
        return {run for run in unread if not (run in metrics.views and metrics.views[run].scorecard.finished)}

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


@contextlib.asynccontextmanager
async def routes(
    log: Log, derived: Path, archive: Archive, timings: MetricsTimings | None = None
) -> AsyncIterator[list[BaseRoute]]:
    """The metrics' route. They follow the log while this is entered."""
    collector = _Collector(log, derived, archive, timings or MetricsTimings())

    async def metrics(_: Request) -> Response:
        points = await collector.scrape()
        text = await asyncio.to_thread(lambda: generate_latest(Scrape(points)))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async with in_background(collector.run()):
        yield [Route("/metrics", metrics)]
