"""A launcher that turns into the game, under limits that the kernel keeps.

    python -I -S confine.py (alone|spawns) LANDLOCK_VERSION [WRITABLE...] -- PROGRAM [ARGUMENT...]

Landlock lets the game write only to its terminal and under the WRITABLE paths. With `alone`, a seccomp filter
also refuses every later attempt to run a program, so no escape command of the game can reach a shell. It is a
script because Python cannot safely run code between fork and exec in a process with threads.
"""

import ctypes
import fcntl
import os
import signal
import struct
import sys
import termios

assert sys.platform != "win32"

MODEL_FACING = False
# Each machine's audit architecture, and its numbers for execve and execveat.
MACHINES = {"x86_64": (0xC000003E, 59, 322), "aarch64": (0xC00000B7, 221, 281)}
# Its number for truncate, and for each call that opens a file, with the place of the flags.
_TRUNCATING = {"x86_64": (76, {2: 1, 257: 2}), "aarch64": (45, {56: 2})}
_OPENAT2, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 437, 444, 445, 446  # The same on both.

# A row of a seccomp filter: operation, rows to skip if true, rows to skip if false, and operand.
Row = tuple[int, int, int, int]
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _KILL = 0x7FFF0000, 0x80000000
_REFUSE, _NO_SUCH_CALL = 0x00050001, 0x00050026  # The call fails with EPERM, or with ENOSYS.
_NUMBER, _ARCHITECTURE, _ARGUMENTS, _SIXTH_ARGUMENT = 0, 4, 16, 56  # Offsets in seccomp_data.
_X32_CALLS = 0x40000000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2

# Landlock's rights. One that a ruleset handles is denied wherever no rule grants it.
_WRITE, _REFER, _TRUNCATE, _CONTROL_DEVICE = 1 << 1, 1 << 13, 1 << 14, 1 << 15
_MAKE_OR_REMOVE = 0b1_1111_1111 << 4
_MAKE_DEVICE = 1 << 6 | 1 << 11
_FIRST_VERSION = {_WRITE: 1, _MAKE_OR_REMOVE: 1, _REFER: 2, _TRUNCATE: 3, _CONTROL_DEVICE: 5}
_ON_A_FILE = _WRITE | _TRUNCATE | _CONTROL_DEVICE
_O_PATH = 0o10000000  # Which `os` lacks on other systems, where this is type-checked too.
_HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/tty")


def landlock_version() -> int:
    """The version of this kernel's Landlock, or 0 if it has none that may be used."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def _limit_writing(version: int, writable: list[str]) -> None:
    """Has the kernel refuse to write, make, remove, rename, link or truncate a file anywhere else."""
    handled = sum(right for right, first in _FIRST_VERSION.items() if version >= first)
    attributes = ctypes.create_string_buffer(struct.pack("Q", handled))
    ruleset = _call("syscall", _CREATE_RULESET, ctypes.addressof(attributes), 8, 0)
    terminal = [os.ttyname(0)] if os.isatty(0) else []
    for path in (*writable, *terminal, *filter(os.path.exists, _HARMLESS_DEVICES)):
        rights = handled & (~_MAKE_DEVICE if os.path.isdir(path) else _ON_A_FILE)  # noqa: PTH112
        rule = ctypes.create_string_buffer(struct.pack("=Qi", rights, os.open(path, _O_PATH)))
        _call("syscall", _ADD_RULE, ruleset, 1, ctypes.addressof(rule), 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    if not handled & _TRUNCATE:
        install_filter(_truncation_filter())


def _truncation_filter() -> list[Row]:
    """For a Landlock that overlooks truncation: refuses the ways to it that open no file for writing."""
    machine = os.uname().machine
    truncate, opening = _TRUNCATING[machine]
    rows = [
        *((_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, MACHINES[machine][0]), (_RETURN, 0, 0, _ALLOW)),
        (_LOAD, 0, 0, _NUMBER),
        *((_IF_EQUAL, 0, 1, truncate), (_RETURN, 0, 0, _REFUSE)),
        *((_IF_EQUAL, 0, 1, _OPENAT2), (_RETURN, 0, 0, _NO_SUCH_CALL)),  # A filter cannot see its flags.
    ]
    for number, place in opening.items():
        rows += [
            (_IF_EQUAL, 0, 6, number),
            (_LOAD, 0, 0, _ARGUMENTS + 8 * place),
            (_AND, 0, 0, os.O_TRUNC | os.O_ACCMODE),
            (_IF_EQUAL, 1, 0, os.O_TRUNC | os.O_RDONLY),
            (_IF_EQUAL, 0, 1, os.O_TRUNC | os.O_ACCMODE),
            (_RETURN, 0, 0, _REFUSE),
            (_RETURN, 0, 0, _ALLOW),
        ]
    return [*rows, (_RETURN, 0, 0, _ALLOW)]


def _exec_filter(ticket: int) -> list[Row]:
    """The filter that refuses to run a program.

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


def install_filter(rows: list[Row]) -> None:
    """Puts this process, and all that it starts, under a seccomp filter."""
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in rows))
    program = ctypes.create_string_buffer(struct.pack("HP", len(rows), ctypes.addressof(code)))
    _call("prctl", _PR_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(program), 0, 0)


def _call(function: str, *arguments: int) -> int:
    """What a function of the C library returns. Raises its error."""
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*map(ctypes.c_ulong, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _c_strings(strings: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    """An array of C strings that ends with a null pointer."""
    return (ctypes.c_char_p * (len(strings) + 1))(*map(os.fsencode, strings))


def _run_alone(command: list[str]) -> None:
    """Installs the filter, and replaces this process with the command."""
    ticket = int.from_bytes(os.urandom(8))
    install_filter(_exec_filter(ticket))

    path = ctypes.create_string_buffer(os.fsencode(command[0]))
    argv = _c_strings(command)
    envp = _c_strings([f"{name}={value}" for name, value in os.environ.items()])
    _, execve, _ = MACHINES[os.uname().machine]
    addresses = ctypes.addressof(path), ctypes.addressof(argv), ctypes.addressof(envp)
    _call("syscall", execve, *addresses, 0, 0, ticket)


def main(mode: str, landlock: str, *words: str) -> None:
    divider = words.index("--")
    writable, command = list(words[:divider]), list(words[divider + 1 :])
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        # A setgid game then runs as a plain one, which keeps it readable in /proc.
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if int(landlock):
            _limit_writing(int(landlock), writable)
        if mode == "spawns":
            os.execv(command[0], command)
        _run_alone(command)
    except OSError as error:
        sys.exit(f"Cannot run the game: {error.strerror}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
