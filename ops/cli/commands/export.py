"""Write a run to one portable file. It holds the screenshots and saves too."""

from pathlib import Path
from typing import Annotated

from typer import Option

from longplay.ops.cli.options import Json, Nats, RunOrFile
from longplay.ops.cli.output import print_result
from longplay.ops.display.status import showing_time
from longplay.ops.run.export import export_run
from longplay.ops.run.sources import Sources


async def export(
    run: RunOrFile,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: RUN.longplay.")
    ] = None,
    slim: Annotated[bool, Option("--slim", help="Leave out the footage, which is most of the size.")] = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    async with Sources(nats) as known:
        done = await showing_time(f"Exporting {run}", export_run(known, run, output, slim))
    print_result(done, f"Wrote {done.events} events of run {done.run} to {done.file}.", as_json)
