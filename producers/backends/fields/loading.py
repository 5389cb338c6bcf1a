"""Errors that name the right key, for a file that is about to be converted as a whole."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError

MODEL_FACING = False


def refuse_strays(table: dict[str, Any], path: Path, whole: type[Struct], tables: Mapping[str, type]) -> None:
    """Refuses a key of the whole file that is written too far down, where TOML gives it to a table."""
    for title, kind in tables.items():
        part = table.get(title)
        if isinstance(part, list) and part:
            part = part[-1]
        own = getattr(kind, "__struct_fields__", ())
        for key, value in _entries(part):
            if key in whole.__struct_fields__ and key not in own and not isinstance(value, dict):
                raise UsageError(f"{path}: `{key}` is under [{title}]. Move it above the first [table].")


def convert_entries(table: dict[str, Any], path: Path, named: Mapping[str, Any], prefix: str = "") -> None:
    """Converts each named entry alone, since an error from the whole file would not say which it is in."""
    for key, kind in named.items():
        for name, entry in _entries(table.get(key)):
            if isinstance(entry, dict):
                convert_entries(entry, path, named, f"{prefix}{key}.{name}.")
            tomlfile.convert(entry, kind, f"{path}: `{prefix}{key}.{name}`")


def _entries(value: Any) -> list[tuple[str, Any]]:
    """The entries of a table. Anything else has none, and is refused when the whole file is converted."""
    return list(value.items()) if isinstance(value, dict) else []
