"""Brings the tables up to date with the log, and answers SQL over them."""

import asyncio
import contextlib
import hashlib
import json
import string
from collections.abc import AsyncIterator
from decimal import Decimal
from importlib import resources
from pathlib import Path
from typing import Any

import duckdb
import msgspec
from msgspec import Struct, field, inspect

from longplay.broker import snapshots
from longplay.broker.log import Log, subjects
from longplay.broker.system import disk, locks
from longplay.consumers.catalog import Catalog, catalog
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.consumers.tables.parts import Parts, Row, quoted
from longplay.projections.scorecard import Scorecard
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunArchived
from longplay.schemas.text import one_line

_VERSION = 2
_PART_BYTES = 16 * 2**20


class _Cursor(Struct):
    """Saved after the parts that it counts. Parts past `part` are from a writer that died."""

    version: int = _VERSION
    seq: int = 0
    id: str = ""
    part: int = 0
    gate: EpochFilter = field(default_factory=EpochFilter)
    archived: dict[str, str] = {}  # The stamp of each file that was read. Empty for one that is due.
    cards: dict[str, tuple[int, str]] = {}  # When each run started, and a hash of its newest row.
    files: dict[str, int] = {}  # How many parts each table has, which shows if some were deleted.

    def fits(self, runs: Catalog) -> bool:
        """Whether the rows so far are of these runs. Rows are only added, so else all are made again."""
        starts = {card.run: card.started_at for card in runs.cards}
        return all(starts.get(run) == at for run, (at, _) in self.cards.items()) and all(
            run in runs.archived and stamp in ("", runs.archived[run]) for run, stamp in self.archived.items()
        )


class Tables:
    """Any process may call `catch_up`: they take turns. `folder` holds what is derived from one broker."""

    def __init__(self, log: Log, folder: Path, archive: Archive) -> None:
        self._log, self._derived, self._archive = log, folder, archive
        self._folder = folder.absolute() / "tables"
        self.views = self._folder / "views.sql"
        self._parts = {name: Parts(self._folder / name) for name in ("story", "feed", "runs")}
        self._rows: dict[str, list[Row]] = {name: [] for name in self._parts}
        self._bytes = 0
        self._unread, self._unlisted = SkippedRuns("the tables of events"), SkippedRuns("the table of runs")

    async def follow(self, seconds: float = 2) -> None:
        while True:
            await self.catch_up()
            await asyncio.sleep(seconds)

    async def catch_up(self) -> None:
        async with self._turn():
            if "" in (await self._read()).archived.values():  # A run has left the broker meanwhile.
                await self._read()

    async def _read(self) -> _Cursor:
        runs = await catalog(self._log, self._derived, self._archive, self._unlisted)
        cursor = await self._open(runs)
        had_rows = {writer.partition(":")[0] for writer in cursor.gate.places}
        # The files first: what the broker has of such a run is a part of its file, or came after it.
        for run in self._unread.due(run for run in runs.archived if not cursor.archived.get(run)):
            cursor.archived[run] = ""
            with self._unread.skipping(run, UsageError):
                async for batch in self._archive[run]().raw_batches():
                    self._take(batch, cursor)
                cursor.archived[run] = runs.archived[run]
        async for batch in self._log.raw_batches(subjects(), cursor.seq, states=False):
            cursor.seq, cursor.id = batch[-1].seq, batch[-1].id
            for event in batch:
                if isinstance(event.data, RunArchived) and event.data.run in had_rows:
                    cursor.archived[event.data.run] = ""
            self._take(batch, cursor)
        for card in runs.cards:
            data = msgspec.json.encode(card)
            now = card.started_at, hashlib.sha256(data).hexdigest()[:16]
            if cursor.cards.get(card.run) != now:
                cursor.cards[card.run] = now
                self._rows["runs"].append((cursor.part + 1, "", card.run, "", "", 1, 0, data.decode()))
        self._flush(cursor)
        return cursor

    async def query(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Column names and rows, with JSON columns decoded."""
        await self.catch_up()
        async with self._turn(shared=True):
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
                db.execute(self.views.read_text(encoding="utf-8"))
                try:
                    if not db.extract_statements(sql):
                        raise UsageError("The query is empty. Try: FROM runs")
                    rows = db.execute(sql).fetchall()
                except duckdb.Error as error:
                    problem = one_line(str(error).partition("\nLINE ")[0])
                    raise UsageError(
                        f"{problem} (`SHOW TABLES` and `DESCRIBE turns` list what there is.)"
                    ) from None
                columns = [(name, str(kind)) for name, kind, *_ in db.description or ()]
        kinds = [kind for _, kind in columns]
        return [name for name, _ in columns], [tuple(map(_plain, row, kinds)) for row in rows]

    @contextlib.asynccontextmanager
    async def _turn(self, shared: bool = False) -> AsyncIterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        async with locks.holding(self._folder / "lock", shared):
            yield

    async def _open(self, runs: Catalog) -> _Cursor:
        self._rows, self._bytes = {name: [] for name in self._parts}, 0
        cursor = snapshots.load(self._folder / "cursor.json", _Cursor)
        if cursor:
            for parts in self._parts.values():
                parts.drop_after(cursor.part)
        if not (
            cursor
            and cursor.version == _VERSION
            and cursor.files == {name: parts.count() for name, parts in self._parts.items()}
            and cursor.fits(runs)
            and await snapshots.still_holds(self._log, cursor.seq, cursor.id)
        ):
            (self._folder / "cursor.json").unlink(missing_ok=True)
            for parts in self._parts.values():
                parts.create()
            self._save(cursor := _Cursor())
        sql = views(self._folder)
        if not self.views.exists() or self.views.read_text(encoding="utf-8") != sql:
            with disk.replacing(self.views) as partial:
                partial.write_text(sql, encoding="utf-8")
        return cursor

    def _take(self, batch: list[Event], cursor: _Cursor) -> None:
        for event in filter(cursor.gate.admits, batch):
            data = bytes(event.raw).decode()
            row = (event.seq, event.id, event.run, event.role, event.kind, event.v, event.at, data)
            self._rows[event.lane].append(row)
            self._bytes += len(data) + 200
        if self._bytes > _PART_BYTES:
            self._flush(cursor)

    def _flush(self, cursor: _Cursor) -> None:
        cursor.part += 1
        for name, rows in self._rows.items():
            if rows:
                self._parts[name].add(cursor.part, rows)
                rows.clear()
        self._bytes = 0
        self._save(cursor)
        if [parts for parts in self._parts.values() if parts.merge_small()]:
            self._save(cursor)

    def _save(self, cursor: _Cursor) -> None:
        cursor.files = {name: parts.count() for name, parts in self._parts.items()}
        snapshots.save(self._folder / "cursor.json", cursor)


def views(folder: Path) -> str:
    """The SQL that defines the tables, over the parts in the folder's `story`, `feed` and `runs`."""
    template = string.Template(resources.files(__package__).joinpath("views.sql").read_text(encoding="utf-8"))
    return template.substitute(
        folder=quoted(folder), scorecard=json.dumps(_sql_type(inspect.type_info(Scorecard)))
    )


def _plain(cell: Any, kind: str) -> Any:
    if isinstance(cell, Decimal):
        return float(cell)
    return json.loads(cell) if kind == "JSON" and cell else cell


def _sql_type(kind: inspect.Type) -> Any:
    """A scorecard field's type, in the form that DuckDB's from_json takes."""
    match kind:
        case inspect.StructType(fields=fields):
            return {item.name: _sql_type(item.type) for item in fields}
        case inspect.UnionType(types=types):
            known = [option for option in types if not isinstance(option, inspect.NoneType)]
            return _sql_type(known[0]) if len(known) == 1 else "VARCHAR"
        case inspect.ListType(item_type=item_type):
            return [_sql_type(item_type)]
    names = {
        inspect.IntType: "BIGINT",
        inspect.FloatType: "DOUBLE",
        inspect.BoolType: "BOOLEAN",
        inspect.DictType: "JSON",
    }
    return names.get(type(kind), "VARCHAR")
