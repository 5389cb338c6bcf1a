"""Addresses, and sockets that listen on them."""

import ipaddress
import os
import socket

from longplay.schemas.errors import UsageError


def is_loopback(host: str) -> bool:
    """Whether a name or an address stands for this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str = "127.0.0.1", port: int = 0) -> socket.socket:
    """A socket that listens at an address as a user gives it. The port 0 picks a free one."""
    try:
        address = str(ipaddress.ip_address("127.0.0.1" if host == "localhost" else host))
    except ValueError:
        raise UsageError(
            f"{host!r} is not an address to listen on. Write it as 127.0.0.1 or 0.0.0.0."
        ) from None
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UsageError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another --port or --listen."
        ) from None
    # Its connections inherit this. Without it, a response's body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """The HTTP address of a listening socket, with no path."""
    address, port = listener.getsockname()[:2]
    name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
