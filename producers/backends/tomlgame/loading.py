"""Reading a game's file."""

from pathlib import Path
from typing import Any

from longplay.producers.backends import game_file
from longplay.producers.backends.fields import loading
from longplay.producers.backends.fields.definition import MemoryField, ScenarioEntry
from longplay.producers.backends.tomlgame import definition as shape
from longplay.producers.backends.tomlgame.definition import Definition, Field, StepEntry, ToolEntry
from longplay.producers.backends.tomlgame.validation import in_file
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError

MODEL_FACING = False
# The tables whose keys the author chooses, and the type of each entry.
_NAMED: dict[str, Any] = {
    "fields": Field,
    "record": MemoryField,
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
    "screen": shape.ScreenEntry,
    "clock": shape.ClockEntry,
    "pause": shape.PauseEntry,
    "input": shape.InputEntry,
    "score": game_file.ScoreEntry,
    "scenarios": ScenarioEntry,
}


def read_table(path: Path) -> dict[str, Any]:
    return game_file.read(path, "Check the file's path.")


def read_definition(path: Path) -> Definition:
    """A game's file, parsed and checked. Raises UsageError at the first mistake."""
    table = read_table(path)
    game_file.require_format(table, path, "A game's file")
    loading.refuse_strays(table, path, Definition, _TABLES)
    loading.convert_entries(table, path, _NAMED)
    definition = tomlfile.convert(table, Definition, str(path))
    try:
        in_file.check(definition)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return definition
