"""How two logs of one name stand to each other."""

import contextlib
from collections.abc import AsyncGenerator
from typing import Literal

from longplay.broker.source import Source
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter

Relation = Literal["same", "shorter", "longer", "different"]


async def accepted(source: Source) -> AsyncGenerator[Event]:
    """The events that count: none twice, and none from a process that was fenced out."""
    gate = EpochFilter()
    async for batch in source.raw_batches():
        for event in filter(gate.admits, batch):
            yield event


async def relation(one: Source, other: Source) -> Relation:
    """What `one` is beside `other`. The shorter of two logs is the beginning of the longer."""
    async with contextlib.aclosing(accepted(one)) as ours, contextlib.aclosing(accepted(other)) as theirs:
        async for our in ours:
            if (their := await anext(theirs, None)) is None:
                return "longer"
            if our.record() != their.record():
                return "different"
        return "same" if await anext(theirs, None) is None else "shorter"
