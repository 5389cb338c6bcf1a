"""`longplay replay`: a projection over several runs, past or live."""

import asyncio
from collections.abc import Callable
from typing import Any

import msgspec

from longplay.broker.source import Source
from longplay.ops.cli import output
from longplay.ops.config import plugins, settings
from longplay.ops.run.sources import Sources
from longplay.projections.fold import Projection
from longplay.projections.overlay import Overlay
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.schemas import tomlfile
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.rules import Rules


async def replay(
    known: Sources, runs: list[str], name: str, rules: list[str], follow: bool, as_json: bool
) -> None:
    """Prints a line for each result; or with `as_json`, one object that maps each run to its last result."""
    projection = plugins.find_projection(name)
    overrides = settings.parse_assignments(rules)
    if overrides and projection is not WatchdogReplay:
        raise UsageError("--rule is for the watchdogs' limits. Add --projection watchdogs.")
    tomlfile.convert(overrides, Rules, "--rule")
    found = [await known.find(run) for run in runs]

    def show(run: str, result: Any) -> None:
        if not as_json:
            output.print_json({"run": run, "result": result}, indent=0)

    async def one(source: Source) -> Any:
        try:
            view = WatchdogReplay(overrides=overrides) if overrides else projection()
            return await _fold(known, source, view, follow, show)
        except (LongplayError, BrokenPipeError):
            raise
        except Exception as error:  # noqa: BLE001 - The user's own code.
            raise LongplayError(
                f"{name} failed on run {source.run}: {plugins.blame(error)}. Correct it."
            ) from None

    results = await asyncio.gather(*map(one, found)) if follow else [await one(source) for source in found]
    if as_json:
        output.print_json({source.run: result for source, result in zip(found, results, strict=True)})


async def _fold(
    known: Sources, source: Source, view: Projection, follow: bool, show: Callable[[str, Any], None]
) -> Any:
    abandoned = await known.abandoned(source)

    def result() -> Any:
        return msgspec.to_builtins(
            view.result(abandoned) if isinstance(view, ScorecardFold | Overlay) else view.result(),
            enc_hook=str,
        )

    shown: Any = object()

    def show_if_changed() -> None:
        nonlocal shown
        if (latest := result()) != shown:
            shown = latest
            show(source.run, latest)

    await known.read(source, view.lane, view.apply, show_if_changed if follow else None)
    show_if_changed()
    return shown
