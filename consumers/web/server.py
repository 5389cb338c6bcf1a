"""The web server, which serves routes on a socket until it is told to close."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator, Sequence

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longplay.broker.system.tasks import first
from longplay.consumers.background import in_background
from longplay.consumers.web.access import Access, AccessMiddleware
from longplay.consumers.web.index import NotFoundError
from longplay.schemas.errors import LongplayError, UsageError

# Common HTTP clients reuse a connection that has been idle for up to 90 s.
# A request would fail if the server closed its connection at that moment.
_IDLE_SECONDS = 120


class _UvicornServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Signals are the caller's.


class _Closing:
    """Middleware that ends the responses under way as the server closes. An event stream never would end."""

    def __init__(self, app: ASGIApp, closing: asyncio.Event) -> None:
        self._app, self._closing = app, closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        last_sent: Message | None = None

        async def send_noted(message: Message) -> None:
            nonlocal last_sent
            last_sent = message
            await send(message)

        async def respond() -> None:
            await self._app(scope, receive, send_noted)

        await first(respond(), self._closing.wait())
        if not self._closing.is_set():
            return
        if last_sent is None:
            await PlainTextResponse("The server is closing.", 503)(scope, receive, send)
        elif last_sent["type"] == "http.response.start" or last_sent.get("more_body"):
            await send({"type": "http.response.body"})


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, NotFoundError):
        return PlainTextResponse(str(error), 404)
    return PlainTextResponse(str(error), 400 if isinstance(error, UsageError) else 503)


async def serve(
    listener: socket.socket, routes: Sequence[BaseRoute], access: Access, closing: asyncio.Event
) -> None:
    """Serves the routes, behind the access checks, until `closing` is set."""
    app = Starlette(routes=routes, exception_handlers={LongplayError: _explain})
    await serve_app(listener, AccessMiddleware(app, access), closing)


async def serve_app(listener: socket.socket, app: ASGIApp, closing: asyncio.Event) -> None:
    """Serves an application that makes its own checks, until `closing` is set."""
    config = uvicorn.Config(
        _Closing(app, closing),
        log_config=None,
        access_log=False,  # An address may hold the token.
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=3,
    )
    server = _UvicornServer(config)

    async def close() -> None:
        await closing.wait()
        server.should_exit = True

    async with in_background(close()):
        await server.serve([listener])
