"""Folders of Parquet parts that any number of readers can query while one writer adds to them.

A DuckDB file would lock out every other process. A part never changes, so it needs no lock.
"""

import functools
import glob
import os
import shutil
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

import duckdb

from longplay.broker.system.disk import patiently, replacing

Row = tuple[int, str, str, str, str, int, int, str]  # The values of the columns below.
_COLUMNS = (
    'seq BIGINT, id VARCHAR, run VARCHAR, role VARCHAR, kind VARCHAR, v INTEGER, "at" BIGINT, data VARCHAR'
)
_SMALL_BYTES = 2**20
_MOST_SMALL_PARTS = 200


def quoted(path: Path) -> str:
    """The path for the inside of an SQL string that DuckDB reads as a pattern."""
    return glob.escape(str(path)).replace("'", "''")


class Parts:
    """The numbered Parquet files of one table.

    `link` names their current folder. Merging builds another, and moves the link in one step.
    On Windows, where a link takes a privilege, the folder itself has that name, and is swapped in two steps.
    """

    def __init__(self, link: Path) -> None:
        self._link = link

    def count(self) -> int:
        return len(list(self._link.glob("*.parquet")))

    def create(self) -> None:
        """Starts the table anew, with no rows."""
        self._switch_to(self._new_folder())
        self.add(0, [])  # A pattern that matches no file is an error.

    def add(self, number: int, rows: Sequence[Row]) -> None:
        write_part(self._link / f"{number:09}.parquet", rows)

    def drop_after(self, number: int) -> None:
        """Removes what a writer added before it died with its cursor unsaved."""
        for part in self._link.glob("*.parquet"):
            if int(part.name[:9]) > number:
                part.unlink()

    def merge_small(self) -> bool:
        """Merges the small parts into one, if there are many. Returns whether it did.

        A query that races with this may fail, but never misses a row or sees one twice.
        """
        parts = sorted(self._link.glob("*.parquet"))
        small = [part for part in parts if part.stat().st_size < _SMALL_BYTES]
        if len(small) <= _MOST_SMALL_PARTS:
            return False
        folder = self._new_folder()
        for part in set(parts) - set(small):
            os.link(part, folder / part.name)
        names = ", ".join(f"'{quoted(part)}'" for part in small)
        with _database().cursor() as db:
            merged = folder / f"{small[-1].name[:9]}-{uuid.uuid4().hex[:8]}.parquet"
            _copy(db, f"FROM read_parquet([{names}], hive_partitioning = false)", merged)
        return self._try_switch_to(folder)

    def _try_switch_to(self, folder: Path) -> bool:
        try:
            self._switch_to(folder)
        except PermissionError:
            if sys.platform != "win32" or not self._link.exists():
                raise
            shutil.rmtree(folder)  # Somebody's own query has a part open. The next flush tries again.
            return False
        return True

    def _new_folder(self) -> Path:
        folder = self._link.with_name(f".{self._link.name}-{uuid.uuid4().hex[:8]}")
        folder.mkdir(parents=True)
        return folder

    def _switch_to(self, folder: Path) -> None:
        if sys.platform == "win32":
            if self._link.exists():
                patiently(lambda: self._link.rename(f"{folder}-old"))
            patiently(lambda: folder.rename(self._link))
        else:
            if self._link.is_dir() and not self._link.is_symlink():  # A copy of the home made it a folder.
                shutil.rmtree(self._link)
            with replacing(self._link) as partial:
                partial.symlink_to(folder.name)
        for old in set(folder.parent.glob(f".{self._link.name}-*")) - {folder}:
            shutil.rmtree(old)


def write_part(path: Path, rows: Sequence[Row]) -> None:
    with _database().cursor() as db, replacing(path) as partial:
        db.execute(f"CREATE TEMPORARY TABLE part ({_COLUMNS})")
        with db.appender("part") as appender:
            appender.append_rows(rows)
        _copy(db, "SELECT * REPLACE (data::JSON AS data) FROM part", partial)


@functools.cache
def _database() -> duckdb.DuckDBPyConnection:
    """The process's one database for writing. Opening one costs more than writing a small part."""
    return duckdb.connect(config={"threads": 1})


def _copy(db: duckdb.DuckDBPyConnection, query: str, path: Path) -> None:
    db.execute(f"COPY ({query}) TO ? (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)", [str(path)])
