"""The command that runs a series."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from longplay.ops.cli.commands.play import Quiet, RequestTimeout
from longplay.ops.cli.options import Json, Nats, blocking

app = Typer()


@app.command()
@blocking
async def series(
    path: Annotated[Path, Argument(metavar="FILE.toml", help="docs/series.md describes it.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything and print the order. Store nothing.")
    ] = False,
    name: Annotated[str | None, Option(help="Default: the file's `name`, else its own name.")] = None,
    max_cost: Annotated[float | None, Option(metavar="USD", help="For the whole series.")] = None,
    request_timeout: RequestTimeout = None,
    parallel: Annotated[int | None, Option(metavar="N", help="Runs at a time.")] = None,
    rollback: Annotated[
        str | None, Option(metavar="RUN:TURN", help="Try a campaign's lost level again from this save.")
    ] = None,
    reason: Annotated[str | None, Option(help="Why a limit changes or a level is rolled back.")] = None,
    quiet: Quiet = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    """Play models against prompts, scenarios and seeds. Give the command again to go on."""
    from longplay.ops.cli import output
    from longplay.ops.config.home import Home
    from longplay.ops.run import start
    from longplay.ops.series import file, sitting, summary
    from longplay.ops.series.definition import line_up
    from longplay.ops.series.series_log import SeriesLog
    from longplay.schemas.errors import LongplayError

    home, unfinished = Home(nats), None
    chosen = file.load(path, {"name": name, "max_cost": max_cost, "parallel": parallel})
    async with home.connect(math.inf) as log:
        journal = await SeriesLog(log, chosen.name).read()
        if not dry_run:
            await journal.require_idle()
        lineup, state = await line_up(log, chosen), journal.series
        if dry_run or state.finished:  # One of its results may have turned out not to be valid.
            await journal.take_account(home)
        bodies = sitting.opening(state, lineup, rollback, reason, request_timeout)
        if dry_run:
            for body in bodies:
                state.apply(body)
            plan = summary.preview(chosen.name, state)
            output.print_json(plan) if as_json else summary.print_preview(chosen.name, state)
            return
        if bodies:
            with start.interruptions() as interrupted:
                unfinished = await sitting.sit(home, journal, lineup, bodies, interrupted, quiet)
    output.print_json(state.summary(chosen.name)) if as_json else summary.print_summary(chosen.name, state)
    if unfinished:
        raise LongplayError(f"{unfinished} To go on, give the same command again.")
