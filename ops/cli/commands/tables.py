"""Update the tables, for your own DuckDB. Prints the file that opens them."""

import math
import sys
from typing import Annotated

from typer import Option

from longplay.broker.system.tasks import first
from longplay.ops.cli.options import Json, Nats
from longplay.ops.cli.output import print_json, print_result, print_table, say
from longplay.ops.config.home import Home
from longplay.ops.process.signals import until_terminated
from longplay.ops.tables import kept
from longplay.schemas.errors import UsageError


async def tables(
    follow: Annotated[bool, Option("--follow", "-f", help="Keep them up to date.")] = False,
    listing: Annotated[
        bool, Option("--list", help="Only list those from `longplay replay --table`.")
    ] = False,
    drop: Annotated[str | None, Option(metavar="NAME", help="Only remove this one of those.")] = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    home = Home(nats)
    if follow + listing + (drop is not None) > 1:
        raise UsageError("Give only one of --follow, --list and --drop.")
    if listing:
        _print_list(kept.listed(home), as_json)
    elif drop is not None:
        await kept.drop(home, drop)
        print_result({"dropped": drop.lower()}, f"Dropped the table {drop.lower()}.", as_json)
    else:
        async with home.connect(math.inf if follow else 30) as log:
            await _update(kept.KeptTables(home, log), follow, as_json)


async def _update(made: kept.KeptTables, follow: bool, as_json: bool) -> None:
    async def update_kept() -> None:
        await made.update_all()
        path = str(made.built_in.views)
        print_result({"views": path}, path, as_json)
        sys.stdout.flush()
        if follow:
            await made.follow()

    await made.built_in.catch_up()
    await (until_terminated(first(made.built_in.follow(), update_kept())) if follow else update_kept())


def _print_list(found: list[kept.KeptTable], as_json: bool) -> None:
    if as_json:
        print_json(found)
    elif not found:
        say("No table is kept. Try: longplay replay --all --projection FILE.py:CLASS --table NAME")
    else:
        rows = (
            (one.name, one.projection or "", one.selection or "", one.problem or one.rows) for one in found
        )
        print_table(("table", "projection", "runs", "rows"), rows)
