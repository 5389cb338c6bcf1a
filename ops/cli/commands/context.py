"""Print the JSON body of a turn's request, as it was sent."""

import json
from typing import Annotated

from typer import Option

from longplay.ops.cli.options import AlwaysJson, Nats, RunOrFile
from longplay.ops.run.request_body import body_of_turn
from longplay.ops.run.sources import Sources


async def context(
    run: RunOrFile,
    turn: Annotated[int, Option(metavar="N", help="From 1.")],
    nats: Nats = None,
    as_json: AlwaysJson = True,
) -> None:
    async with Sources(nats) as known:
        body = await body_of_turn(await known.find(run), turn)
    print(json.dumps(body, indent=2))
