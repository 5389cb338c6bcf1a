"""A run's settings: a TOML file, with the command line's flags on top."""

import sys
import tomllib
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import Seed
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules
from longplay.schemas.text import from_file


class ModelChoice(ModelSettings, frozen=True):
    price: str | None = None  # As for --price.


class Settings(Struct, frozen=True):
    model: ModelChoice
    fallback: ModelChoice | None = None
    scenario: str | None = None
    seed: Seed | None = None
    prompt: str | None = None
    guide_images: tuple[str, ...] = ()
    odds: str | None = None
    host: str | None = None
    display: str | None = None
    game: dict[str, Any] = {}
    rules: dict[str, Any] = {}  # Only those that the user set. The rest depend on the game.
    format: Literal[1] = 1
    stated: frozenset[str] = frozenset()  # Not a key. It names those that were set, such as `model.vision`.


KEYS = tuple(name for name in Settings.__struct_fields__ if name != "stated")


def read_table(path: Path) -> dict[str, Any]:
    try:
        return tomlfile.parse(path.read_bytes(), dict[str, Any], str(path))
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path | None) -> str:
    """A text file, or else standard input."""
    try:
        return from_file(path.read_bytes() if path else sys.stdin.buffer.read())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path or 'The input'} is not UTF-8 text. Save it as UTF-8.") from None


def load(path: Path | None, flags: dict[str, Any]) -> Settings:
    """`flags` have the names of the file's keys. None stands for a flag that was not given."""
    if path is None:
        return from_table({}, flags, "Settings", Path())
    return from_table(read_table(path), flags, str(path), path.parent)


def from_table(table: dict[str, Any], flags: dict[str, Any], name: str, folder: Path) -> Settings:
    """As `load`, from a file's table. Errors call it `name`, and its paths count from `folder`."""
    table = _sorted(table, name)
    if isinstance(images := table.get("guide_images"), list):
        table["guide_images"] = [str(folder / _expanded(str(image))) for image in images]
    if isinstance(odds := table.get("odds"), str):
        table["odds"] = str(folder / _expanded(odds))
    for key, value in _sorted({k: v for k, v in flags.items() if v is not None}, name).items():
        table[key] = table.get(key, {}) | value if isinstance(value, dict) else value
    if "name" not in table.get("model", {}):
        tomlfile.convert(table | {"model": table.get("model", {}) | {"name": ""}}, Settings, name)
        raise UsageError(
            "No model is named. Add --model, such as --model baseline:script or --model openai:NAME."
        )
    settings = tomlfile.convert(table, Settings, name)
    tomlfile.convert({"rules": settings.rules}, _RulesTable, name)
    stated = (f"{part}.{key}" for part in ("model", "fallback", "rules") for key in table.get(part, ()))
    return replace(settings, stated=frozenset(stated))


def _expanded(path: str) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else Path(path)


class _RulesTable(Struct):
    rules: Rules


def _sorted(table: dict[str, Any], name: str) -> dict[str, Any]:
    """Moves a rule or a model setting at the top level, where the flags put them, into its table."""
    result: dict[str, Any] = {}
    for key, value in table.items():
        if key in ("model", "fallback") and isinstance(value, str):
            value = {"name": value}
        elif key in Rules.__struct_fields__:
            key, value = "rules", {key: value}
        elif key in ModelChoice.__struct_fields__ and key != "name":
            key, value = "model", {key: value}
        elif key not in KEYS:
            known = (*KEYS, *Rules.__struct_fields__, *ModelChoice.__struct_fields__)
            raise UsageError(f"{name}: {unknown('key', key, known)}")
        if key in ("model", "fallback", "rules", "game"):
            if not isinstance(value, dict):
                raise UsageError(f"{name}: `{key}` must be a table. Write it as [{key}] with its keys below.")
            if twice := result.get(key, {}).keys() & value.keys():
                raise UsageError(f"{name}: `{min(twice)}` is set twice. Remove one.")
            value = result.get(key, {}) | value
        result[key] = value
    return result


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """KEY=VALUE flags, with each value as in TOML, or else as plain text."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"{assignment!r} has no value. Write it as KEY=VALUE.")
        try:
            values[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key.strip()] = text
    return values
