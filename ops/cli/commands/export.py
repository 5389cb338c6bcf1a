"""Write a run to one portable file. It holds the screenshots and saves too."""

from pathlib import Path
from typing import Annotated

from typer import Option

from longplay.ops.cli.options import Json, Nats, RunOrFile
from longplay.ops.cli.output import print_result
from longplay.ops.run.sources import Sources
from longplay.replay.export import check_replaceable, write


async def export(
    run: RunOrFile,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: RUN.longplay.")
    ] = None,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    async with Sources(nats) as known:
        source = await known.find(run)
        output = output or Path(f"{source.run}.longplay")
        await check_replaceable(output, source)
        manifest = await write(source, output)
    words = f"Wrote {manifest.events} events of run {source.run} to {output}."
    print_result({"run": source.run, "file": output, "events": manifest.events}, words, as_json)
