"""A run that the dashboard has open: its indexes, and the newest state that its page is sent."""

import math
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from msgspec.structs import replace

from longplay.broker.log import subjects
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.web import turns
from longplay.consumers.web.footage_index import FootageIndex, Still, still_of
from longplay.consumers.web.index import RunIndex
from longplay.consumers.web.states import TurnStates
from longplay.consumers.web.streams import StateParts, Topic
from longplay.projections.phase import phase_of
from longplay.projections.timeline import death
from longplay.schemas import events
from longplay.schemas.envelope import Event

_LIVE_SECONDS, _ENDED_SECONDS = 0.25, 1
_SAMPLE_SECONDS = 1.5

Replacements = Callable[[], Awaitable[Mapping[str, str]]]  # Which runs of a series took others' places.


class OpenRun:
    """One run, as all its pages share it. With `controls`, they may offer to stop it."""

    def __init__(self, index: RunIndex, controls: bool, replacements: Replacements) -> None:
        self.index, self.footage, self.states = index, FootageIndex(index), TurnStates(index)
        self.liveness = LivenessTracker(index.log)
        self.topic = Topic(self._look, _LIVE_SECONDS)
        self._controls, self._replacements = controls, replacements
        self._sample_id = ""
        self._looked_at = self._sampled_after = -math.inf

    async def _look(self) -> StateParts:
        alive = await self._catch_up()
        self.topic.seconds = _LIVE_SECONDS if alive else _ENDED_SECONDS
        live = {"sample": await self._sample(), "still": await self._still()} if alive else None
        # A run's last piece of footage comes after its end, and the page then looks for the picture again.
        footage = None if alive else await self._newest(events.FootageRecorded.kind)
        timeline, outline = self.index.head.timeline, self.index.head.outline
        if not (alive or timeline.scorecard.finished):
            outline = replace(outline, marks=[*outline.marks, death(timeline.turn.number)])
        is_silent = self.index.run in self.liveness.since
        now = {
            "phase": "silent" if is_silent else phase_of(timeline.agent, timeline.scorecard),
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
            "score": self.index.head.timeline.agent.run.scenario.score.of(sample.stats),
        }

    async def _still(self) -> Still | None:
        event = await self._newest(events.FootageRecorded.kind)
        if event and isinstance(event.data, events.FootageRecorded) and event.data.times:
            piece = event.data
            return still_of(piece.blob, piece.times[0], piece.times[-1], self.index.head.timeline)
        return None
