"""Update the tables, for your own DuckDB. Prints the file that opens them."""

import math
from typing import Annotated

from typer import Option

from longplay.consumers.tables.tables import Tables
from longplay.ops.cli.options import Nats
from longplay.ops.config.home import Home
from longplay.ops.process.signals import until_terminated


async def tables(
    follow: Annotated[bool, Option("--follow", "-f", help="Keep them up to date.")] = False, nats: Nats = None
) -> None:
    home = Home(nats)
    async with home.connect(math.inf if follow else 30) as log:
        made = Tables(log, home.derived, home.archived())
        await made.catch_up()
        print(made.views, flush=True)
        if follow:
            await until_terminated(made.follow())
