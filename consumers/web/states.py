"""The game's own state in a past turn: that of the turn's last valid sample."""

import asyncio
import contextlib
import zlib
from collections.abc import AsyncGenerator

import msgspec

from longplay.broker.cursor import Cursor
from longplay.broker.log import subjects
from longplay.consumers.web.index import RunIndex
from longplay.schemas.envelope import Event
from longplay.schemas.events import ReaderSampled, TurnStarted


class TurnStates:
    """The states of one run. The broker is asked for one turn, and an export is read whole, once."""

    def __init__(self, index: RunIndex) -> None:
        self._index = index
        self._lock = asyncio.Lock()
        self._stamp: str | None = None  # Of the export that `_packed` is from.
        self._packed: dict[int, bytes] = {}

    async def of_turn(self, turn: int) -> bytes:
        """The state as JSON, which is `null` if the turn had no valid sample."""
        _, story = (await self._index.page_of(turn)).opened()
        parent = self._index.head.timeline.agent.run.parent
        if parent and turn < parent.turn:
            turn = 0  # A fork's opening.
        if self._index.stamp:
            return await self._from_export(turn)
        cursor = Cursor()
        if turn:
            for event in story:
                cursor.advance(event)
                if isinstance(event.data, TurnStarted) and event.data.turn >= turn:
                    break
        from_turn = self._index.log.events(subjects(self._index.run), cursor)
        async with contextlib.aclosing(_by_turn(from_turn, turn)) as states:
            _, state = await anext(states)
            return state

    async def _from_export(self, turn: int) -> bytes:
        async with self._lock:
            if self._stamp != self._index.stamp:
                stamp, states = self._index.stamp, _by_turn(self._index.source.events(), 0)
                self._packed = {number: zlib.compress(state, 1) async for number, state in states}
                self._stamp = stamp
        return zlib.decompress(self._packed[turn]) if turn in self._packed else b"null"


async def _by_turn(events: AsyncGenerator[Event], turn: int) -> AsyncGenerator[tuple[int, bytes]]:
    """Each turn's last state, from events that begin in `turn`."""
    state = None
    async with contextlib.aclosing(events):
        async for event in events:
            match event.data:
                case ReaderSampled(status="ok") as sample:
                    state = sample.state
                case TurnStarted(turn=number) if number > turn:
                    yield turn, msgspec.json.encode(state)
                    turn, state = number, None
    yield turn, msgspec.json.encode(state)
