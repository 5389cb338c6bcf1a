"""A game's data file, with an owner's corrections laid over it."""

import hashlib
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec

from longplay.producers.backends import game_file

MODEL_FACING = False


def table(package: str, corrections: Path | None = None) -> dict[str, Any]:
    """The package's data.toml. Tables are merged key by key, and any other value is replaced whole."""
    shipped = tomllib.loads(resources.files(package).joinpath("data.toml").read_text(encoding="utf-8"))
    if corrections is None:
        return shipped
    changes = game_file.read(corrections, "Correct `corrections` in [game].")
    merged: dict[str, Any] = _merged(shipped, changes)
    return merged


def digest(data: msgspec.Struct) -> str:
    """A hash for the game's build, so that runs with other data are not taken for the same benchmark."""
    return hashlib.sha256(msgspec.json.encode(data, order="sorted")).hexdigest()[:12]


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
