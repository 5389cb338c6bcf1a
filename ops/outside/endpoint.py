"""The HTTP endpoint at which an outside agent reaches its run."""

import asyncio
import contextlib
import hmac
import socket
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from longplay.broker.system.network import is_loopback
from longplay.consumers.web import server
from longplay.consumers.web.access import refuse_other_sites

_NEEDS_TOKEN = "This server needs its token. Send it as a Bearer token, or add ?token=TOKEN to the address."


@dataclass(frozen=True)
class Guarded:
    """An application that answers only requests with a token, and none from another site's page.

    The token may come as a Bearer token, in `x-api-key`, or as `?token=`.
    """

    app: ASGIApp
    token: str = field(repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal = refuse_other_sites(request) or _refuse_rebinding(request)
        if not (refusal or has_token(request, self.token)):
            refusal = PlainTextResponse(_NEEDS_TOKEN, 401, {"WWW-Authenticate": "Bearer"})
        await (refusal or self.app)(scope, receive, send)


def has_token(request: Request, token: str) -> bool:
    """Whether a request brings the token, in any of the ways that `Guarded` names."""
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    given = [request.headers.get("x-api-key", ""), request.query_params.get("token", "")]
    if scheme.lower() == "bearer":
        given.append(bearer)
    return any(hmac.compare_digest(one.encode(errors="replace"), token.encode()) for one in given)


def _refuse_rebinding(request: Request) -> Response | None:
    """Refuses a page of a site whose name was made to point here. This server has no pages of its own."""
    origin = request.headers.get("origin")
    if origin is None or is_loopback(urlsplit(origin).hostname or ""):
        return None
    return PlainTextResponse("This server does not answer other sites' pages.", 403)


@contextlib.asynccontextmanager
async def serving(listener: socket.socket, routes: Sequence[BaseRoute]) -> AsyncIterator[None]:
    """Serves the routes in the background. Each must ask for a token."""
    closing = asyncio.Event()
    task = asyncio.create_task(server.serve_app(listener, Router(routes), closing))
    try:
        yield
    finally:
        closing.set()
        await task
