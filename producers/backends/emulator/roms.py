"""Reading a user's ROM and save state, with a clear error for a file that is something else."""

import hashlib
import struct
from collections.abc import Collection
from pathlib import Path

from longplay.producers.backends.emulator.consoles import CONSOLES, Console
from longplay.schemas.errors import UsageError

MODEL_FACING = False
_MOST_BYTES = 64 * 2**20  # Twice the largest cartridge.
_ARCHIVES = (b"PK\x03\x04", b"7z\xbc\xaf", b"\x1f\x8b\x08", b"Rar!")
_INES_HEADER, _COPIER_HEADER = 16, 512
_GAME_BOY_COLOR_FLAG = 0x143
_SNES_HEADERS = (0x7FC0, 0xFFC0, 0x40FFC0)  # Its place depends on how the cartridge is wired.
_SNES_CHIPS_WITH_A_CLOCK = (0x55, 0xF9)


def console_of(path: Path) -> Console:
    """The console that a ROM is for: by its file's ending, and for the two Game Boys by its header."""
    rom = read_file(path, "ROM")
    for console in CONSOLES.values():
        if path.suffix.lower() in console.endings:
            if console.cores or not _looks_right(rom, console):
                return console
            return CONSOLES["gbc" if rom[_GAME_BOY_COLOR_FLAG] & 0x80 else "gb"]
    endings = ", ".join(ending for console in CONSOLES.values() for ending in console.endings)
    raise UsageError(f"{path} is not a ROM. Give a file that ends in one of {endings}.")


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
        raise UsageError(
            f"{path} is no {console.title} ROM: its header or its size is wrong. Check the file."
        )
    if console.name == "snes" and _snes_has_clock(rom):
        raise UsageError(
            f"{path} has a real-time clock, which a SNES core takes from the wall clock. No run of it could "
            "be played again, so choose another game."
        )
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
        return rom.startswith(b"NES\x1a") and len(rom) > _INES_HEADER and _holds_its_nes_banks(rom)
    if console.name == "snes":
        return any(header[0x3D] >= 0x80 for header in _snes_headers(rom))  # The program starts in the ROM.
    if console.name == "gba":
        return len(rom) >= 0xC0 and rom[3] == 0xEA and rom[0xB2] == 0x96
    return len(rom) >= 0x8000 and len(rom) % 0x4000 == 0 and (sum(rom[0x134:0x14E]) + 25) % 256 == 0


def _holds_its_nes_banks(rom: bytes) -> bool:
    is_second_format = rom[7] & 0x0C == 0x08  # It has other ways to give a size.
    return is_second_format or len(rom) >= _INES_HEADER + rom[4] * 0x4000 + rom[5] * 0x2000


def _snes_headers(rom: bytes) -> list[bytes]:
    """Each stretch that could be the header."""
    if len(rom) % 1024 == _COPIER_HEADER:
        rom = rom[_COPIER_HEADER:]
    return [rom[place : place + 0x40] for place in _SNES_HEADERS if place + 0x40 <= len(rom)]


def _snes_has_clock(rom: bytes) -> bool:
    for header in _snes_headers(rom):
        complement, checksum = struct.unpack_from("<2H", header, 0x1C)
        if complement ^ checksum == 0xFFFF and header[0x16] in _SNES_CHIPS_WITH_A_CLOCK:
            return True
    return False
