"""Serves routes on a socket until told to close."""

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

from longplay.consumers.web.access import Access, AccessMiddleware
from longplay.consumers.web.index import NotFoundError
from longplay.schemas.errors import LongplayError, UsageError


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Signals are the caller's.


class _Closing:
    """Ends the responses under way when the server closes. An event stream would never end by itself."""

    def __init__(self, app: ASGIApp, closing: asyncio.Event) -> None:
        self._app, self._closing = app, closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sent: list[Message] = []

        async def send_noted(message: Message) -> None:
            sent[:] = [message]
            await send(message)

        answer = asyncio.ensure_future(self._app(scope, receive, send_noted))
        closing = asyncio.ensure_future(self._closing.wait())
        try:
            await asyncio.wait([answer, closing], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answer.cancel()
            closing.cancel()
        await asyncio.wait([answer])
        if not answer.cancelled():
            answer.result()
        elif not sent:
            await PlainTextResponse("The server is closing.", 503)(scope, receive, send)
        elif sent[0]["type"] == "http.response.start" or sent[0].get("more_body"):
            await send({"type": "http.response.body"})


def _explain(request: Request, error: Exception) -> Response:
    status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, UsageError) else 503
    return PlainTextResponse(str(error), status)


async def serve(
    listener: socket.socket, routes: Sequence[BaseRoute], access: Access, closing: asyncio.Event
) -> None:
    app = AccessMiddleware(
        _Closing(Starlette(routes=routes, exception_handlers={LongplayError: _explain}), closing), access
    )
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # An address may hold the token.
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)

    async def close() -> None:
        await closing.wait()
        server.should_exit = True

    closer = asyncio.create_task(close())
    try:
        await server.serve([listener])
    finally:
        closer.cancel()
