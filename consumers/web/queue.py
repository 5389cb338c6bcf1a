"""The queue page's routes. They check nothing themselves: the desk does, and then each worker."""

from typing import Any, Protocol

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from longplay.consumers.web.dashboard import json_response
from longplay.consumers.web.streams import EventStream, Parts, Topic
from longplay.schemas.errors import UsageError

_MAX_BODY_BYTES = 4096


class QueueActions(Protocol):
    async def overview(self) -> object: ...
    async def prompts(self) -> list[str]: ...
    async def submit(self, fields: Any) -> object: ...
    async def cancel(self, number: int) -> object: ...


async def _fields(request: Request) -> dict[str, Any]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_BODY_BYTES:
            raise UsageError(f"The submission has over {_MAX_BODY_BYTES} bytes. Shorten it.")
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The submission is not a JSON object: {error}.") from None


def routes(desk: QueueActions, controls: bool) -> list[BaseRoute]:
    async def look() -> Parts:
        return {"queue": await desk.overview(), "controls": controls}

    async def follow(request: Request) -> Response:
        return EventStream(request, lambda: topic)

    async def prompts(request: Request) -> Response:
        return json_response(await desk.prompts())

    async def submit(request: Request) -> Response:
        return json_response(await desk.submit(await _fields(request)))

    async def cancel(request: Request) -> Response:
        return json_response(await desk.cancel(request.path_params["entry"]))

    topic = Topic(look, 1)
    changing = [
        Route("/api/queue/prompts", prompts),
        Route("/api/queue/entries", submit, methods=["POST"]),
        Route("/api/queue/entries/{entry:count}/cancel", cancel, methods=["POST"]),
    ]
    return [Route("/api/queue", follow), *changing * controls]
