"""The terminal on Windows: a pseudo-console (ConPTY), which turns what a program draws into output.

It avoids pywinpty, which cannot put a program in a job before it runs, and whose ConPTY fails under Wine.
"""

import ctypes
import queue
import subprocess
import threading
import time
from contextlib import ExitStack
from ctypes import byref, c_size_t, c_uint32, c_void_p

from longplay.broker.system import children
from longplay.broker.system.job_objects import SUSPENDED, Job
from longplay.broker.system.win32 import checked, library
from longplay.producers.backends.terminal.terminal import Terminal, TerminalCommand
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import LongplayError, UsageError

_PSEUDO_CONSOLE = 0x20016
_WITH_ATTRIBUTES, _UNICODE_ENVIRONMENT = 0x80000, 0x400
_OWN_HANDLES = 0x100  # None are given, or the program would write to our output and not to its console.
_READ_WRITE, _EXISTING = c_uint32(0xC0000000), 3
_DRAWING_LAG_SECONDS = 0.5  # The console draws a little behind the program.
_MOST_UNREAD_PIECES = 256


class _StartupInfo(ctypes.Structure):
    """Windows' STARTUPINFOEXW. Neighbouring fields that we leave empty are grouped."""

    _fields_ = (
        *(("size", c_uint32), ("names", c_void_p * 3), ("layout", c_uint32 * 7), ("flags", c_uint32)),
        *(("show", c_uint32), ("reserved", c_void_p), ("streams", c_void_p * 3), ("attributes", c_void_p)),
    )


class _ProcessInformation(ctypes.Structure):
    _fields_ = (("process", c_void_p), ("thread", c_void_p), ("pid", c_uint32), ("thread_id", c_uint32))


class PseudoConsole(Terminal):
    """A Windows pseudo-console, whose program runs in a job that ends with it."""

    def _start(self, command: TerminalCommand, stack: ExitStack) -> int:
        self._kernel = library("kernel32")
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._exited_at: float | None = None
        started = _create_process(self._create_console(stack, command.columns, command.rows), command)
        self._kernel.CloseHandle(c_void_p(started.thread))
        self._process = c_void_p(started.process)
        stack.callback(self._kernel.CloseHandle, self._process)
        stack.callback(self._kernel.WaitForSingleObject, self._process, 10_000)
        stack.callback(self._kernel.TerminateProcess, self._process, 1)
        job = Job(alone=not command.spawns)
        stack.callback(job.kill)
        job.adopt(started.pid)
        return int(started.pid)

    def write(self, data: bytes) -> None:
        with self._while_open():
            if not self._kernel.WriteFile(self._input, data, len(data), byref(c_uint32()), None):
                raise GameExitedError("The game has stopped reading its input.")

    def read(self) -> bytes:
        with self._while_open():
            return b"" if self._output.empty() else self._output.get()

    def has_unread_input(self) -> bool:
        """The console takes all input at once, and does not tell whether the program has."""
        return False

    def is_blocked(self) -> bool:
        raise LongplayError(
            "Windows does not show what a game is waiting for. Set quiet_seconds in the game's profile."
        )

    def exit(self) -> str | None:
        code = c_uint32()
        with self._while_open():
            if self._kernel.WaitForSingleObject(self._process, 0):
                return None
            checked(self._kernel.GetExitCodeProcess(self._process, byref(code)))
            self._exited_at = self._exited_at or time.monotonic()
        time.sleep(max(0, self._exited_at + _DRAWING_LAG_SECONDS - time.monotonic()))
        return f"exited with code {code.value}"

    def _create_console(self, stack: ExitStack, columns: int, rows: int) -> c_void_p:
        if not hasattr(self._kernel, "CreatePseudoConsole"):
            raise UsageError("Terminal games need Windows 10 version 1809 or later. Update Windows.")
        their_input, self._input = self._pipe()
        output, their_output = self._pipe()
        stack.callback(self._kernel.CloseHandle, self._input)
        threading.Thread(target=self._drain, args=(output,), daemon=True).start()
        console = c_void_p()
        size = rows << 16 | columns  # A COORD, which is passed by value.
        failure = self._kernel.CreatePseudoConsole(size, their_input, their_output, 0, byref(console))
        for end in (their_input, their_output):
            self._kernel.CloseHandle(end)
        if failure:
            raise LongplayError(f"Windows made no console (error {failure & 0xFFFFFFFF:#x}). Try again.")
        stack.callback(self._kernel.ClosePseudoConsole, console)
        return console

    def _pipe(self) -> tuple[c_void_p, c_void_p]:
        reading, writing = c_void_p(), c_void_p()
        checked(self._kernel.CreatePipe(byref(reading), byref(writing), None, 0))
        return reading, writing

    def _drain(self, pipe: c_void_p) -> None:
        """Queues the console's output, which must be read before it can close. A flood is made to wait."""
        buffer, count = ctypes.create_string_buffer(1 << 14), c_uint32()
        while self._kernel.ReadFile(pipe, buffer, len(buffer), byref(count), None):
            while self._output.qsize() >= _MOST_UNREAD_PIECES and not self._closed:
                time.sleep(0.01)
            self._output.put(ctypes.string_at(buffer, count.value))
        self._kernel.CloseHandle(pipe)


def _create_process(console: c_void_p, command: TerminalCommand) -> _ProcessInformation:
    """Starts the program on the console, suspended until its job adopts it."""
    kernel, size, started = library("kernel32"), c_size_t(), _ProcessInformation()
    kernel.InitializeProcThreadAttributeList(None, 1, 0, byref(size))
    attributes = ctypes.create_string_buffer(size.value)
    with ExitStack() as stack:
        checked(kernel.InitializeProcThreadAttributeList(attributes, 1, 0, byref(size)))
        stack.callback(kernel.DeleteProcThreadAttributeList, attributes)
        kind, width = c_size_t(_PSEUDO_CONSOLE), c_size_t(ctypes.sizeof(console))
        checked(kernel.UpdateProcThreadAttribute(attributes, 0, kind, console, width, None, None))
        startup = _StartupInfo(flags=_OWN_HANDLES, attributes=ctypes.addressof(attributes))
        startup.size = ctypes.sizeof(startup)
        if hasattr(library("ntdll"), "wine_get_version"):  # Wine 8 does not fill these in, as Windows does.
            for index, name in enumerate(("Input", "Output", "Output")):
                device = rf"\\?\GLOBALROOT\Device\ConDrv\{name}"
                startup.streams[index] = kernel.CreateFileW(device, _READ_WRITE, 3, None, _EXISTING, 0, None)
                stack.callback(kernel.CloseHandle, c_void_p(startup.streams[index]))
        line = ctypes.create_unicode_buffer(subprocess.list2cmdline(command.words))
        variables = sorted(children.bare_environment(command.environment).items())
        block = "".join(f"{name}={value}\0" for name, value in variables) + "\0"
        flags = _WITH_ATTRIBUTES | _UNICODE_ENVIRONMENT | SUSPENDED
        options = (flags, block.encode("utf-16-le"), str(command.folder), byref(startup), byref(started))
        try:
            checked(kernel.CreateProcessW(None, line, None, None, False, *options))
        except OSError as error:
            raise UsageError(f"Cannot run {command.words[0]}: {error.strerror} Check `command`.") from None
    return started
