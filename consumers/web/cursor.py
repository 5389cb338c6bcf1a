"""How far a derived file has read, kept so that it can tell its run from a namesake or a moved copy."""

from typing import Literal

from msgspec import Struct

from longplay.broker.log import Log
from longplay.schemas.envelope import Event


class Cursor(Struct, frozen=True):
    seq: int = 0  # 0 in an archived run, whose sequences are not the broker's.
    stamp: str = ""

    @classmethod
    def at(cls, event: Event) -> "Cursor":
        return cls(event.seq, f"{event.id}@{event.at}")

    async def standing(self, log: Log, newest: Event | None) -> Literal["current", "behind", "lost"]:
        if newest and self == Cursor.at(newest):
            return "current"
        there = await log.at(self.seq) if self.seq else None
        return "behind" if there and self == Cursor.at(there) else "lost"
