"""Another process's memory, through /proc."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longplay.producers.backends.desktop.platform_api import Module, exited
from longplay.schemas.errors import LongplayError


class ProcSpace:
    """An `AddressSpace`. It stays bound to this process, even if its id is given to another."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        with self._explained():
            self._require_alive()  # A zombie's files belong to root.
            self._file = os.open(f"/proc/{pid}/mem", os.O_RDONLY)

    def modules(self) -> list[Module]:
        with self._explained():
            mappings = os.fsdecode(Path(f"/proc/{self._pid}/maps").read_bytes()).splitlines()
            self._require_alive()
        spans: dict[str, tuple[int, int]] = {}
        previous = ""  # The file of the mapping before this one.
        for line in mappings:
            span, _, _, _, _, *named = line.split(maxsplit=5)
            start, end = (int(number, 16) for number in span.split("-"))
            path = "".join(named)
            if path:
                spans[path] = (spans[path][0] if path in spans else start, end)
            elif previous and spans[previous][1] == start:
                # A file's zeroed globals are the one nameless mapping that follows it without a gap.
                spans[previous] = (spans[previous][0], end)
            previous = path
        return [Module(Path(p), start, end - start) for p, (start, end) in spans.items() if p.startswith("/")]

    def read(self, address: int, size: int) -> bytes | None:
        try:
            data = os.pread(self._file, size, address)  # type: ignore[attr-defined, unused-ignore]
        except OSError:
            return None
        if size and not data:  # How the kernel says that the address space is gone, a zombie's too.
            raise exited(self._pid)
        return data if len(data) == size else None

    def close(self) -> None:
        os.close(self._file)

    def _require_alive(self) -> None:
        if Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z"):
            raise ProcessLookupError

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, ProcessLookupError):
            raise exited(self._pid) from None
        except PermissionError:
            raise LongplayError(
                f"Not allowed to read the memory of process {self._pid}. Run the game as this user, from a "
                "file that is not setuid or setgid, with kernel.yama.ptrace_scope at 0 (1 will do for a "
                "game that Longplay starts)."
            ) from None
