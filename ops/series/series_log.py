"""A series' events: reading them, and writing them as the one process that plays it or one of its runs."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from typing import Self

from msgspec.structs import replace

from longplay.broker.cursor import Cursor
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.consumers.catalog import scorecards
from longplay.ops.config.home import Home
from longplay.projections import schedule
from longplay.projections.agent_state import AgentState
from longplay.projections.formatting import money
from longplay.projections.series import Series, Summary
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Body, RunDamaged, SeriesCollected, SeriesStarted

_PREFIX, _ROLE = "_series-", "series"


async def lookup(home: Home, log: Log, name: str) -> Summary:
    """Where a series stands. Raises UsageError if there is none of that name."""
    series_log = await SeriesLog(log, name).read()
    if not series_log.series.started:
        starts = await log.read(subjects(lane="story", role=_ROLE, kind=SeriesStarted.kind))
        raise unknown("series", name, sorted({event.run.removeprefix(_PREFIX) for event in starts}))
    await series_log.apply_corrections(home)
    return series_log.series.summary(name)


class SeriesLog:
    """One series' events, folded into `series`.

    The process that owns it changes `series` only by reading the log, so the next one finds all that it knew.
    """

    def __init__(self, log: Log, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,47}", name, re.ASCII):
            raise UsageError(
                f"{name!r} cannot name a series. Set `name` to up to 48 letters, digits, '-' and '_'."
            )
        self.log, self.name, self.series = log, name, Series()
        self._scope, self._cursor = _PREFIX + name, Cursor()
        self._writer: Writer | None = None
        self._lock = asyncio.Lock()

    async def read(self) -> Self:
        """Brings `series` up to date."""
        if await self.log.last(subjects(self._scope, "story", kind=RunDamaged.kind)):
            raise UsageError(
                f"The series {self.name} lost events to damage in the broker's store, so it cannot go on. "
                "`longplay report` still reads its runs. Play the rest under another `name`."
            )
        async for event in self.log.events(subjects(self._scope), self._cursor):
            self.series.apply(event.data)
        return self

    async def corrections(self, home: Home) -> list[SeriesCollected]:
        """The results that the runs' own logs have overtaken."""
        if not self.series.attempts:
            return []
        cards = await scorecards(self.log, home.derived, home.archived())
        found = list(self.series.corrections(self.name, cards))
        for run in self.series.attempts.keys() - {card.run for card in cards}:
            result = self.series.attempts[run].result
            if not result.void and await self.log.last(subjects(run, "story", kind=RunDamaged.kind)):
                found.append(replace(result, void=True))  # It has lost its very beginning.
        return found

    async def apply_corrections(self, home: Home) -> None:
        """Brings `series` up to its runs' own logs, for a command that records nothing."""
        for result in await self.corrections(home):
            self.series.attempts[result.run].result = result

    @property
    def _epoch(self) -> int:
        """The epoch of the last owner, or 0."""
        epoch, _ = self._cursor.epochs.place_of(self._scope, _ROLE)
        return max(0, epoch)

    async def is_owned(self) -> bool:
        """Whether a process plays the series, or one of its runs."""
        return await self.log.presence.alive(self._scope, _ROLE)

    async def require_idle(self) -> None:
        if await self.is_owned():
            raise self._busy()

    def _busy(self) -> UsageError:
        return UsageError(
            f"The series {self.name} is running, or a command on one of its runs is. "
            "Wait for it, or end it with Ctrl-C there."
        )

    @contextlib.asynccontextmanager
    async def owning(self) -> AsyncIterator[None]:
        """Becomes the one process that writes. Refused if another plays, or has begun to since `read`."""
        await self.require_idle()
        async with self.log.presence.announce(self._scope, _ROLE):
            seen = self._epoch
            if (await self.read())._epoch != seen:
                raise self._busy()
            try:
                self._writer = await self.log.claim(self._scope, _ROLE, after=None if seen else 0)
            except RoleTakenError:
                raise self._busy() from None
            await self.read()
            yield

    async def record(self, body: Body) -> None:
        assert self._writer, "Only the owner writes."
        async with self._lock:
            await self._writer.append(body)
            if (await self.read())._epoch > self._writer.epoch:
                raise RoleTakenError(f"Another process has taken over the series {self.name}.")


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
