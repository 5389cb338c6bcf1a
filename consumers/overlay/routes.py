"""The overlay over HTTP: the feed, its stream, and the page for OBS."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from importlib import resources
from pathlib import Path

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from longplay.broker.log import Log
from longplay.consumers.overlay.feed_hub import FeedHub
from longplay.consumers.run_location import Archive
from longplay.projections.overlay import Feed
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import LongplayError

logger = logging.getLogger("longplay")


@contextlib.asynccontextmanager
async def routes(log: Log, derived: Path, archive: Archive) -> AsyncIterator[list[BaseRoute]]:
    """Meanwhile, each live run's feed is published on its subject."""
    station = FeedHub(log, archive)
    broadcast = asyncio.create_task(station.broadcast())
    broadcast.add_done_callback(_report)

    async def find(request: Request) -> tuple[str | None, Feed | None]:
        if broadcast.done():
            raise HTTPException(503, "The overlay has failed. See the server's output, and start it again.")
        run = check_run_id(request.query_params["run"]) if "run" in request.query_params else None
        found = await station.feed(run)
        if run and found is None:
            raise HTTPException(404, f"There is no run {run!r}. `longplay runs` lists the runs.")
        return run, found

    async def feed(request: Request) -> Response:
        _, found = await find(request)
        return Response(msgspec.json.encode(found), media_type="application/json")

    async def stream(request: Request) -> Response:
        run, _ = await find(request)
        return StreamingResponse(_messages(station, run), media_type="text/event-stream")

    try:
        yield [
            _file("/overlay", "overlay.html", "text/html"),
            _file("/overlay/overlay.css", "overlay.css", "text/css"),
            _file("/overlay/overlay.js", "overlay.js", "text/javascript"),
            Route("/overlay/feed", feed),
            Route("/overlay/stream", stream),
        ]
    finally:
        broadcast.cancel()
        await asyncio.wait([broadcast])


async def _messages(station: FeedHub, run: str | None) -> AsyncIterator[bytes]:
    try:
        async for feed in station.stream(run):
            yield b"data: %b\n\n" % msgspec.json.encode(feed)
    except LongplayError as error:  # It is too late for a status. The page connects again.
        logger.warning("An overlay's stream has ended. %s", error)


def _report(broadcast: asyncio.Task[None]) -> None:
    if not broadcast.cancelled():
        logger.error("The overlay has failed.", exc_info=broadcast.exception())


def _file(path: str, name: str, media_type: str) -> Route:
    content = (resources.files(__package__) / "static" / name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, send)
