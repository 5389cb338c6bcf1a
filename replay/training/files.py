"""A dataset on the disk: FILE.jsonl, with its pictures in FILE.images. It appears whole or not at all."""

import asyncio
import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from longplay.broker.system import disk
from longplay.replay.training import column_types, records
from longplay.replay.training.records import Record
from longplay.schemas.base import Picture
from longplay.schemas.errors import UsageError

_OPENING = msgspec.json.encode({"source": records.SOURCE, "run": ""}).removesuffix(b'"}')
_PICTURE = re.compile(rb'\.images/([0-9a-f]{2}/[0-9a-f]{64}\.\w+)"')


class DatasetFile(Struct):
    """What one file of a dataset holds. `bytes` is its size without the pictures."""

    path: str
    runs: int = 0
    rows: int = 0
    replies: int = 0
    pictures: int = 0
    bytes: int = 0


def check_target(path: Path, force: bool) -> None:
    """Raises UsageError unless a dataset can be written there, with nothing else lost."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UsageError(f"Cannot write {path}. Name a file in a folder that exists.")
    if (folder := _pictures_of(path)).exists() and not folder.is_dir():
        raise UsageError(f"The pictures would go to {folder}, which is no folder. Name another file.")
    if path.exists() and not (force or _is_dataset(path)):
        raise UsageError(f"{path} is not a dataset of Longplay's. Name another file, or add --force.")


def _is_dataset(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OPENING)) in (_OPENING, b"")


def _pictures_of(path: Path) -> Path:
    return path.with_suffix(".images")


class DatasetWriter:
    """Collects one file's records and pictures out of sight. `collecting` makes one."""

    def __init__(self, path: Path, leading: IO[bytes], others: IO[bytes], staged: Path) -> None:
        self.summary = DatasetFile(str(path))
        self._path, self._leading, self._others, self._staged = path, leading, others, staged
        self._folder = _pictures_of(path)
        self._pictures: set[str] = set()
        self._runs: set[str] = set()
        self._types: column_types.ColumnType = None

    def path_of(self, picture: Picture) -> str:
        """Where a picture will be, from the file's own folder."""
        return f"{self._folder.name}/{_name_of(picture)}"

    def has(self, picture: Picture) -> bool:
        return _name_of(picture) in self._pictures

    def add_picture(self, picture: Picture, data: bytes) -> None:
        name = _name_of(picture)
        (self._staged / name).parent.mkdir(parents=True, exist_ok=True)
        (self._staged / name).write_bytes(data)
        self._pictures.add(name)
        self.summary.pictures += 1

    def add(self, record: Record) -> None:
        before, self._types = self._types, column_types.widened(self._types, record)
        (self._others if self._types == before else self._leading).write(msgspec.json.encode(record) + b"\n")
        self._runs.add(record["run"])
        self.summary.runs = len(self._runs)
        self.summary.rows += 1
        self.summary.replies += len(record["turns"])

    def fits_types_of(self, other: "DatasetWriter") -> bool:
        """Whether `datasets` reads this file unchanged by the types that it infers from the other."""
        self._leading.seek(0)
        widening = map(msgspec.json.decode, self._leading)
        return all(column_types.widened(other._types, record) == other._types for record in widening)

    def lines(self, has_pictures: bool) -> Iterator[bytes]:
        """The file's lines. `has_pictures` is of the whole dataset, so that its files have one form."""
        for spool in (self._leading, self._others):
            spool.seek(0)
            for line in spool:
                if not has_pictures:
                    line = msgspec.json.encode(records.as_text(msgspec.json.decode(line))) + b"\n"
                self.summary.bytes += len(line)
                yield line

    def place_pictures(self) -> list[Path]:
        """Moves the pictures into their folder. Returns those that only the file being replaced names."""
        for name in self._pictures:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._staged / name).replace(self._folder / name)
        if not (self._path.exists() and _is_dataset(self._path)):
            return []
        with self._path.open("rb") as old:
            named = {name.decode() for line in old for name in _PICTURE.findall(line)}
        return [self._folder / name for name in named - self._pictures]


def _name_of(picture: Picture) -> str:
    """A picture's path in its folder. It has a subfolder, since hosts of datasets limit a folder's files."""
    suffix = re.sub(r"\W", "", picture.media_type.rpartition("/")[2], flags=re.ASCII)[:8] or "image"
    return f"{picture.blob.sha256[:2]}/{picture.blob.sha256}.{suffix}"


@contextlib.contextmanager
def collecting(path: Path) -> Iterator[DatasetWriter]:
    """A writer whose scratch files lie beside `path`, and are gone when the block ends."""
    disk.remove_abandoned(_pictures_of(path))
    with (
        tempfile.TemporaryFile(dir=path.parent) as leading,
        tempfile.TemporaryFile(dir=path.parent) as others,
        disk.scratch(_pictures_of(path)) as staged,
    ):
        yield DatasetWriter(path, leading, others, staged)


async def publish(writers: list[DatasetWriter]) -> None:
    """Puts the files in place, once all of them are written."""
    has_pictures = any(writer.summary.pictures for writer in writers)
    with contextlib.ExitStack() as stack:
        for writer in writers:
            file = stack.enter_context(disk.writing(Path(writer.summary.path)))
            for line in writer.lines(has_pictures):
                file.write(line)
                await asyncio.sleep(0)  # Ctrl-C must get through.
            file.flush()
        unused = [picture for writer in writers for picture in writer.place_pictures()]
    for picture in unused:
        picture.unlink(missing_ok=True)
    for folder in (*{one.parent for one in unused}, *{one.parent.parent for one in unused}):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
