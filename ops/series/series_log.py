"""A series' events: reading them, and writing them as the one process that plays the series."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator

from msgspec.structs import replace

from longplay.broker.cursor import Cursor
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.consumers.catalog import scorecards
from longplay.ops.config.home import Home
from longplay.projections.series import Series, Summary
from longplay.replay.archive import archived
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Body, RunDamaged, SeriesCollected, SeriesStarted

_PREFIX, _ROLE = "_series-", "series"


def scope(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,47}", name, re.ASCII):
        raise UsageError(
            f"{name!r} cannot name a series. Set `name` to up to 48 letters, digits, '-' and '_'."
        )
    return _PREFIX + name


async def names(log: Log) -> list[str]:
    starts = await log.read(subjects(lane="story", role=_ROLE, kind=SeriesStarted.kind))
    return sorted({event.run.removeprefix(_PREFIX) for event in starts})


async def lookup(home: Home, log: Log, name: str) -> Summary:
    if not (journal := await SeriesLog(log, name).read()).series.started:
        raise unknown("series", name, await names(log))
    await journal.take_account(home)
    return journal.series.summary(name)


class SeriesLog:
    """Its owner changes `series` only by reading the log, so a new process finds what the last one knew."""

    def __init__(self, log: Log, name: str) -> None:
        self.log, self.name, self.series = log, name, Series()
        self._scope, self._cursor = scope(name), Cursor()
        self._writer: Writer | None = None
        self._lock = asyncio.Lock()

    async def read(self) -> "SeriesLog":
        if await self.log.last(subjects(self._scope, "story", kind=RunDamaged.kind)):
            raise UsageError(
                f"The series {self.name} lost events to damage in the broker's store, so it cannot go on. "
                "`longplay report` still reads its runs. Play the rest under another `name`."
            )
        async for event in self.log.events(subjects(self._scope), self._cursor):
            self.series.apply(event.data)
        return self

    async def corrections(self, home: Home) -> list[SeriesCollected]:
        if not self.series.tries:
            return []
        cards = await scorecards(self.log, home.derived, archived(home.archive))
        found = list(self.series.corrections(self.name, cards))
        for run in self.series.tries.keys() - {card.run for card in cards}:
            result = self.series.tries[run].result
            if not result.void and await self.log.last(subjects(run, "story", kind=RunDamaged.kind)):
                found.append(replace(result, void=True))  # It has lost its very beginning.
        return found

    async def take_account(self, home: Home) -> None:
        """Brings `series` up to its runs' own logs, for a command that records nothing."""
        for result in await self.corrections(home):
            self.series.tries[result.run].result = result

    @property
    def _epoch(self) -> int:
        epoch, _ = self._cursor.epochs.place_of(self._scope, _ROLE)
        return max(0, epoch)

    async def require_idle(self) -> None:
        if await self.log.presence.alive(self._scope, _ROLE):
            raise self._busy()

    def _busy(self) -> UsageError:
        return UsageError(
            f"The series {self.name} is running, or a command on one of its runs is. "
            "Wait for it, or end it with Ctrl-C there."
        )

    @contextlib.asynccontextmanager
    async def owning(self) -> AsyncIterator[None]:
        """Refused if anybody plays the series, or has begun to since `read`."""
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
