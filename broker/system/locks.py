"""Locks on open files, on every system. The system drops a lock when its holder dies, however it dies."""

import contextlib
import ctypes
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, Any

if sys.platform == "win32":
    import msvcrt

    from longplay.broker.system.win32 import checked, library

    _AT_ONCE, _EXCLUSIVE, _HELD_BY_ANOTHER = 1, 2, 33

    def lock(file: IO[Any], shared: bool = False, wait: bool = True) -> bool:
        """Locks the file until it is closed, in place of any lock that it holds. False if it is taken."""
        unlock(file)
        flags = (0 if shared else _EXCLUSIVE) | (0 if wait else _AT_ONCE)
        got = library("kernel32").LockFileEx(_handle(file), flags, 0, 1, 0, _first_byte())
        if not got and ctypes.get_last_error() == _HELD_BY_ANOTHER:
            return False
        return bool(checked(got))

    def unlock(file: IO[Any]) -> None:
        library("kernel32").UnlockFileEx(_handle(file), 0, 1, 0, _first_byte())

    def _handle(file: IO[Any]) -> ctypes.c_void_p:
        return ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))

    def _first_byte() -> object:
        return (ctypes.c_uint64 * 4)()  # An empty OVERLAPPED.

else:
    import fcntl

    def lock(file: IO[Any], shared: bool = False, wait: bool = True) -> bool:
        """Locks the file until it is closed, in place of any lock that it holds. False if it is taken."""
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def unlock(file: IO[Any]) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


@contextlib.asynccontextmanager
async def holding(path: Path, shared: bool = False) -> AsyncIterator[None]:
    """Holds the lock on a file during the block. The event loop runs on while it waits."""
    import asyncio  # Not above: the keeper has no use for it, and every command waits for the keeper's start.

    with path.open("a", encoding="utf-8") as file:
        while not lock(file, shared, wait=False):
            await asyncio.sleep(0.05)
        yield
