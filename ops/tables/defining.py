"""Making a kept table, or changing one, as both the command line and the Python API do."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import duckdb
from msgspec.structs import replace

from longplay.consumers.tables import views_file
from longplay.ops.config import plugins
from longplay.ops.config.home import Home
from longplay.ops.run import projecting
from longplay.ops.run.arrivals import Arrivals
from longplay.ops.run.choosing import RunChoice, choose_runs
from longplay.ops.run.sources import Sources
from longplay.ops.tables import class_source, kept, messages, worker_process
from longplay.ops.tables.definitions import Definition, Definitions, Origin, checked_name
from longplay.ops.tables.kept import KeptTable, KeptTables
from longplay.producers.game_files import libraries
from longplay.projections.fold import Projection
from longplay.schemas.errors import LongplayError, UsageError

_FOLLOW_SECONDS = 1


async def keep_table(
    known: Sources,
    name: str,
    projection: str | type[Projection] | None,
    rules: Mapping[str, Any],
    choice: RunChoice | None,
    follow: bool,
    say: Callable[[str], None],
    so_far: Callable[[KeptTable], None] = lambda _: None,
) -> KeptTable:
    """Defines a table and fills it. What is None stays as the table had it, and a new one has all runs.

    `follow` goes on until its runs have ended. `so_far` gets the table after each update.
    """
    name, definitions = _free_name(name), Definitions(known.home)
    old = definitions.get(name)
    definition = await _definition(known, old, projection, rules, choice, follow)
    tables = KeptTables(known.home, await known.log())
    definitions.save(name, definition)
    if old and (old.origin.label, old.selection) != (definition.origin.label, definition.selection):
        say(f"This replaces the table {name} of {old.origin.label} on {old.selection}.")
    arrivals = Arrivals(known, definition.choice, say) if follow and definition.choice else None
    retries = True
    while True:
        is_last = not arrivals or await arrivals.have_ended()
        rows = await tables.update(name, retries=retries)
        so_far(table := kept.described(known.home, name))
        if is_last and table.problem:
            raise LongplayError(rows.complaint(table.problem))
        if is_last:
            return table
        retries = False
        await asyncio.sleep(_FOLLOW_SECONDS)


def _free_name(given: str) -> str:
    name = checked_name(given)
    if name in views_file.built_in_names():
        raise UsageError(f"{name} is a built-in table. Choose another name.")
    with duckdb.connect() as db:
        try:
            db.execute(f"FROM {name} SELECT {name}.run")  # The name is known to be one plain word.
        except duckdb.CatalogException:
            return name
        except duckdb.Error:
            pass
    raise UsageError(
        f"{name} has a meaning of its own in DuckDB's SQL. Choose another name, such as my_{name}."
    )


async def _definition(
    known: Sources,
    old: Definition | None,
    projection: str | type[Projection] | None,
    rules: Mapping[str, Any],
    choice: RunChoice | None,
    follow: bool,
) -> Definition:
    """Raises unless the projection loads and the runs are found, so that a mistake changes nothing."""
    if projection is not None:
        origin = _origin(projection, rules)
    elif old:
        origin = replace(old.origin, rules=dict(rules) or old.origin.rules)
    else:
        raise UsageError("A new table needs a projection. Add --projection FILE.py:CLASS.")
    if not old or origin != old.origin:
        await _check_loading(known.home, origin)
    if choice is None:
        return replace(old, origin=origin) if old else Definition(origin, RunChoice())
    of_files, of_home = choice.split()
    chosen = await choose_runs(known, checked) if (checked := of_files if follow else choice) else []
    return Definition(origin, of_home, tuple(str(one.file.absolute()) for one in chosen if one.file))


def _origin(projection: str | type[Projection], rules: Mapping[str, Any]) -> Origin:
    installed = libraries()
    folders = dict.fromkeys(Path(entry).resolve() for entry in sys.path)
    own = [path for path in folders if path.is_dir() and not any(map(path.is_relative_to, installed))]
    origin = Origin("", rules=dict(rules), folder=str(Path.cwd()), import_path=tuple(map(str, own)))
    if isinstance(projection, str):
        return replace(origin, name=plugins.relative_to(Path.cwd(), projection))
    projecting.maker(projection, rules)
    name, module = projection.__qualname__, sys.modules.get(projection.__module__)
    if "<locals>" in name:
        raise UsageError(
            f"{projection.__name__} is defined in a function, where a table cannot find it later. "
            "Define it at the top level."
        )
    if projection.__module__ == "__main__":
        return replace(origin, name=name, copy=class_source.copy_of(projection))
    if module and projection.__module__.startswith(plugins.USER_MODULE):
        return replace(origin, name=f"{module.__file__}:{name}")
    return replace(origin, name=name, module=projection.__module__)


async def _check_loading(home: Home, origin: Origin) -> None:
    try:
        async with contextlib.aclosing(
            worker_process.answers(home, messages.Job(origin, []), True)
        ) as answers:
            async for message in answers:
                if isinstance(message, messages.Ended) and message.problem:
                    raise UsageError(message.problem)
    except worker_process.PastLimitError as error:
        raise UsageError(f"Loading {origin.label} {error}. Correct it.") from None
