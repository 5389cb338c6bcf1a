"""The home: the folder where Longplay keeps its state, and the way to the broker."""

import asyncio
import contextlib
import hashlib
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

import platformdirs

from longplay.broker.connection import Address
from longplay.broker.log import Log, connect
from longplay.broker.server.config import Listen
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.store import losses
from longplay.broker.system import disk
from longplay.consumers.run_location import Archive
from longplay.schemas.errors import UsageError

LAUNCH_FILE = "launch.json"
AGENT_MARK = ".longplay-agent"  # It tells an agent program's folder from one of the user's own.
_PRIVATE_FOLDERS = ("broker", "archive", "derived", "notified", "kept-tables")
_OWN_NAMES = {*_PRIVATE_FOLDERS, "runs", "agents", "archive.lock", "input-blocked"}
_RUN_FILES = {LAUNCH_FILE, "outbox.db"}  # A run's folder always has one of them, unless it is empty.


def _is_foreign(folder: Path, marks: set[str] = _RUN_FILES) -> bool:
    """Whether something is at this path other than a folder that is empty or has one of Longplay's marks."""
    if not folder.is_dir():
        return folder.exists()
    names = {path.name for path in folder.iterdir() if not path.name.endswith(".partial")}
    return bool(names) and names.isdisjoint(marks)


def _path(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def _whole_number(variable: str) -> int | None:
    if not (value := os.environ.get(variable)):
        return None
    if not value.isdecimal() or not int(value):
        raise UsageError(f"{variable} is {value!r}. Set it to a whole number above 0, or unset it.")
    return int(value)


class Home:
    """`folder` or LONGPLAY_HOME, and a broker: at `url`, at LONGPLAY_NATS_URL, or else the home's own."""

    def __init__(self, url: str | None = None, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = Path(folder).expanduser().absolute() if folder else _path("LONGPLAY_HOME")
        self.folder = chosen or platformdirs.user_data_path("longplay", appauthor=False)
        self.url = url or os.environ.get("LONGPLAY_NATS_URL") or None
        self.server: EmbeddedServer | None = None  # While connected to the home's own.
        self.broker = self.folder / "broker"
        self.archive = self.folder / "archive"
        self.agents = self.folder / "agents"
        self.kept_tables = self.folder / "kept-tables"
        self.stop_file = self.folder / "input-blocked"
        self._warned: set[str] = set()

    @property
    def derived(self) -> Path:
        """The folder for what was computed from this broker's log. Deleting it changes no result."""
        name = hashlib.sha256(str(Address(self.url)).encode()).hexdigest()[:12] if self.url else "local"
        return self.folder / "derived" / name

    @property
    def free_disk(self) -> Callable[[], int] | None:
        """What measures the room on the store's disk, if the store is the home's own."""
        return self.server.free_disk if self.server else None

    def archived(self) -> Archive:
        """The archived runs, by id."""
        from longplay.replay import archive  # It is slow to import, and most roles never ask.

        return archive.archived(self.archive)

    def run_folder(self, run: str) -> Path:
        """`runs/RUN`, unless that is the user's own, as it may be when the home is their project's folder."""
        usual, spare = self.folder / "runs" / run, self.folder / "runs" / f"{run}.longplay-run"
        return spare if spare.is_dir() or _is_foreign(usual) else usual

    def make_hidden_folders(self) -> None:
        """Makes the folders that `hidden` lists, since a sandbox cannot hide one that is made later."""
        for name in (*_PRIVATE_FOLDERS, "runs", "agents"):
            (self.folder / name).mkdir(exist_ok=True, mode=0o700)

    def hidden(self) -> dict[Path, list[str]]:
        """The folders that an agent must not read, each with the names of the user's own things in it."""
        found: dict[Path, list[str]] = {self.folder / name: [] for name in _PRIVATE_FOLDERS}
        found[self.folder / "runs"] = [path.name for path in self.folder.glob("runs/*") if _is_foreign(path)]
        found[self.agents] = [path.name for path in self.agents.glob("*") if _is_foreign(path, {AGENT_MARK})]
        return {folder: names for folder, names in found.items() if folder.is_dir()}

    def make_private(self) -> None:
        """Makes the home, and keeps other users out of all that holds the log."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError:
            return  # So nothing can be stored there, which whatever needs to will report.
        try:
            if {path.name for path in self.folder.iterdir()} <= _OWN_NAMES:
                disk.make_private(self.folder)
            # A home with other things in it is the user's own folder. Who may enter that is their choice.
            is_shared = bool(self.folder.stat().st_mode & 0o077)
            for folder in (self.folder / name for name in _PRIVATE_FOLDERS):
                if is_shared or folder.exists():
                    folder.mkdir(exist_ok=True, mode=0o700)
                    disk.make_private(folder)
        except OSError as error:
            self._warn([f"Cannot make {error.filename} private: {error.strerror}. Other users may read it."])

    def warn_of_damage(self) -> None:
        """Says what damage has taken from the home's store, if this command has used it."""
        if self.server:
            self._warn(losses.notices(self.broker))

    async def settle_damage(self, log: Log) -> None:
        """Acts on what the keeper of the home's server has found. `log` is that server's."""
        if losses.needs_settling(self.broker):
            from longplay.replay import damage  # It is slow to import, and damage is rare.

            started = sorted(path.parent.stem for path in self.folder.glob(f"runs/*/{LAUNCH_FILE}"))
            self._warn(await damage.settle(log, self.broker, self.archived(), started))

    def _warn(self, notices: list[str]) -> None:
        for notice in notices:
            if notice not in self._warned:
                self._warned.add(notice)
                logging.getLogger("longplay").warning("%s", notice)

    def environment(self) -> dict[str, str]:
        """What a child process needs to find the same home and broker."""
        return {"LONGPLAY_HOME": str(self.folder), "LONGPLAY_NATS_URL": self.url or ""}

    @contextlib.contextmanager
    def own_server(self, listen: Listen | None = None) -> Iterator[EmbeddedServer]:
        """Holds the home's own server, which is started unless it runs."""
        self.make_private()
        megabytes = _whole_number("LONGPLAY_STORE_MB")
        with EmbeddedServer(self.broker, megabytes * 2**20 if megabytes else None, listen) as self.server:
            yield self.server

    async def keep_server(self, log: Log | None = None) -> None:
        """Starts the home's own server again whenever it is down, or `log` has lost it. It never returns.

        The server's keeper does that first. This is for the day that the keeper is killed too.
        """
        while True:
            await asyncio.sleep(1)
            if self.server and not (log.connected if log else self.server.running()):
                await asyncio.to_thread(self.server.ensure)

    async def reclaim_space(self, log: Log) -> None:
        """Restarts the home's own server if removed runs still count for over a hundredth of its limit."""
        if self.server:
            _, limit = await log.usage()
            if limit and await log.miscounted_bytes() > limit / 100:
                await asyncio.to_thread(self.server.restart)

    @contextlib.asynccontextmanager
    async def connect(self, patience: float = 30) -> AsyncIterator[Log]:
        """Yields the log. A broker that goes away is waited for, for `patience` seconds."""
        if self.url:
            self.make_private()
            creds, ca, cert, key = (_path(f"LONGPLAY_NATS_{name}") for name in ("CREDS", "CA", "CERT", "KEY"))
            address = Address(self.url, creds, ca, cert, key, _whole_number("LONGPLAY_NATS_REPLICAS"))
            async with connect(address, patience, self.derived) as log:
                yield log
            return
        with self.own_server() as server:
            async with connect(server.address, patience, self.derived) as log:
                await self.settle_damage(log)
                yield log
