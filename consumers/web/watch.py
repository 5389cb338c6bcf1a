"""One run's newest state: its index, whether anyone plays it, and the newest sample and footage."""

import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from msgspec.structs import replace

from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.web import turns
from longplay.consumers.web.footage_index import FootageIndex, Still, still_of
from longplay.consumers.web.index import RunIndex
from longplay.consumers.web.states import States
from longplay.consumers.web.streams import Parts, Topic
from longplay.projections.phase import phase_of
from longplay.projections.timeline import death
from longplay.schemas import events
from longplay.schemas.envelope import Event

_LIVE_SECONDS, _ENDED_SECONDS = 0.25, 1
_SAMPLE_SECONDS = 1.5

Replacements = Callable[[], Awaitable[Mapping[str, str]]]


class Watch:
    def __init__(self, log: Log, index: RunIndex, controls: bool, replacements: Replacements) -> None:
        self._log, self.index, self._controls, self._replacements = log, index, controls, replacements
        self.reel, self.states, self._roll = (
            FootageIndex(log, index),
            States(log, index),
            LivenessTracker(log),
        )
        self.topic = Topic(self._look, _LIVE_SECONDS)
        self._sample_id = ""
        self._looked_at = self._sampled_after = -float("inf")

    async def _look(self) -> Parts:
        index = self.index
        await index.catch_up()
        in_play = isinstance(index.source, LoggedRun) and not index.head.chronicle.tally.finished
        gone = await self._roll.absent([index.run] if in_play else [])
        alive = in_play and not gone
        if in_play and not alive:
            await index.catch_up()  # It may have finished, and left, since the first look.
        self.topic.seconds = _LIVE_SECONDS if alive else _ENDED_SECONDS
        live = {"sample": await self._sample(), "still": await self._still()} if alive else None
        footage = None if alive else await self._newest(events.FootageRecorded.kind)
        chronicle, outline = index.head.chronicle, index.head.outline
        if not (alive or chronicle.tally.finished):
            outline = replace(outline, marks=[*outline.marks, death(chronicle.turn.number)])
        phase = "silent" if self._roll.is_silent(index.run) else phase_of(chronicle.progress, chronicle.tally)
        # A run's last piece of footage comes after its end, and the page then looks for the picture again.
        now = {"phase": phase, "last_footage": footage and footage.seq}
        replaced = await self._replacements() if chronicle.progress.run.series and not alive else None
        return {
            "run": turns.definition(chronicle.progress.run) | {"controls": self._controls},
            "outline": outline,
            "now": turns.moment(chronicle, interrupted=not alive, replaced=replaced) | now,
            "live": live,
        }

    async def _newest(self, kind: str) -> Event | None:
        """The host's newest event of a kind in the feed, unless a host that was fenced out wrote it."""
        run = self.index.run
        event = await self._log.last(subjects(run, "feed", "host", kind))
        epoch, _ = self.index.head.gate.places.get(f"{run}:host", (0, 0))
        return event if event and event.place[0] >= epoch else None

    async def _sample(self) -> dict[str, Any] | None:
        """The newest sample while it is fresh. Its age is taken from when it appeared, on this clock."""
        before, self._looked_at = self._looked_at, time.monotonic()
        event = await self._newest(events.ReaderSampled.kind)
        if event is None or not isinstance(sample := event.data, events.ReaderSampled):
            return None
        if event.id != self._sample_id:
            self._sample_id, self._sampled_after = event.id, before
        if time.monotonic() > self._sampled_after + _SAMPLE_SECONDS:
            return None
        score = self.index.head.chronicle.progress.run.scenario.score.of(sample.stats)
        return {
            "status": sample.status,
            "clock": sample.clock,
            "stats": sample.stats,
            "state": sample.state,
            "score": score,
        }

    async def _still(self) -> Still | None:
        event = await self._newest(events.FootageRecorded.kind)
        if event and isinstance(piece := event.data, events.FootageRecorded) and piece.times:
            return still_of(piece.blob, piece.times[0], piece.times[-1], self.index.head.chronicle)
        return None
