"""A fork as if it had been told what its parent's play comes to under other milestones."""

import contextlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from itertools import pairwise

from msgspec.structs import replace

from longplay.broker.source import Source
from longplay.projections.inherited_achievements import InheritedAchievements
from longplay.replay.rerun.lineage import Part
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event


@dataclass(frozen=True)
class _Informed(Source):
    """A fork whose `run.forked` has these achievements in place of the logged ones."""

    run: str
    source: Source
    inherited: InheritedAchievements

    async def raw_batches(
        self, lane: events.Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[Event]]:
        async with contextlib.aclosing(self.source.raw_batches(lane, follow)) as batches:
            async for batch in batches:
                yield list(map(self._informed, batch))

    async def blob(self, blob: Blob) -> bytes:
        return await self.source.blob(blob)

    def _informed(self, event: Event) -> Event:
        if isinstance(event.data, events.RunForked):
            return replace(event, data=self.inherited.added_to(event.data))
        return event


async def with_parents_play(parts: list[Part], start: events.RunStarted) -> Source:
    """The last of a line of forks, with what the others had reached of the milestones in `start`."""
    source = parts[0].source
    for parent, fork in pairwise(parts):
        inherited = InheritedAchievements(start)
        async with contextlib.aclosing(source.events("story")) as story:
            async for event in story:
                inherited.apply(event)
                if event.id == parent.until:
                    break
        source = _Informed(fork.source.run, fork.source, inherited)
    return source
