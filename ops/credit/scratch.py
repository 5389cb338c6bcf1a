"""A home with a loopback broker of its own, for runs that nobody is to see. It is removed afterwards."""

import asyncio
import contextlib
import math
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from longplay.broker.log import Log
from longplay.broker.system import locks
from longplay.broker.system.win32 import APART
from longplay.ops.config.home import Home
from longplay.ops.credit import remover

_BLOCK_SECONDS = 0.1


class ScratchHome(Home):
    """A home that uses its own broker, whatever LONGPLAY_NATS_URL says."""

    def __init__(self, folder: Path) -> None:
        super().__init__(None, folder)
        self.url = None


@contextlib.asynccontextmanager
async def scratch_home(owner: Home) -> AsyncIterator[tuple[Home, Log]]:
    """A scratch home and its log. It lies among the owner's derived data, which agents cannot read."""
    owner.make_private()
    with _scratch_folder(owner.folder / "derived" / "scratch") as folder:
        home = ScratchHome(folder)
        async with home.connect(math.inf) as log:
            yield home, log


async def pass_on_blocks(owner: Home, scratch: Home) -> None:
    """Makes `longplay block` in the owner's home hold the scratch home's games too. It never returns."""
    while True:
        if not owner.stop_file.exists():
            scratch.stop_file.unlink(missing_ok=True)
        elif not scratch.stop_file.exists():
            scratch.stop_file.touch()
        await asyncio.sleep(_BLOCK_SECONDS)


@contextlib.contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A new folder. After a kill, another process removes it, and after a power cut, the next caller."""
    parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with parent.with_suffix(".lock").open("a") as making:
        locks.lock(making)  # So that nobody takes a new folder for an abandoned one.
        for abandoned in parent.iterdir():
            remover.remove_if_unused(abandoned)
        folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
        in_use = (folder / remover.OWNER_LOCK).open("a")
        locks.lock(in_use)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", remover.__name__, str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=APART,
    ) as watcher:
        try:
            yield folder
        finally:
            in_use.close()
            remover.remove_if_unused(folder)
            watcher.communicate(b"done")
