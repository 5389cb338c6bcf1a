"""An outside agent's session: all that it can do in a run, whatever carries its requests."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Sequence

from msgspec.structs import replace

from longplay.broker.log import subjects
from longplay.producers.agent.outside import limits, messages
from longplay.producers.agent.outside.meter.meter import Meter, metering
from longplay.producers.agent.outside.player import OutsidePlayer, TurnRequest
from longplay.producers.agent.outside.retries import RetryFinder, key_for
from longplay.producers.agent.referee import Referee
from longplay.producers.agent.state import AgentLog
from longplay.producers.role_follower import RoleFollower
from longplay.projections.answers import Answer
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import RunFinished
from longplay.schemas.outside import Briefing, CallResult, TurnResult


class AgentSession:
    """One process's part of an outside agent's run. Its methods may be called at once, and cancelled.

    A bad move is a result, and never an error. A method raises UsageError for a request that is past a limit,
    and LongplayError if the referee has failed.
    """

    def __init__(self, log: AgentLog, player: OutsidePlayer, meter: Meter | None = None) -> None:
        self.meter = meter
        self.log, self.task = log, messages.task_of(log.run, log.state.run)
        self._player, self._retries = player, RetryFinder(log.answers)
        self._one_at_a_time = asyncio.Lock()
        self._joined: events.AgentJoined | None = None
        self._stopped = asyncio.Event()
        self._failure: BaseException | None = None
        self.result: Scorecard | None = None  # Once `scorecard` has read it.

    @property
    def done(self) -> bool:
        """Whether the run has ended. For this session that stays so, even if another resumes the run."""
        return self.result is not None or self.log.state.finished is not None

    @property
    def has_failed(self) -> bool:
        """Whether play has become impossible before the run's end."""
        return self._failure is not None and not self.done

    async def join(self, via: events.Transport, confinement: events.Confinement) -> None:
        """Logs that the agent is there, unless that is known already."""
        joined = events.AgentJoined(via, confinement)
        if joined != self._joined and not self.done:
            self._joined = joined
            self._player.restart_silence()
            await asyncio.shield(self.log.record(joined))

    async def briefing(self) -> Briefing:
        """The task, the story so far and the game as it stands. It costs no turn."""
        async with self._one_at_a_time:
            await self._until_idle()
            if not self.done:
                await self.log.record(events.AgentBriefed())
            briefing = await messages.briefing(self.log, self.task, await self._ending())
            self._retries.note_all_told()
            return briefing

    async def play(
        self,
        calls: Sequence[tuple[str, str]],
        reason: str = "",
        key: str | None = None,
        call_id: str | None = None,
    ) -> TurnResult:
        """Plays one turn. Each call is a tool's name, and its arguments as JSON.

        Requests that come together are played one after another, in the order of their coming.
        One with the `key` of an earlier request is not played again, nor is a retry that has no key.
        A `call_id` is a client's own name for a request, which a retry may or may not have too.
        Cancel this when its result can no longer reach the agent.
        """
        request = limits.checked(TurnRequest(calls, reason, key or key_for(calls, call_id)))
        came_at, known_turn = time.monotonic(), self._retries.told_through
        async with self._one_at_a_time:
            await self._until_idle()
            if earlier := self._retries.original_of(request, key is not None, came_at):
                return await self._repeated(request, earlier)
            if any(answer.rolled_back and answer.turn > known_turn for answer in self.log.answers.recent):
                return await self._not_played(request, messages.SENT_BEFORE_RESTART)
            self._retries.note_begun(self.log.state.turn.number, came_at)
            await self._player.play(request)
            await self._until_idle()
            if (answer := self._answer_to(self.log.answers.keys.get(request.key))) is None:
                return await self._not_played(request, messages.RUN_HAS_ENDED)
            return await self._told(answer)

    async def note(self, text: str) -> None:
        """Logs a note of the agent's own. It costs no turn, and does not count as a sign of play."""
        noted = events.AgentNoted(self.log.state.turn.number, limits.checked_note(text))
        if self.done and not await self._is_in_broker():  # A stray event would keep it from being imported.
            raise UsageError(f"Run {self.log.run} was archived or removed, so the note was not logged.")
        await self.log.record(noted)

    async def clock(self) -> float | None:
        """The game's clock in its newest sample, which moves during a wait."""
        sample = await self.log.broker.last(subjects(self.log.run, "feed", "host", events.ReaderSampled.kind))
        return sample.data.clock if sample and isinstance(sample.data, events.ReaderSampled) else None

    async def scorecard(self) -> Scorecard:
        """The result of a run that has ended. Before that, its stats could tell what the game hides."""
        if not self.done:
            raise UsageError("The run has not ended, so it has no scorecard yet. Play until it is done.")
        if self.result is None:
            fold = await RoleFollower(self.log.broker, self.log.run, ScorecardFold).catch_up()
            self.result = fold.result()
        assert self.result
        return self.result

    async def leave(self, reason: str) -> None:
        """Logs that the agent has gone. A game in real time is paused until the next call."""
        if self._joined and not self.done:
            self._joined = None
            await self.log.record(events.AgentLeft(reason, self._retries.is_all_told))

    async def stop(self, end: RunFinished) -> None:
        """Asks the referee to end the run, and waits until it has."""
        if not (self._stopped.is_set() or self.log.state.stop):
            await self.log.record(events.StopRequested(end.detail, end.ending))
        await self.until_done()

    async def until_done(self) -> None:
        """Waits until the run has ended."""
        await self._stopped.wait()
        await self._until_idle()

    def close(self, failure: BaseException | None) -> None:
        """Notes that the referee has stopped, and why, unless that is the run's end."""
        self._failure = self._failure or failure
        self._stopped.set()
        self._player.close()

    async def _until_idle(self) -> None:
        await self._player.until_idle()
        if self.has_failed:
            message = f"Run {self.log.run} is left interrupted. {self._failure}"
            raise LongplayError(message) from self._failure

    async def _is_in_broker(self) -> bool:
        return bool(await self.log.broker.last(subjects(self.log.run, "story", kind=events.RunStarted.kind)))

    async def _ending(self) -> str:
        return messages.ending_of(await self.scorecard()) if self.done else ""

    def _answer_to(self, turn: int | None) -> Answer | None:
        return next((answer for answer in self.log.answers.all if answer.turn == turn), None)

    async def _told(self, answer: Answer) -> TurnResult:
        missed = self._retries.untold_before(answer.turn)
        result = await messages.turn_result(self.log, answer, missed, await self._ending())
        self._retries.note_told(answer.turn)
        return result

    async def _repeated(self, request: TurnRequest, turn: int) -> TurnResult:
        if (answer := self._answer_to(turn)) is None:
            result = await self._not_played(request, messages.played_before(turn))
        else:
            result = await self._told(answer)
        observation = "\n\n".join(filter(None, (result.observation, messages.REPEATED)))
        return replace(result, observation=observation, repeated=True)

    async def _not_played(self, request: TurnRequest, why: str) -> TurnResult:
        calls = tuple(CallResult(name, "refused", why) for name, _ in request.calls)
        missed = "\n\n".join(map(messages.retold, self._retries.untold_before(math.inf)))
        next_turn = await self._ending() or self.log.answers.next_turn
        self._retries.note_all_told()
        return TurnResult(calls, "", (), next_turn, self.done, earlier=missed)


@contextlib.asynccontextmanager
async def refereed(log: AgentLog) -> AsyncIterator[AgentSession]:
    """A session whose referee is at work, and its meter too if the run has one."""
    async with metering(log) as meter, _refereed(log, meter) as session:
        yield session


@contextlib.asynccontextmanager
async def _refereed(log: AgentLog, meter: Meter | None) -> AsyncIterator[AgentSession]:
    player = OutsidePlayer(log, meter)
    session = AgentSession(log, player, meter)

    def close(task: "asyncio.Task[None]") -> None:
        session.close(LongplayError("Its referee was stopped.") if task.cancelled() else task.exception())

    referee = asyncio.create_task(Referee(log, player).run())
    referee.add_done_callback(close)
    try:
        yield session
    finally:
        referee.cancel()
        await asyncio.wait([referee])
