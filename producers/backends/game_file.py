"""What the files of terminal, desktop and console games share: their format, score, win and milestones."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from longplay.producers import unhashed
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError

FORMAT = 1

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z")]
Text = Annotated[str, Meta(min_length=1)]
Template = Annotated[str, Meta(pattern=r"^[^\x00]*\Z")]  # Text that may have {slots} in it.
Environment = dict[Annotated[str, Meta(pattern=r"^\w+\Z")], Template]
Timeout = Annotated[float, Meta(gt=0, le=3600)]
_Weight = Annotated[float, Meta(ge=-1e12, le=1e12)]


class ScoreEntry(Struct, frozen=True):
    description: Text
    weights: Annotated[dict[str, _Weight], Meta(min_length=1)]
    constant: _Weight = 0


class WinEntry(Struct, frozen=True):
    stat: str
    at_least: _Weight | None = None
    at_most: _Weight | None = None


def read(path: Path, remedy: str) -> dict[str, Any]:
    """A TOML file's keys. `remedy` ends the error for one that cannot be read."""
    try:
        return tomlfile.parse(path.read_bytes(), dict, str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {remedy}") from None


def require_format(table: dict[str, Any], path: Path, kind: str) -> None:
    """Refuses a file of another format. Call it first: a later format's new keys are not mistakes."""
    if "format" not in table:
        raise UsageError(f"{path} has no `format`. {kind} starts with `format = {FORMAT}`.")
    if isinstance(table["format"], int) and table["format"] != FORMAT:
        raise UsageError(f"{path} has format {table['format']}. Upgrade Longplay, or write format {FORMAT}.")


def digest(file: Struct) -> str:
    """The hash that stands for a desktop or console file in its game's build."""
    return hashlib.sha256(msgspec.json.encode(unhashed.without(file))).hexdigest()[:12]


def name_for(file: Path) -> str:
    """The name of the game in a file that is about to be made."""
    if file.suffix != ".toml":
        raise UsageError(f"{file} is not a TOML file's name. End it with .toml.")
    return re.sub(r"[^a-z0-9]+", "-", file.stem.lower()).strip("-") or "game"


def create(file: Path, text: str) -> None:
    """Writes a new file. It never overwrites one."""
    try:
        with file.open("x", encoding="utf-8") as output:
            output.write(text)
    except FileExistsError:
        raise UsageError(f"{file} exists already. Choose another name, or remove it.") from None
