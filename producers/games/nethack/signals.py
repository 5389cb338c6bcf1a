"""Keeping NetHack from changing its process's signals.

As a game ends it ignores SIGHUP and SIGXCPU for good, and every child process would inherit that. Python's
`signal` module neither sees the change nor works in a thread, so this asks the C library.
"""

import contextlib
import ctypes
import functools
import signal
import sys
from collections.abc import Iterator

MODEL_FACING = False
_SIGACTION_BYTES = 256  # More than `struct sigaction` takes on any system.


@contextlib.contextmanager
def signals_kept() -> Iterator[None]:
    """Puts back what the process did on those signals before the block."""
    if sys.platform == "win32":
        raise NotImplementedError("NLE has no build for Windows.")
    sigaction = _c_library().sigaction
    before = {
        number: ctypes.create_string_buffer(_SIGACTION_BYTES) for number in (signal.SIGHUP, signal.SIGXCPU)
    }
    for number, action in before.items():
        sigaction(number, None, action)
    try:
        yield
    finally:
        for number, action in before.items():
            sigaction(number, action, None)


@functools.cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)
