"""The overlay's routes: the feed, its stream, and the page for OBS."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from longplay.broker.log import Log
from longplay.consumers.background import in_background
from longplay.consumers.overlay.feed_hub import FeedHub
from longplay.consumers.run_location import Archive
from longplay.consumers.web.responses import file_route, folder_routes, json_response
from longplay.projections.overlay import Feed
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import LongplayError

_STATIC = Path(__file__).with_name("static")
logger = logging.getLogger("longplay")


@contextlib.asynccontextmanager
async def routes(log: Log, derived: Path, archive: Archive) -> AsyncIterator[list[BaseRoute]]:
    """The overlay's routes. While this is entered, each live run's feed is published on its subject."""
    hub = FeedHub(log, archive)

    async def find(request: Request) -> tuple[str | None, Feed | None]:
        if broadcast.done():
            raise HTTPException(503, "The overlay has failed. See the server's output, and start it again.")
        run = check_run_id(request.query_params["run"]) if "run" in request.query_params else None
        found = await hub.feed(run)
        if run and found is None:
            raise HTTPException(404, f"There is no run {run!r}. `longplay runs` lists the runs.")
        return run, found

    async def feed(request: Request) -> Response:
        _, found = await find(request)
        return json_response(found)

    async def stream(request: Request) -> Response:
        run, _ = await find(request)
        return StreamingResponse(_messages(hub, run), media_type="text/event-stream")

    async with in_background(hub.broadcast()) as broadcast:
        broadcast.add_done_callback(_report_failure)
        yield [
            file_route("/overlay", _STATIC / "overlay.html"),
            *folder_routes("/overlay", _STATIC, (".css", ".js")),
            Route("/overlay/feed", feed),
            Route("/overlay/stream", stream),
        ]


async def _messages(hub: FeedHub, run: str | None) -> AsyncIterator[bytes]:
    try:
        async for feed in hub.stream(run):
            yield b"data: %b\n\n" % msgspec.json.encode(feed)
    except LongplayError as error:  # It is too late for a status. The page connects again.
        logger.warning("An overlay's stream has ended. %s", error)


def _report_failure(broadcast: asyncio.Task[None]) -> None:
    if not broadcast.cancelled():
        logger.error("The overlay has failed.", exc_info=broadcast.exception())
