"""The emulators of the consoles: PyBoy, and libretro cores."""

from typing import Protocol

from longplay.producers.backends.emulator.machine import Core


class Memory(Protocol):
    """A console's memory between two frames. Reading it never changes the game."""

    def read(self, address: int, length: int, bank: int | None = None) -> bytes:
        """The bytes at an address. Raises UsageError for those that `Console.unreadable` refuses."""


class ConsoleCore(Core, Memory, Protocol):
    """A console's emulator. Its controls are the buttons that are down, such as `{"a": True}`."""

    def is_locked_up(self) -> bool:
        """Whether the game is known to have crashed the console's processor, which then does nothing more."""
