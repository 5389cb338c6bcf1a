"""Query all runs, also while they play."""

import json
from typing import Annotated

from typer import Argument

from longplay.ops.cli.options import Json, Nats
from longplay.ops.cli.output import print_json, print_table
from longplay.ops.config.home import Home
from longplay.ops.tables.kept import KeptTables


async def sql(
    query: Annotated[
        str, Argument(help="DuckDB's SQL, over events, runs, turns, tool_calls, samples and more.")
    ],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    home = Home(nats)
    async with home.connect() as log:
        columns, rows = await KeptTables(home, log).query(query)
    if as_json:
        keys = [_key(name, columns[:at].count(name)) for at, name in enumerate(columns)]
        print_json([dict(zip(keys, row, strict=True)) for row in rows])
    else:
        print_table(columns, (list(map(_cell, row)) for row in rows))


def _key(column: str, earlier_namesakes: int) -> str:
    return f"{column}_{earlier_namesakes}" if earlier_namesakes else column


def _cell(value: object) -> object:
    if isinstance(value, dict | list):
        return json.dumps(value, default=str)
    return "NULL" if value is None else value
