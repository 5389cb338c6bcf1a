"""The way into the Windows API. It is in the lowest layer that does I/O, since every layer above needs it."""

import ctypes
import sys
from functools import cache
from typing import Any

# ctypes would cut these results to 32 bits.
_RETURN_HANDLES = {
    "kernel32": ("CreateJobObjectW", "OpenProcess"),
    "user32": (),
}


@cache
def library(name: str) -> Any:
    """A DLL of our own, so that no other package's declarations apply. Pass handles as `c_void_p`."""
    if sys.platform != "win32":
        raise OSError(f"{name}.dll is a part of Windows.")
    loaded = ctypes.WinDLL(name, use_last_error=True)
    for function in _RETURN_HANDLES.get(name, ()):
        getattr(loaded, function).restype = ctypes.c_void_p
    return loaded


def checked(result: int | None) -> int:
    """The result of a call that returns zero when it fails. Raises the OSError that says why."""
    if sys.platform == "win32" and not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result or 0
