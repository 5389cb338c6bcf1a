"""Keeps a home's nats-server running for exactly as long as some command uses it.

Run as a script, with the standard library alone: keeper.py FOLDER LOCK_FD COMMAND...
Users hold `users.lock` shared. The kernel drops a lock when its holder dies, however it dies, so the
keeper only waits for that lock. The server inherits LOCK_FD, so no second server opens its store.
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path


def keep(folder: Path, lock: int, command: list[str]) -> None:
    if sys.platform == "win32":
        raise NotImplementedError("See keeper_windows.py.")
    import fcntl

    unused = threading.Event()
    with (folder / "users.lock").open("a") as users:

        def wait_for_last_user() -> None:
            fcntl.flock(users, fcntl.LOCK_EX)  # Held from here on: a newcomer waits until we are gone.
            unused.set()

        threading.Thread(target=wait_for_last_user, daemon=True).start()
        while not unused.is_set():
            began = time.monotonic()
            server = subprocess.Popen(command, pass_fds=[lock])
            while server.poll() is None and not unused.wait(0.1):
                pass
            if server.returncode is not None and server.returncode >= 0 and time.monotonic() - began < 2:
                break  # It cannot start. Its log says why.
            server.terminate()
            try:
                server.wait(20)
            except subprocess.TimeoutExpired:
                server.kill()
                server.wait()
        os.close(lock)  # Before a newcomer is let in, so that it sees no server.


if __name__ == "__main__":
    keep(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
