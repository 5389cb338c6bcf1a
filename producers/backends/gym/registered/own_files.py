"""Finding the user's own files that an environment is made of, as a trial plays it."""

import os
import sys
from pathlib import Path
from typing import Any

from longplay.producers import game_files
from longplay.producers.backends.gym.registered.making import Recipe

MODEL_FACING = False
_NO_DATA = (".py", ".pyc", ".egg-info", ".dist-info")  # Endings of files and of folders.


class FileWatch:
    """Notes what this process imports and opens from now on. It cannot see what compiled code opens."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._earlier = recipe, set(sys.modules)
        self._read: set[str] = set()
        self._written: set[str] = set()
        sys.addaudithook(self._note)

    def modules(self) -> tuple[str, ...]:
        """The files of the modules that pip did not install, and that are not Python's or Longplay's."""
        names = (name for name in sys.modules.keys() - self._earlier if name.split(".")[0] != "longplay")
        files = (getattr(sys.modules[name], "__file__", None) for name in names)
        paths = _own({file for file in files if isinstance(file, str)})
        return tuple(map(str, sorted(paths, key=lambda path: (len(path.parts), path))))

    def data(self) -> tuple[str, ...]:
        """The other files that it read, and did not write."""
        return tuple(map(str, sorted(self._data_among(self._read) - self._data_among(self._written))))

    def has_written(self) -> bool:
        return bool(self._data_among(self._written))

    def _data_among(self, files: set[str]) -> set[Path]:
        """Those in the working folder or beside its modules, if it has any, or where an option points."""
        folder, modules = Path(self._recipe.folder), list(map(Path, self.modules()))
        places = [folder, *(module.parent for module in modules)] if modules else []
        texts = (value for value in self._recipe.options.values() if isinstance(value, str))
        named = (folder / os.path.expanduser(text) for text in texts if text)  # noqa: PTH111 - It never raises.
        places += filter(os.path.exists, named)
        return {path for path in _own(files.copy()) if any(_is_data_in(place, path) for place in places)}

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            file, _, flags = arguments
            noted = self._written if flags & (os.O_WRONLY | os.O_RDWR) else self._read
            noted.add(str(Path(os.fsdecode(file)).absolute()))


def _own(files: set[str]) -> set[Path]:
    libraries = [*game_files.libraries(), Path(game_files.__file__).resolve().parent]
    paths = {Path(file).resolve() for file in files if os.path.isfile(file)}  # noqa: PTH113 - It never raises.
    return {path for path in paths if not any(map(path.is_relative_to, libraries))}


def _is_data_in(place: Path, path: Path) -> bool:
    """Hidden files and folders hold keys and caches, which make no other game."""
    place = place.resolve()
    if not path.is_relative_to(place):
        return False
    return not any(part.startswith(".") or part.endswith(_NO_DATA) for part in path.relative_to(place).parts)
