"""Reading a game's file."""

from pathlib import Path
from typing import Any

from longplay.producers.backends import game_file
from longplay.producers.backends.tomlgame import definition as shape
from longplay.producers.backends.tomlgame.definition import Definition, Field, StepEntry, ToolEntry
from longplay.producers.backends.tomlgame.validation import in_file
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError

MODEL_FACING = False
# The tables whose keys the author chooses, and the type of each entry.
_NAMED: dict[str, Any] = {
    "fields": Field,
    "record": Field,
    "tools": ToolEntry,
    "arguments": shape.Argument,
    "reflexes": shape.ReflexEntry,
    "options": shape.Option,
    "routines": tuple[StepEntry, ...],
}
# The tables under which a key of the whole file is easily written by mistake.
_TABLES: dict[str, type] = {
    "program": shape.Program,
    "fields": dict,
    "clock": shape.ClockEntry,
    "pause": shape.PauseEntry,
    "input": shape.InputEntry,
    "score": game_file.ScoreEntry,
    "scenarios": shape.ScenarioEntry,
}


def read_table(path: Path) -> dict[str, Any]:
    return game_file.read(path, "Check the file's path.")


def read_definition(path: Path) -> Definition:
    """A game's file, parsed and checked. Raises UsageError at the first mistake."""
    table = read_table(path)
    game_file.require_format(table, path, "A game's file")
    _refuse_strays(table, path)
    _convert_entries(table, path, "")
    definition = tomlfile.convert(table, Definition, str(path))
    try:
        in_file.check(definition)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return definition


def _refuse_strays(table: dict[str, Any], path: Path) -> None:
    """Refuses a key of the whole file that is written too far down, where TOML gives it to a table."""
    for title, kind in _TABLES.items():
        part = table.get(title)
        if isinstance(part, list) and part:
            part = part[-1]
        own = getattr(kind, "__struct_fields__", ())
        for key, value in _entries(part):
            if key in Definition.__struct_fields__ and key not in own and not isinstance(value, dict):
                raise UsageError(f"{path}: `{key}` is under [{title}]. Move it above the first [table].")


def _convert_entries(table: dict[str, Any], path: Path, prefix: str) -> None:
    """Converts each named entry alone, since an error from the whole file would not say which it is in."""
    for key, kind in _NAMED.items():
        for name, entry in _entries(table.get(key)):
            if isinstance(entry, dict):
                _convert_entries(entry, path, f"{prefix}{key}.{name}.")
            tomlfile.convert(entry, kind, f"{path}: `{prefix}{key}.{name}`")


def _entries(value: Any) -> list[tuple[str, Any]]:
    """The entries of a table. Anything else has none, and is refused when the whole file is converted."""
    return list(value.items()) if isinstance(value, dict) else []
