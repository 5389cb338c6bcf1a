"""The one place that picks this system's parts."""

import sys

from longplay.producers.backends.desktop.platform_api import AddressSpace, Surface
from longplay.schemas.errors import UsageError

if sys.platform == "win32":
    from longplay.producers.backends.desktop.windows.display import Display
    from longplay.producers.backends.desktop.windows.memory import PymemSpace as _Space
    from longplay.producers.backends.desktop.windows.surface import Win32Surface as _Surface
else:
    from longplay.producers.backends.desktop.linux.display import Display
    from longplay.producers.backends.desktop.linux.memory import ProcSpace as _Space
    from longplay.producers.backends.desktop.linux.surface import X11Surface as _Surface

__all__ = ["Display", "address_space", "require_supported", "surface"]


def require_supported() -> None:
    if sys.platform not in ("linux", "win32"):
        raise UsageError(
            "A desktop game needs Linux or Windows. Run `longplay host` there, and the agent here: "
            "see docs/machines.md."
        )


def address_space(pid: int) -> AddressSpace:
    require_supported()
    return _Space(pid)


def surface(display: Display, pid: int) -> Surface:
    return _Surface(display, pid)
