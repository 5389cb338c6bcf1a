"""The MCP server over streamable HTTP, for clients of every protocol version."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longplay.producers.agent.outside.mcp.server import Context, game_server
from longplay.producers.agent.outside.session import AgentSession

_EXCHANGE = "longplay.exchange"  # Its key in a request's scope.
_IDLE_SECONDS = 24 * 3600  # An MCP session must outlast a long thought, and a hold.

Join = Callable[[Scope], Awaitable[None]]


@contextlib.asynccontextmanager
async def mcp_app(session: AgentSession, join: Join | None) -> AsyncIterator[ASGIApp]:
    """The application, which checks no token. With no `join`, it logs no arrival or hang-up."""
    app = _Http(session, join)
    is_running = asyncio.Event()

    async def run() -> None:  # In a task of its own, or it would wrap the caller's errors in a group.
        async with app.manager.run():
            is_running.set()
            await asyncio.Future()

    task = asyncio.create_task(run())
    try:
        await is_running.wait()
        yield app
    finally:
        task.cancel()
        await asyncio.wait([task])


class _Exchange:
    """One HTTP request, watched for a client that goes before the response is complete."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self._is_complete = False
        self.dropped = asyncio.Event()
        self.is_call = False  # It is a tool call that has no result yet.
        self.dropped_a_call = False

    async def receive(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.disconnect" and not self._is_complete:
            self.dropped_a_call = self.dropped_a_call or self.is_call
            self.dropped.set()
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.body" and not message.get("more_body"):
            self._is_complete = True
        await self._send(message)


class _Http:
    """The SDK's application, and the server's `Transport`."""

    def __init__(self, session: AgentSession, join: Join | None) -> None:
        self._session, self._join = session, join
        self._player: str | None = None  # The MCP session of the last tool call.
        self.manager = StreamableHTTPSessionManager(
            game_server(self), session_idle_timeout=_IDLE_SECONDS, max_sessions=None
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = _Exchange(receive, send)
        try:
            await self.manager.handle_request({**scope, _EXCHANGE: exchange}, exchange.receive, exchange.send)
            hang_up = self._hang_up(scope, exchange)
        finally:
            exchange.dropped.set()
        if hang_up and self._join and not self._session.done:
            await self._session.leave(hang_up)

    def _hang_up(self, scope: Scope, exchange: _Exchange) -> str | None:
        """How the agent has gone, if a finished request shows that. Another client may come and go."""
        if exchange.dropped_a_call:
            return "The MCP client dropped a call."
        if self._player is None or _connection_of(scope) != self._player:
            return None
        if scope["method"] == "DELETE":
            return "The MCP client ended its session."
        if scope["method"] == "GET" and exchange.dropped.is_set():
            return "The MCP client closed its stream."
        return None

    async def session(self) -> AgentSession:
        return self._session

    async def join(self, context: Context) -> None:
        scope = _scope_of(context)
        self._player = _connection_of(scope)
        if self._join:
            await self._join(scope)

    async def until_dropped(self, context: Context) -> None:
        """Before protocol 2026-07-28 the SDK lets such a call go on, and throws its result away."""
        exchange = _scope_of(context)[_EXCHANGE]
        exchange.is_call = True
        try:
            await exchange.dropped.wait()
        finally:
            exchange.is_call = False  # A client that has its result need not wait for the response's end.

    def connection_of(self, context: Context) -> str | None:
        return _connection_of(_scope_of(context))


def _scope_of(context: Context) -> Scope:
    assert context.request
    scope: Scope = context.request.scope
    return scope


def _connection_of(scope: Scope) -> str | None:
    return Headers(scope=scope).get(MCP_SESSION_ID_HEADER)
