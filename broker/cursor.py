"""A reader's position in the log."""

from msgspec import Struct, field

from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter


class Cursor(Struct):
    """The last event that was read, and the epochs that decide which later ones count.

    A sequence alone does not name an event, since a damaged store can give it to another.
    Nor does an id, since runs of one name on two brokers share their ids. So it keeps the time too.
    """

    seq: int = 0
    id: str = ""
    at: int = 0
    epochs: EpochFilter = field(default_factory=EpochFilter)
    damage_seq: int = 0  # A note of damage to the store that is older than all of this reading.
    files: dict[str, str | None] = {}  # The stamp of each archived run's file. None until it is read whole.

    def advance(self, event: Event) -> bool:
        """Moves to the event, and returns whether it counts."""
        self.seq, self.id, self.at = event.seq, event.id, event.at
        return self.epochs.admits(event)

    def is_at(self, event: Event | None) -> bool:
        return event is not None and (self.seq, self.id, self.at) == (event.seq, event.id, event.at)
