"""Xwayland, the X server of a Wayland desktop, which may hold a program's input until a person allows it."""

from contextlib import suppress
from typing import Any

import psutil

MODEL_FACING = False


def serves(connection: Any) -> bool:
    """Whether the server is Xwayland. Before version 23.1, only the names of its outputs say so."""
    if "XWAYLAND" in connection.list_extensions():
        return True
    if not connection.has_extension("RANDR"):
        return False
    screen = connection.screen().root.xrandr_get_screen_resources_current()
    outputs = (connection.xrandr_get_output_info(one, screen.config_timestamp) for one in screen.outputs)
    return any(output.name.startswith("XWAYLAND") for output in outputs)


def needs_permission(connection: Any) -> bool | None:
    """Whether this Xwayland was told to ask the desktop before it passes input on. None if that is unknown.

    No input is sent to find out, since that would itself ask.
    """
    from Xlib.ext import res  # It is slow to import, and is installed only on Linux.

    if not connection.has_extension("X-Resource"):
        return None
    owner = {"client": connection.screen().root.id, "mask": res.LocalClientPIDMask}  # The server itself.
    for client in connection.res_query_client_ids([owner]).ids:
        with suppress(psutil.Error, IndexError):
            server = psutil.Process(client.value[0])
            if server.name() == "Xwayland":  # Otherwise the id is another machine's, or a container's.
                return "-enable-ei-portal" in server.cmdline() or "LIBEI_SOCKET" in server.environ()
    return None
