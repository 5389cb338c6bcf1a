"""`longplay serve`: the dashboard and the other consumers' routes, behind one set of access checks."""

import asyncio
import contextlib
import functools
import ipaddress
import os
import re
import signal
import socket
from collections.abc import Callable
from pathlib import Path

from starlette.routing import BaseRoute

from longplay.broker.log import Log
from longplay.consumers.catalog import Archive
from longplay.consumers.metrics.routes import routes as metrics_routes
from longplay.consumers.overlay.routes import routes as overlay_routes
from longplay.consumers.report.routes import routes as report_routes
from longplay.consumers.web import queue, server
from longplay.consumers.web.access import Access, is_loopback
from longplay.consumers.web.dashboard import Dashboard, Hooks
from longplay.ops import signals
from longplay.ops.bodies import body_of
from longplay.ops.home import Home
from longplay.ops.queue.desk import Desk
from longplay.ops.stopping import stop_run
from longplay.ops.supervisor import keep_server
from longplay.producers.tasks import first
from longplay.replay.archive import archived
from longplay.schemas.errors import UsageError

_TOKEN_VARIABLE = "LONGPLAY_SERVE_TOKEN"

Mount = Callable[[Log, Path, Archive], contextlib.AbstractAsyncContextManager[list[BaseRoute]]]
_MOUNTS: tuple[Mount, ...] = (metrics_routes, overlay_routes, report_routes)


def _address(text: str) -> str:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text == "localhost" else text))
    except ValueError:
        raise UsageError(
            f"{text!r} is not an address to listen on. Write it as 127.0.0.1 or 0.0.0.0."
        ) from None


def _token(address: str) -> str | None:
    token = os.environ.get(_TOKEN_VARIABLE) or None
    make = "such as the output of `openssl rand -hex 16`"
    if token is None and not is_loopback(address):
        raise UsageError(
            f"Other machines can reach {address}, so it needs a token. Set {_TOKEN_VARIABLE}, {make}."
        )
    if token and not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
        raise UsageError(
            f"Set {_TOKEN_VARIABLE} to 16 or more letters, digits, '-', '_', '.' or '~', {make}."
        )
    return token


def _listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UsageError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another --port or --listen."
        ) from None


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    return f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"


async def serve(home: Home, address: str, port: int, read_only: bool) -> None:
    """Until Ctrl-C or SIGTERM."""
    address = _address(address)
    access, archive, closing = Access(_token(address), read_only), archived(home.archive), asyncio.Event()
    async with contextlib.AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(address, port))
        log = await stack.enter_async_context(home.connect())
        stop = functools.partial(stop_run, log, reason="Stop was pressed in the dashboard.")
        routes = Dashboard(log, home.derived, archive, Hooks(body_of, None if read_only else stop)).routes()
        routes += queue.routes(Desk(log, home.derived), controls=not read_only)
        for mount in _MOUNTS:
            routes += await stack.enter_async_context(mount(log, home.derived, archive))
        stack.enter_context(signals.handling(lambda _: closing.set(), signal.SIGINT, signal.SIGTERM))
        print(_url(listener), flush=True)
        await first(server.serve(listener, routes, access, closing), keep_server(home, log))
