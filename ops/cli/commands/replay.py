"""Fold runs through a projection, and print each one's result."""

import asyncio
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from longplay.broker.source import Source
from longplay.ops.cli.options import Json, Nats
from longplay.ops.cli.output import print_json
from longplay.ops.config import plugins, settings
from longplay.ops.run import projecting
from longplay.ops.run.sources import Sources
from longplay.projections.fold import Projection
from longplay.schemas.errors import LongplayError


async def replay(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Run ids or export files.")],
    projection: Annotated[
        str, Option("--projection", "-p", help="scorecard, context, watchdogs, overlay, or FILE.py:CLASS.")
    ] = "scorecard",
    rule: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For `watchdogs`: try another limit.")
    ] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Print each new result until the runs end.")
    ] = False,
    nats: Nats = None,
    as_json: Json = False,
) -> None:
    new_view = projecting.maker(projection, settings.parse_assignments(rule or []))

    async def result_of(source: Source) -> Any:
        try:
            return await _fold(known, source, new_view(), follow, print_lines=not as_json)
        except (LongplayError, BrokenPipeError):
            raise
        except Exception as error:  # noqa: BLE001 - The user's own code.
            cause = plugins.blame(error)
            raise LongplayError(f"{projection} failed on run {source.run}: {cause}. Correct it.") from None

    async with Sources(nats) as known:
        found = [await known.find(run) for run in runs]
        if follow:
            results = await asyncio.gather(*map(result_of, found))
        else:
            results = [await result_of(source) for source in found]
    if as_json:
        print_json({source.run: result for source, result in zip(found, results, strict=True)})


async def _fold(known: Sources, source: Source, view: Projection, follow: bool, print_lines: bool) -> Any:
    """Returns the view's last result. It can print a line for that, and with `follow` for each before."""
    latest: Any = object()

    def take(result: Any) -> None:
        nonlocal latest
        before, latest = latest, msgspec.to_builtins(result, enc_hook=str)
        if print_lines and latest != before:
            print_json({"run": source.run, "result": latest}, indent=0)

    take(await projecting.fold(known, source, view, follow, take))
    return latest
