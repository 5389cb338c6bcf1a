"""The route `/metrics`, which Prometheus scrapes."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from pathlib import Path

from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from longplay.broker.follower import saved_seq
from longplay.broker.log import Log
from longplay.consumers import tables
from longplay.consumers.background import in_background
from longplay.consumers.metrics.collector import Collector, Timings
from longplay.consumers.metrics.families import Point, Scrape, of_play
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.schemas.errors import LongplayError


@contextlib.asynccontextmanager
async def routes(
    log: Log, derived: Path, archive: Archive, timings: Timings | None = None
) -> AsyncIterator[list[BaseRoute]]:
    """The metrics' route. They follow the log while this is entered."""
    collector = Collector(log, derived, archive, timings or Timings())
    skipped = SkippedRuns("the metrics by run")

    async def metrics(_: Request) -> Response:
        points = await _scrape(collector, derived, skipped)
        text = await asyncio.to_thread(lambda: generate_latest(Scrape(points)))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async with in_background(collector.run()):
        yield [Route("/metrics", metrics)]


async def _scrape(collector: Collector, derived: Path, skipped: SkippedRuns) -> list[Point]:
    """Every point. A follower that keeps up is waited for, so they count all that came before."""
    tables_seq = saved_seq(derived / tables.FOLDER / tables.SNAPSHOT)
    try:
        async with asyncio.timeout(collector.timings.broker):
            (used, limit), end = await asyncio.gather(collector.log.usage(), collector.log.last_seq())
    except (TimeoutError, LongplayError):
        return [Point("broker_up", 0), *_of_follower(collector, up=False, lag=None)]
    with contextlib.suppress(TimeoutError):  # The lag shows it.
        await asyncio.wait_for(collector.reach(end), collector.timings.catch_up)
    up = collector.up
    points = [
        Point("broker_up", 1),
        *_of_follower(collector, up, lag=max(0, end - collector.follower.cursor.seq)),
        Point("log_events", end),
        Point("store_used_bytes", used),
        Point("store_limit_bytes", limit),
    ]
    if tables_seq is not None and tables_seq <= end:
        points.append(Point("consumer_lag_events", end - tables_seq, ("tables",)))
    if up:
        now = time.monotonic()
        ages = {run: now - at for run, at in collector.sampled_at.items()}
        points.append(Point("missing_runs", len(collector.missing)))
        points += of_play(collector.follower.view, collector.liveness.gone, ages, skipped)
    return points


def _of_follower(collector: Collector, up: bool, lag: int | None) -> list[Point]:
    behind_seconds = 0 if up and lag == 0 else collector.follower.behind_seconds
    return [
        Point("follower_up", up),
        Point("follower_failures", collector.retry.failures),
        Point("consumer_lag_events", lag, ("metrics",)),
        Point("consumer_lag_seconds", behind_seconds, ("metrics",)),
    ]
