"""The queue page's routes. They check nothing themselves: the queue's client does, and then each worker."""

from typing import Any, Protocol

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from longplay.consumers.web.responses import json_response
from longplay.consumers.web.streams import StateParts, Topic, stream_route
from longplay.schemas.errors import UsageError

_MAX_BODY_BYTES = 4096


class QueueActions(Protocol):
    """What the page needs of the queue's client."""

    async def overview(self) -> object: ...
    async def prompts(self) -> list[str]: ...
    async def submit(self, fields: Any) -> object: ...
    async def cancel(self, number: int) -> object: ...


async def _fields(request: Request) -> dict[str, Any]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise UsageError(f"The submission has over {_MAX_BODY_BYTES} bytes. Shorten it.")
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The submission is not a JSON object: {error}.") from None


def routes(client: QueueActions, controls: bool) -> list[BaseRoute]:
    """The routes of the queue. Without `controls`, it can only be watched."""

    async def look() -> StateParts:
        return {"queue": await client.overview(), "controls": controls}

    async def prompts(request: Request) -> Response:
        return json_response(await client.prompts())

    async def submit(request: Request) -> Response:
        return json_response(await client.submit(await _fields(request)))

    async def cancel(request: Request) -> Response:
        return json_response(await client.cancel(request.path_params["entry"]))

    topic = Topic(look, 1)
    watching = stream_route("/api/queue", lambda: topic)
    if not controls:
        return [watching]
    return [
        watching,
        Route("/api/queue/prompts", prompts),
        Route("/api/queue/entries", submit, methods=["POST"]),
        Route("/api/queue/entries/{entry:count}/cancel", cancel, methods=["POST"]),
    ]
