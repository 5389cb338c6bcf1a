"""Print the JSON body of a turn's request, as it was sent."""

import json
from typing import Annotated

from typer import Option

from longplay.ops.cli.options import AlwaysJson, Nats, RunOrFile
from longplay.ops.run.request_body import body_of, request_of_turn
from longplay.ops.run.sources import Sources


async def context(
    run: RunOrFile,
    turn: Annotated[int, Option(metavar="N", help="From 1.")],
    nats: Nats = None,
    as_json: AlwaysJson = True,
) -> None:
    async with Sources(nats) as known:
        source = await known.find(run)
        request, model = await request_of_turn(source, turn)
        images = {picture.blob.sha256: await source.blob(picture.blob) for picture in request.pictures()}
    print(json.dumps(body_of(request, model, images), indent=2))
