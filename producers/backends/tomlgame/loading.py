"""Reading a game's file."""

from pathlib import Path
from typing import Any

from longplay.producers.backends.tomlgame import definition as shape
from longplay.producers.backends.tomlgame.definition import Definition, Field, StepEntry, ToolEntry
from longplay.producers.backends.tomlgame.validation import in_file
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError

_NAMED: dict[str, Any] = {
    "fields": Field,
    "record": Field,
    "tools": ToolEntry,
    "arguments": shape.Argument,
    "reflexes": shape.ReflexEntry,
    "options": shape.Option,
    "routines": tuple[StepEntry, ...],
}
_TABLES: dict[str, type] = {
    "program": shape.Program,
    "fields": dict,
    "clock": shape.ClockEntry,
    "pause": shape.PauseEntry,
    "input": shape.InputEntry,
    "score": shape.ScoreEntry,
    "scenarios": shape.ScenarioEntry,
}


def read_table(path: Path) -> dict[str, Any]:
    try:
        return tomlfile.parse(path.read_bytes(), dict, str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the file's path.") from None


def read_definition(path: Path) -> Definition:
    table = read_table(path)
    if "format" not in table:  # The version first: a later format's new keys are not mistakes.
        raise UsageError(f"{path} has no `format`. A game's file starts with `format = {shape.FORMAT}`.")
    if isinstance(table["format"], int) and table["format"] != shape.FORMAT:
        raise UsageError(
            f"{path} has format {table['format']}. Upgrade Longplay, or write format {shape.FORMAT}."
        )
    _refuse_strays(table, path)
    _convert_entries(table, path, "")
    definition = tomlfile.convert(table, Definition, str(path))
    try:
        in_file.check(definition)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return definition


def _refuse_strays(table: dict[str, Any], path: Path) -> None:
    """In TOML, a key of the whole file that is written too far down belongs to the table above it."""
    for title, kind in _TABLES.items():
        own, part = getattr(kind, "__struct_fields__", ()), table.get(title)
        last = part[-1] if isinstance(part, list) and part else part
        for key, value in last.items() if isinstance(last, dict) else ():
            if key in Definition.__struct_fields__ and key not in own and not isinstance(value, dict):
                raise UsageError(f"{path}: `{key}` is under [{title}]. Move it above the first [table].")


def _convert_entries(table: dict[str, Any], path: Path, prefix: str) -> None:
    """Each named entry alone, since an error from the whole file would not say which of them it is in."""
    for key, kind in _NAMED.items():
        for name, entry in table[key].items() if isinstance(table.get(key), dict) else ():
            if isinstance(entry, dict):
                _convert_entries(entry, path, f"{prefix}{key}.{name}.")
            tomlfile.convert(entry, kind, f"{path}: `{prefix}{key}.{name}`")
