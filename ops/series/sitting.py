"""One `longplay series` command: what it adds to the series' log before any run is played."""

import asyncio
import logging

from msgspec.structs import replace

from longplay.broker.system.tasks import first
from longplay.ops.cli.output import warn_of_no_cap
from longplay.ops.config.home import Home
from longplay.ops.series.definition import PlannedSeries
from longplay.ops.series.progress import SeriesProgress
from longplay.ops.series.runner import Runner
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.agent.model_caller import Limits
from longplay.projections import schedule
from longplay.projections.series import Series
from longplay.schemas import events
from longplay.schemas.errors import UsageError


def opening(
    series: Series,
    lineup: PlannedSeries,
    rollback: str | None,
    reason: str | None,
    request_timeout: float | None = None,
) -> list[events.Body]:
    """Raises if the file no longer describes the series. Empty if there is nothing to do."""
    if series.started:
        lineup.require_same(series.definition)
    limits = lineup.limits(series.limits)
    if request_timeout is not None:
        Limits(request_timeout=request_timeout).check()
        limits = replace(limits, request_timeout=request_timeout)
    bodies: list[events.Body] = []
    if rollback is not None:
        bodies.append(
            events.SeriesRewound(_chosen_save(series, rollback), reason or "The operator chose it.")
        )
    if not series.started:
        return [events.SeriesStarted(lineup.definition, limits)]
    if series.finished and not (bodies or schedule.remaining(series)):
        return []
    if limits != series.limits:
        bodies.append(events.SeriesChanged(limits, reason or "The operator set it."))
    if upgrade := lineup.upgrade_since(series.definition):
        logging.getLogger("longplay").warning("%s", upgrade)
        if upgrade not in series.changes:
            bodies.append(events.SeriesChanged(limits, upgrade))
    return [*bodies, events.SeriesResumed()]


def _chosen_save(series: Series, rollback: str) -> events.Parent:
    run, _, turn = rollback.partition(":")
    lasts = (history[-1] for history in series.histories() if history)
    lost = {last.launch.run: last.result.saves for last in lasts if last.result.saves}
    if run not in lost:
        raise UsageError(
            "--rollback takes the run with which a campaign stands at a lost level, if it has saves. "
            f"In this series that is: {', '.join(lost) or 'none'}."
        )
    turns = [at for at, _ in lost[run]]
    if not (
        turn.isdecimal() and len(turn) < 13 and min(turns) <= int(turn) <= series.tries[run].result.reached[0]
    ):
        listed = ", ".join(map(str, turns)) if len(turns) <= 20 else f"{min(turns)} to {max(turns)}"
        raise UsageError(f"Run {run} has saves at the turns {listed}. Write --rollback {run}:TURN.")
    return events.Parent(run, max(at for at in turns if at <= int(turn)))


async def sit(
    home: Home,
    journal: SeriesLog,
    lineup: PlannedSeries,
    bodies: list[events.Body],
    interrupted: asyncio.Event,
    quiet: bool,
) -> str | None:
    """Plays as far as it can, and returns why the series is not finished."""
    ticker = SeriesProgress(journal, quiet)
    async with journal.owning():
        for body in bodies:
            await journal.record(body)
        if not (journal.series.limits.max_cost or journal.series.limits.run_max_cost):
            warn_of_no_cap("This series", (start for _, start in lineup.cells.values()))
        return await first(Runner(home, journal, lineup, interrupted, ticker).play(), ticker.show_status())
