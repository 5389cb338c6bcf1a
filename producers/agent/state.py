"""The agent's whole state, and its one way to change it: by appending an event."""

from msgspec import field

from longplay.broker.log import Log, Writer
from longplay.producers.role_follower import RoleFollower
from longplay.projections.agent_state import AgentState
from longplay.projections.baseline import PlayerHistory
from longplay.projections.context import Context
from longplay.projections.fold import Projection
from longplay.schemas.envelope import Event
from longplay.schemas.events import Body


class Views(Projection):
    lane = "story"
    version = Context.version + AgentState.version

    context: Context = field(default_factory=Context)
    progress: AgentState = field(default_factory=AgentState)
    player: PlayerHistory = field(default_factory=PlayerHistory)

    def apply(self, event: Event) -> None:
        self.context.apply(event)
        self.progress.apply(event)
        self.player.apply(event.data, self.progress)


class AgentLog:
    def __init__(self, story: RoleFollower[Views], writer: Writer) -> None:
        self._story, self._writer = story, writer
        self.log: Log = writer.log
        self.run = writer.run
        self.context = story.view.context
        self.progress = story.view.progress
        self.player = story.view.player
        self.until = story.until

    @property
    def fenced(self) -> bool:
        return self._story.fenced(self._writer)

    async def catch_up(self) -> None:
        """After a cancelled `record`: waits until that event, too, is stored and seen."""
        await self._story.confirm(await self._writer.settle(), self._writer)

    async def record(self, body: Body) -> str:
        """Returns the event's id once the context and the progress include it."""
        return await self._story.record(self._writer, body)
