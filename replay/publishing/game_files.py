"""The files of a user's own game, as a bundle holds them."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from longplay.broker.source import Source
from longplay.projections import benchmark
from longplay.schemas.events import RunStarted
from longplay.schemas.game import GameFile

FOLDER = "game"


async def write(originals: Iterable[Source], scrubbed: Iterable[Source], top: Path) -> list[str]:
    """Writes the files that the scrubbed logs hold, and returns the names of those that are not as played.

    If the runs had different files, each set gets a folder of its own, named by its hash.
    """
    sets: dict[str, tuple[GameFile, ...]] = {}
    incomplete = set()
    for original, log in zip(originals, scrubbed, strict=True):
        played, files = await _files_of(original), await _files_of(log)
        incomplete |= {file.name for file in files if file.text is None or file not in played}
        if files:
            sets.setdefault(benchmark.of_files(files), files)
    for digest, files in sets.items():
        folder = top / FOLDER / digest if len(sets) > 1 else top / FOLDER
        for file in files:
            if file.text is not None:
                path = folder / _harmless(file.name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.text.encode())
    return sorted(incomplete)


async def _files_of(log: Source) -> tuple[GameFile, ...]:
    async with contextlib.aclosing(log.events("story")) as story:
        async for event in story:
            if isinstance(event.data, RunStarted):
                return event.data.game.files
    return ()


def _harmless(name: str) -> PurePosixPath:
    """A name from a log as a path that stays within its folder, and that every system takes."""
    parts = (re.sub(r"[^\w .+-]|^\.|[ .]$", "_", part) for part in name.split("/"))
    return PurePosixPath(*(part or "_" for part in parts))
