"""The dashboard's routes for the report: its page, and its files to save."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import urlencode
from xml.etree.ElementTree import Element

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from longplay.broker.log import Log
from longplay.consumers.catalog import scorecards
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.report import files, page, selection
from longplay.consumers.report.given_anchors import GivenAnchors
from longplay.consumers.report.markup import tag
from longplay.consumers.report.schema import Report
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import unknown

_NAMES = ("series", "across", "floor", "reference", *selection.FILTERS)
_FILES: dict[str, tuple[Callable[[Report], bytes], str]] = {
    "html": (page.as_file, "text/html"),
    "csv": (files.as_csv, "text/csv"),
    "json": (files.as_json, "application/json"),
}

Query = list[tuple[str, str]]


@contextlib.asynccontextmanager
async def routes(log: Log, derived: Path, archive: Archive) -> AsyncIterator[list[BaseRoute]]:
    skipped, liveness, one_at_a_time = SkippedRuns("the report"), LivenessTracker(log), asyncio.Lock()

    async def make(query: Query) -> tuple[Report, list[Scorecard]]:
        given = {name: [value for key, value in query if key == name] for name in _NAMES}
        series, across = given.pop("series"), given.pop("across")
        anchors = GivenAnchors.from_words(given.pop("floor"), given.pop("reference"))
        choice = selection.RunSelection(series[-1] if series else None, dict(given), across, anchors=anchors)
        async with one_at_a_time:
            cards = await scorecards(log, derived, archive, skipped, liveness.absent)
            in_series = choice.in_series(cards)
            choice.check(in_series)
            wanted = filter(choice.worth_reading, in_series)
            runs = await selection.from_home(log, derived, archive, wanted, None)
            return await asyncio.to_thread(choice.report, runs), cards

    async def as_page(request: Request) -> Response:
        query = _query(request)
        report, cards = await make(query)
        html = await asyncio.to_thread(page.render, report, list(_menu(query, cards)))
        policy = f"{page.policy(served=True)}; frame-ancestors 'none'"
        return Response(html, headers={"Content-Security-Policy": policy}, media_type="text/html")

    async def as_file(request: Request) -> Response:
        report, _ = await make(_query(request))
        name = request.url.path.removeprefix("/")
        write, kind = _FILES[name.rpartition(".")[2]]
        saved = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(await asyncio.to_thread(write, report), headers=saved, media_type=kind)

    yield [Route("/report", as_page), *(Route(f"/report.{suffix}", as_file) for suffix in _FILES)]


def _query(request: Request) -> Query:
    """A request's parameters, without the token, which must not reach a link."""
    query = [(name, value) for name, value in request.query_params.multi_items() if name != "token"]
    for name, _ in query:
        if name not in _NAMES:
            raise unknown("parameter", name, _NAMES)
    return query


def _menu(query: Query, cards: list[Scorecard]) -> Iterator[Element]:
    """The links above the page: downloads, and a choice of series and of game."""

    def link(text: str, path: str, to: Query, current: bool = False) -> Element:
        href = f"{path}?{urlencode(to)}".rstrip("?")
        return tag("a", text, href=href, aria_current="page") if current else tag("a", text, href=href)

    def choices(name: str, values: Iterable[str]) -> Element:
        everything = link("all", "/report", [], all(key != name for key, _ in query))
        each = (link(value, "/report", [(name, value)], (name, value) in query) for value in values)
        return tag("nav", tag("span", name.capitalize()), everything, *each)

    downloads = (link(f"Save as {suffix.upper()}", f"/report.{suffix}", query) for suffix in _FILES)
    yield tag("nav", link("All runs", "/", []), *downloads)
    if names := selection.series_names(cards):
        yield choices("series", names)
    games = sorted({card.game for card in cards})
    if len(games) > 1:
        yield choices("game", games)
