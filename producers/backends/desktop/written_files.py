"""Reading a file that a game writes, which may be missing, left from an earlier game, or half written."""

import os
import re
import stat
import time
from pathlib import Path

from longplay.producers.game import UnreadableError

MOST_BYTES = 4 * 2**20
_QUIET_SECONDS = 1  # After which a file that does not end as if it were whole is taken to be.


class WrittenFile:
    """One file of a game that `began` at that time of day. Make it before the game starts, if you can."""

    def __init__(self, path: Path, began: float) -> None:
        self._path, self._began = path, began
        self._old = b""  # What an earlier game left, to which this one may add.
        try:
            data, status = self._read()
        except UnreadableError:
            return
        if status.st_mtime < began:
            self._old = data

    def text(self, encoding: str, is_json: bool, max_age: float | None) -> str:
        """What this game has written. Raises UnreadableError, as `torn` if it is writing still."""
        data, status = self._read()
        age = time.time() - status.st_mtime
        if status.st_mtime < self._began:
            raise UnreadableError("stale", "Its file is older than this game.")
        if max_age is not None and age > max_age:
            raise UnreadableError("stale", f"Its file was last written {age:.0f} s ago.")
        text = _decoded(data, encoding)
        if self._old and not is_json:
            old_lines = _decoded(self._old, encoding).removesuffix("\n") + "\n"
            text = text.removeprefix(old_lines) or text
        if 0 <= age < _QUIET_SECONDS and not text.endswith(("\n", "}", "]") if is_json else "\n"):
            raise UnreadableError("torn", "Its file may be half written.")
        return text

    def _read(self) -> tuple[bytes, os.stat_result]:
        try:
            before = self._path.stat()
            if not stat.S_ISREG(before.st_mode) or before.st_size > MOST_BYTES:
                raise UnreadableError("unavailable", f"It is no plain file of up to {MOST_BYTES >> 20} MB.")
            data, after = self._path.read_bytes(), self._path.stat()
        except OSError as error:
            raise UnreadableError("unavailable", f"Its file cannot be read: {error.strerror}.") from None
        if (before.st_mtime_ns, len(data)) != (after.st_mtime_ns, after.st_size):
            raise UnreadableError("torn", "Its file is being written.")
        return data, after


def _decoded(data: bytes, encoding: str) -> str:
    text = data.decode(encoding, errors="replace").removeprefix("\N{BYTE ORDER MARK}")
    return re.sub(r"\r\n?", "\n", text)
