"""Serve the dashboard, the overlay page and /metrics. Prints the link, with its token."""

import asyncio
import contextlib
import functools
import signal
from typing import Annotated

from typer import Option

from longplay.broker.system import network
from longplay.broker.system.tasks import first
from longplay.consumers.usual_address import USUAL_PORT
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


async def serve(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = USUAL_PORT,
    listen: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets in other machines that have the token.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="For spectators: no Stop or Submit.")] = False,
    nats: Nats = None,
) -> None:
    home, own_token = Home(nats), tokens.from_environment()
    archive, closing = home.archived(), asyncio.Event()
    async with contextlib.AsyncExitStack() as stack:
        listener = stack.enter_context(network.listen(listen, port))
        log = await stack.enter_async_context(home.connect())
        token = own_token or tokens.from_home(home.folder, read_only)  # Connecting drops a copied home's.
        stop = functools.partial(stop_run, log, reason="Stop was pressed in the dashboard.")
        routes = Dashboard(log, home.derived, archive, Hooks(body_of, None if read_only else stop)).routes()
        routes += queue.routes(QueueClient(log, home.derived), controls=not read_only)
        others, open_paths = await stack.enter_async_context(mounted(log, home.derived, archive))
        # Whoever chooses a token may have a proxy in front, whose requests all come from loopback.
        access = Access(token, read_only, frozenset() if own_token else open_paths)
        stack.enter_context(signals.handling(lambda _: closing.set(), signal.SIGINT, signal.SIGTERM))
        url = f"{network.url_of(listener)}/"
        print(url if own_token else f"{url}?token={token}", flush=True)
        await first(server.serve(listener, routes + others, access, closing), home.keep_server(log))
