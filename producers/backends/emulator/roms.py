"""Reading a user's ROM and save state, with a clear error for a file that is something else."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from longplay.producers.backends.emulator.consoles import CONSOLES, Console
from longplay.schemas.errors import UsageError

MODEL_FACING = False
_MOST_BYTES = 64 * 2**20  # Twice the largest cartridge.
_ARCHIVES = (b"PK\x03\x04", b"7z\xbc\xaf", b"\x1f\x8b\x08", b"Rar!")
_INES_HEADER, _COPIER_HEADER = 16, 512


def console_of(name: str) -> Console | None:
    """The console whose ROMs have this file name's ending."""
    return next((console for console in CONSOLES.values() if name.lower().endswith(console.endings)), None)


def read_file(path: Path, what: str) -> bytes:
    """The bytes of a ROM or a save state."""
    if not path.is_file():
        raise UsageError(f"There is no {what} at {path}. Check the path.")
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"The {what} {path} cannot be read: {error.strerror}. Check the file.") from None
    if not 0 < len(data) <= _MOST_BYTES:
        raise UsageError(f"{path} is {'too large' if data else 'empty'}, so it is no {what}. Check the file.")
    if data.startswith(_ARCHIVES):
        raise UsageError(f"{path} is an archive. Unpack it, and give the {what} that is in it.")
    return data


def read_rom(path: Path, console: Console, accepted: Collection[str]) -> bytes:
    """A ROM for this console. If any hashes are `accepted`, its SHA-256 or SHA-1 must be among them."""
    rom = read_file(path, "ROM")
    if not _looks_right(rom, console):
        raise UsageError(f"{path} is not a whole {console.title} ROM. Check the file.")
    hashes = hashlib.sha256(rom).hexdigest(), hashlib.sha1(rom).hexdigest()
    if accepted and not any(each.lower() in hashes for each in accepted):
        raise UsageError(
            f"{path} is not the ROM that this game is for: its SHA-256 is {hashes[0]}, and its SHA-1 is "
            f"{hashes[1]}. Give a ROM with one of these hashes: {', '.join(accepted)}."
        )
    return rom


def _looks_right(rom: bytes, console: Console) -> bool:
    """Whether the header is the console's. Some cores run any bytes at all."""
    if console.name == "nes":
        return rom.startswith(b"NES\x1a") and len(rom) > _INES_HEADER
    if console.name == "snes":
        return len(rom) >= 0x8000 and len(rom) % 1024 in (0, _COPIER_HEADER)
    if console.name == "gba":
        return len(rom) >= 0xC0 and rom[3] == 0xEA and rom[0xB2] == 0x96
    return len(rom) >= 0x8000 and len(rom) % 0x4000 == 0 and (sum(rom[0x134:0x14E]) + 25) % 256 == 0
