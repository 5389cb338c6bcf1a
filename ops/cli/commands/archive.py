"""Free the broker's space. Runs move to exports in the home, once those verify."""

from typing import Annotated

from typer import Argument

from longplay.ops.cli.options import Json, Nats
from longplay.ops.cli.output import print_json
from longplay.ops.run.sources import Sources
from longplay.replay.archive import archive_run
from longplay.schemas.errors import UsageError


async def archive(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Finished runs.")],
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    files = {}
    async with Sources(nats) as known:
        log = await known.log()
        found = {reference: (await known.find(reference)).run for reference in runs}
        for reference, run in found.items():
            if reference != run or not await log.holds(run):
                raise UsageError(f"Run {run} is in a file already. Name runs that are in the broker.")
            files[run] = await archive_run(log, run, known.home.archive)
            if not as_json:
                print(f"Run {run} is now in {files[run]}.")
        await known.home.reclaim_space(log)
    if as_json:
        print_json(files)
