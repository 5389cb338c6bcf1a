"""Record that you touched a run, as by closing a dialog. Its scorecard will say so."""

from typing import Annotated

from typer import Argument

from longplay.ops.cli.options import Nats, Run
from longplay.ops.config.home import Home
from longplay.ops.run.stop import note_intervention


async def intervene(
    run: Run, reason: Annotated[str, Argument(help="What you did, and why.")], nats: Nats = None
) -> None:
    async with Home(nats).connect() as log:
        await note_intervention(log, run, reason)
