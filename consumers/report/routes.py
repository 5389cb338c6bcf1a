"""The report in the dashboard."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator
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
from longplay.consumers.report.markup import tag
from longplay.consumers.report.schema import Report
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.scorecard import Scorecard
from longplay.schemas.errors import unknown

_NAMES = ("series", "across", *selection.FILTERS)

Query = list[tuple[str, str]]


@contextlib.asynccontextmanager
async def routes(log: Log, derived: Path, archive: Archive) -> AsyncIterator[list[BaseRoute]]:
    omissions, roll, one_at_a_time = SkippedRuns("the report"), LivenessTracker(log), asyncio.Lock()

    async def make(query: Query) -> tuple[Report, list[Scorecard]]:
        given = {name: [value for key, value in query if key == name] for name in _NAMES}
        series, across = given.pop("series"), given.pop("across")
        choice = selection.RunSelection(series[-1] if series else None, dict(given), across)
        async with one_at_a_time:
            cards = await scorecards(log, derived, archive, omissions, roll.absent)
            choice.check(wanted := choice.in_series(cards))
            runs = await selection.from_home(
                log, derived, archive, filter(choice.worth_reading, wanted), None
            )
            return await asyncio.to_thread(choice.report, runs), cards

    async def as_page(request: Request) -> Response:
        report, cards = await make(query := _query(request))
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


_FILES = {
    "html": (lambda report: page.render(report), "text/html"),
    "csv": (files.as_csv, "text/csv"),
    "json": (files.as_json, "application/json"),
}


def _query(request: Request) -> Query:
    """The token must not reach a link."""
    query = [(name, value) for name, value in request.query_params.multi_items() if name != "token"]
    for name, _ in query:
        if name not in _NAMES:
            raise unknown("parameter", name, _NAMES)
    return query


def _menu(query: Query, cards: list[Scorecard]) -> Iterator[Element]:
    def link(text: str, path: str, to: Query, current: bool = False) -> Element:
        return tag(
            "a",
            text,
            href=f"{path}?{urlencode(to)}".rstrip("?"),
            **{"aria_current": "page"} if current else {},
        )

    def choices(name: str, values: Iterable[str]) -> Element:
        everything = link("all", "/report", [], all(key != name for key, _ in query))
        each = (link(value, "/report", [(name, value)], (name, value) in query) for value in values)
        return tag("nav", tag("span", name.capitalize()), everything, *each)

    downloads = (link(f"Save as {suffix.upper()}", f"/report.{suffix}", query) for suffix in _FILES)
    yield tag("nav", link("All runs", "/", []), *downloads)
    if names := selection.series_names(cards):
        yield choices("series", names)
    if len(games := sorted({card.game for card in cards})) > 1:
        yield choices("game", games)
