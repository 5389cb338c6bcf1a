"""Windows job objects, which tie a family of processes to the life of this one."""

import ctypes
import subprocess
import weakref
from collections.abc import Sequence
from ctypes import c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from longplay.broker.system.win32 import APART, checked, library

SUSPENDED = 0x4  # The flag to create a process with, for `adopt`.
_PROCESS_LIST, _EXTENDED_LIMITS = 3, 9
_KILL_ON_CLOSE, _LIMITED_PROCESSES = 0x2000, 0x8
_SET_QUOTA, _TERMINATE, _SUSPEND_RESUME = 0x100, 0x1, 0x800
_MOST_PROCESSES = 1024


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("times", c_uint64 * 2),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("processes", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
    )


class _Limits(ctypes.Structure):
    _fields_ = (("basic", _BasicLimits), ("io", c_uint64 * 6), ("memory", c_size_t * 4))


class _Processes(ctypes.Structure):
    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("ids", c_size_t * _MOST_PROCESSES))


class Job:
    """A group of processes that Windows ends when this object or this process goes.

    A process that is `alone` in it cannot start another.
    """

    def __init__(self, alone: bool = False) -> None:
        self._kernel = library("kernel32")
        self._handle = c_void_p(checked(self._kernel.CreateJobObjectW(None, None)))
        weakref.finalize(self, self._kernel.CloseHandle, self._handle)
        limits = _Limits(_BasicLimits(flags=_KILL_ON_CLOSE))
        if alone:
            limits.basic.flags |= _LIMITED_PROCESSES
            limits.basic.processes = 1
        place, size = ctypes.byref(limits), ctypes.sizeof(limits)
        checked(self._kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, place, size))

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        """Starts a process that is in the job before its first instruction, so that no child escapes."""
        process = subprocess.Popen(command, creationflags=SUSPENDED | APART, **options)
        try:
            self.adopt(process.pid)
        except BaseException:
            process.kill()
            raise
        return process

    def adopt(self, pid: int) -> None:
        """Takes in a process that was created suspended, and lets it run."""
        rights = _SET_QUOTA | _TERMINATE | _SUSPEND_RESUME
        handle = c_void_p(checked(self._kernel.OpenProcess(rights, False, pid)))
        try:
            checked(self._kernel.AssignProcessToJobObject(self._handle, handle))
            library("ntdll").NtResumeProcess(handle)
        finally:
            self._kernel.CloseHandle(handle)

    def pids(self) -> list[int]:
        found = _Processes()
        place, size = ctypes.byref(found), ctypes.sizeof(found)
        checked(self._kernel.QueryInformationJobObject(self._handle, _PROCESS_LIST, place, size, None))
        return list(found.ids[: found.listed])

    def kill(self) -> None:
        checked(self._kernel.TerminateJobObject(self._handle, 1))
