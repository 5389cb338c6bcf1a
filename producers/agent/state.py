"""The agent's whole state, and its one way to change it: by appending an event."""

import contextlib
from collections.abc import AsyncIterator

from msgspec import field

from longplay.broker.log import Log, RoleTakenError, Writer
from longplay.producers.role_follower import RoleFollower
from longplay.projections.agent_state import AgentState
from longplay.projections.answers import Answers
from longplay.projections.baseline import PlayerHistory
from longplay.projections.context import Context
from longplay.projections.fold import Projection
from longplay.schemas.envelope import Event
from longplay.schemas.events import Body


class Views(Projection):
    """The projections that an agent follows, as one, so that they share a snapshot."""

    lane = "story"

    context: Context = field(default_factory=Context)
    state: AgentState = field(default_factory=AgentState)
    baseline: PlayerHistory = field(default_factory=PlayerHistory)
    answers: Answers = field(default_factory=Answers)

    def apply(self, event: Event) -> None:
        self.context.apply(event)
        self.state.apply(event)
        self.baseline.apply(event.data, self.state)
        self.answers.apply(event.data, self.state)


class AgentLog:
    """A run's log as its agent uses it: live projections to read and wait on, and `record` to append."""

    def __init__(
        self, follower: RoleFollower[Views], writer: Writer, presence: contextlib.AsyncExitStack
    ) -> None:
        self._follower, self._writer, self._presence = follower, writer, presence
        self.run, self.broker, self.blobs = writer.run, writer.log, writer.log.blobs
        self.context = follower.view.context
        self.state = follower.view.state
        self.baseline = follower.view.baseline
        self.answers = follower.view.answers
        self.until = follower.until

    @property
    def fenced(self) -> bool:
        """Whether another agent has taken over the run."""
        return self._follower.fenced(self._writer)

    async def host_answers(self) -> bool:
        return await self._writer.log.presence.alive(self.run, "host")

    async def step_down(self) -> None:
        """Lets another process take the role, while this one stays to answer questions on an ended run."""
        await self._presence.aclose()

    async def until_released(self) -> None:
        """Waits while a watchdog holds the run."""
        await self.until(lambda: not self.state.held)

    async def record(self, body: Body) -> str:
        """Appends an event, and returns its id once the projections include it."""
        return await self._follower.record(self._writer, body)

    async def catch_up(self) -> None:
        """After a cancelled `record`: waits until that event, too, is stored and seen."""
        await self._follower.confirm(await self._writer.settle(), self._writer)


@contextlib.asynccontextmanager
async def agent_role(log: Log, run: str) -> AsyncIterator[AgentLog]:
    """Takes the role of the run's agent. Raises RoleTakenError if a live process has it."""
    if await log.presence.alive(run, "agent"):
        raise RoleTakenError(f"Run {run} already has an agent. Stop that one first.")
    async with contextlib.AsyncExitStack() as presence:
        await presence.enter_async_context(log.presence.announce(run, "agent"))
        writer = await log.claim(run, "agent")
        async with RoleFollower(log, run, Views).following() as follower:
            yield AgentLog(follower, writer, presence)
