"""The tables: Parquet files that follow the log, and SQL over them."""

import asyncio
import hashlib
import json
import math
import string
import uuid
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import msgspec
from msgspec import Struct, field, inspect

from longplay.broker.log import Log
from longplay.broker.system import locks
from longplay.consumers.catalog import Catalog
from longplay.consumers.followers import HomeFollower
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.consumers.tables import FOLDER, SNAPSHOT, statements, views_file
from longplay.consumers.tables.parts import Parts, Row, quoted
from longplay.projections.scorecard import Scorecard
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunArchived
from longplay.schemas.text import one_line

T = TypeVar("T")

_VERSION = 5
_TABLES = ("story", "feed", "runs")
_PART_BYTES = 16 * 2**20
_ROW_BYTES = 200  # About what a row takes besides its data.


class _Rows(Struct):
    """The fold behind the tables: the rows that wait to be written, and what is known of the others.

    It is saved after the parts that it counts, so any past `part` are from a writer that died.
    """

    version: int = _VERSION
    waiting: dict[str, list[Row]] = field(default_factory=lambda: {table: [] for table in _TABLES})
    waiting_bytes: int = 0
    part: int = 0
    part_counts: dict[str, int] = {}  # By table. They show if some were deleted.
    cards: dict[str, tuple[int, str]] = {}  # When each run started, and a hash of its newest row.
    runs: set[str] = set()  # Those that have rows in the story.
    just_archived: set[str] = set()  # Those that left the broker during the last batch.

    def apply(self, event: Event) -> None:
        data = bytes(event.raw).decode()
        row = (event.seq, event.id, event.run, event.role, event.kind, event.v, event.at, data)
        self.waiting[event.lane].append(row)
        self.waiting_bytes += len(data) + _ROW_BYTES
        if event.lane == "story":
            self.runs.add(event.run)
            if isinstance(event.data, RunArchived):
                self.just_archived.add(event.data.run)

    def add_scorecard(self, card: Scorecard) -> None:
        """Adds a row for the run, if its scorecard has changed."""
        data = msgspec.json.encode(card)
        newest = card.started_at, hashlib.sha256(data).hexdigest()[:16]
        if self.cards.get(card.run) != newest:
            self.cards[card.run] = newest
            self.waiting["runs"].append((self.part + 1, "", card.run, "", "", 1, 0, data.decode()))


class Tables:
    """The tables of a home and its broker, under the `folder` of what is derived from that broker.

    Any number of processes may keep them up to date, since they take turns under a file lock.
    """

    def __init__(self, log: Log, folder: Path, archive: Archive) -> None:
        self._folder = folder.absolute() / FOLDER
        self.views = self._folder / views_file.NAME
        self._parts = {table: Parts(self._folder / table) for table in _TABLES}
        self._catalog = Catalog(log, folder, archive, SkippedRuns("the table of runs"))
        self._follower = HomeFollower(
            log,
            _Rows,
            self._folder,
            archive,
            "the tables of events",
            file_name=SNAPSHOT,
            save_every=math.inf,
            states=False,
        )
        self._follower.after_batch = self._after_batch
        self._had_rows: set[str] = set()  # The runs that had some before this reading.
        self.cards: list[Scorecard] = []  # As of the last reading.
        self.places: dict[str, tuple[int, int]] = {}  # The last event of each RUN:ROLE that it took.

    async def follow(self, seconds: float = 2) -> None:
        """Catches up every so many seconds, until it is cancelled."""
        while True:
            await self.catch_up()
            await asyncio.sleep(seconds)

    async def catch_up(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        async with locks.holding(self._folder / "lock"):
            await self._read()
            if None in self._follower.cursor.files.values():  # A run has left the broker meanwhile.
                await self._read()

    async def query(self, sql: str, more_views: str = "") -> tuple[list[str], list[tuple[Any, ...]]]:
        """The column names and rows of a query on the current tables, with JSON columns decoded."""
        with self._connect() as db:
            return await self._ask(db, more_views, lambda: _rows(db, sql))

    async def relation(
        self, sql: str, parameters: object = None, more_views: str = ""
    ) -> duckdb.DuckDBPyRelation:
        """The result of a query on the current tables. It is a copy, since the parts change once unlocked."""
        db = self._connect()
        return await self._ask(db, more_views, lambda: _copy_of_result(db, sql, parameters))

    def _connect(self) -> duckdb.DuckDBPyConnection:
        # By default, what does not fit in memory would go to `.tmp` in the working folder.
        spill = self._folder / f"spill-{uuid.uuid4().hex[:8]}"
        return duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})

    async def _ask(self, db: duckdb.DuckDBPyConnection, more_views: str, ask: Callable[[], T]) -> T:
        """Calls `ask` in a thread, with the current tables in `db`. Cancelling this interrupts its query."""
        await self.catch_up()
        async with locks.holding(self._folder / "lock", shared=True):
            db.execute(views(self._folder) + more_views)
            asking = asyncio.create_task(asyncio.to_thread(ask))
            try:
                return await asyncio.shield(asking)
            except duckdb.Error as error:
                problem = one_line(str(error).partition("\nLINE ")[0])
                raise UsageError(
                    f"{problem} (`SHOW TABLES` and `DESCRIBE turns` list what there is.)"
                ) from None
            finally:
                while not asking.done():  # An interrupt that comes before the query's start is lost.
                    db.interrupt()
                    await asyncio.wait([asking], timeout=0.05)
                asking.exception()  # Or asyncio would log the interrupt as an error that nobody saw.

    async def _read(self) -> None:
        cards = await self._catalog.scorecards()
        archived = self._catalog.archived
        rows = await self._open(cards, archived)
        self._had_rows = set(rows.runs)
        # The files first: what the broker has of such a run is a part of its file, or came after it.
        await self._follower.read_archive(archived)
        await self._follower.read_new()
        for card in cards:
            rows.add_scorecard(card)
        self._flush()
        self.cards, self.places = cards, dict(self._follower.cursor.epochs.places)

    async def _open(self, cards: list[Scorecard], archived: dict[str, str]) -> _Rows:
        """Goes on from the last writer, which may have been another process, or else starts anew."""
        await self._follower.restore(reload=True)
        for parts in self._parts.values():
            parts.drop_after(self._follower.view.part)
        if not self._can_go_on(cards, archived):
            (self._folder / SNAPSHOT).unlink(missing_ok=True)
            self._follower.reset()
            for parts in self._parts.values():
                parts.create()
        views_file.write(self._folder, views(self._folder))
        return self._follower.view

    def _can_go_on(self, cards: list[Scorecard], archived: dict[str, str]) -> bool:
        """Whether the parts are whole, and hold only these runs. No row is ever taken out again."""
        rows = self._follower.view
        if rows.version != _VERSION or rows.part_counts != self._part_counts():
            return False
        starts = {card.run: card.started_at for card in cards}
        if any(starts.get(run) != started_at for run, (started_at, _) in rows.cards.items()):
            return False
        files = self._follower.cursor.files
        return all(run in archived and files[run] in (None, archived[run]) for run in files)

    def _after_batch(self) -> None:
        rows = self._follower.view
        for run in rows.just_archived & self._had_rows:
            # Its rows hold only if its file now stands for it. An import may have replaced the run.
            self._follower.cursor.files.setdefault(run, None)
        rows.just_archived.clear()
        if rows.waiting_bytes > _PART_BYTES:
            self._flush()

    def _flush(self) -> None:
        rows = self._follower.view
        rows.part += 1
        for table, waiting in rows.waiting.items():
            if waiting:
                self._parts[table].add(rows.part, waiting)
                waiting.clear()
        rows.waiting_bytes = 0
        self._save()
        for parts in self._parts.values():
            if parts.merge_small():
                self._save()

    def _save(self) -> None:
        self._follower.view.part_counts = self._part_counts()
        self._follower.save(changed=True)

    def _part_counts(self) -> dict[str, int]:
        return {table: parts.count() for table, parts in self._parts.items()}


def views(folder: Path) -> str:
    """The SQL that defines the tables, over the parts in the folder's `story`, `feed` and `runs`."""
    template = string.Template(views_file.template())
    return template.substitute(
        folder=quoted(folder), scorecard=json.dumps(_sql_type(inspect.type_info(Scorecard)))
    )


def _copy_of_result(db: duckdb.DuckDBPyConnection, sql: str, parameters: object) -> duckdb.DuckDBPyRelation:
    name = f"{statements.RESULT}{uuid.uuid4().hex[:8]}"
    with statements.checked(db, sql):
        result: duckdb.DuckDBPyRelation | None = db.sql(sql, params=parameters)
        if result is None:  # Of a statement such as COPY.
            result = db.sql("SELECT true AS success")
        result.to_table(f"memory.main.{name}")
    return db.table(f"memory.main.{name}")


def _rows(db: duckdb.DuckDBPyConnection, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    with statements.checked(db, sql):
        rows = db.execute(sql).fetchall()
        names = [name for name, *_ in db.description or ()]
        kinds = [str(kind) for _, kind, *_ in db.description or ()]
    return names, [tuple(map(_plain, row, kinds)) for row in rows]


def _plain(cell: Any, kind: str) -> Any:
    """A cell of a column of that SQL type, as a value that JSON can hold."""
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
        case inspect.ListType(item_type=item_type) | inspect.VarTupleType(item_type=item_type):
            return [_sql_type(item_type)]
    names = {
        inspect.IntType: "BIGINT",
        inspect.FloatType: "DOUBLE",
        inspect.BoolType: "BOOLEAN",
        inspect.DictType: "JSON",
    }
    return names.get(type(kind), "VARCHAR")
