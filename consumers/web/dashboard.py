"""The dashboard's routes. Only the pages' addresses are public; those under /api belong to its scripts."""

import asyncio
import functools
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from starlette.convertors import IntegerConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from longplay.broker.blobs import MissingBlobError
from longplay.broker.log import Log
from longplay.consumers.catalog import Catalog
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.consumers.web import turns
from longplay.consumers.web.index import NotFoundError, RunIndex
from longplay.consumers.web.responses import file_route, folder_routes, json_response
from longplay.consumers.web.streams import StateParts, Topic, stream_route
from longplay.consumers.web.watch import OpenRun
from longplay.projections.moves import divergence
from longplay.projections.series import replacements
from longplay.schemas import request as neutral
from longplay.schemas.base import Blob
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings
from longplay.schemas.text import storable

_STATIC = Path(__file__).with_name("static")
_PICTURES = {
    b"\xff\xd8\xff": "image/jpeg",
    b"\x89PNG": "image/png",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}
_MAX_PICTURE_BYTES = 32 * 2**20
_OPEN_RUNS = 16
_PAGES = ("/", "/queue", "/runs/{run}", "/runs/{run}/turns/{turn:count}", "/compare/{one}/{other}")


@dataclass(frozen=True)
class Hooks:
    """What the dashboard needs of producers. Without `stop`, it offers no controls."""

    render: Callable[[neutral.Request, ModelSettings, Mapping[str, bytes]], dict[str, Any]]
    stop: Callable[[str], Awaitable[object]] | None


class _Count(IntegerConvertor):
    """A whole number in an address."""

    regex = "[0-9]{1,18}"  # `int` refuses thousands of digits, with an error that routing does not catch.


def _image(data: bytes) -> Response:
    """A picture. Its type comes from the bytes, never from the log, and is one that can hold no script."""
    for magic, media_type in _PICTURES.items():
        if data.startswith(magic):
            return Response(data, 200, {"Cache-Control": "private, max-age=31536000, immutable"}, media_type)
    raise NotFoundError("That blob is not a picture.")


class Dashboard:
    """The list of runs, and the runs that pages have open. Each is read once for all of them."""

    def __init__(self, log: Log, derived: Path, archive: Archive, hooks: Hooks) -> None:
        self._log, self._derived, self._archive, self._hooks = log, derived, archive, hooks
        self._catalog = Catalog(log, derived, archive, SkippedRuns("the list"))
        self._liveness = LivenessTracker(log)
        self._runs = Topic(self._list, 1)
        self._replaced: dict[str, str] = {}  # As of the list's last look.
        self._open_run = functools.lru_cache(_OPEN_RUNS)(self._open)

    def routes(self) -> list[BaseRoute]:
        register_url_convertor("count", _Count())
        run, blob = "/api/runs/{run}", "{sha256}-{size:count}"
        sent = f"{run}/turns/{{turn:count}}/requests/{{number:count}}"
        return [
            *(file_route(page, _STATIC / "index.html") for page in _PAGES),
            *folder_routes("/static", _STATIC),
            stream_route("/api/runs", lambda: self._runs),
            stream_route(run, lambda **path: self._open_run(path["run"]).topic),
            Route(f"{run}/turns/{{turn:count}}", self._turn),
            Route(f"{run}/turns/{{turn:count}}/state", self._state),
            Route(sent, self._exchange),
            Route(f"{sent}/body", self._body),
            Route(f"{run}/pictures/{blob}", self._picture),
            Route(f"{run}/stills/{blob}/{{ms:count}}", self._still),
            Route(f"{run}/divergence/{{other}}", self._divergence),
            Route(f"{run}/stop", self._stop, methods=["POST"]),
        ]

    def _open(self, run: str) -> OpenRun:
        index = RunIndex(self._log, self._derived, self._archive, run)
        return OpenRun(index, controls=self._hooks.stop is not None, replacements=self._replacements)

    async def _run(self, request: Request, parameter: str = "run") -> OpenRun:
        """The run that the address names, brought up to date."""
        run = self._open_run(request.path_params[parameter])
        await run.topic.parts()
        return run

    async def _list(self) -> StateParts:
        cards = await self._catalog.scorecards(self._liveness.absent)
        self._replaced = replacements(cards)
        # Apart, so that the many runs that stand still are not sent again with each move of the few.
        return {
            "running": [turns.listed(card) for card in cards if card.status == "running"],
            "ended": [turns.listed(card) for card in cards if card.status != "running"],
        }

    async def _replacements(self) -> dict[str, str]:
        await self._runs.parts()
        return self._replaced

    async def _turn(self, request: Request) -> Response:
        run, turn = await self._run(request), request.path_params["turn"]
        timeline = await turns.with_late_answers(run.index, turn)
        return json_response(turns.moment(timeline) | {"still": await run.still(timeline)})

    async def _state(self, request: Request) -> Response:
        run = await self._run(request)
        return json_response({"state": msgspec.Raw(await run.states.of_turn(request.path_params["turn"]))})

    async def _divergence(self, request: Request) -> Response:
        one, other = await self._run(request), await self._run(request, "other")
        return json_response(divergence(one.index.head.moves, other.index.head.moves))

    async def _sent(self, request: Request) -> turns.Rebuilt:
        """The request to a model that the address names."""
        index = (await self._run(request)).index
        turn, number = request.path_params["turn"], request.path_params["number"]
        if index.head.timeline.agent.is_outside:
            return await turns.metered_in_turn(index, turn, number)
        sent = turns.sent_in_turn(await index.page_of(turn), turn, number)
        pictures = {picture.blob.sha256: picture for picture in sent.request.pictures()}
        files = {name: await index.source.blob(picture.blob) for name, picture in pictures.items()}
        body = self._hooks.render(sent.request, sent.model, files)
        return turns.Rebuilt(body, files, pictures, sent.answer)

    async def _exchange(self, request: Request) -> Response:
        sent = await self._sent(request)
        body = turns.without_images(sent.body, sent.files)
        return json_response({"body": storable(body), "pictures": sent.pictures, "answer": sent.answer})

    async def _body(self, request: Request) -> Response:
        return Response(json.dumps((await self._sent(request)).body), media_type="application/json")

    async def _blob(self, request: Request) -> bytes:
        index = (await self._run(request)).index
        try:
            blob = msgspec.convert(request.path_params, Blob)
            if blob.size <= _MAX_PICTURE_BYTES:
                return await index.source.blob(blob)
        except (msgspec.ValidationError, MissingBlobError, UsageError) as error:
            raise NotFoundError(f"Run {index.run} has no such picture. {error}") from None
        raise NotFoundError("That blob is too large to be a picture.")

    async def _picture(self, request: Request) -> Response:
        return _image(await self._blob(request))

    async def _still(self, request: Request) -> Response:
        from longplay.consumers.video.stills import last_frame  # PyAV is slow to import.

        # A frame's time in its event and its time in the piece are rounded apart, and can differ by 1 ms.
        until = (min(request.path_params["ms"], 2**31) + 1.5) / 1000
        return _image(await asyncio.to_thread(last_frame, await self._blob(request), until))

    async def _stop(self, request: Request) -> Response:
        """Stops the run, and answers once it has ended."""
        if self._hooks.stop is None:
            raise UsageError("This server is read-only.")
        return json_response(await self._hooks.stop((await self._run(request)).index.run))
