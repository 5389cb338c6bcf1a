"""A series from its file to its end, as both the command line and the Python API play it."""

import math
from collections.abc import Callable

from longplay.ops.config.home import Home
from longplay.ops.run.playing import Interruptions
from longplay.ops.series import definition
from longplay.ops.series.file import SeriesFile
from longplay.ops.series.runner import Runner, SeriesObserver, opening
from longplay.ops.series.series_log import SeriesLog
from longplay.projections import schedule
from longplay.projections.series import Series
from longplay.schemas.events import SeriesLine


async def play_series(
    home: Home,
    chosen: SeriesFile,
    interruptions: Interruptions,
    observer: Callable[[SeriesLog], SeriesObserver],
    *,
    dry_run: bool,
    rollback: str | None,
    reason: str | None,
    request_timeout: float | None,
) -> tuple[Series, str | None]:
    """Plays what is left of a series. Returns where it stands, and why it did not finish.

    With `dry_run` it stores nothing, and returns where it would stand as play began.
    """
    async with home.connect(math.inf) as log:
        series_log = await SeriesLog(log, chosen.name).read()
        if not dry_run:
            await series_log.require_idle()
        plan, state = await definition.plan_series(log, chosen), series_log.series
        if dry_run or state.finished:  # One of its results may have turned out not to be valid.
            await series_log.apply_corrections(home)
        bodies = opening(state, plan, rollback, reason, request_timeout)
        if dry_run:
            for body in bodies:
                state.apply(body)
        if dry_run or not bodies:
            return state, None
        with interruptions() as interrupted:
            return state, await Runner(home, series_log, plan, interrupted, observer(series_log)).play(bodies)


def lines_left(state: Series) -> list[SeriesLine]:
    """The lines that have something left to play, in order."""
    under_way = [attempt.launch.line for attempt in state.attempts.values() if attempt.active]
    waiting = [step.line for step in schedule.remaining(state)]
    return [state.definition.order[line] for line in under_way + waiting]
