"""The routes through which an outside agent plays over HTTP."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

import psutil
from starlette.routing import BaseRoute, Mount, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from longplay.broker.system.network import is_loopback
from longplay.ops.outside import routes
from longplay.ops.outside.endpoint import Guarded
from longplay.producers.agent.outside.session import AgentSession
from longplay.schemas.events import Confinement


@contextlib.asynccontextmanager
async def game_routes(session: AgentSession, token: str) -> AsyncIterator[list[BaseRoute]]:
    """`/agent/*` for Python, which needs the token."""

    def guarded(app: ASGIApp) -> ASGIApp:
        return Guarded(_Joining(app, session) if session.log.state.run.model.connects else app, token)

    yield [Mount("/agent", guarded(Router(routes.routes(session))))]


@dataclass(frozen=True)
class _Joining:
    """Middleware that logs where an agent's requests come from."""

    app: ASGIApp
    session: AgentSession

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.session.join("http", confinement_of(scope["client"][0]))
        await self.app(scope, receive, send)


def confinement_of(peer: str) -> Confinement:
    """`remote` for the address of another machine. A tunnel or a proxy on this one hides that."""
    address = peer.removeprefix("::ffff:").partition("%")[0]
    if is_loopback(address):
        return "none"
    own = {one.address.partition("%")[0] for found in psutil.net_if_addrs().values() for one in found}
    return "none" if address in own else "remote"
