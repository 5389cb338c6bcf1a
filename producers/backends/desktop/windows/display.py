"""The user's desktop. Windows has no hidden display that games would draw on."""

from collections.abc import Mapping

from longplay.schemas.errors import UsageError


class Display:
    """The desktop, with the interface of an X display."""

    private = False
    name = "desktop"
    # Or a screen scaled above 100% would stretch an old game's window, and with it every pixel's place.
    environment: Mapping[str, str] = {"__COMPAT_LAYER": "HighDpiAware"}

    def __init__(self, name: str | None, size: tuple[int, int]) -> None:
        if name not in (None, self.name):
            raise UsageError(f"{name!r} names an X display, which Windows does not have. Leave it out.")

    @classmethod
    def of(cls, pid: int, name: str | None) -> "Display":
        return cls(name, (0, 0))

    def close(self) -> None:
        """There is nothing to end."""
