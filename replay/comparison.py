"""How two logs of one run's name stand to each other, so that neither replaces one that holds more."""

import contextlib
from dataclasses import dataclass
from typing import Literal

from longplay.broker.source import Source
from longplay.replay.slim import without_footage
from longplay.schemas.events import FootageRecorded

Relation = Literal["same", "shorter", "longer", "different"]


@dataclass
class Comparison:
    """One log beside another. The shorter of two logs is the beginning of the longer."""

    events: Relation = "same"  # Whether or not their footage was left out.
    has_more_footage: bool = False  # It holds a piece that the other has left out.
    has_less_footage: bool = False

    @property
    def relation(self) -> Relation:
        """The relation with footage counted. Logs of which each holds what the other lacks are different."""
        has_more = self.has_more_footage or self.events == "longer"
        has_less = self.has_less_footage or self.events == "shorter"
        if self.events == "different" or (has_more and has_less):
            return "different"
        if has_more:
            return "longer"
        return "shorter" if has_less else "same"


async def compare(one: Source, other: Source) -> Comparison:
    """What `one` is beside `other`."""
    found = Comparison()
    async with contextlib.aclosing(one.events()) as ours, contextlib.aclosing(other.events()) as theirs:
        async for our in ours:
            if (their := await anext(theirs, None)) is None:
                found.events = "longer"
                return found
            if our.record() == their.record():
                continue
            if our.kind == their.kind or without_footage(our).record() != without_footage(their).record():
                return Comparison("different")
            if isinstance(our.data, FootageRecorded):
                found.has_more_footage = True
            else:
                found.has_less_footage = True
        if await anext(theirs, None) is not None:
            found.events = "shorter"
    return found


async def relation(one: Source, other: Source) -> Relation:
    """What `one` is beside `other`, in events and footage together."""
    return (await compare(one, other)).relation
