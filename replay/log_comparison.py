"""How two logs of one name stand to each other."""

import contextlib
from typing import Literal

from longplay.broker.source import Source

Relation = Literal["same", "shorter", "longer", "different"]


async def relation(one: Source, other: Source) -> Relation:
    """What `one` is beside `other`. The shorter of two logs is the beginning of the longer."""
    async with contextlib.aclosing(one.events()) as ours, contextlib.aclosing(other.events()) as theirs:
        async for our in ours:
            if (their := await anext(theirs, None)) is None:
                return "longer"
            if our.record() != their.record():
                return "different"
        return "same" if await anext(theirs, None) is None else "shorter"
