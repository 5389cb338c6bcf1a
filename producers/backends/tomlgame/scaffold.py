"""A first file for a game, which loads as it stands."""

import json
import stat
from importlib import resources
from pathlib import Path
from string import Template

from longplay.producers.backends import game_file
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.tomlgame.game import find_executable
from longplay.schemas.errors import UsageError


def write(file: Path, program: str, from_screen: bool = False) -> None:
    """Writes a new game's file, to read a program's memory or its screen. It never overwrites one."""
    name = game_file.name_for(file)
    if (found := find_executable(program, Path.cwd())) is None:
        raise UsageError(f"There is no program {program!r}. Give the path of the game's executable.")
    values = {
        "name": name,
        "path": str(found),
        "copy": bool(found.stat().st_mode & (stat.S_ISUID | stat.S_ISGID)),
        "build": Executable(found, may_be_script=from_screen).build_id,
        "build_name": found.name,
    }
    model = "scaffold_screen.toml" if from_screen else "scaffold.toml"
    template = Template(resources.files(__package__).joinpath(model).read_text(encoding="utf-8"))
    text = template.substitute({key: json.dumps(value, ensure_ascii=False) for key, value in values.items()})
    game_file.create(file, text)
