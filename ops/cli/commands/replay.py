"""Fold runs through a projection, and print each one's result."""

import asyncio
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from longplay.broker.source import Source
from longplay.ops.cli.options import Json, Nats
from longplay.ops.cli.output import print_json
from longplay.ops.config import plugins, settings
from longplay.ops.run.sources import Sources
from longplay.projections.context import Context
from longplay.projections.fold import Projection
from longplay.projections.overlay import Overlay
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.schemas import tomlfile
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.rules import Rules

_BUILT_IN: dict[str, type[Projection]] = {
    "scorecard": ScorecardFold,
    "context": Context,
    "watchdogs": WatchdogReplay,
    "overlay": Overlay,
}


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
    kind = plugins.find_projection(projection, _BUILT_IN)
    overrides = settings.parse_assignments(rule or [])
    if overrides and kind is not WatchdogReplay:
        raise UsageError("--rule is for the watchdogs' limits. Add --projection watchdogs.")
    tomlfile.convert(overrides, Rules, "--rule")

    async def result_of(source: Source) -> Any:
        try:
            view = WatchdogReplay(overrides=overrides) if overrides else kind()
            return await _fold(known, source, view, follow, print_lines=not as_json)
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
    abandoned, epochs = await known.abandoned(source), EpochFilter()
    latest: Any = object()

    def take_result() -> None:
        nonlocal latest
        result = view.result(abandoned) if isinstance(view, ScorecardFold | Overlay) else view.result()
        before, latest = latest, msgspec.to_builtins(result, enc_hook=str)
        if print_lines and latest != before:
            print_json({"run": source.run, "result": latest}, indent=0)

    async for batch in known.raw_batches(source, view.lane, follow):
        for event in filter(epochs.admits, batch):
            if view.lane in (None, event.lane):
                view.apply(event)
        if follow:
            take_result()
    take_result()
    return latest
