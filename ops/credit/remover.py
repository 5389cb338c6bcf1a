"""Removing a scratch home whose owner was killed.

Run as `python -m longplay.ops.credit.remover FOLDER`, it waits until its input closes, and then does so.
"""

import contextlib
import shutil
import sys
import time
from pathlib import Path

from longplay.broker.system import locks

OWNER_LOCK = "owner.lock"
_LOCKS = (OWNER_LOCK, "broker/users.lock", "broker/server.lock")
_LINGER_SECONDS = 60  # A role that was starting as its owner died makes the folder again, and then ends.


def remove_if_unused(folder: Path) -> None:
    """Removes a scratch home, unless its owner, a role or its server is alive."""
    for name in _LOCKS:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), (folder / name).open("r+") as file:
            if not locks.lock(file, wait=False):
                return
    shutil.rmtree(folder, ignore_errors=True)  # Another may be at it too, and the next caller tries again.


def _main(folder: Path) -> None:
    if sys.stdin.read():  # The owner has ended in order.
        return
    deadline = time.monotonic() + _LINGER_SECONDS
    while time.monotonic() < deadline:
        remove_if_unused(folder)
        time.sleep(0.2)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
