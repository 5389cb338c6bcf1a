"""A session as JSON over HTTP, for `longplay.play` in another process. `remote.py` is the client."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from longplay.broker.system.tasks import first
from longplay.producers.agent.outside import limits
from longplay.producers.agent.outside.session import AgentSession
from longplay.schemas.errors import LongplayError, UsageError

_MOST_BYTES = 8 * (limits.MAX_CALL_CHARS + limits.MAX_TEXT_CHARS)  # JSON may need six for a character.


class _Play(msgspec.Struct, forbid_unknown_fields=True):
    calls: list[tuple[str, str]]
    reason: str = ""
    key: str | None = None


class _Note(msgspec.Struct, forbid_unknown_fields=True):
    text: str


def routes(session: AgentSession) -> list[Route]:
    """A route for each of the session's methods, which answers a POST with the method's result."""

    async def play(body: bytes) -> object:
        asked = msgspec.json.decode(body, type=_Play)
        return await session.play(asked.calls, asked.reason, asked.key)

    async def meter(_: bytes) -> str | None:
        """The metered provider. A program that Longplay starts has the meter in its environment instead."""
        model = session.log.state.run.model
        return model.metered.provider if model.connects and model.metered else None

    async def leave(_: bytes) -> None:
        if session.log.state.run.model.connects:  # A program that Longplay starts is there until it exits.
            await session.leave("It closed its session.")

    methods: dict[str, Callable[[bytes], Coroutine[Any, Any, object]]] = {
        "briefing": lambda body: session.briefing(),
        "leave": leave,
        "meter": meter,
        "play": play,
        "note": lambda body: session.note(msgspec.json.decode(body, type=_Note).text),
        "scorecard": lambda body: session.scorecard(),
    }
    return [Route(f"/{name}", _endpoint(method), methods=["POST"]) for name, method in methods.items()]


def _endpoint(
    method: Callable[[bytes], Coroutine[Any, Any, object]],
) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            body = await _body_of(request)
            result = await first(method(body), _until_disconnected(request))
        except (UsageError, msgspec.DecodeError) as error:
            return PlainTextResponse(str(error), 400)
        except LongplayError as error:
            return PlainTextResponse(str(error), 503)
        return Response(msgspec.json.encode(result), media_type="application/json")

    return respond


async def _body_of(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise UsageError(f"A request may have {_MOST_BYTES:,} bytes. Send less.")
    return bytes(body)


async def _until_disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        await asyncio.sleep(0)
