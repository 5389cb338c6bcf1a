"""A run that the dashboard has open: its indexes, and the newest state that its page is sent."""

import asyncio
import bisect
import contextlib
import math
import struct
import time
import zlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from longplay.broker.cursor import Cursor
from longplay.broker.log import subjects
from longplay.consumers.followers import RunFollower
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.web import turns
from longplay.consumers.web.index import RunIndex
from longplay.consumers.web.streams import StateParts, Topic
from longplay.projections.phase import phase_of
from longplay.projections.timeline import Timeline, death
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event

_ROW = struct.Struct(">q32sQQI")  # A piece's time, hash and size, and the place and count of its frames.
_FRAME = struct.Struct(">I")  # In milliseconds after its piece's first.
_LIVE_SECONDS, _ENDED_SECONDS = 0.25, 1
_SAMPLE_SECONDS = 1.5

Replacements = Callable[[], Awaitable[Mapping[str, str]]]  # Which runs of a series took others' places.


class Still(Struct, frozen=True):
    """The last frame of a piece up to `ms` after its first."""

    blob: Blob
    ms: int


class _FootageIndex(Struct):
    """The pieces of footage and the times of their frames, packed, since a long run has very many."""

    rows: bytearray = field(default_factory=bytearray)
    frames: bytearray = field(default_factory=bytearray)

    def apply(self, event: Event) -> None:
        piece = event.data
        if isinstance(piece, events.FootageRecorded) and piece.times:
            first, digest = piece.times[0], bytes.fromhex(piece.blob.sha256)
            self.rows += _ROW.pack(first, digest, piece.blob.size, len(self.frames), len(piece.times))
            for at in piece.times:
                self.frames += _FRAME.pack(min(max(0, at - first), 2**31))

    def newest(self, until: float) -> tuple[Blob, int, int] | None:
        """The piece with the newest frame up to a time, the piece's own time, and that frame's."""
        starts = range(0, len(self.rows), _ROW.size)
        before = bisect.bisect_right(starts, until, key=lambda at: _ROW.unpack_from(self.rows, at)[0])
        if not before:
            return None
        first, digest, size, place, count = _ROW.unpack_from(self.rows, starts[before - 1])
        times = (first + ms for (ms,) in _FRAME.iter_unpack(self.frames[place : place + count * _FRAME.size]))
        return Blob(digest.hex(), size), first, max(at for at in times if at <= until)


def _still_of(blob: Blob, first: int, at: int, timeline: Timeline) -> Still | None:
    """The frame that was taken `at` that time. None if the timeline's screenshot is as new."""
    return None if timeline.screen and timeline.screen.at >= at else Still(blob, at - first)


class TurnStates:
    """The game's own state in past turns. The broker is asked for one turn; an export is read whole, once."""

    def __init__(self, index: RunIndex) -> None:
        self._index = index
        self._lock = asyncio.Lock()
        self._stamp: str | None = None  # Of the export that `_packed` is from.
        self._packed: dict[int, bytes] = {}

    async def of_turn(self, turn: int) -> bytes:
        """The state in the turn's last valid sample as JSON, which is `null` if it had none."""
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
                if isinstance(event.data, events.TurnStarted) and event.data.turn >= turn:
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


async def _by_turn(logged: AsyncGenerator[Event], turn: int) -> AsyncGenerator[tuple[int, bytes]]:
    """Each turn's last state, from events that begin in `turn`."""
    state = None
    async with contextlib.aclosing(logged):
        async for event in logged:
            match event.data:
                case events.ReaderSampled(status="ok") as sample:
                    state = sample.state
                case events.TurnStarted(turn=number) if number > turn:
                    yield turn, msgspec.json.encode(state)
                    turn, state = number, None
    yield turn, msgspec.json.encode(state)


class OpenRun:
    """One run, as all its pages share it. With `controls`, they may offer to stop it."""

    def __init__(self, index: RunIndex, controls: bool, replacements: Replacements) -> None:
        self.index, self.states = index, TurnStates(index)
        footage = subjects(index.run, "feed", "host", events.FootageRecorded.kind)
        self._footage = RunFollower(index.log, _FootageIndex, footage, index.folder, save_every=1)
        self.liveness = LivenessTracker(index.log)
        self.topic = Topic(self._look, _LIVE_SECONDS)
        self._controls, self._replacements = controls, replacements
        self._sample_id = ""
        self._looked_at = self._sampled_after = -math.inf

    async def still(self, timeline: Timeline) -> Still | None:
        """The game at the timeline's last word from the host. In a run's last turn, its last frame."""
        index = self.index
        if not timeline.agent.run.game.pictures:
            return None
        is_last = timeline.turn.number == index.head.timeline.turn.number
        footage = await self._footage.catch_up_with(index.source, index.stamp, "feed")
        found = footage.newest(math.inf if is_last else timeline.host_at)
        return _still_of(*found, timeline) if found else None

    async def _look(self) -> StateParts:
        alive = await self._catch_up()
        self.topic.seconds = _LIVE_SECONDS if alive else _ENDED_SECONDS
        live = {"sample": await self._sample(), "still": await self._live_still()} if alive else None
        # A run's last piece of footage comes after its end, and the page then looks for the picture again.
        footage = None if alive else await self._newest(events.FootageRecorded.kind)
        timeline, outline = self.index.head.timeline, self.index.head.outline
        if not (alive or timeline.scorecard.finished):
            outline = replace(outline, marks=[*outline.marks, death(timeline.turn.number)])
        phase = phase_of(timeline.agent, timeline.scorecard, timeline.activity)
        is_silent = self.index.run in self.liveness.since
        now = {
            "phase": "silent" if is_silent else phase,
            "last_footage": footage.seq if footage else None,
        }
        replaced = await self._replacements() if timeline.agent.run.series and not alive else None
        return {
            "run": turns.definition(timeline.agent.run) | {"controls": self._controls},
            "outline": outline,
            "now": turns.moment(timeline, interrupted=not alive, replaced=replaced) | now,
            "live": live,
        }

    async def _catch_up(self) -> bool:
        """Brings the index up to date, and returns whether the run is being played."""
        index = self.index
        await index.catch_up()
        in_play = index.stamp is None and not index.head.timeline.scorecard.finished
        gone = await self.liveness.absent([index.run] if in_play else [])
        if gone:
            await index.catch_up()  # It may have finished, and left, since the first look.
        return in_play and not gone

    async def _newest(self, kind: str) -> Event | None:
        """The host's newest event of a kind in the feed, unless a host that was fenced out wrote it."""
        event = await self.index.log.last(subjects(self.index.run, "feed", "host", kind))
        return event if event and event.place[0] >= self.index.host_epoch else None

    async def _sample(self) -> dict[str, Any] | None:
        """The newest sample while it is fresh. Its age is taken from when it appeared, on this clock."""
        before, self._looked_at = self._looked_at, time.monotonic()
        event = await self._newest(events.ReaderSampled.kind)
        if event is None or not isinstance(event.data, events.ReaderSampled):
            return None
        if event.id != self._sample_id:
            self._sample_id, self._sampled_after = event.id, before
        if time.monotonic() > self._sampled_after + _SAMPLE_SECONDS:
            return None
        sample = event.data
        return {
            "status": sample.status,
            "clock": sample.clock,
            "stats": sample.stats,
            "state": sample.state,
            "score": self.index.head.timeline.scorecard.score_of(sample.stats),
        }

    async def _live_still(self) -> Still | None:
        event = await self._newest(events.FootageRecorded.kind)
        if event and isinstance(event.data, events.FootageRecorded) and event.data.times:
            piece = event.data
            return _still_of(piece.blob, piece.times[0], piece.times[-1], self.index.head.timeline)
        return None
