"""Run the home's server in the foreground. Writes a file with each user's URL."""

import asyncio
import ipaddress
import math
import socket
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Option

from longplay.broker.log import connect
from longplay.broker.server.config import USERS, Listen
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.store import losses
from longplay.broker.system.disk import write_private
from longplay.broker.system.tasks import first
from longplay.ops.cli.options import Json
from longplay.ops.cli.output import complain, print_json, print_table
from longplay.ops.config.home import Home
from longplay.ops.process.signals import until_terminated
from longplay.schemas.errors import UsageError


async def broker(
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Default: loopback, on the home's port.")
    ] = None,
    tls_cert: Annotated[Path | None, Option(metavar="FILE", help="The server's certificate.")] = None,
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="Its key.")] = None,
    no_tls: Annotated[bool, Option("--no-tls", help="Go without TLS, on a network that you trust.")] = False,
    as_json: Json = False,
) -> None:
    if bool(tls_cert) != bool(tls_key) or (tls_cert and not listen):
        raise UsageError("--tls-cert and --tls-key go together, and with --listen. Give all three.")
    listening = None if listen is None else _listen_at(listen, tls_cert, tls_key, no_tls)
    await until_terminated(_serve(Home(), listening, as_json))


def _listen_at(text: str, certificate: Path | None, key: Path | None, no_tls: bool) -> Listen:
    try:
        parts = urlsplit(f"//{text}")
        address, port = ipaddress.ip_address(parts.hostname or ""), parts.port or 4222
    except ValueError:
        raise UsageError(f"{text!r} is not an address to listen on. Write it as 0.0.0.0:4222.") from None
    if certificate and key:
        return Listen(str(address), port, certificate.absolute(), key.absolute())
    if not (no_tls or address.is_loopback):
        raise UsageError(
            "Without TLS, passwords and play cross the network in the clear. "
            "Add --tls-cert and --tls-key, or --no-tls on a network that you trust."
        )
    return Listen(str(address), port, None, None)


async def _serve(home: Home, listen: Listen | None, as_json: bool) -> None:
    """Holds the server up. Its URLs have passwords, so they go to private files and not to the output."""
    with home.own_server(listen) as server:
        known = server.remembered
        name = socket.gethostname() if ipaddress.ip_address(known.host).is_unspecified else known.host
        files = {user: home.broker / f"{user}.env" for user in USERS}
        for user, file in files.items():
            write_private(file, f"LONGPLAY_NATS_URL={known.address(user, name).url}\n".encode())
        async with connect(server.address) as log:  # Makes the streams, which only this user may do.
            await home.settle_damage(log)
            where = str(known.address(host=name))
            if as_json:
                print_json({"address": where, "users": files}, indent=0)
            else:
                print(f"NATS {log.server_version} listens on {where}. Each user's URL is in its file:")
                print_table((), files.items())
                sys.stdout.flush()
            if listen and known.server_version < (2, 10):
                complain("This server lacks later security fixes. Use a current one.")
        await first(home.keep_server(), _keep_settling_damage(home, server))


async def _keep_settling_damage(home: Home, server: EmbeddedServer) -> None:
    """Acts on damage that a restart finds, since no other command may ever run in this home."""
    while True:
        await asyncio.sleep(1)
        if losses.needs_settling(home.broker) and server.running():
            async with connect(server.address, math.inf) as log:
                await home.settle_damage(log)
