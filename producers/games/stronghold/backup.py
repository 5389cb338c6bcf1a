"""Keeping the owner's saves as they were, whichever name the game's dialog writes to."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

logger = logging.getLogger("longplay")


class SaveBackup:
    """Copies of the owner's saves. One is copied again only if it has changed."""

    def __init__(self, saves: Path, copies: Path) -> None:
        self._saves, self._copies = saves, copies
        self._copied: dict[Path, tuple[int, int] | None] = {}

    @contextmanager
    def guarding(self, ours: str) -> Iterator[None]:
        """Afterwards, puts back each save that changed, and removes new ones with `ours` in their names."""
        before = {path: _stamp(path) for path in self._saves.glob("*.sav") if path.is_file()}
        self._copies.mkdir(exist_ok=True)
        for path, stamp in before.items():
            if stamp != self._copied.get(path):
                shutil.copy2(path, self._copies / path.name)
        self._copied = before
        try:
            yield
        finally:
            for path, stamp in before.items():
                if stamp != _stamp(path):
                    logger.warning("The game wrote over %s, which is being put back.", path)
                    draft = shutil.copy2(self._copies / path.name, path.with_suffix(".longplay"))
                    Path(draft).replace(path)
            for path in set(self._saves.glob(f"*{ours}*.sav")) - before.keys():
                path.unlink()


def _stamp(path: Path) -> tuple[int, int] | None:
    """A file's size and time, which tell whether it has changed. None if it is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
