"""One run's story, cut into pages on disk, so that neither its end nor any turn is far to fold to.

A page holds the chronicle as it stood when a turn began, and the next few turns' events. The head holds
the open page, the newest chronicle and the cursor. All of it is a cache, and is made again if it is gone.
"""

import asyncio
import bisect
import time
import zlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from longplay.broker import snapshots
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.run_location import Archive, ArchivedRun, is_in_broker
from longplay.consumers.web.cursor import Cursor
from longplay.projections.moves import Moves
from longplay.projections.timeline import Outline, Timeline
from longplay.schemas import envelope, events
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import LongplayError

_PAGE_TURNS = 32
_PAGE_BYTES = 2**20
_SAVE_SECONDS = 30


class NotFoundError(LongplayError):
    """There is no such run, turn or picture."""


class Page(Struct):
    before: Raw = field(default_factory=lambda: Raw(msgspec.json.encode(Timeline())))
    lines: list[Raw] = []

    def opened(self) -> tuple[Timeline, Iterator[Event]]:
        story = (envelope.decode_line(bytes(line), "story") for line in self.lines)
        return msgspec.json.decode(self.before, type=Timeline), story


class _Head(Struct):
    chronicle: Timeline = field(default_factory=Timeline)
    outline: Outline = field(default_factory=Outline)
    moves: Moves = field(default_factory=Moves)
    gate: EpochFilter = field(default_factory=EpochFilter)
    page: Page = field(default_factory=Page)
    first_turns: list[int] = field(default_factory=lambda: [0])  # Of each page.
    cursor: Cursor = Cursor()


class RunIndex:
    def __init__(self, log: Log, derived: Path, archive: Archive, run: str) -> None:
        self._log, self._archive, self.run = log, archive, envelope.check_run_id(run)
        self.folder = derived / f"dashboard-{snapshots.edition(Timeline)}" / run
        self._lock = asyncio.Lock()
        self._saved_at = -float("inf")
        self._unsaved: dict[Path, bytes] = {}  # Pages that the disk had no room for.
        self.head = snapshots.load(self.folder / "head.json", _Head) or _Head()
        self.source: Source = LoggedRun(log, run)

    async def follow(self) -> None:
        """Keeps the files up to date for a dashboard that may be opened later."""
        while True:
            if self._log.connected:
                await self.catch_up()
            await asyncio.sleep(_SAVE_SECONDS)

    async def catch_up(self) -> None:
        async with self._lock:
            await self._catch_up()

    async def _catch_up(self) -> None:
        if not self._log.connected:
            raise LongplayError("The broker cannot be reached. Check that it runs.")
        story = subjects(self.run, "story")
        newest = await self._log.last(story)
        archived = self._archive.get(self.run)
        if archived and not await is_in_broker(self._log, self.run):
            await self._read_archived(archived)
        else:
            self.source = LoggedRun(self._log, self.run)
            if (standing := await self.head.cursor.standing(self._log, newest)) == "lost":
                self.head = _Head()
            if standing != "current":
                await self._read(self._log.raw_batches(story, self.head.cursor.seq))
                if self.head.chronicle.tally.finished or time.monotonic() > self._saved_at + _SAVE_SECONDS:
                    self._save()
        if self.head.chronicle.progress.start is None:
            raise NotFoundError(f"There is no run {self.run!r}.")

    async def _read_archived(self, archived: ArchivedRun) -> None:
        cursor = Cursor(0, archived.stamp)
        if cursor != self.head.cursor or isinstance(self.source, LoggedRun):
            self.source = archived()
        if cursor != self.head.cursor:
            self.head = _Head()
            await self._read(self.source.raw_batches("story"))
            self.head.cursor = cursor
            self._save()

    async def _read(self, batches: AsyncIterator[list[Event]]) -> None:
        head = self.head
        async for batch in batches:
            try:
                for event in filter(head.gate.admits, batch):
                    if not isinstance(event.data, events.Unknown):
                        self._add(event)
            except Exception:
                self.head = _Head()  # Or the next look would skip the event, which the gate has now seen.
                raise
            head.cursor = Cursor.at(batch[-1])

    def _add(self, event: Event) -> None:
        head = self.head
        if isinstance(event.data, events.TurnStarted) and event.data.turn > head.chronicle.turn.number:
            full = event.data.turn - head.first_turns[-1] >= _PAGE_TURNS
            if full or sum(map(len, head.page.lines)) >= _PAGE_BYTES:
                path = self.folder / f"{head.first_turns[-1]}.page"
                self._unsaved[path] = zlib.compress(msgspec.json.encode(head.page), 1)
                if snapshots.try_save(path, self._unsaved[path]):
                    del self._unsaved[path]
                head.page = Page(Raw(msgspec.json.encode(head.chronicle)))
                head.first_turns.append(event.data.turn)
        head.chronicle.apply(event)
        head.outline.extend(event, head.chronicle)
        head.moves.extend(event, head.chronicle.progress)
        head.page.lines.append(Raw(event.line()))

    def _save(self) -> None:
        if self.head.chronicle.progress.start:
            snapshots.try_save(self.folder / "head.json", self.head)
            self._saved_at = time.monotonic()

    async def page_of(self, turn: int) -> Page:
        async with self._lock:
            if turn > (last := self.head.chronicle.turn.number):
                raise NotFoundError(f"Run {self.run} has no turn {turn}. Choose one from 0 to {last}.")
            try:
                return self._page(turn)
            except (FileNotFoundError, zlib.error, ValueError):
                self.head, self.source = _Head(), LoggedRun(self._log, self.run)
                await self._catch_up()
                return self._page(turn)

    def _page(self, turn: int) -> Page:
        firsts = self.head.first_turns
        if turn >= firsts[-1]:
            return self.head.page
        path = self.folder / f"{firsts[bisect.bisect_right(firsts, turn) - 1]}.page"
        return msgspec.json.decode(zlib.decompress(self._unsaved.get(path) or path.read_bytes()), type=Page)
