"""A launcher that turns into the game: `python -I -S confine.py (alone|spawns) PROGRAM [ARGUMENT...]`.

With `alone`, a seccomp filter first makes the kernel refuse every later attempt to run a program, so no
escape command of the game can reach a shell. It is a script because Python cannot safely run code between
fork and exec in a process with threads.
"""

import ctypes
import fcntl
import os
import signal
import struct
import sys
import termios

assert sys.platform != "win32"

# Each machine's audit architecture, and its numbers for execve and execveat.
MACHINES = {"x86_64": (0xC000003E, 59, 322), "aarch64": (0xC00000B7, 221, 281)}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _REFUSE, _KILL = 0x7FFF0000, 0x00050001, 0x80000000  # A refused call fails with EPERM.
_NUMBER, _ARCHITECTURE, _SIXTH_ARGUMENT = 0, 4, 56  # Offsets in seccomp_data.
_X32_CALLS = 0x40000000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2


def _filter(ticket: int) -> list[tuple[int, int, int, int]]:
    """The seccomp filter, as rows of (operation, rows to skip if true, rows to skip if false, operand).

    Our own execve must pass. It carries a random ticket in an argument that execve does not use, and the
    ticket is gone with this process's memory.
    """
    architecture, execve, execveat = MACHINES[os.uname().machine]
    return [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, architecture),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 7, 0, _X32_CALLS),
        (_IF_EQUAL, 6, 0, execveat),
        (_IF_EQUAL, 0, 4, execve),
        (_LOAD, 0, 0, _SIXTH_ARGUMENT),
        (_IF_EQUAL, 0, 3, ticket & 0xFFFFFFFF),
        (_LOAD, 0, 0, _SIXTH_ARGUMENT + 4),
        (_IF_EQUAL, 0, 1, ticket >> 32),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _REFUSE),
    ]


def _call(function: str, *arguments: int) -> None:
    """Calls a function of the C library that returns 0, or raises its error."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*map(ctypes.c_ulong, arguments)) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _c_strings(strings: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    """An array of C strings that ends with a null pointer."""
    return (ctypes.c_char_p * (len(strings) + 1))(*map(os.fsencode, strings))


def _run_alone(command: list[str]) -> None:
    """Installs the filter, and replaces this process with the command."""
    ticket = int.from_bytes(os.urandom(8))
    rows = _filter(ticket)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in rows))
    program = ctypes.create_string_buffer(struct.pack("HP", len(rows), ctypes.addressof(code)))
    _call("prctl", _PR_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(program), 0, 0)

    path = ctypes.create_string_buffer(os.fsencode(command[0]))
    argv = _c_strings(command)
    envp = _c_strings([f"{name}={value}" for name, value in os.environ.items()])
    _, execve, _ = MACHINES[os.uname().machine]
    addresses = ctypes.addressof(path), ctypes.addressof(argv), ctypes.addressof(envp)
    _call("syscall", execve, *addresses, 0, 0, ticket)


def main(mode: str, *command: str) -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        # A setgid game then runs as a plain one, which keeps it readable in /proc.
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if mode == "spawns":
            os.execv(command[0], command)
        _run_alone(list(command))
    except OSError as error:
        sys.exit(f"Cannot run the game: {error.strerror}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
