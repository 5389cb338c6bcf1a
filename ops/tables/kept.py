"""A home's kept tables: updating, querying, listing and dropping them."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from typing import Any

import duckdb
from msgspec import Struct

from longplay.broker.log import Log
from longplay.broker.system import locks
from longplay.consumers.tables import FOLDER, statements, views_file
from longplay.consumers.tables.kept_rows import UNFINISHED, KeptRows
from longplay.consumers.tables.tables import Tables
from longplay.ops.config.home import Home
from longplay.ops.tables.definitions import Definitions, checked_name
from longplay.ops.tables.updating import Update
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.text import one_line

_LEAST_REST_SECONDS = 2
_REST_FOR_WORK = 9  # Following a table takes a tenth of one core at most.
_PARTING_SECONDS = 6
_NOT_NAMED = "A query updates only the kept tables whose names it spells out. Write its name in the query."
logger = logging.getLogger("longplay")


class KeptTable(Struct, frozen=True):
    """A kept table as of its last update. With a `problem` it cannot be read, and its counts are unknown."""

    name: str
    projection: str | None
    selection: str | None
    runs: int | None
    rows: int | None
    problem: str | None


def rows_of(home: Home, name: str) -> KeptRows:
    return KeptRows(home.derived.absolute() / FOLDER, name)


def described(home: Home, name: str) -> KeptTable:
    try:
        definition = Definitions(home).get(name)
    except UsageError as error:
        return KeptTable(name, None, None, None, None, str(error))
    if definition is None:
        raise unknown("kept table", name, Definitions(home).names())
    state, words = rows_of(home, name).load(), (name, definition.origin.label, definition.selection)
    if name in views_file.built_in_names():
        return KeptTable(*words, None, None, "A built-in table now has its name. Drop it, and use another.")
    if refusal := state.refusal():
        return KeptTable(*words, None, None, refusal)
    return KeptTable(*words, len(state.runs), sum(run.count for run in state.runs.values()), None)


def listed(home: Home) -> list[KeptTable]:
    return [described(home, name) for name in Definitions(home).names()]


async def drop(home: Home, name: str) -> None:
    """Removes a table's definition, which also ends an update that is under way, and then its rows."""
    name, definitions = checked_name(name), Definitions(home)
    if name not in definitions.names():
        raise unknown("kept table", name, definitions.names())
    definitions.delete(name)
    for folder in home.derived.parent.glob(f"*/{FOLDER}"):  # One for each broker.
        if (rows := KeptRows(folder, name)).folder.exists():
            async with locks.holding(rows.lock):
                rows.delete()


class KeptTables:
    """All the tables of a home and its broker. The built-in ones never wait for a kept one.

    Updates show their progress unless it is `quiet`. `in_run` is for a run's own process: see `Update`.
    """

    def __init__(self, home: Home, log: Log, quiet: bool = False, in_run: bool = False) -> None:
        self._home, self._quiet, self._in_run = home, quiet or in_run, in_run
        self.built_in = Tables(log, home.derived, home.archived())
        self._yields_to_play = False
        self._warned: dict[str, str] = {}

    async def update(self, name: str, retries: bool = False) -> KeptRows:
        rows = rows_of(self._home, name)
        await Update(
            self._home, self.built_in, rows, self._quiet, retries, self._yields_to_play, self._in_run
        ).perform()
        return rows

    async def update_all(self) -> None:
        """Updates each kept table, and removes the rows of those that have lost their definitions."""
        for name in self._defined_or_stored():
            await self._update_or_warn(name)

    def _defined_or_stored(self) -> list[str]:
        stored = self.built_in.views.parent.glob(f"{views_file.KEPT}/*/")
        return sorted({*self._names(), *(folder.name.partition("-")[2] for folder in stored)})

    async def _update_or_warn(self, name: str) -> None:
        """It warns once of each fault. A run leaves those of a projection to whoever reads the table."""
        try:
            rows = await self.update(name)
            problem = rows.folder.exists() and not self._in_run and rows.state.refusal()
            warning = rows.complaint(problem) if problem else ""
        except Exception as error:  # noqa: BLE001 - The other tables must go on.
            warning = f"The table {name} cannot be updated: {one_line(str(error)) or repr(error)}"
        if warning and warning != self._warned.get(name):
            logger.warning("%s", warning)
        self._warned[name] = warning

    async def follow(self) -> None:
        """Keeps the kept tables up to date, each at its own pace, until it is cancelled."""
        self._quiet = self._yields_to_play = True
        updates: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                await asyncio.sleep(_LEAST_REST_SECONDS)
                for name in self._defined_or_stored():
                    if name not in updates or updates[name].done():
                        updates[name] = group.create_task(self._update_and_rest(name))

    async def _update_and_rest(self, name: str) -> None:
        began = time.monotonic()
        await self._update_or_warn(name)
        await asyncio.sleep(_REST_FOR_WORK * (time.monotonic() - began))

    async def finish_run(self) -> None:
        """Takes in the end of a run. A table that is too slow for that refuses readers until it has it."""
        self._yields_to_play = False
        await asyncio.gather(*map(self._update_soon, self._names()))

    async def _update_soon(self, name: str) -> None:
        if rows_of(self._home, name).load().problem == UNFINISHED:
            return  # It was too slow before, and would hold up the end of every run.
        try:
            async with asyncio.timeout(_PARTING_SECONDS):
                await self._update_or_warn(name)
        except TimeoutError:
            rows = rows_of(self._home, name)
            with rows.lock.open("a", encoding="utf-8") as lock:
                if locks.lock(lock, wait=False) and not rows.open().problem:
                    rows.state.problem = UNFINISHED
                    rows.save()

    async def query(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """As `Tables.query`."""
        async with self._views_for(sql) as views:
            return await self.built_in.query(sql, views)

    async def relation(self, sql: str, parameters: object = None) -> duckdb.DuckDBPyRelation:
        """As `Tables.relation`."""
        async with self._views_for(sql) as views:
            return await self.built_in.relation(sql, parameters, views)

    def _names(self) -> list[str]:
        return [name for name in Definitions(self._home).names() if name not in views_file.built_in_names()]

    @contextlib.asynccontextmanager
    async def _views_for(self, sql: str) -> AsyncIterator[str]:
        """The kept tables' views. Those that the query names are up to date, and do not change meanwhile."""
        tables = [rows_of(self._home, name) for name in self._names()]
        used = statements.tables_named(sql, [rows.name for rows in tables])
        named = [rows for rows in tables if rows.name in used]
        for rows in named:
            await self.update(rows.name)
        async with contextlib.AsyncExitStack() as held:
            for rows in named:
                await held.enter_async_context(locks.holding(rows.lock, shared=True))
            refusals = {rows: rows.load().refusal() for rows in tables}
            try:
                yield "".join(rows.view(refusals[rows] if rows in named else _NOT_NAMED) for rows in tables)
            except UsageError as error:
                complaints = [rows.complaint(refusals[rows]) for rows in named if refusals[rows]]
                if not complaints:
                    raise
                met = [complaint for complaint in complaints if complaint[:100] in str(error)]
                raise UsageError(met[0] if met else f"{complaints[0]} DuckDB says: {error}") from None
