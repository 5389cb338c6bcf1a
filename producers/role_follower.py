"""A role's live view of its run."""

from longplay.broker.follower import Follower, V
from longplay.broker.log import Log, Writer, subjects
from longplay.schemas.events import Body

MODEL_FACING = False
SNAPSHOT_EVENTS = 1000


class RoleFollower(Follower[V]):
    """A follower of one run's story lane, for a process that also appends to it.

    Its own events reach the view like any others. Snapshots let a long run resume as fast as a short one.
    """

    def __init__(self, log: Log, run: str, projection: type[V], pace: float = 0) -> None:
        folder = log.derived and log.derived / "stories" / run
        select = subjects(run, "story")
        super().__init__(log, projection, select, folder, pace=pace, save_every=SNAPSHOT_EVENTS)

    async def record(self, writer: Writer, body: Body) -> str:
        """Appends an event, and returns its id once the view includes it."""
        event_id, seq = await writer.append(body)
        await self.confirm(seq, writer)
        return event_id
