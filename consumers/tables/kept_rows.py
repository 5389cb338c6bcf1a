"""The stored rows of a kept table, and its view.

Parts are only added, so a reader needs no lock. A part holds all the rows of each run in it, as JSON, and
the view takes each run from its newest part.
"""

import hashlib
import itertools
import json
import shutil
from pathlib import Path

import duckdb
from msgspec import Struct

from longplay.broker import snapshots
from longplay.broker.system import disk
from longplay.consumers.tables import column_types as types
from longplay.consumers.tables import views_file
from longplay.consumers.tables.column_types import Columns
from longplay.consumers.tables.parts import Parts, Row, quoted, write_part
from longplay.consumers.tables.result_rows import MOST_COLUMNS, TOO_WIDE, stored_key
from longplay.schemas.text import one_line

_VERSION = 1
_PART_BYTES = 8 * 2**20
_MOST_PARTS = 100
_SPARE_BYTES = 16 * 2**20  # Of rows that newer ones have replaced.
_NEWEST = 'QUALIFY seq = max(seq) OVER (PARTITION BY run) ORDER BY "at", run, v'
UNFINISHED = "It is not up to date. Run `longplay tables`."


class RunRows(Struct, frozen=True, omit_defaults=True):
    """What a table has of one run."""

    stamp: str  # It changes whenever the run does.
    started_at: int = 0
    columns: Columns = {}
    count: int = 0
    size: int = 0
    digest: str = ""
    failure: str = ""  # Why the run has no rows.


class Code(Struct):
    """What tells one version of a projection from another."""

    key: str = ""  # A hash of how the table's definition names it.
    files: dict[str, str] = {}  # The hash of each file that it was loaded from, by path.


class State(Struct):
    """What is known of a table's parts. It is saved after them, so any past `part` are to be dropped."""

    version: int = _VERSION
    code: Code | None = None  # What made the rows.
    declared: Columns = {}
    selection: str = ""  # A hash of the choice of runs.
    runs: dict[str, RunRows] = {}
    problem: str = UNFINISHED  # Why the table cannot be read, other than a run's failure.
    stuck: Code | None = None  # Code that hung or took too much memory. It is not tried again unasked.
    part: int = 0
    part_count: int = 0
    stored_bytes: int = 0

    def columns(self) -> Columns:
        """The annotated columns, and then the others as the runs have them, oldest run first."""
        columns = dict(self.declared)
        in_order = sorted(self.runs.items(), key=lambda item: (item[1].started_at, item[0]))
        for more, _ in itertools.groupby(run.columns for _, run in in_order):
            types.widen(columns, more)
        return columns

    def refusal(self) -> str:
        """Why the table cannot be read, with the remedy. It is empty if the table is whole."""
        if self.problem:
            return self.problem
        if failed := sorted(name for name, run in self.runs.items() if run.failure):
            others = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
            return (
                f"Its projection failed on run {failed[0]}{others}: {self.runs[failed[0]].failure}. "
                "Correct that, or choose other runs."
            )
        return f"{TOO_WIDE}." if len(self.columns()) > MOST_COLUMNS else ""


class _VersionedParts(Parts):
    """Parts whose `seq` is the part's number, `v` a chunk's place in its run, and `data` the chunk's rows."""

    def keep_newest(self, number: int) -> bool:
        """Merges them all, without the rows that were replaced. Returns whether it did."""
        folder = self._new_folder()
        with duckdb.connect(config={"threads": 1, "temp_directory": str(folder / "spill")}) as db:
            parts = f"read_parquet('{quoted(self._link)}/*.parquet', hive_partitioning = false)"
            newest = f"FROM {parts} WHERE (run, seq) IN (SELECT (run, max(seq)) FROM {parts} GROUP BY run)"
            options = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 2048"
            db.execute(f"COPY ({newest}) TO ? ({options})", [str(folder / f"{number:09}-merged.parquet")])
        return self._try_switch_to(folder)


class KeptRows:
    """One kept table under the `folder` of the tables. Its one writer holds the file `lock`."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name, self._tables = name, folder
        self.folder = views_file.kept_folder(folder, name)
        self.lock = self.folder.with_suffix(".lock")
        self.snapshots = self.folder / "snapshots"
        self._parts = _VersionedParts(self.folder / "rows")
        self._waiting: dict[str, list[str]] = {}
        self._waiting_bytes = 0
        self.state = State()

    def load(self) -> State:
        """Reads what the last writer left. It changes nothing, so it needs no lock."""
        saved = snapshots.load(self.folder / "state.json", State)
        self.state = saved if saved and saved.version == _VERSION else State()
        return self.state

    def open(self) -> State:
        """Goes on from the last writer, or starts anew if a part is missing."""
        self._parts.drop_after(self.load().part)
        if self.state.part_count != self._parts.count():
            self.state = State()
        return self.state

    def restart(self, code: Code, declared: Columns) -> None:
        """Empties the table, for rows by other code."""
        self.state = State(selection=self.state.selection)
        self._waiting, self._waiting_bytes = {}, 0
        self.save()
        shutil.rmtree(self.snapshots, ignore_errors=True)
        self._parts.create()
        self.state.code, self.state.declared = code, declared
        self.save()

    def put(self, run: str, rows: RunRows, chunks: list[str]) -> None:
        """Replaces a run's rows, by the next `save` at the latest."""
        old = self.state.runs.get(run)
        if not old or (old.digest, old.started_at) != (rows.digest, rows.started_at):
            self._waiting[run] = chunks
            self._waiting_bytes += rows.size
        self.state.runs[run] = rows
        if self._waiting_bytes > _PART_BYTES:
            self.save()

    def remove(self, run: str) -> None:
        del self.state.runs[run]
        self._waiting[run] = []
        (self.snapshots / run).unlink(missing_ok=True)

    def save(self) -> None:
        """Stores the waiting rows. No reader sees them through a view of other types."""
        self.folder.mkdir(parents=True, exist_ok=True)
        state = self.state
        refusal = state.refusal()
        if refusal or (self._waiting and not self._marker().exists()):
            self._show(refusal or UNFINISHED)
        if self._waiting:
            self._add_part()
        state.part_count = self._parts.count()
        snapshots.save(self.folder / "state.json", state)
        if not refusal:
            self._show("")

    def delete(self) -> None:
        (self.folder / views_file.NAME).unlink(missing_ok=True)
        views_file.write(self._tables)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def view(self, refusal: str) -> str:
        """The SQL of the table's view. With a `refusal`, it has the same columns, and reading it fails."""
        columns = dict(itertools.islice(self.state.columns().items(), MOST_COLUMNS))
        names = _sql_names(columns)
        if refusal:
            error = f"error({_text(self.complaint(refusal))})"
            kinds = {"run": types.VARCHAR} | {names[name]: kind for name, kind in columns.items()}
            cells = (f"{error}::{types.sql(kind)} AS {name}" for name, kind in kinds.items())
            query = f"SELECT {', '.join(cells)} WHERE {error}"
        else:
            query = self._query(columns, names)
        return f"CREATE OR REPLACE VIEW {types.identifier(self.name)} AS\n{query};\n"

    def complaint(self, refusal: str) -> str:
        return one_line(f"The table {self.name} cannot be read. {refusal}", 1000)

    def _query(self, columns: Columns, names: dict[str, str]) -> str:
        fields = {stored_key(name): kind for name, kind in columns.items()} or {"none": types.NULL}
        row = _text(json.dumps(types.sql(types.list_of(types.ColumnType("STRUCT", fields=fields)))))
        cells = (f"cells.{types.identifier(stored_key(name))} AS {names[name]}" for name in columns)
        files = f"['{quoted(self._marker())}', '{quoted(self.folder)}/rows/*.parquet']"
        return (
            f"SELECT {', '.join(['run', *cells])} FROM (\n"
            f"    SELECT run, unnest(from_json(data, {row})) AS cells\n"
            f"    FROM (FROM read_parquet({files}, hive_partitioning = false) {_NEWEST})\n"
            ")"
        )

    def _marker(self) -> Path:
        """An empty part that the view needs, and that exists only while the view is true of the rows.

        So a connection that loaded the view earlier gets an error, which shows this name.
        """
        shape = hashlib.sha256(repr(self.state.columns()).encode()).hexdigest()[:12]
        return self.folder / f"if-missing-run-longplay-tables-and-load-its-views-again.{shape}"

    def _show(self, refusal: str) -> None:
        """Makes readers see the rows, or else the `refusal`."""
        marker = None if refusal else self._marker()
        if marker and not marker.exists():
            write_part(marker, [])
        views_file.write_if_changed(self.folder / views_file.NAME, self.view(refusal))
        views_file.write(self._tables)
        for old in set(self.folder.glob("if-missing-*")) - {marker}:
            disk.patiently(old.unlink)

    def _add_part(self) -> None:
        state = self.state
        state.part += 1
        rows: list[Row] = []
        for run, chunks in self._waiting.items():
            started_at = state.runs[run].started_at if run in state.runs else 0
            rows += [(state.part, "", run, "", "", *place) for place in _placed(chunks, started_at)]
            state.stored_bytes += sum(map(len, chunks))
        self._parts.add(state.part, rows)
        self._waiting, self._waiting_bytes = {}, 0
        needed = sum(run.size for run in state.runs.values())
        is_wasteful = state.stored_bytes > 2 * needed + _SPARE_BYTES or self._parts.count() > _MOST_PARTS
        if is_wasteful and self._parts.keep_newest(state.part):
            state.stored_bytes = needed


def _placed(chunks: list[str], started_at: int) -> list[tuple[int, int, str]]:
    """A run with no rows has an empty chunk, which hides its older ones."""
    return [(place, started_at, chunk) for place, chunk in enumerate(chunks or ["[]"])]


def _sql_names(columns: Columns) -> dict[str, str]:
    """Each column's quoted name. One that SQL could not tell from an earlier one gets a number."""
    taken, names = {"run"}, {}
    for column in columns:
        name = first = "".join(letter if letter.isprintable() else "_" for letter in column) or "_"
        numbers = itertools.count(2)
        while name.lower() in taken:
            name = f"{first}_{next(numbers)}"
        taken.add(name.lower())
        names[column] = types.identifier(name)
    return names


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
