"""`/metrics`."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec import Struct
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from longplay.broker import snapshots
from longplay.broker.log import Log
from longplay.consumers.metrics.collector import Collector
from longplay.consumers.metrics.families import Page, Point, of_play
from longplay.consumers.run_location import Archive
from longplay.schemas.errors import LongplayError

_BROKER_SECONDS = 6  # With the wait below, well within the 10 s that Prometheus allows a scrape.
_CATCH_UP_SECONDS = 1


class _TablesCursor(Struct):
    seq: int


@contextlib.asynccontextmanager
async def routes(log: Log, derived: Path, archive: Archive) -> AsyncIterator[list[BaseRoute]]:
    follower = Collector(log, derived, archive)

    async def metrics(_: Request) -> Response:
        points = await _scrape(log, derived, follower)
        text = await asyncio.to_thread(lambda: generate_latest(Page(points)))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    task = asyncio.create_task(follower.run())
    try:
        yield [Route("/metrics", metrics)]
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _scrape(log: Log, derived: Path, follower: Collector) -> list[Point]:
    """A follower that keeps up is waited for, so the page counts every event from before the scrape."""
    tables = snapshots.load(derived / "tables" / "cursor.json", _TablesCursor)
    try:
        async with asyncio.timeout(_BROKER_SECONDS):
            (used, limit), end = await asyncio.gather(log.usage(), log.last_seq())
    except (TimeoutError, LongplayError):
        return [Point("broker_up", 0), *_of_follower(follower, up=False, lag=None)]
    with contextlib.suppress(TimeoutError):  # The lag shows it.
        async with asyncio.timeout(_CATCH_UP_SECONDS):
            await follower.reach(end)
    up = follower.up
    points = [
        Point("broker_up", 1),
        *_of_follower(follower, up, lag=max(0, end - follower.state.fold.seq)),
        Point("consumer_lag_events", end - tables.seq if tables and tables.seq <= end else None, ("tables",)),
        Point("log_events", end),
        Point("store_used_bytes", used),
        Point("store_limit_bytes", limit),
    ]
    if up:
        now = time.monotonic()
        ages = {run: now - at for run, at in follower.sampled_at.items()}
        points.append(Point("missing_runs", len(follower.missing)))
        for run, why in follower.state.odd.items():
            follower.omissions.note(run, why)
        points += of_play(follower.state, follower.roll.gone, ages, follower.state.odd, follower.omissions)
    return points


def _of_follower(follower: Collector, up: bool, lag: int | None) -> list[Point]:
    return [
        Point("follower_up", up),
        Point("follower_failures", follower.failures),
        Point("consumer_lag_events", lag, ("metrics",)),
        Point("consumer_lag_seconds", 0 if up and lag == 0 else follower.behind_seconds, ("metrics",)),
    ]
