"""A first file for a ROM, which loads as it stands."""

import hashlib
import json
import os
from importlib import resources
from pathlib import Path
from string import Template

from longplay.producers.backends import game_file
from longplay.producers.backends.emulator import roms

MODEL_FACING = False


def write(file: Path, rom: Path) -> None:
    """Writes a new game's file for a ROM. It never overwrites one."""
    console, path = roms.console_of(rom), rom.resolve()
    folder = file.resolve().parent
    values = {
        "name": game_file.name_for(file),
        "console": console.name,
        "hash": hashlib.sha256(roms.read_rom(rom, console, ())).hexdigest(),
        # Publishing would scrub a home folder's path from the file, which then would not verify.
        "rom": (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix(),
    }
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    ram = next(region for region in console.regions if "work RAM" in region.name)
    template = Template(resources.files(__package__).joinpath("scaffold.toml").read_text(encoding="utf-8"))
    game_file.create(file, template.substitute(texts, address=f"0x{ram.start:04X}"))
