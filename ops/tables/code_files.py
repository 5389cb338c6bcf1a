"""The files that a projection's rows depend on, which are noted as its process reads them."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import longplay
from longplay.producers.game_files import libraries

_MOST_HASHED_BYTES = 4 * 2**20  # A larger file goes by its size and time.
_FOLDS = ("longplay.projections", "longplay.schemas")  # What a projection may build on.


class ChangedCodeError(BaseException):
    """A file is not as it was when a user last loaded it. No projection's `except Exception` hides this."""


def fingerprint(path: str) -> str:
    """A text that changes with the file. It is empty if that cannot be read."""
    try:
        found = Path(path).stat()
        if found.st_size > _MOST_HASHED_BYTES:
            return f"{found.st_size}@{found.st_mtime_ns}"
        return _hash(Path(path).read_bytes())
    except OSError:
        return ""


def are_unchanged(files: Mapping[str, str]) -> bool:
    return all(fingerprint(path) == known for path, known in files.items())


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class Tracker:
    """Notes the user's files that this process reads, and calls `on_new(path, fingerprint)` for each.

    It changes how the whole process imports, so it is for the process of one projection.
    If `allowed` is given, no module of the user's is run but those, as they were.
    """

    def __init__(self, on_new: Callable[[str, str], None], allowed: Mapping[str, str] | None) -> None:
        self.files: dict[str, str] = {}
        self._on_new, self._allowed = on_new, allowed
        self._not_users = [*libraries(), Path(longplay.__file__).resolve().parent]
        self._opened: dict[str, bool] | None = {}  # During the loading: whether each file was only read.

    def start(self) -> None:
        cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            """Python's cache of bytecode misses an edit of the same size within the same second."""
            if not self._is_users(loader.path):
                return cached_code(loader, name)
            source = loader.get_data(loader.path)
            self._note_module(str(Path(loader.path).absolute()), source)
            return loader.source_to_code(source, loader.path)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
        sys.addaudithook(self._note_opening)

    def loaded(self, projection: type, folders: Iterable[Path]) -> None:
        """Adds the class's own package, Longplay's folds, and the data in `folders` that loading it read."""
        opened, self._opened = self._opened or {}, None
        near = [folder.resolve() for folder in folders]
        for path, was_only_read in opened.items():
            is_near = any(map(Path(path).resolve().is_relative_to, near))
            if was_only_read and is_near and self._is_users(path) and Path(path).is_file():
                self.note(path)
        packages = (*_FOLDS, *{projection.__module__.partition(".")[0]} - {"longplay"})
        for name, module in list(sys.modules.items()):
            if any(f"{name}.".startswith(f"{package}.") for package in packages):
                self.note(getattr(module, "__file__", None) or "")

    def note(self, path: str, known: str | None = None) -> None:
        if path and path not in self.files:
            self.files[path] = fingerprint(path) if known is None else known
            self._on_new(path, self.files[path])

    def _note_module(self, path: str, source: bytes) -> None:
        found = _hash(source) if len(source) <= _MOST_HASHED_BYTES else fingerprint(path)
        if self._allowed is not None and self._allowed.get(path) != found:
            raise ChangedCodeError
        self.note(path, found)

    def _note_opening(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and self._opened is not None and isinstance(details[0], str | os.PathLike):
            path, is_read = str(Path(details[0]).absolute()), not details[2] & (os.O_WRONLY | os.O_RDWR)
            self._opened[path] = is_read and self._opened.get(path, True)

    def _is_users(self, path: str) -> bool:
        real = Path(path).resolve()
        return real.suffix != ".pyc" and not any(map(real.is_relative_to, self._not_users))
