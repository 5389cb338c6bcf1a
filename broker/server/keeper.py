"""The keeper: a process that runs a home's nats-server for as long as some command uses it.

It checks the store before each start, syncs it, and starts the server again if that dies.
Commands hold `users.lock` shared. The system drops a lock however its holder dies, so the keeper only has to
wait for that lock. It holds `server.lock` itself, so that no second server opens the store.
A command asks for a restart by making the file `restart`, which the keeper deletes once the server is down.

Run as `python -m longplay.broker.server.keeper FOLDER COMMAND...`. It prints a line once it has its lock.
"""

import ctypes
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

from longplay.broker.store.checker import StoreChecker
from longplay.broker.system import locks

_SHORTEST_LIFE_SECONDS = 2  # A server that exits by itself sooner cannot start. Its log says why.
_STOP_SECONDS = 20

if sys.platform == "win32":
    from longplay.broker.system.job_objects import SUSPENDED, Job
    from longplay.broker.system.win32 import library

    _OWN_GROUP, _CTRL_BREAK = 0x200, 1

    class _Server(subprocess.Popen[bytes]):
        """The server, in a job that ends it with the keeper."""

        def __init__(self, command: list[str], lock: IO[str]) -> None:
            variables = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
            super().__init__(command, stdout=sys.stderr, env=variables, creationflags=SUSPENDED | _OWN_GROUP)
            self._job = Job()
            self._job.adopt(self.pid)

        def ask_to_stop(self) -> bool:
            return bool(library("kernel32").GenerateConsoleCtrlEvent(_CTRL_BREAK, ctypes.c_uint32(self.pid)))

else:

    class _Server(subprocess.Popen[bytes]):
        """The server. It shares the keeper's lock, in case it outlives the keeper."""

        def __init__(self, command: list[str], lock: IO[str]) -> None:
            super().__init__(command, stdout=sys.stderr, pass_fds=[lock.fileno()])

        def ask_to_stop(self) -> bool:
            self.terminate()
            return True


def keep(folder: Path, command: list[str]) -> None:
    """Runs the server of the broker's folder until its last user has gone, and then ends this process."""
    unused = threading.Event()
    with (folder / "users.lock").open("a") as users, (folder / "server.lock").open("a") as lock:

        def wait_for_last_user() -> None:
            locks.lock(users)  # Held from here on, so that a newcomer waits until the keeper has gone.
            unused.set()

        locks.lock(lock)
        print(flush=True)  # This fails, and frees the lock, if the command that waits for it has died.
        threading.Thread(target=wait_for_last_user, daemon=True).start()
        _serve_until(unused, folder, command, lock)
        locks.unlock(lock)  # Before a newcomer is let in, so that it sees no server.
        sys.stderr.flush()
        os._exit(0 if unused.is_set() else 1)  # Closing `users` could wait for the thread.


def _serve_until(unused: threading.Event, folder: Path, command: list[str], lock: IO[str]) -> None:
    """Returns early if the server cannot start. The last line of its log is then shown to the user."""
    store, restart = StoreChecker(folder), folder / "restart"
    # On Windows, a server cannot remove a file that is open here. So one that syncs by itself is left alone.
    syncs_itself = "sync_interval" in json.loads((folder / "server.conf").read_bytes())["jetstream"]
    syncs_meanwhile = not (syncs_itself and sys.platform == "win32")
    while not unused.is_set():
        restart.unlink(missing_ok=True)
        try:
            store.check()
        except OSError as error:
            print(
                f"Cannot check the store, or keep its damage aside ({error}). Free some space",
                file=sys.stderr,
            )
            return
        began, server = time.monotonic(), _Server(command, lock)
        while server.poll() is None and not unused.wait(0.1) and not restart.exists():
            if syncs_meanwhile:
                store.sync_if_due()
        exited_by_itself = server.returncode is not None and server.returncode >= 0
        if exited_by_itself and time.monotonic() - began < _SHORTEST_LIFE_SECONDS:
            return
        if server.returncode is None and _stop(server):
            store.close()
        else:
            store.sync()


def _stop(server: _Server) -> bool:
    """Ends the server, and returns whether it ended in order."""
    try:
        server.wait(_STOP_SECONDS if server.ask_to_stop() else 0)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
        return False
    return True


if __name__ == "__main__":
    keep(Path(sys.argv[1]), sys.argv[2:])
