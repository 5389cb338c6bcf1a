"""A role's live view of its run."""

from typing import TypeVar

from longplay.broker.follower import Follower, View
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.schemas.events import Body

MODEL_FACING = False
SNAPSHOT_EVENTS = 1000
V = TypeVar("V", bound=View)


class RoleFollower(Follower[V]):
    """A follower of one run's story lane, for a process that also appends to it.

    Its own events reach the view like any others. Snapshots let a long run resume as fast as a short one.
    """

    def __init__(self, log: Log, run: str, projection: type[V], pace: float = 0) -> None:
        folder = log.derived and log.derived / "stories" / run
        super().__init__(
            log, projection, subjects(run, "story"), folder, pace=pace, save_every=SNAPSHOT_EVENTS
        )

    def fenced(self, writer: Writer) -> bool:
        """Whether a newer process has taken the writer's role."""
        epoch, _ = self.cursor.epochs.place_of(writer.run, writer.role)
        return epoch > writer.epoch

    async def confirm(self, seq: int, writer: Writer) -> None:
        """Waits until the view includes the writer's event at `seq`. Raises if the writer is fenced out."""
        await self.reach(seq)
        if self.fenced(writer):
            raise RoleTakenError(f"Another {writer.role} has taken over run {writer.run}.")

    async def record(self, writer: Writer, body: Body) -> str:
        """Appends an event, and returns its id once the view includes it."""
        event_id, seq = await writer.append(body)
        await self.confirm(seq, writer)
        return event_id
