"""Snapshots: files that are derived from the log, written whole or not at all, and safe to delete."""

import functools
import logging
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from longplay.broker.system.disk import patiently, replacing

T = TypeVar("T")
_failing: set[Path] = set()  # Folders that have been warned of, until a write succeeds.


def load(path: Path, into: type[T]) -> T | None:
    """A snapshot, or None if it is missing or of another shape: the log will make it again."""
    try:
        return msgspec.json.decode(patiently(path.read_bytes), type=into)
    except (FileNotFoundError, ValueError):
        return None


def save(path: Path, state: object) -> None:
    """Writes the state as JSON, unless it is bytes already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(state if isinstance(state, bytes) else msgspec.json.encode(state))


def try_save(path: Path, state: object) -> bool:
    """Saves, or else warns and returns False. The owner of a cache must go on when the disk is full."""
    try:
        save(path, state)
    except OSError as error:
        if path.parent not in _failing:
            _failing.add(path.parent)
            logging.getLogger("longplay").warning("Going on without saving %s: %s", path, error)
        return False
    _failing.discard(path.parent)
    return True


@functools.cache
def edition(shape: type) -> str:
    """A hash for a snapshot's name. It changes with any field or `version` in `shape`, however deep."""
    versions: dict[type, str] = {}
    waiting: list[object] = [msgspec.inspect.type_info(shape)]
    while waiting:
        match part := waiting.pop():
            case msgspec.inspect.StructType(cls=struct, fields=fields):
                if struct not in versions:
                    versions[struct] = str(getattr(struct, "version", ""))
                    waiting += fields
            case msgspec.Struct():
                waiting += msgspec.structs.astuple(part)
            case tuple():
                waiting += part
    return f"{zlib.crc32(msgspec.json.encode([list(versions.values()), msgspec.json.schema(shape)])):08x}"
