"""The X display that a game runs on: a private Xvfb, or the user's own."""

import os
import secrets
import select
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from longplay.broker.system import children
from longplay.producers.backends.closable import Closable
from longplay.producers.backends.desktop.linux import container
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

_START_SECONDS = 60
_FAMILY_LOCAL = 256
_ENVIRONMENT_LOCK = threading.Lock()
_CHECK_THE_NAME = "Check its name and XAUTHORITY, or give no display to get a private one."
_JOIN_ITS_SESSION = "Run Longplay in the game's desktop session, or give its --display and XAUTHORITY."


class Display(Closable):
    """An X display. With no name, it is a new Xvfb of that size, closed to all but its cookie's holder."""

    def __init__(
        self,
        name: str | None,
        size: tuple[int, int],
        authority: str | None = None,
        remedy: str = _CHECK_THE_NAME,
    ) -> None:
        super().__init__()
        self._remedy = remedy  # For when it cannot be opened.
        self.private = name is None
        # Named outright, because the game gets another HOME.
        self._authority = authority or os.environ.get("XAUTHORITY") or str(Path.home() / ".Xauthority")
        with self._opening():
            self.name: str = self._start(size) if name is None else name
            self.connect().close()

    @classmethod
    def of(cls, pid: int, name: str | None) -> "Display":
        """The display of a game that was started by someone else, unless another is named.

        It is opened with the game's cookie, or else with this user's own.
        """
        variables: dict[str, str] = {}
        with suppress(psutil.Error):
            variables = psutil.Process(pid).environ()
        if not name and (theirs := variables.get("DISPLAY")):
            name = container.display_name(pid, theirs)
        name = name or os.environ.get("DISPLAY")
        if not name:
            raise UsageError(f"Process {pid} names no X display. Give the game's with --display.")
        if authority := variables.get("XAUTHORITY"):
            with suppress(UsageError):  # Its cookie may be for another display, or for another number.
                return cls(name, (0, 0), str(container.outside(pid, authority)))
        return cls(name, (0, 0), remedy=_JOIN_ITS_SESSION)

    @property
    def environment(self) -> dict[str, str]:
        """The variables that a child needs to use this display."""
        return {"DISPLAY": self.name, "XAUTHORITY": self._authority}

    def connect(self) -> Any:
        """A new python-xlib connection, for one thread at a time."""
        from Xlib import error  # It is slow to import, and is installed only on Linux.

        from longplay.producers.backends.desktop.linux.connection import Connection

        try:
            with self.authorised():
                # Without the prefix, python-xlib tries TCP when the local socket is missing.
                return Connection(f"unix/{self.name}" if self.name.startswith(":") else self.name)
        except (error.DisplayError, error.ConnectionClosedError, OSError) as problem:
            raise UsageError(
                f"Cannot open X display {self.name!r} ({one_line(str(problem))}). {self._remedy}"
            ) from None

    @contextmanager
    def authorised(self) -> Iterator[None]:
        """The block in which to connect: python-xlib and mss take the cookie from XAUTHORITY alone."""
        with _ENVIRONMENT_LOCK:
            before = os.environ.get("XAUTHORITY")
            os.environ["XAUTHORITY"] = self._authority
            try:
                yield
            finally:
                if before is None:
                    del os.environ["XAUTHORITY"]
                else:
                    os.environ["XAUTHORITY"] = before

    def _start(self, size: tuple[int, int]) -> str:
        """Starts the Xvfb, which `close` ends, and returns the name of its display."""
        program = children.find_program("Xvfb")
        if program is None:
            raise UsageError("Xvfb is not installed. Get it with `apt-get install xvfb`, or give a display.")
        folder = Path(tempfile.mkdtemp(prefix="longplay-display-"))
        self._resources.callback(shutil.rmtree, folder, ignore_errors=True)
        self._authority = str(folder / "Xauthority")
        Path(self._authority).write_bytes(_new_cookie())
        # -r turns key repeat off, so that a key held on a busy machine still counts once.
        command = [program, "-displayfd", "1", "-auth", self._authority, "-nolisten", "tcp", "-noreset", "-r"]
        command += ["-screen", "0", f"{size[0]}x{size[1]}x24"]
        log = folder / "Xvfb.log"
        with log.open("wb") as errors:
            server = children.start(
                command, stdout=subprocess.PIPE, stderr=errors, env=children.bare_environment({})
            )
        self._resources.callback(children.end, server)
        assert server.stdout
        with server.stdout as pipe:
            has_spoken, _, _ = select.select([pipe], [], [], _START_SECONDS)
            number = pipe.readline().strip() if has_spoken else b""
        if not number.isdigit():
            said = one_line(log.read_text(errors="replace")[-400:]) or "nothing"
            raise LongplayError(f"Xvfb did not start. It said: {said}")
        return f":{number.decode()}"


def _new_cookie() -> bytes:
    """An Xauthority entry. Its display number is empty, which matches the one that Xvfb will pick."""
    fields = (socket.gethostname().encode(), b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16))
    return struct.pack(">H", _FAMILY_LOCAL) + b"".join(struct.pack(">H", len(f)) + f for f in fields)
