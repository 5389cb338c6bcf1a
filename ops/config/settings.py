"""A run's settings: a TOML file, with the command line's flags on top."""

import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import Seed
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules
from longplay.schemas.script import Script
from longplay.schemas.text import from_file

Table = dict[str, Any]


class ModelChoice(ModelSettings, frozen=True):
    """A model as the user chose it, before its prices are looked up."""

    price: Annotated[str | None, Meta(description="As for `--price`.")] = None


class Settings(Struct, frozen=True):
    """What the user set for one run. The descriptions are printed in the manual."""

    model: Annotated[ModelChoice, Meta(description="The player's model settings.")]
    fallback: Annotated[ModelChoice | None, Meta(description="The same for a fallback model.")] = None
    scenario: Annotated[str | None, Meta(description="By default, the game's first.")] = None
    seed: Annotated[Seed | None, Meta(description="By default, the game's own.")] = None
    prompt: Annotated[str | None, Meta(description="A saved prompt, as `NAME` or `NAME@VERSION`.")] = None
    guide_images: Annotated[tuple[str, ...], Meta(description="Pictures for the guide; an assist.")] = ()
    odds: Annotated[str | None, Meta(description="A file from `longplay odds fit`.")] = None
    host: Annotated[str | None, Meta(description="The name of a waiting host, or `local`.")] = None
    display: Annotated[str | None, Meta(description="An X display. By default, a hidden one.")] = None
    game: Annotated[Table, Meta(description="The game's own settings, as for `--game-option`.")] = {}
    rules: Annotated[Table, Meta(description="The rules that differ from the game's defaults.")] = {}
    format: Annotated[Literal[1], Meta(description="The version of the file's format.")] = 1
    # Not a key of the file. It names the keys that the user set, such as `model.vision`.
    stated: frozenset[str] = frozenset()
    origin: str = "."  # Nor is this. It is the folder that the paths in an agent's command count from.
    script: Script | None = None  # Nor is this. Only `longplay run` gives it, to the player `rerun:RUN`.


class _RulesTable(Struct):
    """Checks the rules under their table's name, so that an error names `rules.KEY`."""

    rules: Rules


KEYS = tuple(name for name in Settings.__struct_fields__ if name not in ("stated", "origin", "script"))
TOP_KEYS = (*KEYS, *Rules.__struct_fields__, *ModelChoice.__struct_fields__)  # With the short forms.
_LONGEST_SEED_NUMBER = 19


def read_table(path: Path) -> Table:
    try:
        return tomlfile.parse(path.read_bytes(), Table, str(path))
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path | None) -> str:
    """The text of a file, or of standard input if there is no path."""
    try:
        return from_file(path.read_bytes() if path else sys.stdin.buffer.read())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path or 'The input'} is not UTF-8 text. Save it as UTF-8.") from None


def load(path: Path | None, flags: Table) -> Settings:
    """The settings of a file, if any, under the flags.

    `flags` have the names of the file's keys. None stands for a flag that was not given.
    """
    if path is None:
        return from_table({}, flags, "Settings", Path())
    settings = from_table(read_table(path), flags, str(path), path.parent)
    return settings if flags.get("model") else replace(settings, origin=str(path.parent))


def from_table(table: Table, flags: Table, name: str, folder: Path) -> Settings:
    """Like `load`, for a parsed file. Errors call it `name`, and its paths start at `folder`."""
    table = nested(table, name)
    if isinstance(images := table.get("guide_images"), list):
        table["guide_images"] = [_resolved(str(image), folder) for image in images]
    if isinstance(odds := table.get("odds"), str):
        table["odds"] = _resolved(odds, folder)

    given = {key: value for key, value in flags.items() if value is not None}
    for key, value in nested(given, name).items():
        table[key] = table.get(key, {}) | value if isinstance(value, dict) else value

    model = table.get("model", {})
    if "name" not in model:
        # Any other mistake is reported first, since it may be a misspelling of `name`.
        tomlfile.convert(table | {"model": model | {"name": ""}}, Settings, name)
        raise UsageError(
            "No model is named. Add --model, such as --model baseline:script or --model openai:NAME."
        )
    settings = tomlfile.convert(table, Settings, name)
    tomlfile.convert({"rules": settings.rules}, _RulesTable, name)
    stated = (f"{part}.{key}" for part in ("model", "fallback", "rules") for key in table.get(part, ()))
    return replace(settings, stated=frozenset(stated))


def _resolved(path: str, folder: Path) -> str:
    if path.startswith("~/"):
        return str(Path.home() / path[2:])
    return str(folder / path)


def nested(table: Table, name: str) -> Table:
    """The table with its short forms written out: each top-level rule or model setting moves to its table."""
    result: Table = {}
    for key, value in table.items():
        if key in ("model", "fallback") and isinstance(value, str):
            value = {"name": value}
        elif key in Rules.__struct_fields__:
            key, value = "rules", {key: value}
        elif key in ModelChoice.__struct_fields__ and key != "name":
            key, value = "model", {key: value}
        elif key not in KEYS:
            raise UsageError(f"{name}: {unknown('key', key, TOP_KEYS)}")
        if key in ("model", "fallback", "rules", "game"):
            if not isinstance(value, dict):
                raise UsageError(f"{name}: `{key}` must be a table. Write it as [{key}] with its keys below.")
            if twice := result.get(key, {}).keys() & value.keys():
                raise UsageError(f"{name}: `{min(twice)}` is set twice. Remove one.")
            value = result.get(key, {}) | value
        result[key] = value
    return result


def parse_assignments(assignments: list[str]) -> Table:
    """The values of KEY=VALUE flags. Each is read as TOML, or else taken as plain text."""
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


def flags_from(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The `flags` for `load`, out of all of a command's arguments by name, such as its `locals()`.

    An argument with the name of a setting sets that. Those that were not given, and all others, are left out.
    `rule` and `game_option` are lists of KEY=VALUE, or mappings.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    same_names = set(TOP_KEYS) - {"game", "name"}  # As arguments, these two name the game and a host.
    flags = {name: value for name, value in given.items() if name in same_names}
    if "seed" in given:
        flags["seed"] = _seed(given["seed"]) if isinstance(given["seed"], str) else given["seed"]
    if (images := given.get("guide_image")) is not None:
        flags["guide_images"] = [images] if isinstance(images, str) else images
    for name, key in (("rule", "rules"), ("game_option", "game")):
        if (values := given.get(name)) is not None:
            flags[key] = dict(values) if isinstance(values, Mapping) else parse_assignments(values)
    return flags


def _seed(text: str) -> int | str:
    """A seed is a number only if it reads the same as one: 7 is, and 007 is text."""
    is_number = text.isdecimal() and len(text) <= _LONGEST_SEED_NUMBER and str(int(text)) == text
    return int(text) if is_number else text
