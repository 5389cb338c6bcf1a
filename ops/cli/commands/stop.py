"""Pause a run's game and end the run. It can be resumed if its game can be restored.

A run that has died already ends as killed.
"""

from typing import Annotated

from typer import Option

from longplay.ops.cli.options import Json, Nats, Run
from longplay.ops.cli.output import print_result
from longplay.ops.config.home import Home
from longplay.ops.run.stop import stop_run


async def stop(
    run: Run,
    reason: Annotated[str, Option(help="For the log.")] = "Stopped by the operator.",
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    async with Home(nats).connect() as log:
        end = await stop_run(log, run, reason)
    print_result({"run": run, "ending": end.ending}, f"Run {run} has ended: {end.ending}.", as_json)
