"""The index of one run: its story, cut into pages on disk, so that no turn is far to fold to.

A page holds the timeline as it stood when a turn began, and the next few turns' events. The head holds
the open page and the newest timeline. All of it is a cache, and is made again if it is gone.
"""

import asyncio
import bisect
import zlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from longplay.broker import snapshots
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.followers import RunFollower
from longplay.consumers.run_location import Archive, is_in_broker
from longplay.projections.moves import Moves
from longplay.projections.timeline import Answer, Outline, Timeline
from longplay.schemas import envelope, events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError

_PAGE_TURNS = 32
_PAGE_BYTES = 2**20
_SAVE_SECONDS = 30


class NotFoundError(LongplayError):
    """There is no such run, turn or picture."""


class Page(Struct):
    """The events of a few turns, and the timeline `before` them. Both are JSON."""

    before: Raw = field(default_factory=lambda: Raw(msgspec.json.encode(Timeline())))
    lines: list[Raw] = []

    def opened(self) -> tuple[Timeline, Iterator[Event]]:
        story = (envelope.decode_line(bytes(line), "story") for line in self.lines)
        return msgspec.json.decode(self.before, type=Timeline), story


class _Head(Struct):
    """The fold of the run up to now, which also cuts the pages."""

    timeline: Timeline = field(default_factory=Timeline)
    outline: Outline = field(default_factory=Outline)
    moves: Moves = field(default_factory=Moves)
    page: Page = field(default_factory=Page)
    first_turns: list[int] = field(default_factory=lambda: [0])  # Of each page.
    unwritten: dict[int, bytes] = {}  # Full pages, by their first turns, until they are on the disk.
    late: dict[str, int] = {}  # The turn of each answer that came after its request's, by the request.

    def apply(self, event: Event) -> None:
        if isinstance(event.data, events.Unknown):
            return
        if isinstance(event.data, events.TurnStarted) and self._page_is_full(event.data.turn):
            self.unwritten[self.first_turns[-1]] = zlib.compress(msgspec.json.encode(self.page), 1)
            self.page = Page(Raw(msgspec.json.encode(self.timeline)))
            self.first_turns.append(event.data.turn)
        self.timeline.apply(event)
        if isinstance(event.data, Answer) and self.timeline.agent.is_outside:
            self._note_if_late(event.data.request)
        self.outline.extend(event, self.timeline)
        self.moves.extend(event, self.timeline.agent)
        self.page.lines.append(Raw(event.line()))

    def _note_if_late(self, request: str) -> None:
        if self.timeline.turn.exchange_of(request) is None:
            self.late[request] = self.timeline.turn.number

    def _page_is_full(self, next_turn: int) -> bool:
        turns, size = next_turn - self.first_turns[-1], sum(map(len, self.page.lines))
        return next_turn > self.timeline.turn.number and (turns >= _PAGE_TURNS or size >= _PAGE_BYTES)


class RunIndex:
    """The pages of one run, and its `source`. `stamp` is that of its file, once it has left the broker."""

    def __init__(self, log: Log, derived: Path, archive: Archive, run: str) -> None:
        self.log, self._archive, self.run = log, archive, envelope.check_run_id(run)
        self.folder = derived / f"dashboard-{snapshots.edition(_Head)}" / run
        self.source: Source = LoggedRun(log, run)
        self.stamp: str | None = None
        self._lock = asyncio.Lock()
        self._follower = RunFollower(
            log,
            _Head,
            subjects(run, "story"),
            self.folder,
            file_name="head.json",
            save_every=1,
            save_seconds=_SAVE_SECONDS,
        )
        self._follower.after_batch = self._write_pages

    @property
    def head(self) -> _Head:
        return self._follower.view

    @property
    def host_epoch(self) -> int:
        """The epoch of the run's newest host."""
        epoch, _ = self._follower.cursor.epochs.place_of(self.run, "host")
        return epoch

    async def follow(self) -> None:
        """Keeps the files up to date for a dashboard that may be opened later."""
        while True:
            if self.log.connected:
                await self.catch_up()
            await asyncio.sleep(_SAVE_SECONDS)

    async def catch_up(self) -> None:
        async with self._lock:
            await self._catch_up()

    async def page_of(self, turn: int) -> Page:
        """The page that holds a turn. If its file is lost, all are made again."""
        async with self._lock:
            last = self.head.timeline.turn.number
            if turn > last:
                raise NotFoundError(f"Run {self.run} has no turn {turn}. Choose one from 0 to {last}.")
            try:
                return self._page(turn)
            except (FileNotFoundError, zlib.error, ValueError):
                self._follower.reset()
                await self._catch_up()
                self._follower.save()
                return self._page(turn)

    async def late_answer(self, request: str) -> Answer | None:
        """The answer to a metered request, if it came in a later turn."""
        if (turn := self.head.late.get(request)) is None:
            return None
        _, story = (await self.page_of(turn)).opened()
        answers = (event.data for event in story if isinstance(event.data, Answer))
        return next((answer for answer in answers if answer.request == request), None)

    async def model_events(self, last_turn: int) -> AsyncIterator[Event]:
        """The requests and answers, from the first page to the one that holds a turn."""
        for first_turn in [first for first in self.head.first_turns if first <= last_turn]:
            for line in map(bytes, list((await self.page_of(first_turn)).lines)):
                if b'"model.' in line:  # Most lines need no decoding.
                    yield envelope.decode_line(line, "story")
            await asyncio.sleep(0)  # A long run must not hold up the server's other pages.

    async def _catch_up(self) -> None:
        if not self.log.connected:
            raise LongplayError("The broker cannot be reached. Check that it runs.")
        file = self._archive.get(self.run)
        if file is None or await is_in_broker(self.log, self.run):
            self.source, self.stamp = LoggedRun(self.log, self.run), None
        elif file.stamp != self.stamp:
            self.source, self.stamp = file(), file.stamp
        head = await self._follower.catch_up_with(self.source, self.stamp, "story")
        if head.timeline.agent.start is None:
            raise NotFoundError(f"There is no run {self.run!r}.")
        if head.timeline.scorecard.finished:
            self._follower.save()

    def _write_pages(self) -> None:
        unwritten = self.head.unwritten
        for first_turn in list(unwritten):
            if not snapshots.try_save(self.folder / f"{first_turn}.page", unwritten[first_turn]):
                return  # The disk is full, so they stay in memory.
            del unwritten[first_turn]

    def _page(self, turn: int) -> Page:
        head = self.head
        if turn >= head.first_turns[-1]:
            return head.page
        first_turn = head.first_turns[bisect.bisect_right(head.first_turns, turn) - 1]
        packed = head.unwritten.get(first_turn) or (self.folder / f"{first_turn}.page").read_bytes()
        return msgspec.json.decode(zlib.decompress(packed), type=Page)
