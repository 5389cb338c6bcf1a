"""The meter over HTTP, and the variables that point an agent at it."""

import asyncio
from dataclasses import dataclass, field

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.types import Receive, Scope, Send

from longplay.broker.system.tasks import first
from longplay.consumers.web.access import refuse_other_sites
from longplay.ops.outside.endpoint import has_token
from longplay.ops.outside.meter_address import PATH
from longplay.producers.agent.outside.meter import apis, bodies
from longplay.producers.agent.outside.meter.apis import RefusedError
from longplay.producers.agent.outside.meter.meter import Meter
from longplay.producers.agent.outside.meter.relay import Relay
from longplay.producers.agent.outside.meter.request import Incoming
from longplay.producers.agent.outside.session import AgentSession
from longplay.producers.models import registry
from longplay.schemas.model import ModelSettings


def meter_routes(session: AgentSession, key: str) -> list[BaseRoute]:
    """`/meter/*`, which needs `key` as its API key. A run with no meter has no such routes."""
    return [Mount(PATH, _MeterApp(session.meter, key))] if session.meter else []


def meter_environment(url: str, key: str, model: ModelSettings) -> dict[str, str]:
    """The variables that point the usual SDKs and programs at the meter. It is empty if there is none.

    `url` is the endpoint's address, with no path. `model` is the run's, or the metered one itself.
    """
    metered = model.metered if model.is_agent else model
    if metered is None:
        return {}
    own_variable = metered.api_key_env or registry.class_of(metered).key_variable
    return {
        **({own_variable: key} if own_variable else {}),
        "ANTHROPIC_BASE_URL": f"{url}{PATH}",
        "ANTHROPIC_API_KEY": key,
        "ANTHROPIC_MODEL": metered.model,
        "OPENAI_BASE_URL": f"{url}{PATH}/v1",
        "OPENAI_API_KEY": key,
        "LONGPLAY_AGENT_MODEL": metered.model,
    }


@dataclass(frozen=True)
class _MeterApp:
    """Hands requests to the meter. Its own refusals have the shape of the API's errors."""

    meter: Meter
    key: str = field(repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        path = scope["path"].removeprefix(scope["root_path"])
        try:
            relay = self.meter.forward(await self._incoming(request, path))
        except ClientDisconnect:
            return
        except RefusedError as error:
            body = apis.error_body(apis.is_anthropics(path, request.headers), error.status, str(error))
            await Response(body, error.status, media_type="application/json")(scope, receive, send)
            return
        try:
            await first(_respond(relay, send), _until_disconnected(receive))
        finally:
            relay.hung_up.set()

    async def _incoming(self, request: Request, path: str) -> Incoming:
        if refuse_other_sites(request):
            raise RefusedError("Longplay's meter does not answer web pages, or a malformed Host header.", 403)
        if not has_token(request, self.key):
            raise RefusedError(
                "This is not the key of Longplay's meter. Use the one given with its address.", 401
            )
        if request.headers.get("upgrade", "").lower() == "websocket":
            raise RefusedError("Longplay's meter has no WebSocket. Send the request over HTTP.", 426)
        route = apis.route_of(self.meter.provider_name, request.method, path)
        headers = {name: ", ".join(request.headers.getlist(name)) for name in request.headers}
        content = await _content_of(request) if request.method == "POST" else None
        return Incoming(route, request.query_params.multi_items(), headers, content)


async def _content_of(request: Request) -> bytes:
    bodies.check_size(int(request.headers.get("content-length", 0)))
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        bodies.check_size(len(content))
    return bytes(content)


async def _respond(relay: Relay, send: Send) -> None:
    await relay.begun.wait()
    headers = [(name.encode(), value.encode()) for name, value in relay.headers.items()]
    await send({"type": "http.response.start", "status": relay.status, "headers": headers})
    async for chunk in relay.chunks():
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})


async def _until_disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        await asyncio.sleep(0)
