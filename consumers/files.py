"""Derived files: written whole or not at all, and safe to delete."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from longplay.broker.log import Log

T = TypeVar("T")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if all goes well."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: Path, into: type[T]) -> T | None:
    """A snapshot, or None if it is missing or of another shape: the log will make it again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=into)
    except (FileNotFoundError, ValueError):
        return None


def save(path: Path, state: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.encode(state))


async def still_at(log: Log, seq: int, event_id: str) -> bool:
    """Whether a cursor still points into this log. The event there may have been archived."""
    if seq == 0:
        return True
    event = await log.at(seq)
    return event.id == event_id if event else await log.last_seq() >= seq
