"""The bookmark, which says how far one channel has been told. It is stored data: the log cannot say that."""

from msgspec import Struct

from longplay.broker.cursor import Cursor
from longplay.schemas.envelope import Event

_NOTHING = (-1, 0, 0)


class Bookmark(Struct):
    """The last event that a channel is done with, and the runs that it knows to be playing."""

    seq: int
    id: str
    current_at: float  # When it last had nothing left to tell, in Unix seconds on this machine.
    status_at: float
    playing: set[str]
    # The epoch, counter and time of each RUN:ROLE. Unlike `seq`, they outlast lost events and an import.
    places: dict[str, tuple[int, int, int]] = {}
    at: int | None = None  # The time of the event at `seq`. Older files lack it.

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.seq, self.id, self.at or 0)

    def move_to(self, place: Event | Cursor) -> None:
        self.seq, self.id, self.at = place.seq, place.id, place.at

    def covers(self, event: Event) -> bool:
        """Whether the event has been dealt with. Its time tells a run from an earlier one of that name."""
        epoch, counter, at = self.places.get(f"{event.run}:{event.role}", _NOTHING)
        return event.place <= (epoch, counter) and event.at <= at

    def cover(self, event: Event) -> None:
        """Notes that the event, and all that its writer wrote before it, has been dealt with."""
        writer = f"{event.run}:{event.role}"
        epoch, counter, at = self.places.get(writer, _NOTHING)
        self.places[writer] = (*max(event.place, (epoch, counter)), max(event.at, at))
