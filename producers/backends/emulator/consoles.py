"""The consoles that can be played: their buttons, frame rates, ROM files, readable memory and cores."""

from dataclasses import dataclass

DIRECTIONS = ("up", "down", "left", "right")
_GAME_BOY_RATE = 4_194_304 / 70_224


@dataclass(frozen=True)
class Region:
    """A stretch of a console's memory that can be read without disturbing the game."""

    name: str
    start: int
    size: int
    banks: range = range(0)  # Those that may be asked for by number.

    def holds(self, address: int, length: int) -> bool:
        return self.start <= address and address + length <= self.start + self.size

    def __str__(self) -> str:
        return f"0x{self.start:04X} to 0x{self.start + self.size - 1:04X} ({self.name})"


@dataclass(frozen=True)
class Console:
    """One kind of console."""

    name: str
    title: str
    buttons: tuple[str, ...]
    frame_rate: float
    endings: tuple[str, ...]  # Of its ROM files.
    regions: tuple[Region, ...]  # At the addresses that its processor, and so every public RAM map, uses.
    cores: tuple[str, ...] = ()  # Its libretro cores, the best first. With none, it runs in PyBoy.
    forbidden: tuple[tuple[str, ...], ...] = ()  # Chords that a game keeps from its player.

    def unreadable(self, address: int, length: int, bank: int | None = None) -> str | None:
        """Why these bytes cannot be read, as a sentence. None if they can."""
        regions = [region for region in self.regions if length > 0 and region.holds(address, length)]
        if not regions:
            readable = ", ".join(str(region) for region in self.regions)
            return f"{length} byte(s) at 0x{address:04X} are not within what a {self.title} has: {readable}."
        if bank is not None and not any(bank in region.banks for region in regions):
            return f"A {self.title} has no bank {bank} at 0x{address:04X}."
        return None


def _game_boy_regions(video_banks: range, work_banks: range) -> tuple[Region, ...]:
    """Without a bank, work RAM and ROM are read as the game has them now, and the others in bank 0."""
    switched = (Region("banked work RAM", 0xD000, 0x1000, work_banks),) if work_banks else ()
    return (
        Region("ROM", 0x0000, 0x8000),
        Region("video RAM", 0x8000, 0x2000, video_banks),
        Region("cartridge RAM", 0xA000, 0x2000, range(16)),
        Region("work RAM", 0xC000, 0x2000),
        *switched,
        Region("high RAM", 0xFF80, 0x7F),
    )


_COMMON = (*DIRECTIONS, "a", "b", "start", "select")
_ALL = (
    Console("gb", "Game Boy", _COMMON, _GAME_BOY_RATE, (".gb",), _game_boy_regions(range(0), range(0))),
    Console(
        "gbc", "Game Boy Color", _COMMON, _GAME_BOY_RATE, (".gbc",), _game_boy_regions(range(2), range(1, 8))
    ),
    Console(
        "nes",
        "NES",
        _COMMON,
        39_375_000 / 655_171,
        (".nes",),
        (Region("work RAM", 0x0000, 0x800), Region("cartridge RAM", 0x6000, 0x2000)),
        ("nestopia", "fceumm"),
    ),
    Console(
        "snes",
        "SNES",
        (*_COMMON, "x", "y", "l", "r"),
        39_375_000 / 655_171,
        (".sfc", ".smc"),
        (Region("work RAM", 0x7E0000, 0x20000), Region("its first 8 KiB", 0x0000, 0x2000)),
        ("bsnes_mercury_performance", "snes9x"),
    ),
    Console(
        "gba",
        "Game Boy Advance",
        (*_COMMON, "l", "r"),
        _GAME_BOY_RATE,
        (".gba",),
        (Region("external work RAM", 0x02000000, 0x40000), Region("internal work RAM", 0x03000000, 0x8000)),
        ("mgba",),
    ),
)
CONSOLES = {console.name: console for console in _ALL}
