"""Where state lives, and the way to the broker."""

import contextlib
import hashlib
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import platformdirs

from longplay.broker.config import Listen
from longplay.broker.connection import Address
from longplay.broker.embedded import EmbeddedServer
from longplay.broker.log import Log, connect
from longplay.schemas.errors import UsageError


def _path(variable: str) -> Path | None:
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None


def _whole_number(variable: str) -> int | None:
    if not (value := os.environ.get(variable)):
        return None
    if not value.isdecimal() or not int(value):
        raise UsageError(f"{variable} is {value!r}. Set it to a whole number above 0, or unset it.")
    return int(value)


class Home:
    """LONGPLAY_HOME, with the broker at `url`, at LONGPLAY_NATS_URL, or else the home's own."""

    def __init__(self, url: str | None = None) -> None:
        self.folder = _path("LONGPLAY_HOME") or platformdirs.user_data_path("longplay", appauthor=False)
        self.url = url or os.environ.get("LONGPLAY_NATS_URL") or None
        self.server: EmbeddedServer | None = None  # While connected to the home's own.
        self.archive = self.folder / "archive"
        self.stop_file = self.folder / "input-blocked"

    @property
    def derived(self) -> Path:
        """What was computed from this broker's log. Deleting it changes no result."""
        name = hashlib.sha256(str(Address(self.url)).encode()).hexdigest()[:12] if self.url else "local"
        return self.folder / "derived" / name

    def run_folder(self, run: str) -> Path:
        return self.folder / "runs" / run

    def environment(self) -> dict[str, str]:
        """What a child process needs to find the same home and broker."""
        return {"LONGPLAY_HOME": str(self.folder), "LONGPLAY_NATS_URL": self.url or ""}

    def embedded(self, listen: Listen | None = None) -> EmbeddedServer:
        megabytes = _whole_number("LONGPLAY_STORE_MB")
        return EmbeddedServer(self.folder / "broker", megabytes and megabytes * 2**20, listen)

    @contextlib.contextmanager
    def _address(self) -> Iterator[Address]:
        if self.url:
            credentials, ca, cert, key = (
                _path(f"LONGPLAY_NATS_{name}") for name in ("CREDS", "CA", "CERT", "KEY")
            )
            yield Address(self.url, credentials, ca, cert, key, _whole_number("LONGPLAY_NATS_REPLICAS"))
        else:
            with self.embedded() as self.server:
                yield self.server.address

    @contextlib.asynccontextmanager
    async def connect(self, patience: float = 30) -> AsyncIterator[Log]:
        with self._address() as address:
            async with connect(address, patience, self.derived) as log:
                yield log
