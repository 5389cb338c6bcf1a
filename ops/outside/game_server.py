"""The routes through which an outside agent plays over HTTP."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

import psutil
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from longplay.broker.system.network import is_loopback
from longplay.ops.outside import routes
from longplay.ops.outside.endpoint import Guarded
from longplay.producers.agent.outside.session import AgentSession
from longplay.schemas.events import Confinement


@contextlib.asynccontextmanager
async def game_routes(session: AgentSession, token: str) -> AsyncIterator[list[BaseRoute]]:
    """`/agent/*` for Python and `/mcp` for MCP clients. Both need the token."""
    from longplay.ops.outside.mcp_http import mcp_app  # The SDK is slow to import.

    async def join(scope: Scope) -> None:
        await session.join("http", confinement_of(scope["client"][0]))

    connects = session.log.state.run.model.connects  # Or else whoever starts the agent logs that.
    python = Router(routes.routes(session))
    async with mcp_app(session, join if connects else None) as mcp:
        yield [
            Mount("/agent", Guarded(_Joining(python, join) if connects else python, token)),
            Route("/mcp", Guarded(mcp, token)),
        ]


@dataclass(frozen=True)
class _Joining:
    """Middleware that logs where an agent's requests come from."""

    app: ASGIApp
    join: Callable[[Scope], Awaitable[None]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.join(scope)
        await self.app(scope, receive, send)


def confinement_of(peer: str) -> Confinement:
    """`remote` for the address of another machine. A tunnel or a proxy on this one hides that."""
    address = peer.removeprefix("::ffff:").partition("%")[0]
    if is_loopback(address):
        return "none"
    own = {one.address.partition("%")[0] for found in psutil.net_if_addrs().values() for one in found}
    return "none" if address in own else "remote"
