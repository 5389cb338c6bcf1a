"""One process's view of the queue, and its way to append to it."""

import asyncio
import secrets
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, field

from longplay.broker import snapshots
from longplay.broker.log import Log, Writer, subjects
from longplay.projections.queue import QueueState
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.events import Body

SCOPE = "_queue"
_SAVE_EVERY = 200  # Events.


class _Snapshot(Struct):
    board: QueueState = field(default_factory=QueueState)
    gate: EpochFilter = field(default_factory=EpochFilter)
    seq: int = 0
    id: str = ""


class QueueLog:
    """Each process writes under a role of its own, so none fences out another. The fold settles races."""

    def __init__(self, log: Log, derived: Path, kind: str) -> None:
        self.log, self.role = log, f"{kind}_{secrets.token_hex(8)}"
        self._path = derived / f"queue-{snapshots.edition(_Snapshot)}.json"
        self._state: _Snapshot | None = None
        self._unsaved = 0
        self._writer: Writer | None = None
        self._reading, self._claiming = asyncio.Lock(), asyncio.Lock()

    async def board(self) -> QueueState:
        """With all that is in the log now."""
        async with self._reading:
            if self._state is None:
                self._state = await snapshots.restore(
                    self.log, self._path, _Snapshot, attrgetter("seq", "id")
                )
            state, newest = self._state, await self.log.last(subjects(SCOPE))
            if newest is None or newest.seq != state.seq:
                async for batch in self.log.raw_batches(subjects(SCOPE), state.seq):
                    for event in filter(state.gate.admits, batch):
                        state.board.apply(event)
                    state.seq, state.id = batch[-1].seq, batch[-1].id
                    self._unsaved += len(batch)
            if self._unsaved >= _SAVE_EVERY:
                snapshots.try_save(self._path, state)
                self._unsaved = 0
            return state.board

    async def append(self, body: Body) -> tuple[str, QueueState]:
        """The event's id, and the board with it. Only the board can say whether it counted."""
        async with self._claiming:
            self._writer = self._writer or await self.log.claim(SCOPE, self.role)
        name, _ = await self._writer.append(body)
        return name, await self.board()

    async def online(self, role: str | None) -> bool:
        return role is not None and await self.log.presence.alive(SCOPE, role)
