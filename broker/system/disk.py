"""Files that appear whole or not at all, and that outlast a power cut."""

import contextlib
import errno
import glob
import os
import re
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")
_WINDOWS_TRIES = 100


@contextlib.contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`. Whatever has that name when the block ends is removed."""
    partial = path.with_name(f".{path.name}.{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        yield partial
    finally:
        _remove(partial)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden name for a file or a folder, which becomes `path` if all goes well."""
    with scratch(path) as partial:
        yield partial
        patiently(lambda: partial.replace(path))


def remove_abandoned(path: Path) -> None:
    """Removes what killed processes left of `replacing(path)`."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        if writer := re.fullmatch(r"(\d{1,9})-[0-9a-f]{8}", partial.name.split(".")[-2]):
            import psutil  # It is slow to import, and such a file is rare.

            if not psutil.pid_exists(int(writer[1])):
                _remove(partial)


def _remove(partial: Path) -> None:
    if partial.is_dir() and not partial.is_symlink():
        shutil.rmtree(partial)
    else:
        partial.unlink(missing_ok=True)


def patiently(act: Callable[[], T]) -> T:
    """Tries a read or a replace for two seconds, since Windows refuses one while the other is under way."""
    for _ in range(_WINDOWS_TRIES if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            return act()
        time.sleep(0.02)
    return act()


@contextlib.contextmanager
def writing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file, which takes the name `path` once the block has ended and it is on the disk.

    On Linux it has no name until then, so even a killed process leaves nothing behind. Elsewhere, the
    next writer of `path` removes what one left.
    """
    remove_abandoned(path)
    with replacing(path) as partial:
        unnamed = _unnamed(path.parent, mode)
        with unnamed or open(partial, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                # Only with a folder's descriptor, which an absolute path ignores, is the link followed.
                os.link(f"/proc/self/fd/{file.fileno()}", partial, src_dir_fd=file.fileno())
    sync(path.parent)


def _unnamed(folder: Path, mode: int) -> BinaryIO | None:
    """A new file without a name, or None where the system or the disk cannot make one."""
    if sys.platform != "linux":
        return None
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, mode), "r+b")
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.EISDIR):
            raise
        return None


def write_whole(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Writes a file whole or not at all."""
    with writing(path, mode) as file:
        file.write(data)


def write_private(path: Path, data: bytes) -> None:
    """Writes a small file that only its owner can read. On a full disk, it reuses the old one's space."""
    try:
        write_whole(path, data, 0o600)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not path.exists():
            raise
        with path.open("r+b") as file:
            file.write(data)
            file.truncate()


def sync(path: Path) -> None:
    """Puts a file, or a folder's list of names, on the disk. One that is gone needs nothing."""
    if sys.platform == "win32" and path.is_dir():  # There, a folder cannot be opened.
        return
    with contextlib.suppress(FileNotFoundError):
        handle = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def make_private(folder: Path) -> None:
    """Takes from other users all access to a folder. On Windows, it has that of the folder above."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    if sys.platform != "win32" and mode & 0o077:
        folder.chmod(mode & ~0o077)
