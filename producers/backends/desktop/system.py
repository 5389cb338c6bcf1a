"""The one place that chooses between the Linux and the Windows implementation."""

import sys

from longplay.producers.backends.desktop.platform_api import Surface
from longplay.schemas.errors import UsageError

if sys.platform == "win32":
    from longplay.producers.backends.desktop.windows.display import Display
    from longplay.producers.backends.desktop.windows.memory import PymemSpace as SystemSpace
else:
    from longplay.producers.backends.desktop.linux.display import Display
    from longplay.producers.backends.desktop.linux.memory import ProcSpace as SystemSpace

__all__ = ["Display", "SystemSpace", "require_supported", "surface"]


def require_supported() -> None:
    if sys.platform not in ("linux", "win32"):
        raise UsageError(
            "A desktop game needs Linux or Windows. Run `longplay host` there, and the agent here: "
            "see `longplay manual machines`."
        )


def surface(display: Display, pid: int) -> Surface:
    """A connection to a process's window. Only now are the window system's libraries imported."""
    if sys.platform == "win32":
        from longplay.producers.backends.desktop.windows.surface import Win32Surface as SystemSurface
    else:
        from longplay.producers.backends.desktop.linux.surface import X11Surface as SystemSurface
    return SystemSurface(display, pid)
