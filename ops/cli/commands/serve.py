"""Serve the dashboard, the overlay page and /metrics. Prints the link, with its token."""

import asyncio
import contextlib
import functools
import ipaddress
import os
import signal
import socket
from typing import Annotated

from typer import Option

from longplay.broker.system.tasks import first
from longplay.consumers.web import queue, server
from longplay.consumers.web.access import Access
from longplay.consumers.web.dashboard import Dashboard, Hooks
from longplay.consumers.web.mounts import mounted
from longplay.ops.cli.options import Nats
from longplay.ops.config import tokens
from longplay.ops.config.home import Home
from longplay.ops.process import signals
from longplay.ops.queue.client import QueueClient
from longplay.ops.run.request_body import body_of
from longplay.ops.run.stop import stop_run
from longplay.schemas.errors import UsageError


async def serve(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 4317,
    listen: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets in other machines that have the token.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="For spectators: no Stop or Submit.")] = False,
    nats: Nats = None,
) -> None:
    home, address, own_token = Home(nats), _address(listen), tokens.from_environment()
    archive, closing = home.archived(), asyncio.Event()
    async with contextlib.AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(address, port))
        log = await stack.enter_async_context(home.connect())
        token = own_token or tokens.from_home(home.folder, read_only)  # Connecting drops a copied home's.
        stop = functools.partial(stop_run, log, reason="Stop was pressed in the dashboard.")
        routes = Dashboard(log, home.derived, archive, Hooks(body_of, None if read_only else stop)).routes()
        routes += queue.routes(QueueClient(log, home.derived), controls=not read_only)
        others, open_paths = await stack.enter_async_context(mounted(log, home.derived, archive))
        # Whoever chooses a token may have a proxy in front, whose requests all come from loopback.
        access = Access(token, read_only, frozenset() if own_token else open_paths)
        stack.enter_context(signals.handling(lambda _: closing.set(), signal.SIGINT, signal.SIGTERM))
        print(_url(listener) if own_token else f"{_url(listener)}?token={token}", flush=True)
        await first(server.serve(listener, routes + others, access, closing), home.keep_server(log))


def _address(text: str) -> str:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text == "localhost" else text))
    except ValueError:
        raise UsageError(
            f"{text!r} is not an address to listen on. Write it as 127.0.0.1 or 0.0.0.0."
        ) from None


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server((address, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UsageError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another --port or --listen."
        ) from None


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    return f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"
