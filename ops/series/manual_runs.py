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
    home: Home, log: Log, run: str, state: AgentState, max_cost: float | None
) -> AsyncIterator[float | None]:
    """Yields the new cap for the run, or None if its own holds. Meanwhile its series cannot be played.

    A run of no series, or of one that this broker does not have, gets `max_cost` as it is.
    """
    place = state.run.series
    series_log = await SeriesLog(log, place.series).read() if place else None
    if series_log is None or run not in series_log.series.attempts:
        yield max_cost
        return
    await series_log.require_idle()
    later = series_log.series.replacement(run)
    if later and not state.complete:
        raise UsageError(
            f"Run {run} cannot be resumed: the series {series_log.name} has replaced it with {later}. "
            "To see how it would have gone on, use `longplay fork`."
        )
    await series_log.apply_corrections(home)
    cap = _cap(series_log.series, series_log.name, run, state, max_cost)
    async with series_log.owning():
        yield cap


def _cap(series: Series, name: str, run: str, state: AgentState, asked: float | None) -> float | None:
    """The cap for a run, within what the series has left. None if its own still holds."""
    most = schedule.most_for(series, run)
    if most is None:
        return asked
    if state.spent >= most or (asked or 0) > most:
        other_way = "" if state.spent >= most else ", or give a lower --max-cost"
        raise UsageError(
            f"The caps of the series {name} leave run {run} {money(most)} in all, "
            f"and it has spent {money(state.spent)}. Raise them with `longplay series`{other_way}."
        )
    if asked or (state.max_cost and state.max_cost <= most):
        return asked
    return most
