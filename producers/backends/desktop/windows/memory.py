"""Another process's memory, through pymem. A 64-bit Python reads 32-bit and 64-bit games alike.

pymem is installed only on Windows. It is imported where it is used, so that this file loads on any system.
"""

import ctypes
from pathlib import Path

from longplay.broker.system.win32 import LONGEST_PATH, library
from longplay.producers.backends.desktop import running
from longplay.producers.backends.desktop.platform_api import Module, exited
from longplay.schemas.errors import LongplayError

# To read, to query and to wait. With no right to write, no mistake of ours can change the game.
_ACCESS = 0x10 | 0x400 | 0x100000


class PymemSpace:
    """An `AddressSpace`. Its handle stays bound to this process, and keeps the id from being reused."""

    def __init__(self, pid: int) -> None:
        from pymem import process

        self._pid = pid
        if not (handle := process.open(pid, debug=False, process_access=_ACCESS)):
            running.require(pid)
            raise LongplayError(
                f"Not allowed to read the memory of process {pid}. Run the game as this user, and not as "
                "administrator unless Longplay is too."
            )
        self._handle = ctypes.c_void_p(handle)

    def modules(self) -> list[Module]:
        from pymem import process

        found = []
        name = ctypes.create_unicode_buffer(LONGEST_PATH)  # pymem's own names lose what is not ANSI.
        for module in process.enum_process_module(self._handle):
            base = module.lpBaseOfDll
            if base and library("psapi").GetModuleFileNameExW(
                self._handle, ctypes.c_void_p(base), name, len(name)
            ):
                found.append(Module(Path(name.value), base, module.SizeOfImage))
        self._require_running()
        return found

    def read(self, address: int, size: int) -> bytes | None:
        from pymem import exception, memory

        try:
            return bytes(memory.read_bytes(self._handle, address, size))
        except exception.WinAPIError:
            self._require_running()
            return None

    def close(self) -> None:
        library("kernel32").CloseHandle(self._handle)

    def _require_running(self) -> None:
        if library("kernel32").WaitForSingleObject(self._handle, 0) == 0:
            raise exited(self._pid)
