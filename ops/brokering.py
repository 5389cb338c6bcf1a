"""`longplay broker`: the home's server in the foreground."""

import asyncio
import ipaddress
import math
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

from longplay.broker.log import connect
from longplay.broker.server.config import USERS, Listen
from longplay.broker.store import losses
from longplay.broker.system.disk import write_private
from longplay.ops.cli import output
from longplay.ops.config.home import Home
from longplay.schemas.errors import UsageError


def listen_at(text: str | None, certificate: Path | None, key: Path | None, no_tls: bool) -> Listen | None:
    if bool(certificate) != bool(key) or (certificate and not text):
        raise UsageError("--tls-cert and --tls-key go together, and with --listen. Give all three.")
    if text is None:
        return None
    try:
        parts = urlsplit(f"//{text}")
        address, port = ipaddress.ip_address(parts.hostname or ""), parts.port or 4222
    except ValueError:
        raise UsageError(f"{text!r} is not an address to listen on. Write it as 0.0.0.0:4222.") from None
    if not (certificate or no_tls or address.is_loopback):
        raise UsageError(
            "Without TLS, passwords and play cross the network in the clear. "
            "Add --tls-cert and --tls-key, or --no-tls on a network that you trust."
        )
    return Listen(str(address), port, certificate and certificate.absolute(), key and key.absolute())


async def serve(home: Home, listen: Listen | None, as_json: bool) -> None:
    """The URLs hold passwords, so they go to private files and not to the terminal or a service's journal."""
    with home.embedded(listen) as server:
        known = server.remembered
        name = socket.gethostname() if ipaddress.ip_address(known.host).is_unspecified else known.host
        files = {user: home.broker / f"{user}.env" for user in USERS}
        for user, file in files.items():
            write_private(file, f"LONGPLAY_NATS_URL={known.address(user, name).url}\n".encode())
        async with connect(server.address) as log:  # Makes the streams, which only this user may do.
            await home.settle_damage(log)
            where = str(known.address(host=name))
            if as_json:
                output.print_json({"address": where, "users": files}, indent=0)
            else:
                print(f"NATS {log.server_version} listens on {where}. Each user's URL is in its file:")
                output.print_table((), files.items(), header=False)
                sys.stdout.flush()
            if listen and known.server_version < (2, 10):
                print("longplay: This server lacks later security fixes. Use a current one.", file=sys.stderr)
        while True:
            await asyncio.sleep(1)
            if not server.running():
                await asyncio.to_thread(server.ensure)
            if losses.needs_settling(home.broker):  # No other command may ever run in this home.
                async with connect(server.address, math.inf) as log:
                    await home.settle_damage(log)
