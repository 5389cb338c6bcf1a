"""The rule for which of the log's events count."""

from msgspec import Struct

from longplay.schemas.envelope import Event

MODEL_FACING = False


class EpochFilter(Struct):
    """A filter that drops repeated events, and those of a process that another has replaced.

    A role's process writes under an epoch, and counts its events. The next process takes a higher epoch,
    which fences out the old one: whatever that still writes is stored, but does not count.
    """

    places: dict[str, tuple[int, int]] = {}  # The epoch and counter of the last event of each RUN:ROLE.

    def admits(self, event: Event) -> bool:
        """Whether the event counts. It is noted, so it does not count a second time."""
        writer, epoch, counter = event.id.rsplit(":", 2)
        place = int(epoch), int(counter)
        if place <= self.places.get(writer, (-1, 0)):
            return False
        self.places[writer] = place
        return True

    def place_of(self, run: str, role: str) -> tuple[int, int]:
        """The epoch and counter of the role's last event. The epoch is -1 before its first."""
        return self.places.get(f"{run}:{role}", (-1, 0))

    def forget(self, run: str) -> None:
        """Lets the events of a new run of this name through."""
        for writer in [writer for writer in self.places if writer.startswith(f"{run}:")]:
            del self.places[writer]
