"""The game's own state in a past turn: that of the turn's last valid sample."""

import asyncio
import contextlib
import zlib
from collections.abc import AsyncGenerator, AsyncIterator

import msgspec

from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun
from longplay.consumers.web.cursor import Cursor
from longplay.consumers.web.index import RunIndex
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.events import ReaderSampled, TurnStarted


class States:
    """The broker is asked for the one turn. An export has no index, so it is read whole, once."""

    def __init__(self, log: Log, index: RunIndex) -> None:
        self._log, self._index = log, index
        self._lock = asyncio.Lock()
        self._archived: tuple[Cursor | None, dict[int, bytes]] = None, {}

    async def of_turn(self, turn: int) -> bytes:
        """As JSON: `null` if the turn had no valid sample."""
        _, story = (await self._index.page_of(turn)).opened()
        if (parent := self._index.head.chronicle.progress.run.parent) and turn < parent.turn:
            turn = 0  # A fork's opening.
        if not isinstance(self._index.source, LoggedRun):
            packed = (await self._of_export()).get(turn)
            return zlib.decompress(packed) if packed else b"null"
        gate, after = EpochFilter(), 0
        for event in story if turn else ():
            gate.admits(event)
            if isinstance(event.data, TurnStarted) and event.data.turn >= turn:
                after = event.seq
                break
        batches = self._log.raw_batches(subjects(self._index.run), after)
        async with contextlib.aclosing(batches), contextlib.aclosing(_by_turn(batches, gate, turn)) as states:
            return (await anext(states))[1]

    async def _of_export(self) -> dict[int, bytes]:
        async with self._lock:
            if self._archived[0] != (cursor := self._index.head.cursor):
                states = _by_turn(self._index.source.raw_batches(), EpochFilter(), 0)
                self._archived = cursor, {turn: zlib.compress(state, 1) async for turn, state in states}
            return self._archived[1]


async def _by_turn(
    batches: AsyncIterator[list[Event]], gate: EpochFilter, turn: int
) -> AsyncGenerator[tuple[int, bytes]]:
    """Each turn's last state, from events that begin in `turn`."""
    state = None
    async for batch in batches:
        for event in filter(gate.admits, batch):
            match event.data:
                case ReaderSampled(status="ok") as sample:
                    state = sample.state
                case TurnStarted(turn=number) if number > turn:
                    yield turn, msgspec.json.encode(state)
                    turn, state = number, None
    yield turn, msgspec.json.encode(state)
