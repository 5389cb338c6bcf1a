"""As `keeper`, on Windows: `python -m longplay.broker.server.keeper_windows FOLDER COMMAND...`.

The keeper holds `server.lock` for the server, which is in the keeper's job and so cannot outlive it.
"""

import ctypes
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from longplay.broker.store.checker import StoreChecker, check_or_exit
from longplay.broker.system import locks
from longplay.broker.system.job_objects import SUSPENDED, Job
from longplay.broker.system.win32 import library

_OWN_GROUP, _CTRL_BREAK = 0x200, 1


def keep(folder: Path, command: list[str]) -> None:
    unused, job, store = threading.Event(), Job(), StoreChecker(folder)
    # A file that is open here cannot be removed by the server, so one that syncs by itself is left alone.
    syncs_itself = "sync_interval" in json.loads((folder / "server.conf").read_bytes())["jetstream"]
    with (folder / "users.lock").open("a") as users, (folder / "server.lock").open("a") as running:

        def wait_for_last_user() -> None:
            locks.lock(users)  # Held from here on: a newcomer waits until we are gone.
            unused.set()

        locks.lock(running)
        print(flush=True)
        threading.Thread(target=wait_for_last_user, daemon=True).start()
        while not unused.is_set():
            check_or_exit(store)
            began = time.monotonic()
            environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
            server = subprocess.Popen(
                command, stdout=sys.stderr, env=environment, creationflags=SUSPENDED | _OWN_GROUP
            )
            job.adopt(server.pid)
            while server.poll() is None and not unused.wait(0.1):
                if not syncs_itself:
                    store.sync_if_due()
            if server.returncode is not None and time.monotonic() - began < 2:
                break  # It cannot start. Its log says why.
            if _stop(server):
                store.close()
            else:
                store.sync()
        locks.unlock(running)  # Before a newcomer is let in, so that it sees no server.
        if not unused.is_set():
            os._exit(1)  # Closing `users` would wait for the thread.


def _stop(server: "subprocess.Popen[bytes]") -> bool:
    """Whether it ended in order."""
    if server.poll() is not None:
        return False
    asked = library("kernel32").GenerateConsoleCtrlEvent(_CTRL_BREAK, ctypes.c_uint32(server.pid))
    try:
        server.wait(20 if asked else 0)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
        return False
    return True


if __name__ == "__main__":
    keep(Path(sys.argv[1]), sys.argv[2:])
