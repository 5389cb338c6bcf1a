"""A series' run that a person resumes or debriefs: it keeps to its place, and to the series' cap."""

import contextlib
from collections.abc import AsyncIterator

from longplay.broker.log import Log
from longplay.ops.config.home import Home
from longplay.ops.series.series_log import SeriesLog
from longplay.projections import schedule
from longplay.projections.agent_state import AgentState
from longplay.projections.formatting import money
from longplay.projections.series import Series
from longplay.schemas.errors import UsageError


@contextlib.asynccontextmanager
async def within_series(
    home: Home, log: Log, run: str, progress: AgentState, max_cost: float | None
) -> AsyncIterator[float | None]:
    """Yields the new cap for the run, or None if its own holds. Meanwhile its series cannot be played.

    A run of no series, or of one that this broker does not have, gets `max_cost` as it is.
    """
    place = progress.run.series
    journal = await SeriesLog(log, place.series).read() if place else None
    if journal is None or run not in journal.series.tries:
        yield max_cost
        return
    await journal.require_idle()
    if (later := journal.series.replacement(run)) and not progress.complete:
        raise UsageError(
            f"Run {run} cannot be resumed: the series {journal.name} has replaced it with {later}. "
            "To see how it would have gone on, use `longplay fork`."
        )
    await journal.take_account(home)
    cap = _cap(journal.series, journal.name, run, progress, max_cost)
    async with journal.owning():
        yield cap


def _cap(series: Series, name: str, run: str, progress: AgentState, asked: float | None) -> float | None:
    if (most := schedule.most_for(series, run)) is None:
        return asked
    if progress.spent >= most or (asked or 0) > most:
        raise UsageError(
            f"The caps of the series {name} leave run {run} {money(most)} in all, "
            f"and it has spent {money(progress.spent)}. Raise them with `longplay series`"
            + ("." if progress.spent >= most else ", or give a lower --max-cost.")
        )
    if asked or (progress.max_cost and progress.max_cost <= most):
        return asked
    return most
