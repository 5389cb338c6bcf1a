"""A home's own server: started on demand, shared by simultaneous commands, gone after the last one."""

import contextlib
import json
import logging
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from longplay.broker.connection import Address
from longplay.broker.server.config import USERS, Listen, server_config
from longplay.broker.system import locks
from longplay.broker.system.disk import make_private, write_private
from longplay.broker.system.polling import poll
from longplay.broker.system.win32 import APART
from longplay.schemas.errors import LongplayError, UsageError

_HOW_TO_INSTALL = (
    "Install it (Debian, Ubuntu: sudo apt-get install nats-server; macOS: brew install nats-server; "
    "else put the program from nats.io on PATH), or use a running server with --nats URL."
)
_PASSED_ON = re.compile(r"PATH|LD_LIBRARY_PATH|HOME|PYTHON\w+")  # The variables that the keeper needs.
_OPENING_SECONDS = 300  # A large store takes a while to open.
_SECRET_FILES = (*(f"{user}.env" for user in USERS), "serve.token", "serve-read-only.token", "agent.token")
logger = logging.getLogger("longplay")


class ServerRecord(msgspec.Struct):
    """What a home remembers of its server, in `server.json`."""

    name: str
    port: int
    passwords: dict[str, str]
    server_version: tuple[int, int]
    host: str = "127.0.0.1"  # Where the running server listens, and its certificate.
    listening: int = 0
    certificate: str | None = None
    folder: str | None = None  # Where it was last started, and that folder's inode. A copy has neither.
    inode: int | None = None
    format: int = 1

    @property
    def local_host(self) -> str:
        """The address at which this machine reaches the server."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    def address(self, user: str = "longplay", host: str | None = None) -> Address:
        host = host or self.local_host
        place = f"[{host}]" if ":" in host else host
        scheme, ca = ("tls", Path(self.certificate)) if self.certificate else ("nats", None)
        url = f"{scheme}://{user}:{self.passwords[user]}@{place}:{self.listening}"
        return Address(url, ca=ca, pinned=bool(ca))


def find_server() -> tuple[str, tuple[int, int]]:
    """The nats-server program and its version."""
    name = os.environ.get("LONGPLAY_NATS_SERVER", "nats-server")
    program = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
    if not program:
        raise UsageError(f"{name} is not installed. {_HOW_TO_INSTALL}")
    printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"v(\d+)\.(\d+)", printed)
    version = (int(found[1]), int(found[2])) if found else (0, 0)
    if version < (2, 9):
        raise UsageError(f"{program} is not nats-server 2.9 or later. {_HOW_TO_INSTALL}")
    return str(Path(program).absolute()), version


class EmbeddedServer:
    """A home's server, which runs while this is open as a context manager. `listen` opens it to others."""

    def __init__(self, folder: Path, max_bytes: int | None = None, listen: Listen | None = None) -> None:
        self._folder = folder.absolute()
        self._max_bytes = max_bytes
        self._listen = listen
        self._keeper: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "EmbeddedServer":
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            make_private(self._folder)
            self._users = (self._folder / "users.lock").open("a")
        except OSError as error:
            raise UsageError(f"Cannot use {self._folder}: {error.strerror}. Set LONGPLAY_HOME.") from None
        try:
            locks.lock(self._users, shared=True)
            if self._listen and self.running():
                raise UsageError("This home's server is already running. End its other commands first.")
            self.ensure()
        except BaseException:
            self._users.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._users.close()
        with (self._folder / "users.lock").open("a") as users:
            # The keeper stops the server once no user is left. The last user stays until that is done.
            deadline = time.monotonic() + 25
            while self.running() and time.monotonic() < deadline:
                with self._start_lock():
                    if locks.lock(users, shared=True, wait=False):
                        if not locks.lock(users, wait=False):
                            return  # Another command still uses it.
                        locks.unlock(users)
                time.sleep(0.005)
        if self._keeper:
            self._keeper.wait(5)

    def ensure(self) -> None:
        """Starts the server unless it runs."""
        with self._start_lock():
            if not (self.running() and self._answers(self._load())):
                self._start()
            self.remembered = self._load()

    def restart(self) -> None:
        """Stops the server in order, and starts it again. Its clients connect again by themselves."""
        request = self._folder / "restart"
        request.touch()
        if not poll(lambda: not (request.exists() and self.running()), _OPENING_SECONDS):
            raise LongplayError("nats-server did not restart. End this home's other commands, and try again.")
        self.ensure()

    @property
    def address(self) -> Address:
        return self.remembered.address()

    def free_disk(self) -> int:
        return shutil.disk_usage(self._folder).free

    @contextlib.contextmanager
    def _start_lock(self) -> Iterator[None]:
        with (self._folder / "start.lock").open("a") as file:
            locks.lock(file)
            yield

    def running(self) -> bool:
        """Whether a keeper or its server holds the store."""
        with (self._folder / "server.lock").open("a") as file:
            return not locks.lock(file, shared=True, wait=False)

    def _load(self) -> ServerRecord:
        path = self._folder / "server.json"
        try:
            record = msgspec.json.decode(path.read_bytes(), type=ServerRecord)
        except msgspec.DecodeError as error:
            raise UsageError(f"{path} is damaged ({error}). Delete it: the log is kept.") from None
        if record.format != 1:
            raise UsageError(f"{path} was written by a newer Longplay. Upgrade Longplay.")
        return record

    def _start(self) -> None:
        program, version = find_server()
        record = self._own_record(version)
        if version < record.server_version:
            raise UsageError(
                "This home's store was opened by nats-server {}.{}, and an older one could damage it. "
                "Install that version, or name it in LONGPLAY_NATS_SERVER.".format(*record.server_version)
            )
        record.name, record.port = f"longplay-{secrets.token_hex(4)}", _free_port(record.port)
        record.folder, record.inode = str(self._folder.resolve()), self._folder.stat().st_ino
        listen = self._listen or Listen("127.0.0.1", record.port)
        record.server_version, record.host, record.listening = version, listen.host, listen.port
        record.certificate = str(listen.certificate) if listen.certificate else None
        store = self._folder / "store"
        used = sum(file.stat().st_size for file in store.rglob("*.blk"))
        # A write that fails on a full disk stalls the server until a restart, so it stops short of that.
        max_bytes = self._max_bytes or used + self.free_disk() * 9 // 10
        config = server_config(record.name, listen, store, max_bytes, record.passwords, version >= (2, 10))
        write_private(self._folder / "server.conf", config.encode())
        write_private(self._folder / "server.json", msgspec.json.encode(record))
        self._spawn(program)
        if not self._answers(record):
            log = self._folder / "server.log"
            lines = log.read_text("utf-8", errors="replace").strip().splitlines() or ["no output"]
            raise LongplayError(f"nats-server did not start: {lines[-1]}. See {log}.")

    def _own_record(self, version: tuple[int, int]) -> ServerRecord:
        """The home's record. A copy of a home gets a new one, or its events could reach the original."""
        if (self._folder / "server.json").exists():
            record = self._load()
            if not self._is_copy(record):
                return record
            version = record.server_version
            for name in _SECRET_FILES:
                if (secret := self._folder / name).exists():
                    logger.warning(
                        "This home was copied or moved, so it has new passwords. %s is made anew.", secret
                    )
                    secret.unlink()
        return ServerRecord("", 0, {user: secrets.token_hex(16) for user in USERS}, version)

    def _is_copy(self, record: ServerRecord) -> bool:
        """Whether this home is a copy. A renamed one keeps its inode, and a restored backup its path."""
        folder = record.folder or self._configured_folder()
        if folder is not None and os.path.exists(Path(folder, "server.json")):  # noqa: PTH110 - It never raises.
            return not self._folder.samefile(folder)
        return record.inode != self._folder.stat().st_ino

    def _configured_folder(self) -> Path | None:
        """Where the server last ran, for a `server.json` that does not say."""
        try:
            config = json.loads((self._folder / "server.conf").read_bytes())
            return Path(config["jetstream"]["store_dir"]).parent
        except (FileNotFoundError, ValueError, KeyError):
            return None

    def _spawn(self, program: str) -> None:
        """Starts the keeper, which starts the server."""
        command = [program, "-c", str(self._folder / "server.conf")]
        if setpriv := shutil.which("setpriv"):
            command = [setpriv, "--pdeathsig", "TERM", "--", *command]
        variables = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        with (self._folder / "server.log").open("w") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", "-m", "longplay.broker.server.keeper", str(self._folder), *command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder,
                env=None if sys.platform == "win32" else variables,
                start_new_session=True,
                creationflags=APART,
            )
        assert self._keeper.stdout
        with self._keeper.stdout as output:
            output.readline()  # The keeper has taken `server.lock`, or has died.

    def _answers(self, record: ServerRecord) -> bool:
        """Waits until the port answers with this server's name, so that no stranger gets the password."""
        if not poll(lambda: not self.running() or _greets_by_name(record), _OPENING_SECONDS, 0.01):
            raise LongplayError(f"nats-server does not answer. See {self._folder / 'server.log'}.")
        return self.running()


def _greets_by_name(record: ServerRecord) -> bool:
    """Whether what listens on the record's port gives the record's name."""
    place = (record.local_host, record.listening)
    try:
        with socket.create_connection(place, timeout=5) as link, link.makefile("rb") as stream:
            greeting = json.loads(stream.readline().removeprefix(b"INFO "))
    except (OSError, ValueError):
        return False
    return bool(greeting.get("server_name") == record.name)


def _free_port(preferred: int) -> int:
    """The preferred port on loopback if it is free, and else any."""
    with socket.socket() as probe:
        if sys.platform != "win32":  # There, it would bind a port that is in use.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port
