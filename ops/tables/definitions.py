"""What a kept table is made of. The home keeps that apart from the log, which never names code to run."""

import hashlib
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longplay.broker.system import disk
from longplay.ops.config.home import Home
from longplay.ops.run.choosing import RunChoice
from longplay.schemas.errors import UsageError

_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,62}"
_PREFIX = "table-"  # Windows reserves some names for devices.


class Copy(Struct, frozen=True, omit_defaults=True):
    """The source of a class from a notebook or a script, with all that it uses."""

    source: str
    script: str = ""  # The script's path.
    names: tuple[str, ...] = ()  # Those that were copied.
    digest: str = ""  # Of the script's statements that define them.


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where a projection is. `name` is as `--projection` takes it, or a class in `module` or `copy`."""

    name: str
    module: str = ""
    copy: Copy | None = None
    rules: dict[str, Any] = {}
    folder: str = "."  # Where the command was given.
    import_path: tuple[str, ...] = ()  # The user's own folders on Python's path at that time.

    @property
    def label(self) -> str:
        if self.copy:
            return f"{self.name}, copied from {self.copy.script or 'a notebook'}"
        return f"{self.module}:{self.name}" if self.module else self.name

    @property
    def key(self) -> str:
        """It changes with what is named. Which files that leads to is known only once it is loaded."""
        return digest_of([self.name, self.module, self.copy, self.rules])


class Definition(Struct, frozen=True):
    """A projection and its runs: those of the home that `choice` takes, and those in the export `files`."""

    origin: Origin
    choice: RunChoice | None
    files: tuple[str, ...] = ()
    format: int = 1

    @property
    def selection(self) -> str:
        """Its runs in words."""
        return ", ".join([*self.files, *([self.choice.label] if self.choice else [])])


def digest_of(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


def checked_name(name: str) -> str:
    """The name in small letters, since SQL does not tell them from capitals."""
    if not re.fullmatch(_NAME, name):
        raise UsageError(
            f"{name!r:.80} cannot name a table. Use up to 63 letters, digits and '_', starting with a letter."
        )
    return name.lower()


class Definitions:
    """The definitions of a home's kept tables, by name."""

    def __init__(self, home: Home) -> None:
        self._folder = home.kept_tables

    def names(self) -> list[str]:
        names = (path.stem.removeprefix(_PREFIX) for path in self._folder.glob(f"{_PREFIX}*.json"))
        return sorted(name for name in names if re.fullmatch(_NAME, name) and name == name.lower())

    def get(self, name: str) -> Definition | None:
        path = self._path(name)
        try:
            definition = msgspec.json.decode(disk.patiently(path.read_bytes), type=Definition)
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise UsageError(
                f"{path} is damaged ({error}). Use `longplay tables --drop {name}`, and make the table again."
            ) from None
        if definition.format != 1:
            raise UsageError(f"{path} was written by a newer Longplay. Upgrade Longplay.")
        return definition

    def save(self, name: str, definition: Definition) -> None:
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        disk.write_whole(self._path(name), msgspec.json.format(msgspec.json.encode(definition)) + b"\n")

    def delete(self, name: str) -> None:
        disk.patiently(lambda: self._path(name).unlink(missing_ok=True))

    def _path(self, name: str) -> Path:
        return self._folder / f"{_PREFIX}{name}.json"
