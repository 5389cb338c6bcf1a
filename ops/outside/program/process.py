"""One start of an agent program: its process, and its output."""

import asyncio
import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from longplay.broker.system import children
from longplay.producers.models.failures import without_secrets
from longplay.schemas.text import one_line

MOST_LOG_BYTES = 8 * 2**20  # In each of the two files.
_TAIL_BYTES = 2**14
_LAST_LINES, _LINE_CHARS = 3, 300
_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 1.5


class OutputLog:
    """A program's output in a file. When that is full it becomes `NAME.1`, in place of the one before."""

    def __init__(self, path: Path) -> None:
        self._path, self._tail, self._has_warned = path, b"", False

    def copy_from(self, pipe: int) -> None:
        """Reads to the pipe's end, even if the disk is full, so that the program is never held up."""
        while data := os.read(pipe, 2**16):
            self._tail = (self._tail + data)[-_TAIL_BYTES:]
            try:
                self._append(data)
            except OSError as error:
                if not self._has_warned:
                    logging.getLogger("longplay").warning("Cannot keep the agent's output: %s", error)
                self._has_warned = True

    def last_words(self, secrets: Iterable[str]) -> str:
        """The last lines that were copied, as one, without the secrets."""
        text = self._tail.decode(errors="replace")
        if len(self._tail) == _TAIL_BYTES:  # It may begin in the middle of a secret.
            text = text[_TAIL_BYTES // 8 :]
        lines = [line for line in without_secrets(text, secrets).splitlines() if line.strip()]
        return " | ".join(one_line(line, _LINE_CHARS) for line in dict.fromkeys(lines[-_LAST_LINES:]))

    def _append(self, data: bytes) -> None:
        if self._path.exists() and self._path.stat().st_size + len(data) > MOST_LOG_BYTES:
            self._path.replace(self._path.with_name(f"{self._path.name}.1"))
        with self._path.open("ab") as file:
            file.write(data)


class ProgramProcess:
    """A running program. All that it starts ends with it, and it ends with this process.

    A sandbox sees to that, and so does a job object on Windows. Elsewhere `keeper.py` does.
    """

    def __init__(
        self, words: Sequence[str], folder: Path, variables: Mapping[str, str], log: Path, sandboxed: bool
    ) -> None:
        self.output = OutputLog(log)
        options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        options |= {"cwd": folder, "env": variables}
        if sandboxed or sys.platform == "win32":
            self._process = children.start(words, **options)
        else:
            keeper = [sys.executable, "-E", "-P", str(Path(__file__).with_name("keeper.py")), *words]
            self._process = subprocess.Popen(keeper, stdin=subprocess.PIPE, start_new_session=True, **options)
        self._copier = threading.Thread(target=self._copy_output, daemon=True)
        self._copier.start()

    async def until_exit(self) -> int:
        """Its exit code, which is 128 and the signal for a program that was killed."""
        while (code := self._process.poll()) is None:
            await asyncio.sleep(_POLL_SECONDS)
        return code if code >= 0 else 128 - code

    async def close(self) -> None:
        """Kills whatever is left of it, and waits for the rest of its output."""
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLOSING_SECONDS)
        if sys.platform == "win32" or self._process.poll() is None:
            children.kill(self._process)
        self._copier.join(_CLOSING_SECONDS)

    def _copy_output(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            self.output.copy_from(pipe.fileno())
