"""Keeps a home's nats-server running for exactly as long as some command uses it, and sees to its store.

Run as `python -m longplay.broker.server.keeper FOLDER LOCK_FD COMMAND...`.
Users hold `users.lock` shared. The kernel drops a lock when its holder dies, however it dies, so the
keeper only waits for that lock. The server inherits LOCK_FD, so no second server opens its store.
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from longplay.broker.store.checker import StoreChecker, check_or_exit
from longplay.broker.system import locks


def keep(folder: Path, lock: int, command: list[str]) -> None:
    unused, store = threading.Event(), StoreChecker(folder)
    with (folder / "users.lock").open("a") as users:

        def wait_for_last_user() -> None:
            locks.lock(users)  # Held from here on: a newcomer waits until we are gone.
            unused.set()

        threading.Thread(target=wait_for_last_user, daemon=True).start()
        while not unused.is_set():
            check_or_exit(store)
            began = time.monotonic()
            server = subprocess.Popen(command, pass_fds=[lock])
            while server.poll() is None and not unused.wait(0.1):
                store.sync_if_due()
            if server.returncode is None:
                _stop(server, store)
            elif server.returncode >= 0 and time.monotonic() - began < 2:
                break  # It cannot start. Its log says why.
            else:
                store.sync()
        os.close(lock)  # Before a newcomer is let in, so that it sees no server.


def _stop(server: "subprocess.Popen[bytes]", store: StoreChecker) -> None:
    server.terminate()
    try:
        server.wait(20)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
        store.sync()
    else:
        store.close()


if __name__ == "__main__":
    keep(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
